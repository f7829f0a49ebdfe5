#!/usr/bin/python3
"""Measures Lightcone beside its peers, and prints the manual's tables of speed. Use an otherwise idle machine."""

import argparse
import subprocess
import sys
import time

import estimate_rows
import layout_rows
import memory_rows
import partition_rows
import profile_rows
import rows
import study_rows
import torus_rows
from measuring import ROOT, TOOLS, MeasurementError, lightcone, measure, settings
from rows import DRAGONFLY, FABRICS, ONE_SITE, TORUS, in_yardsticks

PAGES = ROOT / "docs/performance.md", ROOT / "docs/estimate.md"
ALL_TO_ALL = ["collective", ONE_SITE, "--op", "all-to-all", "--bytes", "1GB"]
JOBS = {
    "A step of Llama 3 70B under FSDP, in groups of 1,024": ["step", ROOT / "inputs/fsdp.toml"],
    "The same, sharded over all GPUs": ["step", ROOT / "inputs/fsdp.toml", "--set=job.zero_group=100352"],
    "A step of DeepSeek-V3": ["step", ROOT / "inputs/experts.toml"],
    "An all-to-all over all 102,400 GPUs": ALL_TO_ALL,
    "The same on dragonfly+": [*ALL_TO_ALL, *settings(*DRAGONFLY)],
    "The same on a torus": [*ALL_TO_ALL, *settings(*TORUS)],
}


def projection():
    for name, keys in ("Radix 128", []), ("Radix 64", ["fabric.radix=64", "fabric.tiers=4"]):
        answer = measure(TOOLS / "projection", ONE_SITE, *keys).answer
        for row in answer["rows"]:
            counts = f"{row['busiest_events']:,}", f"{row['messages']:,}", f"{row['bytes'] / 1e6:.1f} MB"
            gains = (f"{row[key]:.1f}×" for key in ("by_events", "with_network", "with_set_up"))
            yield f"{name}, {row['ranks']} ranks", *counts, *gains


def fabrics():
    for name, keys in FABRICS.items():
        bill, step = (lightcone(command, ONE_SITE, *settings(*keys)) for command in ("fabric", "step"))
        yield name, bill, in_yardsticks(step)


def jobs():
    for name, arguments in JOBS.items():
        yield name, lightcone(*arguments)


# Under each table's heading stand the functions that yield its rows. The command line chooses them by name.
TABLES = {
    ("Steps and campaigns", "Measured"): [
        rows.step,
        rows.experts_step,
        layout_rows.search,
        estimate_rows.replica,
        estimate_rows.operations,
        estimate_rows.variations,
        estimate_rows.million,
        memory_rows.replica_memory,
    ],
    ("A further 54-day replica of 100,000 GPUs", "ECMP", "Adaptive"): [
        estimate_rows.speeds,
        estimate_rows.full_racks,
        estimate_rows.from_file,
        estimate_rows.fixed_torus,
    ],
    ("A replica", "By the estimate", "By `exact`"): [estimate_rows.against_exact],
    ("Error of the step, 95th percentile", "ECMP", "Adaptive"): [estimate_rows.errors, estimate_rows.large_errors],
    ("Points of goodput from following every change", "ECMP", "Adaptive"): [estimate_rows.damaged],
    ("Fabric of 102,400 GPUs", "Build and bill", "One step"): [fabrics],
    ("Work", "One core"): [jobs, torus_rows.damaged_torus, memory_rows.large_fabric],
    ("Files and reports", "Measured"): [
        rows.cables,
        profile_rows.profiles,
        rows.report,
        study_rows.growth,
        study_rows.forecasts,
        study_rows.large_sweep,
    ],
    ("Packets", "Measured"): [rows.packets],
    ("Beside other programs", "Measured"): [rows.phold, rows.ring, rows.flows],
    ("On two cores", "Measured"): [
        rows.layouts,
        rows.shared_packets,
        rows.shared_replicas,
        partition_rows.partition,
        study_rows.decision,
    ],
    ("Projection", "Busiest ranks' events", "Messages", "Bytes", "By events", "With the network", "With set-up"): [
        projection
    ],
}
# Each of these takes minutes, so they run only if they are named.
LONG_ROWS = {"decision", "full_racks", "large_sweep"}


def line_of(cells):
    return f"| {' | '.join(map(str, cells))} |"


def pages_with(heading):
    return [page for page in PAGES if line_of(heading) in page.read_text().splitlines()]


def rewrite(page, heading, cells):
    """Replaces the row of the page's table that has the same first cell, or else adds one."""
    lines = page.read_text().splitlines()
    place = lines.index(line_of(heading)) + 2
    while place < len(lines) and lines[place].startswith("|"):
        if lines[place].startswith(line_of(cells[:1])):
            del lines[place]
            break
        place += 1
    lines.insert(place, line_of(cells))
    page.write_text("\n".join(lines) + "\n")


def run_table(heading, chosen, write):
    """Returns the names of the rows that failed, which do not stop the others."""
    print(f"\n{line_of(heading)}\n|{'---|' * len(heading)}", flush=True)
    failed = []
    for source in chosen:
        start = time.perf_counter()
        try:
            for cells in source():
                print(line_of(cells), flush=True)
                if write:
                    rewrite(pages_with(heading)[0], heading, cells)
        except MeasurementError as error:
            print(f"{source.__name__}: {error}", file=sys.stderr)
            failed.append(source.__name__)
        print(f"({source.__name__} took {time.perf_counter() - start:.0f} s)", file=sys.stderr)
    return failed


def main():
    names = [source.__name__ for table in TABLES.values() for source in table]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "rows", nargs="*", metavar="ROWS", help=f"any of: {', '.join(names)}; default all but the long ones"
    )
    parser.add_argument("--skip", action="append", default=[], metavar="ROWS", help="leave these rows out")
    parser.add_argument("--write", action="store_true", help="put the measured rows into the manual")
    arguments = parser.parse_intermixed_args()
    if unknown := [name for name in arguments.rows + arguments.skip if name not in names]:
        parser.error(f"there are no rows called {unknown[0]}; use any of: {', '.join(names)}")
    wanted = set(arguments.rows or set(names) - LONG_ROWS) - set(arguments.skip)

    if subprocess.run([ROOT / "jobscripts/setup.sh", "benchmarks"], stdout=sys.stderr, check=False).returncode != 0:
        raise SystemExit("the build failed")
    failed = []
    for heading, table in TABLES.items():
        if chosen := [source for source in table if source.__name__ in wanted]:
            failed += run_table(heading, chosen, arguments.write)
    if failed:
        raise SystemExit(f"not measured: {', '.join(failed)}")


if __name__ == "__main__":
    main()
