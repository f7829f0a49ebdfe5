#!/usr/bin/python3
"""Sets the built program's predictions beside published steps and collectives, as docs/validation.md shows them."""

import argparse
import re
from itertools import groupby
from statistics import mean

import numpy as np

from fit import CONSTANTS, LinearModel, predict
from published import ROOT, collective_times, read, table, write_tables

FAMILIES = ["Llama3", "Grok1", "Qwen3", "MPT"]  # all other rows are of GPTs
LARGE_BYTES = 256e6


def family_of(row):
    return next((family for family in FAMILIES if row["model"].startswith(family)), "GPT")


def is_fitted(row):
    """One run is far slower than its settings explain."""
    return not (family_of(row) == "Qwen3" and row["tp"] == 4)


def layout_of(row):
    degrees = [f"{key} {row[key]}" for key in ("tp", "cp", "pp", "ep") if row[key] > 1]
    sharding = [f"ZeRO-{row['zero_stage']}"] if row["zero_stage"] > 1 else []
    recompute = [] if row["recompute"] == "none" else [row["recompute"]]
    return ", ".join([row["precision"], *degrees, *sharding, *recompute])


def step_tables(rows, model):
    measured = np.array([float(row["step_time_s"]) for row in rows])
    families = np.array([family_of(row) for row in rows])
    fitted = np.array([is_fitted(row) for row in rows])
    errors = model.predicted / measured - 1
    unseen = np.zeros(len(rows))
    for family in set(families):
        own = families == family
        left_out = [row for row in rows if family_of(row) == family]
        unseen[own] = predict(left_out, model.fit(fitted & ~own)) / measured[own] - 1

    groups = {family: families == family for family in dict.fromkeys(families)}
    groups["Those of arXiv 2205.05198"] = np.array(["2205.05198" in row["source"] for row in rows])
    groups["All"] = np.full(len(rows), True)
    summary = table(
        ["Steps", "Rows", "Mean error", "With the family left out of the fit"],
        *(
            [name, sum(own), f"{mean(abs(errors[own])):.1%}", f"{mean(abs(unseen[own])):.1%}"]
            for name, own in groups.items()
        ),
    )
    each = table(
        ["Model", "GPUs", "Framework", "Layout", "Measured (s)", "Predicted (s)", "Error", "Fitted", "Left out"],
        *(
            [
                row["model"],
                f"{row['gpus']:,} {row['gpu']}",
                row["framework"],
                layout_of(row),
                f"{real:.4g}",
                f"{ours:.4g}",
                f"{error:+.1%}",
                "yes" if is_fitted(row) else "no",
                f"{other:+.1%}",
            ]
            for row, real, ours, error, other in zip(rows, measured, model.predicted, errors, unseen, strict=True)
        ),
    )
    return {"step summary": summary, "steps": each}


def collective_table(rows):
    lines = []
    errors = {}
    for name, points in groupby(rows, lambda row: row["curve"]):
        curve = list(points)
        errors[name] = [
            (row["bytes"] >= LARGE_BYTES, abs(time * 1e6 / float(row["time_us"]) - 1))
            for row, time in zip(curve, collective_times(curve), strict=True)
        ]
        first = curve[0]
        lines.append([first["op"], f"{first['nodes']} × {first['gpus_used_per_node']} {first['gpu']}", first["source"]])
    errors["all"] = [point for points in errors.values() for point in points]
    lines.append(["All", "", ""])
    for line, points in zip(lines, errors.values(), strict=True):
        line.extend(f"{mean(error for large, error in points if large == wanted):.1%}" for wanted in (True, False))
    return table(["Collective", "Nodes × GPUs", "Source", "Mean error from 256 MB", "Below"], *lines)


def write_constants(values):
    for constant, value in zip(CONSTANTS, values, strict=True):
        path = ROOT / f"inputs/catalogue/{constant.section}.toml"
        place = rf'(?ms)(^\[{constant.entry}\].*?^{constant.key} = "?)[\d.]+'
        path.write_text(re.sub(place, rf"\g<1>{value:.3g}", path.read_text(), count=1))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--write", action="store_true", help="also put the tables into docs/validation.md")
    parser.add_argument(
        "--fit", action="store_true", help="instead improve the catalogue's constants; then build again"
    )
    options = parser.parse_args()
    rows = read("training_steps.csv")
    model = LinearModel(rows, [constant.in_catalogue() for constant in CONSTANTS])
    if options.fit:
        write_constants(model.fit([is_fitted(row) for row in rows]))
        return
    tables = step_tables(rows, model) | {"collectives": collective_table(read("collective_times.csv"))}
    print("\n".join(tables.values()), end="")
    if options.write:
        write_tables(tables)


if __name__ == "__main__":
    main()
