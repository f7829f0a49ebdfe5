"""Results are the same, bit for bit, on any number of ranks and threads."""

import random

import pytest

from driver import INPUTS, LAYOUTS, Layout
from scenarios import BATTERED, GB, RAILS, fault, ideal_cluster

HASHED_PODS = ideal_cluster(128, radix=8) | {"fabric.routing": "ecmp", "fabric.transport": "roce"}


def test_phold_runs_the_same_events_on_every_layout(lightcone, answer_everywhere):
    phold = ("phold", "--processes", 1000, "--end", 100)
    answer = answer_everywhere(*phold)
    assert answer["events"] == pytest.approx(1000 * 100, rel=0.02)  # the mean delay is 1
    assert lightcone.answer(*phold, "--seed", 2)["checksum"] != answer["checksum"]


def test_random_traffic_finishes_alike_on_every_layout(lightcone, answer_everywhere):
    draw = random.Random(1)
    flows = [(*draw.sample(range(128), 2), draw.randrange(GB // 10, GB), draw.uniform(0, 0.02)) for _ in range(150)]
    scenario = HASHED_PODS | {"fault": [fault("leaf/2/uplink/0", 0.01, 0.02)]}
    assert len(answer_everywhere("traffic", scenario, lightcone.save_flows(flows))["finish_s"]) == len(flows)


@pytest.mark.parametrize("scenario", [HASHED_PODS | RAILS, ideal_cluster(4)], ids=["many regions", "one region"])
def test_a_collective_takes_the_same_time_on_every_layout(answer_everywhere, scenario):
    rows = answer_everywhere("collective", scenario, "--op", "all-reduce", "--bytes", "1 MiB", "1 GB")["rows"]
    assert [row["bytes"] for row in rows] == [2**20, GB]


@pytest.mark.parametrize("routing", ["ecmp", "adaptive"])
def test_faults_in_mid_step_cost_the_same_on_every_layout(lightcone, answer_everywhere, routing):
    scenario = BATTERED | {"fabric.routing": routing}
    healthy = lightcone.answer("step", scenario)["step_time_s"]
    faults = [
        fault("leaf/0/uplink/1", 0.2 * healthy),
        fault("node/3/nic/0", 0.3 * healthy, healthy),
        fault("node/20/gpu/2", 0.5 * healthy, capacity=0.5),
    ]
    assert answer_everywhere("step", scenario | {"fault": faults})["step_time_s"] > 1.3 * healthy


def test_a_timeline_is_the_same_whichever_ranks_plan_the_channels(lightcone, tmp_path):
    """Tensor groups of two nodes, and the data-parallel groups, are planned only by the ranks that own them."""
    scenario = HASHED_PODS | RAILS | {"cluster.nodes": 32, "cluster.gpus_per_node": 8, "fabric.radix": 16}
    scenario["job"] = {"model": "llama3-8b", "sequence_length": 1024, "global_batch": 32, "placement": "scattered"}
    scenario["job"] |= {"tp": 16, "pp": 2, "dp": 8}
    outputs = set()
    for number, layout in enumerate([Layout(), Layout(2, 2), Layout(3)]):
        answer = lightcone.answer("step", scenario, "-o", tmp_path / str(number), layout=layout)
        assert all(events > 0 for events in answer.pop("provenance")["events_per_rank"])
        outputs.add((str(answer), (tmp_path / str(number) / "timeline.json").read_text()))
    assert len(outputs) == 1


SHORT_AND_EXACT = {"campaign.step_model": "exact", "campaign.duration": "4 h"}
ONE_REGION = {"cluster.sites": 1, "cluster.nodes": 34, "fabric.radix": 512}


@pytest.mark.parametrize(
    ("change", "splits"),
    [
        ({}, [*((layout, 1) for layout in LAYOUTS), (Layout(4), 1), (Layout(2), 2), (Layout(4), 2)]),
        (SHORT_AND_EXACT, [(Layout(1, 2), 1), (Layout(2), 1), (Layout(2, 2), 2)]),
        (SHORT_AND_EXACT | ONE_REGION, [(Layout(3), 3)]),
    ],
    ids=["estimate", "exact", "one region"],
)
def test_a_study_is_the_same_on_every_layout(lightcone, change, splits):
    expected = lightcone.study(BATTERED | change)
    assert expected.mean["interruptions"] > 0
    assert expected.point["failures"]["wear"] > 0
    for layout, ranks_per_replica in splits:
        study = lightcone.study(BATTERED | change, "--ranks-per-replica", ranks_per_replica, layout=layout)
        assert study.fingerprint() == expected.fingerprint(), (layout, ranks_per_replica)


def shared_step(lightcone, scenario):
    step = lightcone.answer("step", scenario, layout=Layout(2))
    events = step["provenance"]["events_per_rank"]
    assert min(events) > 0.4 * sum(events)
    return step


def test_two_ranks_split_the_work_of_one_site_and_repeat_little(lightcone):
    one_site = BATTERED | {"cluster.sites": 1, "cluster.nodes": 64, "fabric.radix": 16, "job.dp": 32}
    one_site["job.global_batch"] = 512
    alone, shared = lightcone.answer("step", one_site)["provenance"], shared_step(lightcone, one_site)["provenance"]
    assert sum(shared["events_per_rank"]) < 1.2 * sum(alone["events_per_rank"])
    assert shared["remote_events"] > 0


def test_two_ranks_split_a_step_of_100000_gpus(lightcone):
    # Llama 3 405B reached 43% at best, without recomputing.
    assert 0.1 < shared_step(lightcone, INPUTS / "four_sites.toml")["mfu"] < 0.45
