"""The forms that real fabric files take, and what each says about delays, rates and scale-up."""

import pytest

from own_files import (
    SIMAI_TOPOLOGY,
    SLURM_BLOCKS,
    SLURM_TREE,
    SLURM_YAML,
    Cable,
    cable_schedule,
    ibnetdiscover,
    port_report,
    two_tiers,
)
from scenarios import GB, LINK_RATE, QUIET_CAMPAIGN, fault, ideal_cluster

SMALL = two_tiers(leaves=2, hosts=4, spines=2)
SLOW_FIRST = [SMALL[0]._replace(gigabits=100), *SMALL[1:]]
SCALE_UP = {"cluster.gpus_per_node": 4, "cluster.scale_up_rate": "500 GB/s"}


@pytest.fixture
def imported(lightcone):
    def scenario(text, file_format):
        file = {"fabric.file": str(lightcone.save(text, ".txt")), "fabric.file_format": file_format}
        return ideal_cluster(None) | {"fabric.topology": "file", "fabric.radix": None} | file

    return scenario


def counts(lightcone, scenario):
    bill = lightcone.answer("fabric", scenario)
    return bill["gpus"], bill["switches"], bill["links"]


@pytest.mark.parametrize("model", ["flow", "packet"])
@pytest.mark.parametrize(
    ("file_format", "text", "delay"),
    [
        (
            "edge-list",
            "5 1 4\n4\n" + "".join(f"{host} 4 400Gbps {1 + 99 * (host == 3)}us 0\n" for host in range(4)),
            99e-6,
        ),
        (
            "csv",
            "from,to,length,medium\n" + "".join(f"n{host},leaf,{10 + 400 * (host == 3)} m,dr8\n" for host in range(4)),
            400 * 4.9e-9,
        ),
    ],
    ids=["delay", "length"],
)
def test_a_long_cable_delays_only_its_own_flows(imported, finishes, file_format, text, delay, model):
    scenario = imported(text, file_format) | {"fabric.transport": "roce", "fabric.model": model}
    near, far = finishes(scenario, [(0, 1, 1, 0), (2, 3, 1, 0)])
    assert far - near == pytest.approx(delay, rel=1e-3)


@pytest.mark.parametrize(
    ("link_rate", "slow", "across"), [(None, 4, 1.5), ("400G", 4, 1.5), ("800G", 2, 0.75), (["400G", "200G"], 4, 3)]
)
def test_link_rate_scales_the_rates_of_a_file(imported, finishes, link_rate, slow, across):
    scenario = imported(cable_schedule(SLOW_FIRST), "csv") | {"fabric.link_rate": link_rate}
    flows = [(0, 1, GB, 0), *((source, source - 4, GB, 1) for source in (5, 6, 7))]
    assert finishes(scenario, flows) == pytest.approx([slow * GB / LINK_RATE, *3 * [1 + across * GB / LINK_RATE]])


def test_a_stored_study_keeps_the_rates_of_its_file(lightcone, imported):
    text = cable_schedule([cable._replace(gigabits=200) for cable in SMALL])
    assert '"200 Gb/s"' in lightcone.succeed("check", imported(text, "csv") | {"fabric.link_rate": None}).stdout


def test_simai_s_nvlink_rate_is_not_derated_again(imported, finishes):
    scenario = imported(SIMAI_TOPOLOGY, "edge-list") | {"cluster.gpus_per_node": None, "fabric.transport": "roce"}
    assert finishes(scenario, [(0, 1, 100 * GB, 0)]) == pytest.approx([100 * GB / 200e9], rel=1e-3)


def test_an_edge_list_s_gpu_is_used_and_its_error_rates_are_refused(lightcone, imported):
    text, nodes = SIMAI_TOPOLOGY.replace("H100", "A100"), {"cluster.gpus_per_node": None}
    assert "a100-80gb" in lightcone.succeed("check", imported(text, "edge-list") | nodes).stdout
    lossy = imported(text.replace("ms 0\n", "ms 0.01\n"), "edge-list")
    assert ":3: an error rate" in lightcone.refusal("check", lossy | nodes)


@pytest.mark.parametrize(("text", "switches"), [(SLURM_BLOCKS, 1), (SLURM_YAML, 3)], ids=["conf", "yaml"])
@pytest.mark.parametrize(
    ("cluster", "rate"), [({}, LINK_RATE), ({"cluster.gpu": "gb200"}, 500e9), ({"cluster.scale_up_gpus": 16}, 500e9)]
)
def test_a_block_is_a_scale_up_domain_only_if_the_cluster_says_so(
    lightcone, imported, finishes, text, switches, cluster, rate
):
    scenario = imported(text, "slurm") | SCALE_UP | cluster
    assert counts(lightcone, scenario)[:2] == (32, switches)
    assert finishes(scenario, [(0, 15, GB, 0), (1, 17, GB, 0)]) == pytest.approx([GB / rate, GB / LINK_RATE])


def test_unequal_blocks_load_unless_two_domains_would_be_short(lightcone, imported, finishes):
    def blocks(*sizes):
        return (
            imported("".join(f"BlockName=b{n} Nodes=r{n}n[1-{size}]\n" for n, size in enumerate(sizes)), "slurm")
            | SCALE_UP
        )

    racks = {"cluster.gpu": "gb200"}
    assert counts(lightcone, blocks(3, 4, 2))[0] == 36
    assert finishes(blocks(3, 4) | racks, [(0, 15, GB, 0), (16, 27, GB, 0)]) == pytest.approx(2 * [GB / 500e9])
    assert "cluster.nodes = 4 for the whole domains" in lightcone.refusal("fabric", blocks(3, 4, 2) | racks)
    assert counts(lightcone, blocks(3, 4, 2) | racks | {"cluster.nodes": 4})[0] == 16


def test_an_included_file_is_read_and_watched(lightcone, imported):
    included = lightcone.save(SLURM_TREE, ".conf")
    scenario = imported(f"include {included.name}\n", "slurm") | QUIET_CAMPAIGN | {"job.step_time": "1 s"}
    assert counts(lightcone, scenario) == (8, 3, 16)
    study = lightcone.study(scenario)
    included.write_text(SLURM_TREE.replace("node7", "node8"))
    assert "has changed" in lightcone.refusal("run", scenario, "-o", study.folder)
    included.write_text(f"\nInclude {included}\n")
    assert f"{included}:2: {included} includes itself" in lightcone.refusal("fabric", scenario)


def captured(text):
    prompt = "\x1b[01;32m[root@head ~]\x1b[00m# "
    return f"[root@head ~]# ibnetdiscover\nibwarn: mad_rpc failed\n{text}{prompt}".replace("\t", "").replace(
        "Ca 1", "Ca1"
    )


@pytest.mark.parametrize(
    "text",
    [port_report(SLOW_FIRST), captured(ibnetdiscover(SLOW_FIRST)), ibnetdiscover(SLOW_FIRST).replace("NDR", "???")],
    ids=["ports", "capture", "unknown-speed"],
)
def test_each_form_of_ibnetdiscover_gives_the_same_fabric(lightcone, imported, finishes, text):
    scenario = imported(text, "ibnetdiscover")
    assert counts(lightcone, scenario) == (8, 4, 12)
    assert finishes(scenario, [(0, 1, GB, 0), (2, 5, GB, 0)]) == pytest.approx([4 * GB / LINK_RATE, GB / LINK_RATE])


@pytest.mark.parametrize(
    ("description", "nodes"),
    [("localhost.localdomain mlx5_{adapter}", 4), ("ubuntu mlx5_{adapter}", 4), ("n{host}  MT4123 ConnectX6", 2)],
)
def test_adapters_share_a_host_only_if_their_descriptions_show_it(lightcone, imported, description, nodes):
    text = ibnetdiscover([Cable(f"node{host}", "leaf0") for host in (0, 0, 1, 1)])
    for host, adapter in (0, 0), (0, 1), (1, 0), (1, 1):
        text = text.replace(f"node{host} mlx5_{adapter}", description.format(host=host, adapter=adapter))
    assert counts(lightcone, imported(text, "ibnetdiscover")) == (nodes, 1, 4)


def test_a_log_may_name_a_director_switch(lightcone, imported):
    text = ibnetdiscover(SMALL).replace("spine0:MQM9700", "core:CS/L01").replace("spine1:MQM9700", "core:CS/L02")
    log = {"failures.trace": str(lightcone.save("start_s,end_s,part,cause\n10,20,core,fan\n", ".csv"))}
    scenario = imported(text, "ibnetdiscover") | QUIET_CAMPAIGN | {"job.step_time": "1 s"} | log
    assert lightcone.study(scenario).point["failures"]["fan"] == 2  # one for each chip


@pytest.mark.parametrize(("target", "end"), [("Core", 1 + GB / LINK_RATE), ("core:L01:U1", 2 * GB / LINK_RATE)])
def test_a_fault_strikes_a_whole_director_switch_or_one_chip(lightcone, imported, finishes, target, end):
    text = ibnetdiscover([*SMALL, Cable("spine0", "spine2"), Cable("spine1", "spine2")])
    for number, slot in enumerate(["L01", "L02", "S01"]):
        text = text.replace(f"spine{number}:MQM9700", f"core:MCS8500/{slot}")
    scenario = imported(text, "ibnetdiscover")
    assert lightcone.answer("fabric", scenario)["transceivers"] == 2 * len(SMALL)  # The backplane has none.
    flows = [(0, 4, GB, 0), (1, 5, GB, 0)]
    assert finishes(scenario | {"fault": [fault(target, 0, 1)]}, flows) == pytest.approx([end, end])


FILES = {
    "ibnetdiscover": ibnetdiscover(SMALL),
    "slurm": SLURM_YAML,
    "edge-list": SIMAI_TOPOLOGY,
    "csv": cable_schedule(SMALL),
}


@pytest.mark.parametrize("file_format", FILES)
def test_a_whole_file_of_another_format_is_not_said_to_be_cut_off(lightcone, imported, file_format):
    for text in [*(text for name, text in FILES.items() if name != file_format), '{"a": 1}', "[fabric]\nradix = 8\n"]:
        assert "cut off" not in lightcone.refusal("fabric", imported(text, file_format))


@pytest.mark.parametrize("more", ["", "SwitchName=pod Switches=later\nSwitchName=top Switches=spine0,pod\n"])
def test_a_leaf_that_waits_for_nodes_is_left_out(lightcone, imported, more):
    text = SLURM_TREE.replace("leaf[0-1]", "leaf[0-2]") + more + "SwitchName=leaf2\nSwitchName=later\n"
    assert counts(lightcone, imported(text, "slurm"))[:2] == (8, 5 if more else 3)
    assert "is the file cut off?" in lightcone.refusal("fabric", imported(text.rstrip(), "slurm"))


def test_spaces_part_the_hosts_of_slurms_yaml(lightcone, imported):
    text = "- topology: ib\n  tree:\n    switches:\n      - switch: leaf\n        nodes: n1 m[1-2]\n"
    assert counts(lightcone, imported(text, "slurm")) == (3, 1, 3)


def test_simais_gpu_is_never_taken_for_another(lightcone, imported):
    scenario = imported(SIMAI_TOPOLOGY.replace("H100", "H20"), "edge-list") | {"cluster.gpus_per_node": 2}
    assert "h20" in lightcone.refusal("fabric", scenario)
    assert counts(lightcone, scenario | {"cluster.gpu": "h100-sxm"})[0] == 4


@pytest.mark.parametrize(("description", "nodes"), [("ubuntu", 4), ("n{0}:mlx5_{1}", 2), ("n{0}/mlx5_{1}", 2)])
def test_other_descriptions_of_adapters_give_their_hosts(lightcone, imported, description, nodes):
    text = 'Switch 8 "S-1" # "leaf"\n' + "".join(f'[{n + 1}] "H-{n}"[1] # 4xNDR\n' for n in range(4))
    for n in range(4):
        text += f'Ca 1 "H-{n}" # "{description.format(*divmod(n, 2))}"\n[1] "S-1"[{n + 1}] # 4xNDR\n'
    assert counts(lightcone, imported(text, "ibnetdiscover")) == (nodes, 1, 4)
