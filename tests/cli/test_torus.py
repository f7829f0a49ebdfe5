"""Collectives and steps on a torus: slow and dead links, large all-to-alls, and how a job is laid onto the axes."""

import pytest

from driver import Layout
from scenarios import GB, LINK_RATE, PLAIN_MODEL, QUIET_CAMPAIGN, fabric, faults, torus

FIRST_LINK = "node/0/nic/0"
DIRECT = "--algorithm=direct"
# Each GPU of 4 × 4 × 4 receives 63/64 of the buffer over six links.
GATHER_S = 63 / 64 * GB / (6 * LINK_RATE)


def time_of(lightcone, scenario, operation, algorithm="--algorithm=auto"):
    return lightcone.answer("collective", scenario, "--op", operation, algorithm, "--bytes=1GB")["rows"][0]["time_s"]


@pytest.mark.parametrize("capacity", [0.9, 0.5, 0.1, 0])
def test_four_lines_take_over_what_a_slow_link_cannot_carry(lightcone, capacity):
    scenario = torus(4, 4, 4, routing="adaptive") | faults(FIRST_LINK, capacity=capacity)
    expected = GATHER_S * (1 + (1 - capacity) / 4)
    if capacity == 0:
        # The way round the back of a ring of four is a fifth, which is as short.
        expected = GATHER_S * (1 + 1 / 5)
    assert time_of(lightcone, scenario, "all-gather") == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("routing", ["static", "ecmp"])
def test_a_slow_link_that_routes_cannot_leave_must_carry_its_whole_share(lightcone, routing):
    scenario = torus(4, 4, 4, routing=routing) | faults(FIRST_LINK, capacity=0.5)
    assert time_of(lightcone, scenario, "all-gather") == pytest.approx(2 * GATHER_S, rel=1e-3)


def test_packets_sidestep_a_slow_link_too(finishes):
    scenario = torus(5, 5, routing="adaptive", model="packet") | faults(FIRST_LINK, capacity=0.25)
    assert finishes(scenario, [(0, 2, 2e7, 0)])[0] < 1.2 * 2e7 / LINK_RATE


def test_a_dead_link_costs_a_large_all_to_all_a_few_percent(lightcone):
    # The bisection bounds the healthy time. Exact routes give 7.8% more on 16 × 16 × 16, and less on a larger torus.
    scenario = torus(32, 32, 32, routing="adaptive") | faults(FIRST_LINK)
    assert 1.03 < time_of(lightcone, scenario, "all-to-all", DIRECT) / (32 / 8 * GB / LINK_RATE) < 1.078


def test_a_large_all_to_all_names_a_gpu_that_is_cut_off(lightcone):
    scenario = torus(20, 20, 20, routing="adaptive") | faults(*(f"{FIRST_LINK}/link/{link}" for link in range(6)))
    done = lightcone.execute(lightcone.command("collective", scenario, "--op=all-to-all", DIRECT, "--bytes=1GB"))
    assert done.returncode == 1
    assert "node/0" in done.stderr


# Pipelines of four nodes do not divide a row of three, so packing them leaves no straight lines.
JOB = {"job.tp": 4, "job.pp": 4, "job.dp": 48, "job.global_batch": 192, "job.zero_stage": 0}
STEP = torus(12, 8, 8, gpus_per_node=4, routing="ecmp") | PLAIN_MODEL | QUIET_CAMPAIGN | JOB


def test_a_job_in_bricks_sums_its_gradients_along_lines(lightcone):
    def data_parallel_s(placement):
        traffic = lightcone.answer("step", STEP | {"job.placement": placement})["communication_s"]["data"]
        return traffic["exposed"] + traffic["hidden"]

    assert data_parallel_s("auto") < 0.5 * data_parallel_s("packed")


def test_a_job_in_bricks_is_the_same_on_any_ranks(lightcone):
    scenario = STEP | fabric(routing="adaptive") | faults(FIRST_LINK, capacity=0.5)
    one, many = (lightcone.answer("step", scenario, layout=layout) for layout in (Layout(1), Layout(2, 2)))
    assert one["breakdown_s"] == many["breakdown_s"]


def test_auto_takes_the_lines_where_a_ring_would_cross_itself(lightcone):
    # The ranks that share weights have two lines of one link's worth each, and a ring that closes has only one in all.
    job = {"job.tp": 8, "job.pp": 2, "job.dp": 8, "job.global_batch": 32}
    scenario = torus(8, 4, 6, gpus_per_node=8, transport="roce") | PLAIN_MODEL | QUIET_CAMPAIGN | job
    auto, lines, ring = (
        lightcone.answer("step", scenario | {"job.algorithm": name})["step_time_s"]
        for name in ("auto", "hierarchical", "ring")
    )
    assert auto == lines < ring


def test_a_group_that_shards_the_state_gets_a_brick(lightcone):
    job = {"job.dp": 512, "job.global_batch": 512, "job.zero_stage": 3, "job.zero_group": 64}
    scenario = torus(12, 8, 8, gpus_per_node=4) | PLAIN_MODEL | QUIET_CAMPAIGN | job
    auto, packed = (lightcone.answer("step", scenario | {"job.placement": way}) for way in ("auto", "packed"))
    assert auto["breakdown_s"]["data_parallel"] < packed["breakdown_s"]["data_parallel"]
