import statistics

import pytest

from driver import ALONE, Layout
from scenarios import GB, fault, ideal_cluster


# Regions learn of each other's bottlenecks after a delay, which costs some accuracy.
@pytest.mark.parametrize(("gpus", "radix", "layout", "error"), [(8, 64, ALONE, 1e-3), (128, 8, Layout(2), 0.03)])
def test_a_flow_takes_what_bottlenecked_flows_leave(finishes, gpus, radix, layout, error):
    # An incast holds three flows to a third each, so the first sender has two thirds to spare.
    incast = [(source * gpus // 4, gpus - 1, GB, 0) for source in range(3)]
    times = finishes(ideal_cluster(gpus, radix), [*incast, (0, gpus // 2 - 1, GB, 0)], layout)
    assert times == pytest.approx([0.06, 0.06, 0.06, 0.03], rel=error)


def test_a_late_flow_shares_the_link_only_while_it_lasts(finishes):
    assert finishes(ideal_cluster(4), [(1, 2, 25 * GB, 1), (0, 2, 100 * GB, 0)]) == pytest.approx([2, 2.5], rel=0.01)


@pytest.mark.parametrize(("capacity", "finish"), [(0, 3), (0.5, 2.5)])
def test_a_fault_delays_a_flow_by_the_bytes_it_holds_back(finishes, capacity, finish):
    scenario = ideal_cluster(4) | {"fault": [fault("node/1/nic/0", 0.5, 1, capacity=capacity)]}
    assert finishes(scenario, [(0, 1, 100 * GB, 0)]) == pytest.approx([finish], rel=0.01)


TO_THE_NEXT_LEAF = [(gpu, (gpu + 32) % 2048, GB, 0) for gpu in range(2048)]


def test_adaptive_routing_carries_a_permutation_at_full_rate(finishes):
    assert finishes(ideal_cluster(2048), TO_THE_NEXT_LEAF) == pytest.approx([0.02] * 2048, rel=0.01)


def test_hashed_flows_collide_like_balls_in_bins(finishes):
    # Each of a leaf's other 31 flows picks the same uplink once in 32 times.
    times = finishes(ideal_cluster(2048) | {"fabric.routing": "ecmp", "fabric.queue_pairs": 1}, TO_THE_NEXT_LEAF)
    assert statistics.mean(times) == pytest.approx(0.02 * (1 + 31 / 32), rel=0.06)
