"""A whole study that an earlier version stored in format 1 still opens."""

import shutil
from pathlib import Path

import pytest
import xarray

from driver import CHECKOUT, Study
from folders import datasets_in

STORED = Study(Path(__file__).parent / "format_1", [], {})


@pytest.fixture
def copy(lightcone):
    return shutil.copytree(STORED.folder, lightcone.fresh_path())


def test_its_parts_merge_into_the_results_that_it_holds(lightcone, copy):
    (copy / "results.h5").unlink()
    lightcone.succeed("merge", copy)
    merged = Study(copy, [], {})
    assert STORED.datasets().keys() <= datasets_in(merged.results).keys()
    for name in "replicas", "time_budget", "failures", "series", "events", "inputs", "audits", "statistics":
        stored = STORED.group(name)
        xarray.testing.assert_equal(merged.group(name)[list(stored)], stored)


def test_its_scenario_adds_replicas_to_it(lightcone, copy):
    goodput = lightcone.study(copy / "scenario.toml", "--replicas", 5, folder=copy).group("replicas").goodput
    assert goodput.notnull().sum() == 2 * 5
    assert goodput.sel(replica=[0, 1, 2]).equals(STORED.group("replicas").goodput)


def test_the_report_shows_its_figures(lightcone):
    page = lightcone.fresh_path(".html")
    done = lightcone.execute([CHECKOUT / "build/lightcone-report", STORED.results, "-o", page])
    assert (done.returncode, done.stderr) == (0, "")
    for goodput in STORED.group("replicas").goodput.mean("replica").values:
        assert f"{goodput:.1%}" in page.read_text()
