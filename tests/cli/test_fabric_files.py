"""Fabrics and prices from users' files."""

import collections
import itertools
import math
import random

import pytest

from driver import INPUTS, Layout
from own_files import (
    SIMAI_TOPOLOGY,
    SLURM_TREE,
    Cable,
    cable_schedule,
    edge_list,
    ibnetdiscover,
    two_tiers,
)
from scenarios import GB, LINK_RATE, PLAIN_MODEL, QUIET_CAMPAIGN, cause, fault, faults, ideal_cluster

EXAMPLE = {"base": str(INPUTS / "own_files.toml")}
WRITERS = {"csv": cable_schedule, "ibnetdiscover": ibnetdiscover, "edge-list": edge_list}
SMALL = two_tiers(leaves=2, hosts=4, spines=2)


@pytest.fixture
def imported(lightcone):
    def scenario(content, file_format="csv", gpus_per_node=1):
        text = content if isinstance(content, str) else WRITERS[file_format](content)
        file = {"fabric.file": str(lightcone.save(text, ".txt")), "fabric.file_format": file_format}
        cluster = {"cluster.gpus_per_node": gpus_per_node, "fabric.topology": "file", "fabric.radix": None}
        return ideal_cluster(None) | cluster | file

    return scenario


def collective_time(lightcone, scenario, operation, size):
    algorithm = "direct" if operation == "all-to-all" else "ring"
    answer = lightcone.answer("collective", scenario, "--op", operation, "--bytes", size, "--algorithm", algorithm)
    return answer["rows"][0]["time_s"]


@pytest.mark.parametrize("file_format", WRITERS)
def test_each_format_gives_its_parts_and_their_rates(lightcone, imported, finishes, file_format):
    scenario = imported([SMALL[0]._replace(gigabits=100), *SMALL[1:]], file_format)
    bill = lightcone.answer("fabric", scenario)
    assert [bill[key] for key in ("gpus", "tiers", "switches", "links", "transceivers")] == [8, 2, 4, 12, 24]
    # The first has a slow cable, and the other three share two uplinks.
    flows = [(0, 1, GB, 0), *((source, source - 4, GB, 1) for source in (5, 6, 7))]
    assert finishes(scenario, flows) == pytest.approx([4 * GB / LINK_RATE, *3 * [1 + 1.5 * GB / LINK_RATE]])


def test_a_file_has_a_bisection_only_if_it_is_a_clos(lightcone, imported):
    # Two leaves of four hosts have two uplinks each.
    assert lightcone.answer("fabric", imported(SMALL))["bisection_bps"] == pytest.approx(2 * 400e9)
    ring = "From,To,Speed\n" + "".join(f"node{n},leaf{n},400G\nleaf{n},leaf{(n + 1) % 8},400G\n" for n in range(8))
    assert lightcone.answer("fabric", imported(ring))["bisection_bps"] is None
    assert "Bisection" not in lightcone.succeed("fabric", imported(ring)).stdout


@pytest.mark.parametrize(("ratio", "links"), [(1, 16), (2, 12)])
def test_a_slurm_tree_takes_its_link_counts_from_the_scenario(lightcone, imported, finishes, ratio, links):
    scenario = imported(SLURM_TREE, "slurm") | {"fabric.oversubscription": [ratio]}
    bill = lightcone.answer("fabric", scenario)
    assert (bill["gpus"], bill["switches"], bill["links"]) == (8, 3, links)
    assert finishes(scenario, [(gpu, gpu + 4, GB, 0) for gpu in range(4)]) == pytest.approx(
        4 * [ratio * GB / LINK_RATE]
    )


def test_a_simai_topology_gives_servers_scale_up_and_rails(imported, finishes):
    scenario = imported(SIMAI_TOPOLOGY, "edge-list", None)
    assert finishes(scenario, [(0, 1, GB, 0), (0, 3, GB, 1)]) == pytest.approx(
        [GB / 200e9, 1 + GB / LINK_RATE], rel=1e-3
    )


def test_a_node_that_lacks_a_cable_shares_another_and_that_is_said(lightcone, imported, finishes):
    cables = [Cable(host, "leaf0") for host in 2 * ["node0", "node1"] + ["node2", "admin"]]
    scenario = imported(cables, "ibnetdiscover", 2)
    assert finishes(scenario, [(4, 0, GB, 0), (5, 2, GB, 0)]) == pytest.approx(2 * [2 * GB / LINK_RATE])
    notes = lightcone.succeed("check", scenario).stderr
    assert "node2 lack 1 NICs" in notes
    assert "such as admin, 1 in all, have at most half" in notes


def test_a_cable_that_is_listed_from_both_ends_counts_once(lightcone, imported):
    rows = "Z end;A end;A end role;Z end role\nBox:1;one:0;host;switch\nbox:2;two:0;;\none:0;box:1;;\n"
    assert lightcone.answer("fabric", imported(rows))["links"] == 2


def test_a_schedule_s_rates_count_or_it_is_said_that_it_has_none(lightcone, imported, finishes):
    rows = "Side A hostname,Side B hostname,Data rate\nnode0,leaf,100G\nnode1,leaf,100G\n"
    assert finishes(imported(rows) | {"fabric.link_rate": None}, [(0, 1, GB, 0)]) == pytest.approx([GB / 12.5e9])
    assert "no known rate" not in lightcone.succeed("check", imported(rows)).stderr
    assert (
        "no known rate, so they have fabric.link_rate"
        in lightcone.succeed("check", imported(rows.replace("Data rate", "Sped"))).stderr
    )


def test_other_hosts_are_billed_but_are_no_nodes(lightcone, imported):
    bill = lightcone.answer("fabric", imported([*SMALL, Cable("storage", "spine0")]) | {"fabric.hosts": "node*"})
    assert (bill["gpus"], bill["tiers"], bill["links"]) == (8, 2, 13)


@pytest.mark.parametrize(("targets", "uplinks"), [((), 2), (("Spine1",), 1), (("leaf0/uplink/0",), 1)])
def test_an_all_to_all_is_bound_by_the_uplinks_that_are_left(lightcone, imported, targets, uplinks):
    # Each of a leaf's four GPUs sends half of its buffer to the other leaf.
    time = collective_time(lightcone, imported(SMALL) | faults(*targets), "all-to-all", 8 * GB)
    assert time == pytest.approx(4 * 4 * GB / (uplinks * LINK_RATE))


def test_a_flow_takes_a_longer_way_round_a_dead_cable(imported, finishes):
    ring = [Cable(f"node{n}", f"leaf{n}") for n in range(3)]
    ring += [Cable("leaf0", "leaf1"), Cable("leaf1", "leaf2"), Cable("leaf0", "leaf2")]
    scenario = imported(ring) | {"fabric.link_latency": "1 ms"}
    for routing in "adaptive", "ecmp":
        broken = scenario | faults("leaf0/uplink/0") | {"fabric.routing": routing}
        assert finishes(broken, [(0, 1, GB, 0)]) == pytest.approx([4e-3 + GB / LINK_RATE])
    assert finishes(scenario, [(0, 1, GB, 0)]) == pytest.approx([3e-3 + GB / LINK_RATE])


def random_fabric(dice, hosts=10, switches=6):
    """Connected, but with no tiers, and with hosts and slow cables anywhere."""
    pairs = [(number, dice.randrange(number)) for number in range(1, switches)]
    pairs += [dice.sample(range(switches), 2) for _ in range(4)]
    cables = [Cable(f"node{host}", f"leaf{dice.randrange(switches)}") for host in range(hosts)]
    return cables + [Cable(f"leaf{one}", f"leaf{other}", dice.choice([100, 200, 400])) for one, other in pairs]


def hop_weights(cables):
    """A hop up weighs as its rate, and one down as its share of the most that its switch has to any one below it.

    Switches are in the order of their distance from the hosts, and then of their names.
    """
    order = sorted({cable.upper for cable in cables if "node" in cable.lower})
    trunks = {number: cable for number, cable in enumerate(cables) if "node" not in cable.lower}
    while further := {end for it in trunks.values() for end in it[:2] if set(it[:2]) & set(order)} - set(order):
        order += sorted(further)
    ends = {number: tuple(sorted(cable[:2], key=order.index)) for number, cable in trunks.items()}
    between = collections.Counter()
    for number, cable in trunks.items():
        between[ends[number]] += cable.gigabits
    weights = collections.defaultdict(lambda: 1)
    for number, (lower, upper) in ends.items():
        weights[lower, upper, number] = trunks[number].gigabits / 400
        weights[upper, lower, number] = trunks[number].gigabits / max(between[it, upper] for it in order)
    return weights


def busiest_link_time(cables, size):
    """When all pairs of hosts send `size` over their shortest paths, by the products of their hops' weights."""
    weights = hop_weights(cables)
    ways = [(*ends, number) for number, cable in enumerate(cables) for ends in (cable[:2], cable[1::-1])]
    loads = dict.fromkeys(ways, 0)
    for source, target in itertools.permutations([cable.lower for cable in cables if "node" in cable.lower], 2):
        paths = [[way] for way in ways if way[0] == source]
        while not (whole := [path for path in paths if path[-1][1] == target]):
            paths = [[*path, way] for path in paths for way in ways if way[0] == path[-1][1] and way not in path]
        shares = [math.prod(weights[way] for way in path) for path in whole]
        for path, share in zip(whole, shares, strict=True):
            for way in path:
                loads[way] += size * share / sum(shares)
    return max(load / (cables[way[2]].gigabits * GB / 8) for way, load in loads.items())


@pytest.mark.parametrize("seed", range(6))
def test_an_all_to_all_on_any_graph_takes_as_long_as_its_busiest_link(lightcone, imported, seed):
    dice = random.Random(seed)
    hosts = dice.choice([10, 40])
    cables = random_fabric(dice, hosts)
    scenario = imported(dice.sample(cables, len(cables)))
    assert collective_time(lightcone, scenario, "all-to-all", hosts * GB) == pytest.approx(
        busiest_link_time(cables, GB)
    )


def test_an_irregular_fabric_gives_the_same_bits_on_any_layout(lightcone, imported, answer_everywhere):
    job = PLAIN_MODEL | {"job.dp": 5, "job.pp": 2, "job.global_batch": 20, "fabric.routing": "ecmp"}
    wear = cause("wear", part="link", mtbf="4000 s", repair="100 s") | {"study.replicas": 2}
    scenario = imported(random_fabric(random.Random(1), hosts=12)) | job | QUIET_CAMPAIGN | wear
    answer_everywhere("step", scenario, layouts=[Layout(3, 2)])
    alone = lightcone.study(scenario)
    assert alone.point["failures"]["wear"] > 5
    shared = lightcone.study(scenario, "--ranks-per-replica", 2, layout=Layout(2))
    assert shared.fingerprint() == alone.fingerprint()


def test_points_that_share_a_file_keep_their_own_rates_and_nodes(lightcone, imported):
    job = PLAIN_MODEL | QUIET_CAMPAIGN | {"job.dp": 6, "job.global_batch": 6}
    scenario = imported(SMALL) | job
    values = {"fabric.link_rate": ["100 Gb/s", "400 Gb/s"], "cluster.nodes": [6, 8]}
    sweep = {f'study.sweep."{key}"': each for key, each in values.items()}
    figures = [
        (point["healthy_step_time_s"], point["fabric_price"])
        for point in lightcone.study(scenario | sweep, layout=Layout(2)).points
    ]
    alone = [
        lightcone.study(scenario | dict(zip(values, each, strict=True))).point
        for each in itertools.product(*values.values())
    ]
    assert sorted(figures) == sorted((point["healthy_step_time_s"], point["fabric_price"]) for point in alone)
    assert len(set(figures)) == len(figures)


def test_all_ranks_refuse_a_bad_file_with_one_message(lightcone, imported):
    scenario = imported("from,to,rate\ngpu1,leaf1,400G\ngpu2,leaf1,fast\n")
    assert lightcone.refusal("fabric", scenario, ranks=3) == lightcone.refusal("fabric", scenario)


def test_the_estimate_follows_the_exact_step_on_an_imported_fabric(lightcone):
    scenario = EXAMPLE | QUIET_CAMPAIGN | {"fault": [fault("gpu03/nic/1", 100, 1000, capacity=0.1)]}
    estimate, exact = (
        lightcone.study(scenario | {"campaign.step_model": model}).point["time_budget"]["slowed"]
        for model in ("estimate", "exact")
    )
    assert exact > 0.01
    assert estimate == pytest.approx(exact, rel=0.1)


def test_recorded_faults_fall_on_the_hosts_of_those_names(lightcone, imported):
    scenario = imported(SMALL) | QUIET_CAMPAIGN | {"job.nodes": 6, "job.step_time": "1 s"}

    def with_trace(*hosts):
        rows = "".join(f"10,20,{host},fan\n" for host in hosts)
        return scenario | {"failures.trace": str(lightcone.save("start_s,end_s,host,cause\n" + rows, ".csv"))}

    assert [lightcone.study(with_trace(host)).mean["interruptions"] for host in ("NODE5", "node7")] == [1, 0]
    assert ':3: part = "nod3": is no node' in lightcone.refusal("check", with_trace("node1", "nod3"))


def test_a_study_can_sweep_files_and_notices_a_change_to_one(lightcone, imported):
    files = [imported(two_tiers(2, 4, spines))["fabric.file"] for spines in (1, 4)]
    job = PLAIN_MODEL | QUIET_CAMPAIGN | {"job.dp": 8, "job.global_batch": 8, "job.algorithm": "direct"}
    scenario = imported(SMALL) | job | {'study.sweep."fabric.file"': files}
    study = lightcone.study(scenario)
    assert study.points[0]["healthy_step_time_s"] > 1.2 * study.points[1]["healthy_step_time_s"]
    (lightcone.folder / files[0]).write_text(cable_schedule(SMALL))
    assert "has changed" in lightcone.refusal("run", scenario, "-o", study.folder)


def test_a_file_under_another_topology_is_not_taken_for_the_nodes(lightcone, imported):
    assert 'must be "file"' in lightcone.refusal("fabric", imported(SMALL) | {"fabric.topology": "files"})


def test_each_site_may_have_its_own_file(lightcone, imported):
    larger = imported(two_tiers(3, 4, 2))["fabric.file"]
    scenario = imported(SMALL) | {"cluster.sites": 2, "sites.1.fabric.file": larger}
    assert lightcone.answer("fabric", scenario)["gpus"] == 8 + 12


def test_the_example_is_billed_at_the_prices_of_its_parts_list(lightcone):
    bill = lightcone.answer("fabric", EXAMPLE)
    optics, fibre = 2 * 15 * 590, 0.8 * (8 * 30 + 7 * 45)
    assert (bill["optics_cost"], bill["optics_power_w"]) == pytest.approx((optics, 2 * 15 * 8.5))
    assert bill["cost"] == pytest.approx(18 * (150 + 1500) + 6 * 12000 + optics + fibre, rel=1e-3)
    assert lightcone.answer("fabric", EXAMPLE | {"media.dr8.price": 100})["optics_cost"] == pytest.approx(2 * 15 * 100)


@pytest.mark.parametrize(
    "text",
    [
        '\ufeffPRICE,Part,Rate\r\n"$1,250.50",DR8,400 Gb/s\r\n\r\n',
        "Quote of March;;\n\nItem;Speed (Gbps);Unit price\ndr8;400;1.250,50 €\n",
        "name\tcost (USD)\trate\tpower\ndr8\t1250.5\t0.4 Tb/s\tn/a\nTotal\t1250.5\n",
    ],
    ids=range(3),
)
def test_a_parts_list_reads_the_same_however_it_was_saved(lightcone, text):
    scenario = ideal_cluster(2) | {"fabric.media": "dr8", "costs.parts": str(lightcone.save(text, ".csv"))}
    assert lightcone.answer("fabric", scenario)["optics_cost"] == pytest.approx(4 * 1250.5)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("part,rate,price\ndr8,400G,$5\nsr8,400G,5 €\n", ':3: price = "5 €": other prices are in usd'),
        ("part,rate,price\ndr8,400G,5\nDR8,400G,6\n", ':3: part = "DR8": line 2 has priced'),
        ("part,kind,rate,price\nbox,switch,400G,5\n", ':2: ports = "": a switch needs'),
        ("part,price\n", ":1: lists no parts"),
    ],
    ids=range(4),
)
def test_a_bad_parts_list_is_refused_with_its_place(lightcone, text, words):
    assert words in lightcone.refusal("fabric", ideal_cluster(2) | {"costs.parts": str(lightcone.save(text, ".csv"))})


@pytest.mark.parametrize(
    ("file_format", "text", "words"),
    [
        ("ibnetdiscover", ibnetdiscover(SMALL).rpartition("\nvendid")[0], "has no record; is the file cut off?"),
        ("ibnetdiscover", ibnetdiscover(SMALL).replace("NDR", "QQQ"), ':7: unknown speed "4xQQQ"'),
        ("ibnetdiscover", SLURM_TREE, ":1: has no Switch or Ca record"),
        ("edge-list", edge_list(SMALL[:-1]).replace(" 11\n", " 12\n", 1), ":13: 11 links end here"),
        ("edge-list", edge_list(SMALL).replace("Gbps", "gb/s"), ':3: "400gb/s": "gb/s" could mean'),
        ("slurm", "SwitchName=a Nodes=n[1-4", ":1: a [ never closes"),
        ("slurm", "SwitchName=a Nodes=n[1-99999999999]", ":1: the lists up to here hold too many"),
        ("slurm", "SwitchName=a Switches=b Nodes=n\nSwitchName=b Switches=a", ":1: the switches below this one form"),
        ("slurm", "SwitchName=a Switches=b", ':1: switch "b" is not defined'),
        ("csv", cable_schedule(SMALL[:8]), "has no path to the other nodes"),
        ("csv", cable_schedule(SMALL) + "node8\n", ':14: to = "": expected a device'),
        ("csv", cable_schedule(SMALL) + "leaf1,spi", ":14: the file ends after 2 of this row's 3 cells"),
        ("slurm", "SwitchName=a Nod", "with a value; is the file cut off?"),
        ("csv", "from,to\nn1,box\n", ':2: to = "box": neither end is known as a switch'),
        ("csv", "from,to\nn1:0,leaf:1\nn2:0,leaf:1\n", 'its port "1" has a cable already, in line 2'),
        ("csv", "from,to,medium,length\nn1,leaf,dac,1 m\nn2,leaf,dac,30 m\n", ":3: 30 m is beyond"),
    ],
    ids=range(16),
)
def test_a_bad_file_is_refused_with_its_place(lightcone, imported, file_format, text, words):
    scenario = imported(text, file_format)
    message = lightcone.refusal("fabric", scenario)
    assert scenario["fabric.file"] in message
    assert words in message
