"""Rounds and checkpoints that a replica passes without events give what their events would."""

import random

import pytest

from mishaps import lost_gpu_seconds, recovery, script
from scenarios import cause, fault, measured, sites
from timelines import assert_timeline


def troubled(dice):
    """Each site has a pace of its own, so that rounding cannot decide which of two ends its step first."""
    slow = [fault(f"node/{9 * site}/gpu/0", 0, capacity=dice.uniform(0.9, 0.99)) for site in range(4)]
    return (
        {"seed": dice.randrange(1000), "campaign.duration": "4 h", "job.dp": 16, "recovery.detect": "9.1 s"}
        | recovery(policy=dice.choice(["restart", "elastic"]))
        | script(*slow)
        | cause("crash", part="node", mtbf="10 h", repair="20 min")
        | cause("silent", part="gpu", mtbf="100 h", repair="1 min", effect="corruption", found_after="5 min")
    )


def assert_alike(one, other):
    assert one.point["time_budget"] == pytest.approx(other.point["time_budget"], abs=1e-5)
    for metric in "steps", "interruptions", "long_haul_bytes":
        assert one.mean[metric] == pytest.approx(other.mean[metric], rel=1e-5), metric
    assert lost_gpu_seconds(one) == pytest.approx(lost_gpu_seconds(other), rel=0.01, abs=1)


@pytest.mark.parametrize("seed", range(12))
def test_quiet_rounds_give_what_their_events_do(lightcone, seed):
    dice = random.Random(seed)
    fragments = dice.choice([1, 4, 24])
    between = dice.choice([1, 1, 2, 5])
    scenario = sites(
        sync="decoupled" if seed % 4 else "streaming",
        inner_steps=fragments * between,
        fragments=fragments,
        overlap_steps=dice.randint(1, between),
        payload=f"{fragments * dice.choice([1, 7])} GB",
        quorum=dice.choice([1, 1, 3]),
        grace=dice.choice(["0 s", "0 s", "0.3 s"]),
    )
    scenario |= troubled(dice) | {"checkpoint.pause": dice.choice(["0 s", "3 s"]), "checkpoint.interval": "50 s"}
    assert_alike(lightcone.study(scenario), lightcone.study(scenario | {"campaign.follow_every_change": True}))


@pytest.mark.parametrize("seed", range(8))
def test_no_pause_gives_what_a_pause_of_nanoseconds_does(lightcone, seed):
    dice = random.Random(seed)
    scenario = sites(sync=dice.choice(["synchronous", "diloco"]), inner_steps=100) | troubled(dice)
    scenario |= {"checkpoint.interval": dice.choice(["1 s", "7 s"]), "checkpoint.persist": "33.3 s"}
    if seed % 2:
        tiers = {"host": {"rate": "7 GB/s"}, "disk": {"every": 2}, "storage": {"every": 3, "rate": "7 GB/s"}}
        scenario |= {"checkpoint.persist": None, "checkpoint.size": "1 TB", "checkpoint.tiers": tiers}
    assert_alike(*(lightcone.study(scenario | {"checkpoint.pause": pause}) for pause in ("0 s", "1 ns")))


def test_a_checkpoint_at_every_step_loses_only_what_is_not_yet_written(lightcone):
    scenario = measured(spares=1) | {"checkpoint.interval": "1 s", "checkpoint.persist": "60 s"}
    assert_timeline(lightcone.study(scenario | script(fault("node/3", 900.5))), stops=1, lost=60.5, restart=100)
