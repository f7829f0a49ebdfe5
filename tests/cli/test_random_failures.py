"""Means over many replicas, against probability theory. Seeds are fixed, so no test fails by chance."""

import math

import pytest

from scenarios import CRASHING, RAILS, cause, measured

LLAMA_3_RUN = {"campaign.duration": "54 d"} | RAILS


def test_transceivers_fail_at_their_rate_and_a_third_of_them_stop_the_job(lightcone):
    # 16,384 NICs under three tiers have 3 links each, with two ends. Only the lowest link has no way around it.
    lasers = cause("laser", part="transceiver", rate="200 FIT", repair="10 min")
    study = lightcone.study(measured(2048) | LLAMA_3_RUN | lasers | {"fabric.topology": "fat-tree"}, "--replicas", 400)
    failures = 16_384 * 3 * 2 * 200e-9 * 54 * 24
    assert study.point["failures"]["laser"] == pytest.approx(failures, abs=1)
    assert study.mean["interruptions"] == pytest.approx(failures / 3, abs=0.6)


@pytest.mark.parametrize(("part", "count"), [("gpu", 32), ("nic", 32), ("node", 4), ("job", 1)])
def test_a_rate_applies_to_each_part(lightcone, part, count):
    scenario = measured(4) | RAILS | cause("wear", part=part, mtbf=f"{count} h", repair="0 s")
    study = lightcone.study(scenario | {"campaign.duration": "10000 h"})
    assert study.point["failures"]["wear"] == pytest.approx(10_000, rel=0.04)


@pytest.mark.parametrize("nodes", [512, 2048])
def test_the_llama3_preset_scales_the_published_stops(lightcone, nodes):
    study = lightcone.study(measured(nodes, 32) | LLAMA_3_RUN | {"failures.preset": "llama3"}, "--replicas", 12)
    assert study.mean["interruptions"] == pytest.approx(419 * nodes / 2048, rel=0.1)


def test_goodput_follows_the_exact_theory_of_checkpoints(lightcone):
    mtbf, interval, pause, restart = 3600, 600, 60, 300
    times = {"checkpoint.interval": interval, "checkpoint.pause": pause, "recovery.restart": restart}
    scenario = CRASHING | {key: f"{time} s" for key, time in times.items()} | {"campaign.duration": "100 d"}
    # Daly (2006): the mean time that it takes to get one interval's work saved.
    cycle = mtbf * math.exp(restart / mtbf) * math.expm1((interval + pause) / mtbf)
    assert lightcone.study(scenario, "--replicas", 64).mean["goodput"] == pytest.approx(interval / cycle, abs=0.002)


@pytest.mark.parametrize(
    "repair", ["10 h", {"mean": "10 h"}, {"distribution": "lognormal", "mean": "10 h", "median": "5 h"}], ids=str
)
def test_nodes_in_repair_follow_littles_law(lightcone, repair):
    # Spares fail too, so each of the 200 nodes is down for 10 hours in 210.
    scenario = measured(150, 50) | cause("crash", part="node", mtbf="200 h", repair=repair)
    study = lightcone.study(scenario | {"campaign.duration": "365 d"}, "--replicas", 4)
    assert study.mean["nodes_down"] == pytest.approx(200 * 10 / 210, rel=0.03)
