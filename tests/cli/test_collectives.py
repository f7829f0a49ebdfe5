import pytest

from scenarios import GB, LINK_RATE, RAILS, fault, ideal_cluster


@pytest.fixture
def ring(lightcone):
    def row(scenario, size, *options, op="all-reduce"):
        answer = lightcone.answer("collective", scenario, "--op", op, "--algorithm", "ring", "--bytes", size, *options)
        return answer["rows"][0]

    return row


def all_reduce_bound(gpus, size, rate=LINK_RATE):
    return 2 * (gpus - 1) / gpus * size / rate


@pytest.mark.parametrize(("gpus", "size"), [(64, 10 * GB), (4, 2**31), (4, 2000 * GB), (7, 700_000_000), (1, GB)])
def test_an_all_reduce_takes_the_bandwidth_bound(ring, gpus, size):
    assert ring(ideal_cluster(gpus), size)["time_s"] == pytest.approx(all_reduce_bound(gpus, size))


@pytest.mark.parametrize(("op", "laps"), [("all-reduce", 2), ("all-gather", 1), ("reduce-scatter", 1)])
def test_bus_bandwidth_is_the_link_rate(ring, op, laps):
    row = ring(ideal_cluster(5), "10 GB", op=op)
    seconds = laps * 0.16  # a lap sends 8 GB from each GPU
    assert (row.pop("algorithm"), row.pop("protocol")) == ("ring", "simple")
    assert row == pytest.approx({"bytes": 10 * GB, "time_s": seconds, "algbw_GBps": 10 / seconds, "busbw_GBps": 50})


# SimGrid and LogGOPSim give the first two times as well: 43.63013 ms and 51.09173 ms.
@pytest.mark.parametrize(
    ("gpus", "radix", "links", "size"), [(128, 32, 4, 2**30), (1024, 64, 4, 2**30), (100_000, 128, 6, GB)]
)
def test_each_step_of_a_ring_pays_for_its_longest_path(ring, gpus, radix, links, size):
    row = ring(ideal_cluster(gpus, radix) | {"fabric.link_latency": "1 us"}, size)
    assert row["time_s"] == pytest.approx(all_reduce_bound(gpus, size) + 2 * (gpus - 1) * links * 1e-6, rel=1e-4)


@pytest.mark.parametrize(
    ("options", "gpus", "rails"), [((), 1024, 8), (("--gpus", 64), 64, 8), (("--gpus-per-node", 2), 256, 2)]
)
def test_a_ring_runs_on_the_rail_of_every_gpu_in_it(ring, options, gpus, rails):
    row = ring(ideal_cluster(128) | RAILS, 350 * GB, *options)
    assert row["time_s"] == pytest.approx(all_reduce_bound(gpus, 350 * GB, rails * LINK_RATE), rel=1e-4)


def test_one_slow_link_sets_the_pace_of_a_ring(ring):
    scenario = ideal_cluster(16) | {"fault": [fault("node/9/nic/0", 0, capacity=0.25)]}
    assert ring(scenario, GB)["time_s"] == pytest.approx(all_reduce_bound(16, GB, LINK_RATE / 4))
