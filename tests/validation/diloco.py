#!/usr/bin/python3
"""Sets the built program beside published figures for DiLoCo, as docs/validation.md shows them."""

import argparse
import math
import tempfile
from itertools import groupby

from published import answer, in_parallel, read, table, write_tables

GRID = 1.2068  # the tables give the first rate of this grid that is enough, to 0.1 Gb/s
# Billions of parameters, by the models' names; and layers.
MODELS = {
    "Chinchilla 10B": (10, 48),
    "Llama3 405B": (405, 126),
    "DeepSeek-V3 671B": (671, 61),
    "1B (24 layers)": (1, 24),
    "10B (48 layers)": (10, 48),
    "100B (108 layers)": (100, 108),
}
YEAR = 365.25 * 86400
SLICE = 375  # chips that fail as one
RIGID_STALL, ELASTIC_STALL = 69, 26  # seconds; each matches one learner on 150,000 chips


def least_rates(row):
    """In Gb/s, for the five utilisations of a row's method."""
    billions, layers = MODELS[row["model"]]
    method = row["method"]
    keys = {
        "sync": {"Data-Parallel": "synchronous", "DiLoCo": "diloco"}.get(method, "streaming"),
        "inner_steps": row["H"] or 1,
        "fragments": layers // 3,
        "overlap_steps": int("overlap" in method),
        "payload": f"{2 * billions} GB",
        "compression": 4 if "FP4" in method else 1,
        "overlap": 2 / 3,
        "layers": layers,
        "transport": "ideal",
    }
    scenario = {"cluster.sites": 2, "cluster.nodes": 1, "job.step_time": f"{row['step_s']} s"}
    found = answer("sync", scenario | {f"scale_across.{key}": value for key, value in keys.items()})
    return [least["rate_bps"] / 1e9 for least in found["least_rates"]]


def miss(row, factor):
    """By what ratio our rate, times a factor, lies outside what the table's figure stands for."""
    ours, theirs = row["ours"] * factor, float(row["gbit_per_s"])
    most = math.inf if row["is_lower_bound"] else theirs + 0.05
    return max(1, ours / most, (theirs - 0.05) / GRID / ours)


def bandwidth_tables():
    rows = read("diloco_bandwidth.csv")
    rates = [rate for five in in_parallel(least_rates, rows[::5]) for rate in five]
    rows = [row | {"ours": rate} for row, rate in zip(rows, rates, strict=True)]
    side_by_side = [
        (
            five[0]["model"],
            five[0]["method"],
            five[0]["H"],
            *(f"{row['gbit_per_s']} / {row['ours']:.3g}" for row in five),
        )
        for five in (rows[first : first + 5] for first in range(0, len(rows), 5))
    ]
    scaled = []
    for model, group in groupby(rows, key=lambda row: row["model"]):
        own = list(group)
        factor = min((n / 100 for n in range(50, 150)), key=lambda f: sum(math.log(miss(row, f)) for row in own))
        misses = [miss(row, factor) for row in own]
        scaled.append((model, f"{16 * factor:.1f}", f"{misses.count(1)} of {len(own)}", f"{max(misses) - 1:.0%}"))
    return {
        "diloco-rates": table(("Model", "Method", "Inner steps", "50%", "80%", "90%", "95%", "99%"), *side_by_side),
        "diloco-scaled": table(("Model", "Bits a parameter", "Within the grid", "Worst beyond it"), *scaled),
    }


def goodput(row):
    slices = row["chips"] // SLICE
    scenario = {
        "cluster.sites": row["learners"],
        "cluster.nodes": slices // row["learners"] + (0 if row["elastic"] else 64),
        "cluster.gpus_per_node": 1,
        "fabric.transport": "ideal",
        "job.nodes": slices // row["learners"],
        "job.dp": slices,
        "job.step_time": "1 s",
        "campaign.duration": "2 d",
        "checkpoint.interval": "1 s",
        "checkpoint.pause": "0 s",
        "checkpoint.persist": "0 s",
        "recovery.policy": "elastic" if row["elastic"] else "restart",
        "recovery.detect": "0 s",
        "recovery.restart": f"{RIGID_STALL} s",
        "recovery.reconfigure": f"{ELASTIC_STALL / 2} s",
        "failures.preset": "none",
        "failures.causes.chip.part": "node",
        "failures.causes.chip.mtbf": f"{YEAR / SLICE} s",
        "failures.causes.chip.repair": "2 min",
        "scale_across.sync": "decoupled",
        "scale_across.inner_steps": 24,
        "scale_across.payload": "0 B",
        "scale_across.transport": "ideal",
    }
    with tempfile.TemporaryDirectory() as folder:
        return answer("run", scenario, "-o", folder)["points"][0]["metrics"]["goodput"]["mean"]


def goodput_table():
    rows = read("decoupled_diloco_goodput.csv")
    cells = []
    for row, ours in zip(rows, in_parallel(goodput, rows), strict=True):
        stalls = row["chips"] / row["learners"] / YEAR * (ELASTIC_STALL if row["elastic"] else RIGID_STALL)
        cells.append(f"{row['goodput_pct']} / {100 * ours:.0f} / {100 / (1 + stalls):.0f}")
    return table(
        ("Learners", *(f"{row['chips']:,} chips" for row in rows[:5])),
        *(
            (
                f"{rows[first]['learners']}, {'elastic' if rows[first]['elastic'] else 'rigid'}",
                *cells[first : first + 5],
            )
            for first in range(0, len(rows), 5)
        ),
    )


def open_diloco_table():
    def row(rate):
        keys = {"sync": "diloco", "inner_steps": 500, "payload": "2.2 GB", "transport": "tcp", "rate": rate}
        scenario = {"cluster.sites": 4, "cluster.nodes": 1, "job.step_time": "8.1 s"}
        found = answer("sync", scenario | {f"scale_across.{key}": value for key, value in keys.items()})
        return f"Ours, at {rate}", f"{found['sync_time_s']:.0f} s", f"{found['utilisation']:.1%}"

    measured = ("Measured, at 127 to 935 Mb/s", "300 s", f"{4050 / 4350:.1%}")
    return table(("", "All-reduce", "Utilisation"), measured, row("127 Mb/s"), row("935 Mb/s"))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--write", action="store_true", help="also put the tables into docs/validation.md")
    options = parser.parse_args()
    tables = bandwidth_tables() | {"diloco-goodput": goodput_table(), "open-diloco": open_diloco_table()}
    print("\n".join(tables.values()), end="")
    if options.write:
        write_tables(tables)


if __name__ == "__main__":
    main()
