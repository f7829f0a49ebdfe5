#!/usr/bin/python3
"""Times a whole study of the four-site flagship on one core and on two. Run it on an otherwise idle machine."""

import argparse
import tempfile
from pathlib import Path

from benchmark import LAYOUTS, SCENARIOS, measure

LEAST_SPEED_UP = 1.85


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replicas", type=int, default=1000)
    parser.add_argument("--scenario", type=Path, default=SCENARIOS["Four sites"])
    options = parser.parse_args()

    print(f"| {options.replicas:,} replicas on | Whole command | Speed-up |\n|---|---|---|")
    seconds, summaries = [], set()
    for name, (ranks, threads) in zip(("One core", "Two ranks", "Two threads"), LAYOUTS, strict=True):
        with tempfile.TemporaryDirectory() as folder:
            arguments = ("run", options.scenario, "-o", folder, "--replicas", options.replicas)
            cost = measure(*arguments, ranks=ranks, threads=threads)
            summaries.add(Path(folder, "summary.csv").read_text())
        seconds.append(cost.seconds)
        print(f"| {name} | {cost} | {seconds[0] / cost.seconds:.2f} |", flush=True)
    if len(summaries) > 1:
        raise SystemExit("the layouts give different results")
    if seconds[0] / max(seconds[1:]) < LEAST_SPEED_UP:
        raise SystemExit(f"a speed-up is below {LEAST_SPEED_UP}")


if __name__ == "__main__":
    main()
