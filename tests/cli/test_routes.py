"""Where traffic goes on each topology, and where it goes when parts fail."""

import statistics

import pytest

from scenarios import DRAGONFLY, GB, RAIL_ONLY, RAILS, fabric, fault, faults, ideal_cluster, torus

ALONE_S = 0.02  # a gigabyte on a link of its own


def gigabytes(*pairs):
    return [(source, destination, GB, 0) for source, destination in pairs]


@pytest.fixture
def slowdowns(finishes):
    """Sends a gigabyte between each pair. The times are multiples of that on a free link."""
    return lambda scenario, *pairs: [time / ALONE_S for time in finishes(scenario, gigabytes(*pairs))]


def about(*values):
    return pytest.approx(list(values), rel=0.01)


@pytest.fixture
def collective(lightcone):
    def seconds(scenario, op, size, *options):
        return lightcone.answer("collective", scenario, "--op", op, "--bytes", size, *options)["rows"][0]["time_s"]

    return seconds


DIRECT = ("--algorithm", "direct")


def test_an_oversubscribed_tree_takes_the_times_that_simgrid_gives(collective):
    scenario = ideal_cluster(128, radix=20) | fabric(tiers=2, oversubscription=[4], link_latency="1 us")
    assert collective(scenario, "all-to-all", "1 GiB", *DIRECT) == pytest.approx(0.075166, rel=0.005)
    assert collective(scenario, "all-reduce", "1 GiB") == pytest.approx(0.043630, rel=0.005)


@pytest.mark.parametrize("dimensions", [(8, 8, 8), (16, 16)], ids=str)
def test_all_to_all_on_a_torus_is_bound_by_its_bisection(collective, dimensions):
    # In a ring of k the mean distance is k / 4, over two links.
    seconds = collective(torus(*dimensions), "all-to-all", GB, *DIRECT)
    assert seconds == pytest.approx(ALONE_S * dimensions[0] / 8, rel=0.02)


def test_rail_only_uses_scale_up_only_to_change_rails(slowdowns):
    scenario = ideal_cluster(4) | RAIL_ONLY | {"cluster.scale_up_rate": "10 GB/s"}
    assert slowdowns(scenario, (0, 8), (16, 27)) == about(1, 5)


def test_gpus_that_share_a_nic_share_its_rate(slowdowns):
    scenario = ideal_cluster(2) | RAILS | fabric(nics_per_node=4)
    assert slowdowns(scenario, (0, 8), (1, 9), (2, 10)) == about(2, 2, 1)


def test_a_domain_of_72_keeps_traffic_off_the_fabric(slowdowns):
    racks = {"cluster.gpus_per_node": 4, "cluster.gpu": "gb200", "cluster.scale_up_gpus": 72}
    assert slowdowns(ideal_cluster(36) | racks, (0, 71), (1, 72)) == about(50 / 900, 1)


def test_a_dead_scale_up_module_takes_its_share_of_the_rate(slowdowns):
    optics = {"cluster.scale_up_medium": "lpo", "cluster.scale_up_rate": "400 GB/s"}  # four links
    scenario = ideal_cluster(1) | RAILS | optics | faults("node/0/gpu/0/link/2/transceiver/1")
    assert slowdowns(scenario, (0, 1), (2, 3)) == about(50 / 300, 50 / 400)


def test_the_far_ends_of_a_dragonfly_talk_at_full_rate(slowdowns):
    assert slowdowns(ideal_cluster(2048) | RAILS | DRAGONFLY, (0, 16_383)) == about(1)


@pytest.mark.parametrize(("detours", "slowdown"), [(0, 4), (3, 1)])
def test_non_minimal_routes_relieve_the_cables_between_two_groups(slowdowns, detours, slowdown):
    # Five groups of 16 NICs, with four cables between any two.
    scenario = ideal_cluster(80, radix=8) | DRAGONFLY | fabric(non_minimal_routes=detours)
    times = slowdowns(scenario, *((gpu, gpu + 16) for gpu in range(16)))
    assert slowdown * 0.99 <= max(times) <= slowdown + detours / 3  # hashed detours do not spread perfectly


def test_a_torus_goes_the_long_way_around_a_dead_cable(finishes):
    ring, flow = torus(8, link_latency="1 ms"), [(0, 1, 1, 0)]
    assert finishes(ring, flow) + finishes(ring | faults("node/0/nic/0"), flow) == about(0.001, 0.007)


@pytest.mark.parametrize(("dead", "slowdown"), [((), 1), (("leaf/0/uplink/0",), 4 / 3)])
def test_every_parallel_link_carries_its_share(slowdowns, dead, slowdown):
    scenario = ideal_cluster(8, radix=8) | fabric(tiers=2) | faults(*dead)
    assert slowdowns(scenario, *((gpu, gpu + 4) for gpu in range(4))) == about(*[slowdown] * 4)


def test_a_faster_tier_carries_two_nics_on_each_link(slowdowns):
    scenario = ideal_cluster(16, radix=8) | fabric(link_rate=["400 Gb/s", "800 Gb/s"]) | faults("leaf/0/uplink/0")
    assert slowdowns(scenario, *((gpu, gpu + 8) for gpu in range(8))) == about(*[4 / 3] * 8)


def test_a_link_that_halves_slows_the_rest_of_a_flow(slowdowns):
    assert slowdowns(ideal_cluster(2) | faults("node/0/nic/0", at=0.01, capacity=0.5), (0, 1)) == about(1.5)


def test_a_second_plane_carries_a_flow_until_the_first_is_back(finishes):
    scenario = ideal_cluster(2) | fabric(planes=2) | faults("node/0/nic/0", at=2, lasting=4)
    assert finishes(scenario, [(0, 1, 1000 * GB, 0)]) == about(12)


@pytest.mark.parametrize("shape", [RAILS, RAIL_ONLY], ids=["rail-optimized", "rail-only"])
def test_the_spare_rail_takes_over_from_dead_ones(slowdowns, shape):
    scenario = ideal_cluster(2) | shape | fabric(spare_rails=1) | faults("node/0/nic/0", "node/1/nic/1")
    assert slowdowns(scenario, (0, 8), (1, 9), (2, 10)) == about(2, 2, 1)


def test_a_flow_that_never_has_a_path_is_reported(lightcone):
    flows = lightcone.save_flows(gigabytes((0, 1)))
    done = lightcone.execute(lightcone.command("traffic", ideal_cluster(2) | faults("node/0/nic/0"), flows))
    assert done.returncode in (1, 2)
    assert "node/0/nic/0" in done.stderr


@pytest.mark.parametrize(
    ("medium", "part", "held"),
    [
        ("dr8", "transceiver/1", 1),
        ("dr8-twin", "transceiver/0", 1),
        ("dr8-twin", "transceiver/1", 2),
        ("cpo", "transceiver/1", 8),
        ("cpo", "laser/1", 8),
    ],
)
def test_optics_hold_up_all_the_links_that_they_carry(slowdowns, medium, part, held):
    outage = {"fault": [fault(f"node/0/nic/0/{part}", 0, ALONE_S)]}
    times = slowdowns(ideal_cluster(32) | fabric(media=medium) | outage, *((gpu, gpu + 16) for gpu in range(16)))
    assert times == about(*[2] * held, *[1] * (16 - held))


TO_THE_NEXT_LEAF = [(gpu, (gpu + 16) % 512) for gpu in range(512)]
TWO_TIERS = ideal_cluster(512, radix=32)


def test_static_routes_carry_a_shift_without_collisions(slowdowns):
    assert slowdowns(TWO_TIERS | fabric(routing="static"), *TO_THE_NEXT_LEAF) == about(*[1] * 512)


def test_static_routes_collide_when_destinations_have_the_same_port(slowdowns):
    pairs = [(gpu, 16 * (gpu + 1)) for gpu in range(16)]
    assert slowdowns(TWO_TIERS | fabric(routing="static"), *pairs) == about(*[16] * 16)


def test_flowlets_fall_between_hashing_and_adaptive_routing(slowdowns):
    routings = [fabric(routing="ecmp"), fabric(routing="flowlet", flowlets=4), fabric(routing="flowlet", flowlets=64)]
    hashed, few, many = (statistics.mean(slowdowns(TWO_TIERS | it, *TO_THE_NEXT_LEAF)) for it in routings)
    assert hashed > few > many
    # A transfer waits for the fullest of 16 uplinks, which is 1.77 standard deviations above their mean load.
    assert many == pytest.approx(1 + 1.77 / 64**0.5, rel=0.03)


def test_tcp_is_slower_than_roce_and_roce_than_infiniband(slowdowns):
    tcp, roce, infiniband = (
        slowdowns(ideal_cluster(2) | fabric(transport=name), (0, 1)) for name in ("tcp", "roce", "infiniband-ndr")
    )
    assert tcp > roce > infiniband > [1]
