"""Runs a program, and notes its time and memory."""

import json
import os
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
LIGHTCONE = Path(os.environ.get("LIGHTCONE", ROOT / "build/lightcone"))
TOOLS = ROOT / "build/tests/benchmarks"
SHORT_SECONDS = 2


class MeasurementError(Exception):
    pass


@dataclass(frozen=True, order=True)
class Cost:
    seconds: float
    megabytes: float  # of the largest process
    output: str = field(compare=False)
    core_seconds: float = field(compare=False)  # which another run beside this one hardly changes

    def __str__(self):
        return f"{duration(self.seconds)}, {self.megabytes:,.0f} MB"

    @property
    def answer(self):
        return json.loads(self.output)

    @property
    def results(self):
        """What must be the same on any layout."""
        return {key: value for key, value in self.answer.items() if key != "provenance"}


def duration(seconds):
    return f"{seconds:.2f} s" if seconds >= 0.1 else f"{1000 * seconds:.1f} ms"


def measure(*words, threads=1):
    command = [str(word) for word in words]
    environment = os.environ | {"OMP_NUM_THREADS": str(threads)}
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        process = subprocess.Popen(command, env=environment, stdout=output, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        if process.returncode != 0:
            raise MeasurementError(f"failed: {' '.join(command)}\n{errors.read()}")
        return Cost(seconds, usage.ru_maxrss * 1024 / 1e6, output.read(), usage.ru_utime + usage.ru_stime)


def lightcone(*arguments, ranks=1, threads=1):
    """All ranks are on this machine, so MPI need not spend its start on looking for a network."""
    launcher = ["mpirun", "--allow-run-as-root", "--mca", "pml", "ob1", "-np", ranks] if ranks > 1 else []
    if ranks > 2:
        launcher += ["--oversubscribe", "--mca", "mpi_yield_when_idle", "1"]
    return measure(*launcher, LIGHTCONE, *arguments, "--json", threads=threads)


def study(scenario, replicas, *options, **layout):
    """Its output is the table of its summary."""
    with tempfile.TemporaryDirectory() as folder:
        cost = lightcone("run", scenario, "-o", folder, "--replicas", replicas, *options, **layout)
        return replace(cost, output=Path(folder, "summary.csv").read_text())


def in_pairs(function, items):
    """Works on two items at a time, which suits rows that do not measure wall time."""
    with ThreadPoolExecutor(2) as pool:
        return list(pool.map(function, items))


def side_by_side(run):
    """Two copies that share nothing show what the machine's second core can give just now."""
    return max(in_pairs(lambda _: run(), range(2)))


def best(*runs):
    """Returns each run's best of three if all are short, and otherwise its only one.

    The runs take turns, so that a slow spell of the machine falls on all of them.
    """
    rounds = [[run() for run in runs]]
    if max(rounds[0]).seconds < SHORT_SECONDS:
        rounds += [[run() for run in runs] for _ in range(2)]
    return [min(costs) for costs in zip(*rounds, strict=True)]


def settings(*keys):
    return [f"--set={key}" for key in keys]
