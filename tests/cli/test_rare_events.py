"""Intervals allow for the costly events that a study's replicas have not met."""

import math

import pytest
from scipy import stats

from driver import Layout
from scenarios import CRASHING, cause, fault, measured, sites, sweep

MONTH = {"campaign.duration": "30 d", "study.replicas": 8, "output.event_replicas": 0}
# One run in 200 loses the site for three days, which is a tenth of it.
POWER_CUT = cause("power", part="site", mtbf="6000 d", repair="3 d")
# On average 64 × 12 h / 8000 h = 0.096 nodes are down.
WEAR = cause("wear", part="node", mtbf="8000 h", repair={"mean": "12 h"})


def width(estimate):
    return estimate["high"] - estimate["low"]


def test_a_scenario_with_no_chance_has_intervals_of_no_width(lightcone):
    study = lightcone.study(measured() | MONTH | {"fault": [fault("node/0", 1000, 5000)]})
    assert study.mean["goodput"] < 1
    assert {width(metric) for metric in study.point["metrics"].values()} == {0}


def test_a_fault_that_no_replica_met_is_allowed_for_on_the_side_that_it_costs(lightcone):
    study = lightcone.study(measured() | MONTH | POWER_CUT)
    goodput, stops = study.point["metrics"]["goodput"], study.point["metrics"]["interruptions"]
    assert goodput["mean"] == goodput["high"] == 1
    assert 0.1 / 200 < 1 - goodput["low"] < 0.01
    assert stops["low"] == 0 < 1 / 200 < stops["high"]
    event = study.group("rare_events").sel(point=0, kind="power")
    # A cut of the three days before the run counts too.
    assert float(event["count"]) == pytest.approx(33 / 6000, rel=0.001)
    assert float(event["value"].sel(metric="goodput")) == pytest.approx(0.9, abs=0.001)


def test_many_unlike_sites_share_their_rare_events_and_lose_none(lightcone):
    nodes = sites()["cluster.nodes"]
    unlike = {"cluster.sites": 12} | {f"sites.{site}.nodes": nodes + site for site in range(12)}
    events = lightcone.study(sites() | MONTH | POWER_CUT | unlike).group("rare_events").sel(point=0)
    counts = [float(events["count"].sel(kind=kind)) for kind in events["kind"].values if kind.startswith("power")]
    assert sorted(counts) == pytest.approx([33 / 6000] * 7 + [5 * 33 / 6000], rel=0.001)


def test_spares_run_out_as_often_as_queueing_theory_says(lightcone):
    """A shortage begins when a fault finds both spares in use, and the number that are is Poisson's."""
    events = lightcone.study(measured(64, spares=2) | MONTH | WEAR).group("rare_events").sel(point=0)
    shortages = 64 * 720 / 8000 * stats.poisson.pmf(2, 0.096)
    assert float(events["count"].sel(kind="no spare")) == pytest.approx(1 - math.exp(-shortages), rel=0.3)


def test_a_difference_is_narrow_only_where_both_designs_meet_the_event_alike(lightcone):
    variants = [
        {"name": "a"},
        {"name": "restart", "recovery.restart": "110 s"},
        {"name": "spares", "cluster.nodes": 72},
    ]
    scenario = measured(64, spares=2) | MONTH | WEAR | POWER_CUT | {"study.variant": variants}
    first, restart, spares = lightcone.study(scenario).points
    assert width(restart["differences"]["goodput"]) < 0.02 * width(first["metrics"]["goodput"])
    # Each of 64 × 720 h / 8000 h stops takes 10 s longer.
    assert (
        restart["differences"]["goodput"]["low"] < -5.76 * 10 / (720 * 3600) < restart["differences"]["goodput"]["high"]
    )
    # Two spares leave the job waiting whenever three or more nodes are down.
    assert spares["differences"]["goodput"]["high"] > stats.poisson.sf(2, 0.096)


def test_a_study_does_not_stop_before_it_could_have_met_a_costly_fault(lightcone):
    """Crashes alone spread goodput by about 0.005, and one run in 20 loses a tenth to the power."""
    scenario = CRASHING | {"campaign.duration": "10 d", "study.precision": 0.004, "study.replicas": 1000}
    assert lightcone.study(scenario).point["replicas"] == 20
    cuts = cause("power", part="site", mtbf="200 d", repair="1 d")
    assert lightcone.study(scenario | cuts).point["replicas"] > 3 * 0.1 / 0.004


def test_intervals_stay_in_the_range_of_their_metric(lightcone):
    scenario = measured() | cause("crash", part="site", mtbf="2000 s", repair="1 h") | {"study.replicas": 3}
    metrics = lightcone.study(scenario).point["metrics"]
    assert metrics["goodput"]["mean"] < metrics["goodput"]["high"] == 1
    assert metrics["nodes_down"]["mean"] > metrics["nodes_down"]["low"] == 0
    assert min(metric["low"] for metric in metrics.values()) == 0


def test_intervals_depend_on_neither_ranks_nor_shards(lightcone):
    scenario = measured(64, spares=2) | MONTH | WEAR | POWER_CUT | sweep({"cluster.nodes": [66, 67]})
    whole, folder = lightcone.study(scenario), lightcone.fresh_path()
    assert lightcone.study(scenario, layout=Layout(2, 2)).fingerprint() == whole.fingerprint()
    for shard in ("1/2", "0/2"):
        lightcone.succeed("run", scenario, "-o", folder, "--shard", shard)
    assert lightcone.answer("merge", folder)["points"] == whole.points


def test_few_of_many_equal_designs_are_called_behind_the_luckiest(lightcone):
    points = lightcone.study(CRASHING | sweep({"seed": list(range(1, 41))}) | {"study.replicas": 10}).points
    assert sum(point["standing"] == "behind" for point in points) <= 2
