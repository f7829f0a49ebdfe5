import sys
from functools import cache
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).parents[2] / "postprocess"))

from lightcone import Simulator
from lightcone.cli import main
from pages import Page
from runs import ARGUMENTS, DESIGN, PROGRAM, SWEEP
from synthetic import write_packets


@pytest.fixture(scope="session")
def simulator():
    """Alone, MPI need not look for a launcher or a network."""
    settings = ["OMPI_MCA_ess_singleton_isolated=1", "OMPI_MCA_pml=ob1", "OMP_NUM_THREADS=1"]
    return Simulator(PROGRAM, ["env", *settings])


@pytest.fixture(scope="session")
def runs(tmp_path_factory, simulator):
    """A folder with real results of each kind."""
    folder = tmp_path_factory.mktemp("runs")
    simulator.run(DESIGN, folder / "design")
    simulator.run(SWEEP, folder / "sweep")
    simulator.answer("step", DESIGN, {}, f"--output={folder / 'step'}")
    simulator.answer(
        "run", DESIGN, {"name": "half", "fabric.media": "lpo"}, f"--output={folder / 'half'}", "--shard=0/2"
    )
    (folder / "packets").mkdir()
    write_packets(folder / "packets")
    return folder


@pytest.fixture(scope="session")
def report_on(runs):
    """The page of a kind in ARGUMENTS, which is also the file KIND.html among the runs."""

    @cache
    def report(kind):
        with pytest.MonkeyPatch.context() as patch:
            patch.chdir(runs)
            assert main([*ARGUMENTS[kind], "-o", f"{kind}.html"]) == 0
        return Page((runs / f"{kind}.html").read_text(encoding="utf-8"))

    return report
