"""Runs the built program as a user would, alone or under mpirun."""

import itertools
import json
import os
import subprocess
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import xarray

from folders import datasets_in, results_in

CHECKOUT = Path(__file__).resolve().parents[2]
INPUTS = CHECKOUT / "inputs"
PROGRAM = Path(os.environ.get("LIGHTCONE", CHECKOUT / "build/lightcone")).resolve()
MPIRUN = ("mpirun", "--oversubscribe", "--bind-to", "none")
HANG_SECONDS = 300

# All ranks are on this machine, perhaps as root, and may outnumber its cores.
MPI_ENVIRONMENT = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "OMPI_MCA_btl_tcp_if_include": "lo",
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "OMPI_MCA_odls_base_sigkill_timeout": "0",  # or mpirun lingers for seconds after each failure
    "OMP_WAIT_POLICY": "passive",
}


class Layout(NamedTuple):
    ranks: int = 1
    threads: int = 1

    def __str__(self):
        return f"{self.ranks}x{self.threads}"


ALONE = Layout()
LAYOUTS = [Layout(1, 2), Layout(2, 1), Layout(3, 1), Layout(2, 2)]


def toml_value(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {toml_value(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(toml_value, value)) + "]"
    return json.dumps(value)


def to_toml(scenario):
    """A scenario maps dotted keys to values. Each gets a line, except those set to None."""
    return "".join(f"{key} = {toml_value(value)}\n" for key, value in scenario.items() if value is not None)


def messages(stderr):
    """The program's own complaints, without mpirun's."""
    return [line for line in stderr.splitlines() if line.startswith("lightcone:")]


class Study(NamedTuple):
    """A finished `lightcone run`."""

    folder: Path
    points: list
    provenance: dict

    @property
    def point(self):
        (only,) = self.points
        return only

    @property
    def mean(self):
        return {name: metric["mean"] for name, metric in self.point["metrics"].items()}

    @property
    def results(self):
        return self.folder / "results.h5"

    def group(self, name):
        return xarray.load_dataset(self.results, group=name, engine="h5netcdf")

    def datasets(self):
        return datasets_in(self.results)

    def fingerprint(self):
        """All that must not depend on how the study was run."""
        return results_in(self.folder) | {"json": self.points}


class Driver:
    """Works in one folder. A dictionary among a command's arguments is written there as a scenario."""

    def __init__(self, folder):
        self.folder = folder
        self._serials = itertools.count()

    def fresh_path(self, suffix=""):
        return self.folder / f"file{next(self._serials)}{suffix}"

    def save(self, text, suffix=".toml"):
        path = self.fresh_path(suffix)
        path.write_text(text)
        return path

    def save_flows(self, flows):
        rows = [("src", "dst", "bytes", "start_s"), *flows]
        return self.save("".join(",".join(map(str, row)) + "\n" for row in rows), ".csv")

    def command(self, *arguments, ranks=1):
        launcher = [*MPIRUN, "-np", ranks] if ranks > 1 else []
        return [*launcher, PROGRAM, *(self.save(to_toml(it)) if isinstance(it, dict) else it for it in arguments)]

    @contextmanager
    def running(self, command, threads=1, stderr=subprocess.PIPE):
        with subprocess.Popen(
            list(map(str, command)),
            cwd=self.folder,
            env={**os.environ, **MPI_ENVIRONMENT, "OMP_NUM_THREADS": str(threads)},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=stderr,
        ) as process:
            try:
                yield process
            finally:
                process.terminate()  # unlike SIGKILL, this lets mpirun take its ranks with it

    def execute(self, command, **options):
        with self.running(command, **options) as process:
            # Text mode would turn a progress bar's carriage returns into newlines.
            stdout, stderr = ((stream or b"").decode() for stream in process.communicate(timeout=HANG_SECONDS))
        return subprocess.CompletedProcess(command, process.returncode, stdout, stderr)

    def succeed(self, *arguments, layout=ALONE):
        done = self.execute(self.command(*arguments, ranks=layout.ranks), threads=layout.threads)
        assert done.returncode == 0, done.stderr
        return done

    def answer(self, *arguments, layout=ALONE):
        return json.loads(self.succeed(*arguments, "--json", layout=layout).stdout)

    def refusal(self, *arguments, ranks=1):
        """The one message with which bad input must end."""
        done = self.execute(self.command(*arguments, ranks=ranks))
        assert (done.returncode, done.stdout) == (2, ""), done.stderr
        (message,) = messages(done.stderr)
        return message

    def study(self, scenario, *options, folder=None, layout=ALONE):
        folder = folder or self.fresh_path()
        answer = self.answer("run", scenario, "-o", folder, *options, layout=layout)
        return Study(folder, answer["points"], answer["provenance"])
