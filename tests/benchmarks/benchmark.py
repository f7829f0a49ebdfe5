#!/usr/bin/python3
"""Measures the built program, and prints the tables of docs/performance.md. Run it on an otherwise idle machine."""

import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = os.environ.get("LIGHTCONE", ROOT / "build/lightcone")
SCENARIOS = {"Four sites": ROOT / "inputs/four_sites.toml", "One site": ROOT / "inputs/one_site.toml"}
FABRICS = {
    "rail-optimized, three tiers": [],
    "fat-tree, four tiers": ["topology=fat-tree", "radix=64"],
    "rail-only": ["topology=rail-only"],
    "dragonfly+": ["topology=dragonfly-plus", "radix=64"],
    "torus": ["topology=torus", "dimensions=[40,40,64]"],
    "torus with circuit switches": ["topology=torus", "dimensions=[40,40,64]", "ocs=true"],
    "four tiers, two planes, a spare rail, CPO": ["radix=64", "planes=2", "spare_rails=1", "media=cpo"],
}
ALL_TO_ALL = ["collective", SCENARIOS["One site"], "--op", "all-to-all", "--bytes", "1GB"]
JOBS = {
    "A step of Llama 3 70B under FSDP, in groups of 1,024": ["step", ROOT / "inputs/fsdp.toml"],
    "The same, sharded over all GPUs": ["step", ROOT / "inputs/fsdp.toml", "--set=job.zero_group=100352"],
    "A step of DeepSeek-V3": ["step", ROOT / "inputs/experts.toml"],
    "An all-to-all over all 102,400 GPUs": ALL_TO_ALL,
    "The same on dragonfly+": [*ALL_TO_ALL, *(f"--set=fabric.{key}" for key in FABRICS["dragonfly+"])],
    "The same on a torus": [*ALL_TO_ALL, *(f"--set=fabric.{key}" for key in FABRICS["torus"])],
}
LAYOUTS = [(1, 1), (2, 1), (1, 2)]  # ranks, threads
AUDITED, FURTHER = 4, 8  # replicas


@dataclass(frozen=True, order=True)
class Cost:
    seconds: float
    megabytes: float  # of the largest process

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.megabytes:.0f} MB"


def measure(*arguments: object, ranks: int = 1, threads: int = 1) -> Cost:
    launcher = ["mpirun", "--allow-run-as-root", "-np", ranks] if ranks > 1 else []
    command = [str(word) for word in (*launcher, PROGRAM, *arguments)]
    environment = os.environ | {"OMP_NUM_THREADS": str(threads)}
    start = time.perf_counter()
    process = subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        raise SystemExit(f"failed: {' '.join(command)}")
    return Cost(time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e6)


def best_of_three(*arguments: object) -> list[Cost]:
    return [min(measure(*arguments, ranks=ranks, threads=threads) for _ in range(3)) for ranks, threads in LAYOUTS]


def study(scenario: Path, ranks: int, threads: int) -> tuple[Cost, Cost]:
    """The first replicas, with the set-up and the audits; and each further one, without either."""
    with tempfile.TemporaryDirectory() as folder:
        first, set_up, more = (
            measure("run", scenario, "-o", folder, "--replicas", replicas, ranks=ranks, threads=threads)
            for replicas in (AUDITED, AUDITED + 2, AUDITED + 4 + FURTHER)  # each adds to the last
        )
    return first, Cost((more.seconds - set_up.seconds) / FURTHER, more.megabytes)


def show(work: str, costs: list[Cost]) -> None:
    print(f"| {work} | {' | '.join(map(str, costs))} |", flush=True)


def layouts() -> None:
    print("| Work | One core | Two ranks | Two threads |\n|---|---|---|---|")
    show("PHOLD, 131,072 processes, 26 million events", best_of_three("phold", "--processes", 131_072, "--end", 200))
    for name, scenario in SCENARIOS.items():
        show(f"{name}: one step", best_of_three("step", scenario))
        first, further = zip(*(study(scenario, *layout) for layout in LAYOUTS), strict=True)
        show(f"{name}: set-up and four audited replicas", list(first))
        show(f"{name}: each further 54-day replica", list(further))


def operations() -> None:
    print("| Work | One core |\n|---|---|")
    first, further = study(ROOT / "inputs/operations.toml", 1, 1)
    show("Every mechanism on: set-up and four audited replicas", [first])
    show("Every mechanism on: each further 54-day replica", [further])


def fabrics() -> None:
    print("| Fabric of 102,400 GPUs | Build and bill | One step |\n|---|---|---|")
    for name, keys in FABRICS.items():
        options = [SCENARIOS["One site"], *(f"--set=fabric.{key}" for key in keys)]
        show(name, [measure("fabric", *options), measure("step", *options)])


def jobs() -> None:
    print("| Work | One core |\n|---|---|")
    for name, arguments in JOBS.items():
        show(name, [measure(*arguments)])


def main() -> None:
    tables = {table.__name__: table for table in (layouts, operations, fabrics, jobs)}
    for name in sys.argv[1:] or tables:
        if name not in tables:
            raise SystemExit(f"usage: benchmark.py [{'|'.join(tables)}]...")
        tables[name]()
        print()


if __name__ == "__main__":
    main()
