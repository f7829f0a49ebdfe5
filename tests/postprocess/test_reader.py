import pytest

from lightcone import read_results
from lightcone.summary import summarise
from synthetic import write_results


def test_groups_keep_their_dimensions_units_and_text(tmp_path):
    results = read_results(write_results(tmp_path, name="größer"))
    assert (results.name, results.scenario, results.provenance["ranks"]) == ("größer", "seed = 1\n", 2)
    assert results.series["goodput"].sel(point=0, replica=2, time=0) == 0.9
    assert results.replicas["duration_s"].attrs["units"] == "s"
    assert results.failures["count"].sel(point=0, cause="gpu").values.tolist() == [13, 12, 11]
    assert results.events[["time", "kind"]].values.tolist() == [[100, "fault"], [460, "restart"]]


def test_a_point_holds_only_what_it_reached(tmp_path):
    results = read_results(write_results(tmp_path, rows=[[0, 1, 2], [2, None, 0]]))
    point = results.point(1)
    assert point.replicas["goodput"].values.tolist() == [0.82, 0.78]
    assert point.failures["replica"].values.tolist() == [0, 2]
    assert (len(point.audits), len(point.events)) == (0, 0)
    assert (len(results.point(0).audits), len(results.point(0).events)) == (1, 2)


def test_the_interval_is_students_t(tmp_path):
    goodput = summarise(read_results(write_results(tmp_path)).point(0).replicas["goodput"])
    # t(0.975, 2) = 4.302653, and the standard deviation is 0.02: 0.8 ± 4.302653 * 0.02 / √3.
    assert (goodput.low, goodput.high) == pytest.approx((0.750317, 0.849683), abs=1e-6)
    assert (goodput.p05, goodput.p50, goodput.p95) == pytest.approx((0.782, 0.8, 0.818))
