"""Intervals, comparisons and stopping at a precision, against SciPy."""

import numpy as np
import pytest
from scipy import stats

from driver import Layout, messages
from scenarios import CRASHING, cause, measured, sweep

TO_A_TARGET = CRASHING | {"campaign.duration": None, "campaign.steps": 50_000}


def test_a_quantile_of_the_finish_date_lies_between_the_binomial_ranks(lightcone):
    study = lightcone.study(TO_A_TARGET, "--replicas", 368)
    dates, metric = np.sort(study.group("replicas").duration_s.values[0]), study.point["metrics"]["duration_s"]
    for percent in (50, 90, 99):
        low, high = (int(rank) for rank in stats.binom.interval(0.95, len(dates), percent / 100))
        assert metric[f"p{percent}"] == pytest.approx(np.percentile(dates, percent))
        assert (metric[f"p{percent}_low"], metric[f"p{percent}_high"]) == (dates[low - 1], dates[high])
    stored = study.group("statistics").duration_s.sel(point=0, statistic=list(metric))
    assert stored.values.tolist() == list(metric.values())


@pytest.mark.parametrize(("replicas", "open_ones"), [(5, [50, 90, 99]), (35, [90, 99]), (36, [99]), (368, [])])
def test_too_few_replicas_for_a_quantile_give_a_warning_and_no_upper_end(lightcone, replicas, open_ones):
    """All of n replicas are below the quantile q with chance qⁿ, which has to be at most 2.5%."""
    folder = lightcone.fresh_path()
    warnings = "".join(messages(lightcone.succeed("run", TO_A_TARGET, "-o", folder, "--replicas", replicas).stderr))
    metric = lightcone.answer("merge", folder)["points"][0]["metrics"]["duration_s"]
    assert [percent for percent in (50, 90, 99) if f"P{percent}" in warnings] == open_ones
    assert [percent for percent in (50, 90, 99) if metric[f"p{percent}_high"] is None] == open_ones


def test_a_time_limit_is_no_upper_end_of_a_finish_date(lightcone):
    study = lightcone.study(TO_A_TARGET | {"campaign.duration": "50100 s"}, "--replicas", 40)
    assert study.mean["finished"] < 0.1
    assert study.point["metrics"]["duration_s"]["p50_high"] is None


def test_pairing_tells_apart_designs_whose_own_intervals_overlap(lightcone):
    study = lightcone.study(CRASHING | sweep({"recovery.restart": ["100 s", "110 s", "90 s"]}), "--replicas", 20)
    first, second, _ = study.group("replicas").goodput.values
    gaps = second - first
    low, high = stats.t.interval(0.95, 19, gaps.mean(), stats.sem(gaps))
    assert study.points[1]["differences"]["goodput"] == pytest.approx({"mean": gaps.mean(), "low": low, "high": high})
    assert study.points[1]["metrics"]["goodput"]["high"] > study.points[0]["metrics"]["goodput"]["low"]
    assert [point["verdict"] for point in study.points] == ["reference", "worse", "better"]
    assert [point["standing"] for point in study.points] == ["behind", "behind", "best"]


def test_equal_designs_are_nearly_always_a_tie(lightcone):
    scenario, folder = CRASHING | sweep({"seed": list(range(1, 21))}) | {"study.replicas": 10}, lightcone.fresh_path()
    assert "are a tie within the noise" in lightcone.succeed("run", scenario, "-o", folder).stdout
    assert sum(point["verdict"] == "tie" for point in lightcone.answer("merge", folder)["points"]) >= 15


def test_one_replica_decides_nothing(lightcone):
    study = lightcone.study(CRASHING | sweep({"recovery.restart": ["100 s", "900 s"]}))
    assert [point["standing"] for point in study.points] == ["undecided", "undecided"]


def test_the_faster_design_wins_even_with_less_goodput(lightcone):
    variants = [{"name": "slow"}, {"name": "fast", "job.step_time": "0.5 s", "checkpoint.pause": "50 s"}]
    slow, fast = lightcone.study(measured() | {"study.variant": variants, "study.replicas": 2}).points
    assert fast["metrics"]["goodput"]["mean"] < slow["metrics"]["goodput"]["mean"]
    assert fast["standing"] == "best"


def test_each_point_stops_at_the_first_test_that_meets_the_precision(lightcone):
    scenario = CRASHING | sweep({"campaign.duration": ["1 d", "30 d"]}) | {"study.precision": 0.004}
    study = lightcone.study(scenario, "--replicas", 10_000)
    for point, goodputs in zip(study.points, study.group("replicas").goodput.values, strict=True):
        count = 20
        while stats.sem(goodputs[:count]) * stats.t.ppf(0.975, count - 1) > 0.004:
            count += count // 4
        assert point["replicas"] == np.isfinite(goodputs).sum() == count
    assert study.points[0]["replicas"] > study.points[1]["replicas"]
    assert lightcone.study(scenario, "--replicas", 10_000, layout=Layout(3, 2)).points == study.points


def test_a_precision_that_is_out_of_reach_gives_a_warning(lightcone):
    scenario = CRASHING | {"study.precision": 1e-6, "study.replicas": 30}
    (warning,) = messages(lightcone.succeed("run", scenario, "-o", lightcone.fresh_path()).stderr)
    assert "not met within the limit of 30 replicas" in warning


def test_the_check_estimates_the_size_of_the_folder(lightcone):
    scenario = CRASHING | cause("wear", part="node", mtbf="500 h", repair="0 s") | {"study.replicas": 1000}
    written = sum(path.stat().st_size for path in lightcone.study(scenario).folder.rglob("*.h5"))
    assert lightcone.answer("check", scenario)["estimate"]["output_bytes"] == pytest.approx(written, rel=0.2)


@pytest.mark.parametrize("options", [(), ("--measure",)], ids=str)
def test_the_check_estimates_time_and_memory(lightcone, options):
    estimate = lightcone.answer("check", CRASHING, "--replicas", 1000, *options)["estimate"]
    assert estimate["measured"]
    assert 0 < estimate["set_up_s"] < estimate["run_time_s"]
    assert estimate["memory_per_thread_bytes"] < estimate["memory_bytes"]


@pytest.mark.parametrize("shards", [1, 8])
def test_shards_divide_the_estimated_time_of_the_replicas_but_not_of_the_healthy_step(lightcone, shards):
    estimate = lightcone.answer("check", CRASHING, "--replicas", 1000, "--shard", f"0/{shards}")["estimate"]
    assert estimate["run_time_s"] == pytest.approx(estimate["set_up_s"] + estimate["replicas_s"] / shards)


def test_a_sure_but_negligible_difference_is_a_tie(lightcone):
    steps = sweep({"job.step_time": ["1 s", "1.000001 s", "1.0001 s"]})
    scenario = measured() | {"campaign.duration": None, "campaign.steps": 1000, "study.replicas": 2} | steps
    assert [point["verdict"] for point in lightcone.study(scenario).points] == ["reference", "tie", "worse"]


def test_replicas_that_no_fault_has_met_yet_are_not_taken_for_precise(lightcone):
    """A replica meets a fault with a chance of 8 × 2000 s / 100 h, which is 4%."""
    calm = measured() | {"study.precision": 0.001, "study.replicas": 5000}
    assert lightcone.study(calm).point["replicas"] == 20
    goodputs = lightcone.study(calm | cause("crash", part="node", mtbf="100 h", repair="0 s")).group("replicas").goodput
    assert (goodputs < 1).sum() >= 10
