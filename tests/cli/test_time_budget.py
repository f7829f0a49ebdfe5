"""What must hold in any campaign, checked on random ones."""

import random

import numpy as np
import pytest

from scenarios import cause, fault, measured

BIN = 700  # seconds


def random_scenario(seed):
    draw = random.Random(seed)

    def time(most):
        return f"{draw.choice([0, draw.uniform(0, most)]):.3f} s"

    scenario = measured(12, draw.choice([0, 1, 4]), radix=8) | {
        "seed": seed,
        "cluster.sites": draw.randint(1, 3),
        "fabric.routing": draw.choice(["ecmp", "adaptive"]),
        "job.step_time": f"{draw.uniform(0.2, 20):.3f} s",
        "campaign.duration": "30000 s",
        "campaign.steps": draw.choice([None, 1500]),
        "campaign.step_model": draw.choice(["estimate", "exact"]),
        "checkpoint.interval": f"{draw.randint(5, 1000)} s",
        "checkpoint.pause": time(60),
        "checkpoint.persist": time(1500),
        "recovery.detect": time(100),
        "recovery.restart": time(400),
        "recovery.transport_timeout": time(60),
        "recovery.link_fault": draw.choice(["reroute", "stop"]),
        "scale_across.sync": draw.choice(["synchronous", "diloco"]),
        "scale_across.inner_steps": draw.randint(1, 200),
        "scale_across.payload": f"{draw.randint(1, 500)} GB",
        "output.interval": f"{BIN} s",
        "study.replicas": 3,
        "fault": [
            fault(target, draw.randrange(20_000), draw.randrange(2000), capacity=draw.choice([0, 0.3]))
            for target in ("node/1/gpu/0", "node/2/nic/0", "leaf/1", "leaf/0/uplink/2")
        ],
    }
    for part in ("gpu", "node", "nic", "transceiver", "link", "switch", "job"):
        scenario |= cause(part, part=part, mtbf=f"{draw.randint(50, 500)} h", repair={"mean": time(1000)})
    return scenario


@pytest.mark.parametrize("seed", range(24))
def test_the_budget_the_series_and_the_metrics_tell_one_story(lightcone, seed):
    study = lightcone.study(random_scenario(seed))
    data = study.datasets()
    goodput, duration = data["replicas/goodput"], data["replicas/duration_s"]

    budget = np.array([data[f"time_budget/{name}"] for name in study.point["time_budget"]])
    assert budget.min() >= 0
    assert budget.sum(axis=0) == pytest.approx(1)
    assert data["time_budget/productive"] == pytest.approx(goodput)
    assert data["replicas/steps"] * study.point["healthy_step_time_s"] / duration == pytest.approx(goodput)

    widths = np.clip(duration[..., None] - data["series/time"], 0, BIN)  # the last bin is cut short
    for name in ("goodput", "nodes_down"):
        assert np.nansum(data[f"series/{name}"] * widths, axis=-1) / duration == pytest.approx(data[f"replicas/{name}"])
