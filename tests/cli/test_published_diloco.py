"""Bounds on the comparison of docs/validation.md."""

import math

import pytest

from scenarios import cause, measured

# Gb/s for 50, 80, 90, 95 and 99% utilisation of a 10B model with steps of 0.8 s: arXiv 2501.18512.
RATES = {
    "synchronous": ({}, [104.8, 222.3, 222.3, 268.3, 471.5]),
    "diloco": ({}, [1.7, 7.5, 16.0, 33.9, 104.8]),
    "streaming": ({"fragments": 16}, [1.7, 3.6, 5.2, 6.2, 7.5]),
}


@pytest.mark.parametrize("sync", RATES)
def test_the_least_rates_are_within_a_step_of_the_published_grid(lightcone, sync):
    keys, published = RATES[sync]
    common = {
        "sync": sync,
        "inner_steps": 100,
        "payload": "20 GB",
        "overlap": 2 / 3,
        "layers": 48,
        "transport": "ideal",
    }
    answer = lightcone.answer(
        "sync", measured() | {"cluster.sites": 2, "job.step_time": "0.8 s", "scale_across": common | keys}
    )
    assert [row["rate_bps"] / 1e9 for row in answer["least_rates"]] == pytest.approx(published, rel=0.21)


def test_a_restart_that_faults_begin_again_leaves_the_exponential_share(lightcone):
    scenario = measured() | cause("crash", part="node", mtbf="800 s", repair="0 s")
    scenario |= {"job.step_time": "0.1 s", "checkpoint.interval": "0.1 s", "campaign.duration": "2 d"}
    assert lightcone.study(scenario).mean["goodput"] == pytest.approx(math.exp(-1), abs=0.03)
