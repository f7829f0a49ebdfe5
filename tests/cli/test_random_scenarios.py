"""What must hold on any fabric and for any job, checked on random ones."""

import random

import pytest

from driver import LAYOUTS
from scenarios import DRAGONFLY, GB, LINK_RATE, RAIL_ONLY, RAILS, cause, fabric, ideal_cluster, torus

GPUS = 64
CLUSTERS = [
    ideal_cluster(GPUS + 2, radix=8),
    ideal_cluster(GPUS + 2, radix=16) | fabric(oversubscription=[3]),
    ideal_cluster(GPUS // 8 + 1, radix=8) | RAILS,
    ideal_cluster(GPUS // 8 + 1, radix=8) | RAIL_ONLY,
    ideal_cluster(GPUS + 2, radix=12) | DRAGONFLY,
    torus(4, 4, 4),
]
SEEDS = range(2 * len(CLUSTERS))


def random_scenario(seed):
    draw = random.Random(seed)
    tp, pp = draw.choice([1, 2, 4]), draw.choice([1, 2, 4])
    dp = GPUS // (tp * pp)
    return CLUSTERS[seed % len(CLUSTERS)] | {
        "seed": seed,
        "fabric.routing": draw.choice(["ecmp", "adaptive", "static", "flowlet"]),
        "fabric.transport": draw.choice(["ideal", "roce", "infiniband"]),
        "job": {
            "model": draw.choice(["bert-large", "llama3-8b"]),
            "sequence_length": 1024,
            "global_batch": dp * pp * draw.randint(1, 3),
            "tp": tp,
            "pp": pp,
            "dp": dp,
            "schedule": draw.choice(["1f1b", "gpipe", "zero-bubble"]),
            "zero_stage": draw.randint(0, 1),
            "jitter": draw.choice([0, 0.02]),
            "check_memory": False,
        },
        "campaign.duration": f"{draw.randint(5, 20)} h",
        "checkpoint.interval": f"{draw.randint(5, 60)} min",
        "study.replicas": 2,
        **cause("crash", part="node", mtbf="300 h", repair="20 min"),
        **cause("wear", part="link", mtbf="1000 h", repair="1 h", capacity=draw.choice([0, 0.5])),
    }


@pytest.mark.parametrize("seed", SEEDS)
def test_the_budget_sums_to_one_and_the_layout_changes_nothing(lightcone, seed):
    study = lightcone.study(random_scenario(seed))
    budgets = study.group("time_budget").to_array()
    assert (budgets >= 0).all()
    assert budgets.sum("variable").values == pytest.approx(1, abs=1e-9)
    layout = LAYOUTS[seed % len(LAYOUTS)]
    shared = lightcone.study(random_scenario(seed), "--ranks-per-replica", layout.ranks, layout=layout)
    assert shared.fingerprint() == study.fingerprint()


@pytest.mark.parametrize("seed", SEEDS)
def test_no_collective_beats_what_its_links_can_carry(lightcone, seed):
    scenario = random_scenario(seed)
    per_node = scenario["cluster.gpus_per_node"]
    node_rate = LINK_RATE * (6 if "fabric.dimensions" in scenario else per_node)
    elsewhere = 1 - per_node / GPUS
    # The least that must enter or leave some node, in buffers. Switches do not reduce here.
    least = {"all-reduce": 2 * elsewhere, "all-gather": elsewhere, "reduce-scatter": elsewhere, "broadcast": 1}
    for op, buffers in (least | {"all-to-all": per_node * elsewhere}).items():
        answer = lightcone.answer("collective", scenario, "--op", op, "--gpus", GPUS, "--bytes", 10**4, 10**7, 10 * GB)
        for row in answer["rows"]:
            assert row["time_s"] >= buffers * row["bytes"] / node_rate * (1 - 1e-9), (op, row)
