"""What each transport does by default, how adaptive routing treats unlike links, and what a dead plane does."""

import pytest

from driver import Layout
from scenarios import DRAGONFLY, GB, LINK_RATE, fabric, fault, faults, ideal_cluster, measured, torus


def resolved(lightcone, scenario):
    return lightcone.answer("check", scenario)["scenario"]["fabric"]


@pytest.mark.parametrize(
    ("transport", "routing", "queue_pairs"),
    [
        ("ideal", "ecmp", 1),
        ("roce", "ecmp", 2),
        ("infiniband-ndr", "adaptive", 2),
        ("spectrum-x", "adaptive", 2),
        ("slingshot", "adaptive", 2),
        ({"base": "efa", "efficiency": 0.9}, "adaptive", 2),
    ],
)
def test_a_transport_has_its_own_routing_unless_told_otherwise(lightcone, transport, routing, queue_pairs):
    scenario = {"cluster.nodes": 4, "fabric.transport": transport}
    found = resolved(lightcone, scenario)
    assert (found["routing"], found["queue_pairs"]) == (routing, queue_pairs)
    found = resolved(lightcone, scenario | fabric(routing="flowlet", queue_pairs=7))
    assert (found["routing"], found["queue_pairs"]) == ("flowlet", 7)


def test_infiniband_carries_a_permutation_without_collisions(finishes):
    flows = [(gpu, (gpu + 32) % 256, GB, 0) for gpu in range(256)]
    times = finishes(ideal_cluster(256) | fabric(transport="infiniband", routing=None), flows)
    assert times == pytest.approx([GB / LINK_RATE / 0.975] * 256, rel=0.01)


def test_a_torus_of_tpus_has_their_links_as_its_transport(lightcone):
    scenario = torus(4, 4) | fabric(transport=None)
    assert resolved(lightcone, scenario)["transport"] == "ici"
    assert resolved(lightcone, scenario | {"cluster.gpu": "h100-sxm"})["transport"] == "roce"


@pytest.mark.parametrize(("gpu", "rate"), [("tpu-v4", 50e9), ("tpu-v5p", 90e9), ("tpu-v6e", 90e9), ("ironwood", 100e9)])
def test_a_torus_of_tpus_has_their_link_rate(finishes, gpu, rate):
    scenario = torus(4, 4) | {"cluster.gpu": gpu}
    assert finishes(scenario | fabric(link_rate=None), [(0, 1, GB, 0)]) == pytest.approx([GB / rate], rel=1e-6)
    assert finishes(scenario | fabric(link_rate="80 Gb/s"), [(0, 1, GB, 0)]) == pytest.approx([0.1], rel=1e-6)


def cable_schedule(lightcone, uplinks):
    """Two leaves of eight 400G hosts. Each has the same `uplinks`, which are pairs of a spine and a rate."""
    rows = [f"gpu{host},leaf{host // 8},400G" for host in range(16)]
    rows += [f"leaf{leaf},spine{spine},{rate}" for leaf in range(2) for spine, rate in uplinks]
    file = lightcone.save("\n".join(["from,to,rate", *rows, ""]), ".csv")
    keys = fabric(topology="file", file=str(file), file_format="csv", transport="ideal", routing="adaptive")
    return {"cluster.gpus_per_node": 1} | keys


LEAF_TO_LEAF = [(gpu, gpu + 8, GB, 0) for gpu in range(4)]
SHAPES = {
    "parallel cables": ideal_cluster(16, radix=8),
    "two tiers": ideal_cluster(32, radix=8),
    "dragonfly+": ideal_cluster(32, radix=8) | DRAGONFLY,
}


@pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)
@pytest.mark.parametrize("leaf", [0, 2])
@pytest.mark.parametrize("capacity", [0.1, 0.5])
def test_a_slow_uplink_costs_only_the_capacity_that_it_has_lost(finishes, shape, leaf, capacity):
    times = finishes(shape | faults(f"leaf/{leaf}/uplink/1", capacity=capacity), LEAF_TO_LEAF)
    assert times == pytest.approx([4 * GB / ((3 + capacity) * LINK_RATE)] * 4, rel=0.01)


def test_a_slow_leaf_uplink_also_spares_the_core_links_beyond_it(finishes):
    # Each spine has two uplinks to the core. The three spines with healthy links to the leaf are full, at 2 of 6.2.
    scenario = ideal_cluster(128, radix=8) | fabric(tiers=3, oversubscription=[1, 3])
    slow = faults(*(f"leaf/{leaf}/uplink/1" for leaf in range(4)), capacity=0.1)
    times = finishes(scenario | slow, [(gpu, gpu + 48, GB, 0) for gpu in range(16)])
    assert times == pytest.approx([16 * GB / (6.2 * LINK_RATE)] * 16, rel=0.01)


def test_static_routing_does_not_notice_a_slow_uplink(finishes):
    scenario = ideal_cluster(32, radix=8) | fabric(routing="static") | faults("leaf/0/uplink/1", capacity=0.1)
    assert sorted(finishes(scenario, LEAF_TO_LEAF)) == pytest.approx([0.02, 0.02, 0.02, 0.2], rel=0.01)


def test_a_slow_spine_counts_once_on_a_path(finishes):
    times = finishes(ideal_cluster(32, radix=8) | faults("switch/8", capacity=0.5), LEAF_TO_LEAF)
    assert times == pytest.approx([4 * GB / (3.5 * LINK_RATE)] * 4, rel=0.01)


def test_an_all_to_all_needs_only_the_capacity_of_a_leaf(lightcone):
    # The leaf's four GPUs each send 28 of their 32 parts over 3.1 uplinks.
    scenario = ideal_cluster(32, radix=8) | faults("leaf/0/uplink/0", capacity=0.1)
    (row,) = lightcone.answer("collective", scenario, "--op=all-to-all", "--algorithm=direct", "--bytes", GB)["rows"]
    assert row["time_s"] == pytest.approx(4 * 28 / 32 * GB / (3.1 * LINK_RATE), rel=0.01)


def test_a_torus_steers_round_a_slow_link(finishes):
    # There are two shortest paths to the diagonal neighbour, and the first link of one runs at a quarter.
    times = finishes(torus(4, 4) | faults("node/0/nic/0", capacity=0.25), [(0, 5, GB, 0)])
    assert times == pytest.approx([GB / (1.25 * LINK_RATE)], rel=0.01)


@pytest.mark.parametrize(
    ("uplinks", "links"), [([(0, "400G"), (0, "400G"), (1, "400G")], 3), ([(0, "400G"), (1, "200G")], 1.5)]
)
def test_unlike_uplinks_from_a_file_are_all_filled(lightcone, finishes, uplinks, links):
    times = finishes(cable_schedule(lightcone, uplinks), LEAF_TO_LEAF)
    assert times == pytest.approx([4 * GB / (links * LINK_RATE)] * 4, rel=0.01)


def three_tiers_from_a_file(lightcone):
    """Three pods of three leaves, each with four hosts and an uplink to both of its pod's spines. Each spine has
    uplinks to two core switches."""
    rows = [f"gpu{host},leaf{host // 4},400G" for host in range(36)]
    rows += [f"leaf{leaf},spine{2 * (leaf // 3) + place},400G" for leaf in range(9) for place in range(2)]
    rows += [f"spine{spine},core{2 * (spine % 2) + place},400G" for spine in range(6) for place in range(2)]
    file = lightcone.save("\n".join(["from,to,rate", *rows, ""]), ".csv")
    keys = fabric(topology="file", file=str(file), file_format="csv", transport="ideal", routing="adaptive")
    return {"cluster.gpus_per_node": 1} | keys


@pytest.mark.parametrize(
    ("senders", "shift", "dead", "links"),
    [(4, 4, None, 2), (8, 12, None, 4), (12, 24, None, 4), (12, 24, "core0", 3), (4, 12, "spine2", 1)],
)
def test_the_leaves_of_a_pod_from_a_file_have_their_own_uplinks_and_share_its_core(
    lightcone, finishes, senders, shift, dead, links
):
    scenario = three_tiers_from_a_file(lightcone) | (faults(dead) if dead else {})
    times = finishes(scenario, [(gpu, gpu + shift, GB, 0) for gpu in range(senders)])
    assert times == pytest.approx([senders * GB / (links * LINK_RATE)] * senders, rel=0.01)


TWO_PLANES = fabric(planes=2, transport={"base": "roce", "efficiency": 1})
SURVIVORS = {
    "the NIC": fabric(transport={"base": "spectrum-x", "efficiency": 1}),
    "a setting": fabric(plane_failover=True),
}


@pytest.mark.parametrize("model", ["flow", "packet"])
def test_a_transfer_waits_for_a_dead_plane_unless_something_fails_over(finishes, model):
    scenario = ideal_cluster(2) | TWO_PLANES | fabric(model=model) | {"fault": [fault("node/0/nic/0", 0, 0.1)]}
    flows = [(0, 1, 1e8, 0)]
    assert finishes(scenario, flows) == pytest.approx([0.101], rel=0.01)
    for keys in *SURVIVORS.values(), {"recovery.nic_failover": True}:
        assert finishes(scenario | keys, flows) == pytest.approx([0.002], rel=0.04)


def test_a_dead_port_stops_a_run_unless_something_fails_over(lightcone):
    scenario = measured(spares=1) | TWO_PLANES | faults("node/3/nic/0/link/1", at=500)
    stopped = lightcone.study(scenario, layout=Layout(2)).mean
    assert stopped["interruptions"] == 1
    assert stopped["steps"] > 1500  # The spare takes the node's place.
    for keys in SURVIVORS.values():
        assert lightcone.study(scenario | keys).mean["interruptions"] == 0


@pytest.mark.parametrize("node", [0, 1])
def test_a_nic_that_balances_its_planes_loses_only_what_a_slow_port_has_lost(finishes, node):
    scenario = ideal_cluster(2) | fabric(planes=4) | faults(f"node/{node}/nic/0/link/1", capacity=0.1)
    flows = [(0, 1, GB, 0)]
    assert finishes(scenario, flows) == pytest.approx([GB / (3.1 * LINK_RATE)], rel=1e-6)
    for keys in fabric(plane_failover=False), fabric(routing="ecmp"):
        assert finishes(scenario | keys, flows) == pytest.approx([GB / (0.4 * LINK_RATE)], rel=1e-6)


@pytest.mark.parametrize("capacity", [0, 0.1])
def test_packets_fill_the_planes_that_are_left(finishes, capacity):
    scenario = ideal_cluster(2) | fabric(planes=4, model="packet") | faults("node/0/nic/0/link/1", capacity=capacity)
    assert finishes(scenario, [(0, 1, 1e8, 0)]) == pytest.approx([1e8 / ((3 + capacity) * LINK_RATE)], rel=0.01)


def test_a_port_gets_its_share_back_when_it_recovers(finishes):
    slow = {"fault": [fault("node/0/nic/0/link/1", 0, 0.01) | {"capacity": 0.1}]}
    (time,) = finishes(ideal_cluster(2) | fabric(planes=2) | slow, [(0, 1, GB, 0)])
    assert time == pytest.approx(0.01 + (GB - 0.01 * 1.1 * LINK_RATE) / (2 * LINK_RATE), rel=0.01)


@pytest.mark.parametrize("gpus", [16, 128])
def test_an_all_to_all_balances_the_planes_of_a_slow_port(lightcone, gpus):
    scenario = ideal_cluster(gpus, radix=16) | fabric(planes=2) | faults("node/5/nic/0/link/1", capacity=0.25)
    (row,) = lightcone.answer("collective", scenario, "--op=all-to-all", "--algorithm=direct", "--bytes", GB)["rows"]
    assert row["time_s"] == pytest.approx((1 - 1 / gpus) * GB / (1.25 * LINK_RATE), rel=0.01)
