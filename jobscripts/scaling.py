"""Measures strong and weak scaling of a step and of a study inside a Slurm job. scaling.slurm runs it."""

import argparse
import json
import math
import os
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

Answer = dict[str, Any]
ROW = "| {:<13} | {:>5} | {:>5} | {:>16} | {:>9} | {:>8} | {:>10} |"


class RunError(Exception):
    """The program has said why on standard error."""


class Measurement(NamedTuple):
    work: int
    unit: str
    answer: Answer
    seconds: float


@dataclass
class Cluster:
    """Runs one scenario on the first so many ranks of the job."""

    launcher: list[str]
    program: str
    scenario: list[str]  # the file, and its overrides
    ranks: int
    nodes: int

    def rank_counts(self) -> list[int]:
        return [2**power for power in range((self.ranks - 1).bit_length())] + [self.ranks]

    def nodes_for(self, ranks: int) -> int:
        return math.ceil(ranks * self.nodes / self.ranks)

    def ask(self, ranks: int, command: str, *options: str) -> tuple[Answer, float]:
        """The answer, and the seconds that the program took, which leave out the launcher's start."""
        # mpirun fills a node before it takes the next; srun would spread the ranks over all.
        packing = [f"--nodes={self.nodes_for(ranks)}"] if Path(self.launcher[0]).name == "srun" else []
        words = [*self.launcher, *packing, "-n", str(ranks), self.program, command, *self.scenario, *options, "--json"]
        done = subprocess.run(words, stdin=subprocess.DEVNULL, capture_output=True, errors="replace", check=False)
        if done.returncode != 0:
            print(shlex.join(words), done.stderr, sep="\n", file=sys.stderr)
            raise RunError(done.returncode)
        answer = json.loads(done.stdout)
        return answer, answer.pop("provenance")["wall_s"]


def step(cluster: Cluster, ranks: int, checked: Answer, share: float) -> Measurement:
    """A step of a share of the scenario's data-parallel replicas, on as large a share of its nodes."""
    scenario = checked["scenario"]
    job = scenario["job"]
    if "global_batch" not in job:
        print("Only a job with a model has a step to scale.", file=sys.stderr)
        raise RunError(2)
    grain = min(scenario["cluster"]["sites"] * job["ep"], job["dp"])
    dp = job["dp"] if share == 1 else max(1, round(job["dp"] * share / grain)) * grain
    smaller = {
        "cluster.nodes": math.ceil(scenario["cluster"]["nodes"] * dp / job["dp"]),
        "job.dp": dp,
        "job.global_batch": job["global_batch"] * dp // job["dp"],
        "job.check_memory": "false",  # fewer GPUs share the optimizer's state
    }
    overrides = [f"--set={key}={value}" for key, value in smaller.items() if dp < job["dp"]]
    return Measurement(checked["job"]["gpus"] * dp // job["dp"], "GPUs", *cluster.ask(ranks, "step", *overrides))


def study(cluster: Cluster, ranks: int, replicas: int) -> Measurement:
    # All nodes see the folder that the job was submitted from, and may not share their /tmp.
    with tempfile.TemporaryDirectory(prefix="lightcone-scaling-", dir=".") as folder:
        answer, seconds = cluster.ask(ranks, "run", "-o", folder, "--replicas", str(replicas))
    return Measurement(sum(point.get("replicas", 0) for point in answer["points"]), "replicas", answer, seconds)


def print_series(cluster: Cluster, name: str, measure: Callable[[int], Measurement]) -> bool:
    """Speed-up is work a second, over that of one rank. Returns whether all ran, and the same work gave one answer."""
    rows: list[Measurement] = []
    for ranks in cluster.rank_counts():
        try:
            rows.append(measure(ranks))
        except RunError:
            print(ROW.format(name, ranks, cluster.nodes_for(ranks), "failed", "", "", ""))
            return False
        first, (work, unit, answer, seconds) = rows[0], rows[-1]
        speedup = (work / seconds) / (first.work / first.seconds)
        figures = f"{seconds:.3f}", f"{speedup:.2f}", f"{speedup / ranks:.0%}"
        print(ROW.format(name, ranks, cluster.nodes_for(ranks), f"{work:,} {unit}", *figures), flush=True)
        if work == first.work and answer != first.answer:
            print(f"{name}: {ranks} ranks give another answer than one rank", file=sys.stderr)
            return False
    return True


def main() -> int:
    threads = int(os.environ["OMP_NUM_THREADS"])
    parser = argparse.ArgumentParser(prog="scaling.slurm", description=__doc__)
    parser.add_argument("--program", required=True, help=argparse.SUPPRESS)
    parser.add_argument("--launcher", required=True, type=shlex.split, help=argparse.SUPPRESS)
    parser.add_argument("scenario")
    parser.add_argument("--replicas-per-rank", type=int, default=16 * threads, metavar="N")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    options = parser.parse_args()
    per_rank = options.replicas_per_rank
    if per_rank < 1:
        parser.error("--replicas-per-rank must be at least 1")

    scenario = [options.scenario, *(f"--set={override}" for override in options.set)]
    size = int(os.environ["SLURM_NTASKS"]), int(os.environ["SLURM_JOB_NUM_NODES"])
    cluster = Cluster(options.launcher, options.program, scenario, *size)
    try:
        checked, _ = cluster.ask(1, "check")
    except RunError as error:
        return error.args[0]

    series: dict[str, Callable[[int], Measurement]] = {
        "step, strong": lambda ranks: step(cluster, ranks, checked, 1),
        "step, weak": lambda ranks: step(cluster, ranks, checked, ranks / cluster.ranks),
        "study, strong": lambda ranks: study(cluster, ranks, per_rank * cluster.ranks),
        "study, weak": lambda ranks: study(cluster, ranks, per_rank * ranks),
    }
    print(f"Scaling of {options.scenario}; threads a rank: {threads}\n")
    header = ROW.format("Scaling", "Ranks", "Nodes", "Work", "Seconds", "Speed-up", "Efficiency")
    print(header, "".join(mark if mark == "|" else "-" for mark in header), sep="\n", flush=True)
    succeeded = [print_series(cluster, name, measure) for name, measure in series.items()]
    return 0 if all(succeeded) else 1


if __name__ == "__main__":
    sys.exit(main())
