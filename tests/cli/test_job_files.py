"""Traced jobs from the files of Chakra and SimAI."""

import random

import pytest

from driver import Layout
from own_files import COMPUTE, RECEIVE, SEND, chakra_rank, collective, field, node, simai_workload, varint
from scenarios import GB, LINK_RATE, QUIET_CAMPAIGN, fault, ideal_cluster, sites


@pytest.fixture
def chakra(lightcone):
    """Each rank is its nodes, its file's bytes, or None for no file."""

    def scenario(ranks, nodes=None):
        prefix = lightcone.fresh_path()
        for rank, content in enumerate(ranks):
            if content is not None:
                data = content if isinstance(content, bytes) else chakra_rank(content)
                prefix.with_suffix(f".{rank}.et").write_bytes(data)
        return ideal_cluster(nodes or len(ranks)) | {"job.trace": str(prefix), "job.trace_format": "chakra"}

    return scenario


def step_time(lightcone, scenario):
    return lightcone.answer("step", scenario)["step_time_s"]


def ring_time(gpus, size=GB):
    return 2 * (gpus - 1) / gpus * size / LINK_RATE


def work(number, seconds, needs=()):
    return node(number, COMPUTE, needs, round(seconds * 1e6))


TRAINING = [work(1, 0.1), collective(2, "all-reduce", GB, [1]), work(3, 0.01, [2])]


@pytest.mark.parametrize(("operation", "sent"), [("all-gather", 3), ("reduce-scatter", 0.75), ("all-to-all", 0.75)])
def test_a_collective_s_size_is_each_rank_s_input(lightcone, chakra, operation, sent):
    assert step_time(lightcone, chakra(4 * [[collective(1, operation, GB)]])) == pytest.approx(sent * GB / LINK_RATE)


def test_an_uneven_all_to_all_waits_for_its_largest_sender(lightcone, chakra):
    ranks = [[collective(1, "all-to-all", size * GB)] for size in (1, 1, 5, 1)]
    assert step_time(lightcone, chakra(ranks)) == pytest.approx(0.75 * 5 * GB / LINK_RATE)


@pytest.mark.parametrize("beside", [0.01, 0.05])
def test_work_that_needs_no_collective_overlaps_it(lightcone, chakra, beside):
    nodes = [work(4, 0.01, [2, 3]), *TRAINING[:2], work(3, beside, [1])]
    assert step_time(lightcone, chakra(4 * [nodes])) == pytest.approx(0.11 + max(beside, ring_time(4)))


def test_sends_meet_their_receives_by_tag(lightcone, chakra):
    first = [work(1, 0.1), *(node(1 + tag, SEND, [1], comm_dst=1, comm_size=tag * GB, comm_tag=tag) for tag in (1, 2))]
    second = [*(node(tag, RECEIVE, comm_src=0, comm_size=tag * GB, comm_tag=tag) for tag in (2, 1)), work(3, 1, [1])]
    assert step_time(lightcone, chakra([first, second])) == pytest.approx(1.1 + GB / LINK_RATE)


@pytest.mark.parametrize("version", ["1.0", "1.1.0-chakra.0.0.4"])
def test_each_known_version_is_read(lightcone, chakra, version):
    assert step_time(lightcone, chakra(2 * [chakra_rank(TRAINING, version)])) == pytest.approx(0.11 + ring_time(2))


def test_pytorch_s_operators_on_the_cpu_take_no_time(lightcone, chakra):
    wrapper = node(9, 7, microseconds=10**6, control=[77], is_cpu_op=True, rf_id=1)
    assert step_time(lightcone, chakra(2 * [[wrapper, *TRAINING]])) == pytest.approx(0.11 + ring_time(2))


def test_pytorch_starts_a_collective_after_the_kernels_that_it_launched_before(lightcone, chakra):
    first, second, third = (node(number, COMPUTE, is_cpu_op=True, rf_id=number) for number in (1, 3, 5))
    nodes = [first, work(2, 0.1, [1]), second, collective(4, "all-reduce", GB, [3]), third, work(6, 0.001, [5])]
    nodes.append(work(7, 0.004, [5]))
    scenario = chakra(2 * [nodes])
    assert "job.trace_blocking" in lightcone.refusal("step", scenario)
    for blocking, after in ([], 0), ("all-gather", 0), ("all-reduce", 0.005):
        assert step_time(lightcone, scenario | {"job.trace_blocking": blocking}) == pytest.approx(
            0.1 + ring_time(2) + after
        )


@pytest.mark.parametrize("stream", [{"stream": 7}, {"tid": 7}])
def test_pytorch_keeps_the_order_of_a_stream(lightcone, chakra, stream):
    nodes = [node(0, COMPUTE, is_cpu_op=True, rf_id=0)]
    for first in range(1, 40, 2):
        nodes += [
            node(first, COMPUTE, [0], 5000, **stream),
            collective(first + 1, "all-reduce", GB // 5, [0], **stream),
        ]
    assert step_time(lightcone, chakra(2 * [nodes])) == pytest.approx(20 * (0.005 + ring_time(2, GB / 5)))


def test_attributes_may_be_texts_and_groups_may_be_stage_s(lightcone, chakra):
    stage = field(2, field(1, "schema") + field(29, "symbolic_tensor_network"))
    ranks = [[node(1, 7, comm_type="ALL_GATHER", comm_size=str(GB), comm_group=rank // 2)] for rank in range(4)]
    files = [varint(len(stage)) + stage + chakra_rank(nodes).removeprefix(chakra_rank([])) for nodes in ranks]
    assert step_time(lightcone, chakra(files)) == pytest.approx(GB / LINK_RATE)


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_trace_widens_to_more_replicas(lightcone, chakra, ranks):
    assert step_time(lightcone, chakra(ranks * [TRAINING], nodes=16) | {"job.dp": 16}) == pytest.approx(
        0.11 + ring_time(16)
    )


def test_only_the_data_parallel_groups_grow(lightcone, chakra):
    def nodes_of(rank):
        tensor = collective(1, "all-reduce", 5 * GB, pg_name=f"tp{rank // 2}")
        return [tensor, collective(2, "all-reduce", GB, [1], pg_name=f"dp{rank % 2}")]

    scenario = chakra([nodes_of(rank) for rank in range(4)], nodes=16) | {"job.dp": 8}
    assert "job.dp_groups must name" in lightcone.refusal("step", scenario)
    assert step_time(lightcone, scenario | {"job.dp_groups": "dp*"}) == pytest.approx(
        ring_time(2, 5 * GB) + ring_time(8)
    )


@pytest.mark.parametrize("model", ["estimate", "exact"])
def test_a_trace_drives_a_campaign_in_which_a_slow_link_slows_it(lightcone, chakra, model):
    scenario = chakra(2 * [TRAINING], nodes=8) | QUIET_CAMPAIGN | {"job.dp": 8, "campaign.step_model": model}
    study = lightcone.study(scenario | {"fault": [fault("node/5/nic/0", 1000, capacity=0.25)]})
    assert study.mean["steps"] == pytest.approx(
        1000 / (0.11 + ring_time(8)) + 1000 / (0.11 + 4 * ring_time(8)), rel=1e-3
    )


def test_elastic_recovery_drops_one_replica_of_a_trace(lightcone, chakra):
    elastic = {"job.dp": 8, "recovery.policy": "elastic", "recovery.reconfigure": "0 s"}
    scenario = chakra(2 * [TRAINING], nodes=8) | QUIET_CAMPAIGN | elastic | {"fault": [fault("node/5", 1000)]}
    assert lightcone.study(scenario).mean["goodput"] == pytest.approx((1 + 7 / 8) / 2, rel=0.01)


def test_each_site_runs_copies_of_a_trace(lightcone, chakra):
    traced = chakra(2 * [TRAINING]) | {"job.dp": 32, "job.nodes": None, "job.step_time": None, "cluster.nodes": 9}
    answer = lightcone.answer("sync", sites(sync="diloco") | traced)
    assert (answer["step_time_s"], answer["sync_time_s"]) == pytest.approx((0.11 + ring_time(8), 30))


def random_trace(dice, ranks=4):
    """Its nodes need earlier ones at random. With a free network, its step is no longer than all its work."""
    nodes = [[] for _ in range(ranks)]

    def needs(rank):
        return dice.sample(range(len(nodes[rank])), min(len(nodes[rank]), dice.randrange(3)))

    for tag in range(40):
        one, other = dice.sample(range(ranks), 2)
        nodes[one].append(work(len(nodes[one]), 0.01, needs(one)))
        nodes[one].append(node(len(nodes[one]), SEND, needs(one), comm_dst=other, comm_size=GB, comm_tag=tag))
        nodes[other].append(node(len(nodes[other]), RECEIVE, needs(other), comm_src=one, comm_size=GB, comm_tag=tag))
        for rank in range(ranks if tag % 5 == 0 else 0):
            nodes[rank].append(collective(len(nodes[rank]), "all-reduce", GB, needs(rank)))
    return nodes


@pytest.mark.parametrize("seed", range(3))
def test_any_graph_runs_without_deadlock_and_alike_on_any_layout(chakra, answer_everywhere, seed):
    scenario = chakra(random_trace(random.Random(seed)), nodes=16) | {"job.dp": 16, "fabric.radix": 8}
    time = answer_everywhere("step", scenario, layouts=[Layout(2, 2)] if seed == 0 else [])["step_time_s"]
    # Between a GPU's mean share of the bytes, and everything in turn.
    assert 10 * GB / LINK_RATE + 8 * ring_time(16) <= time <= 40 * (0.01 + GB / LINK_RATE) + 8 * ring_time(16)


@pytest.mark.parametrize(
    ("ranks", "words"),
    [
        ([TRAINING, None, TRAINING], "rank 1 is missing"),
        ([TRAINING], "rank 1 is missing"),
        ([[node(1, SEND, comm_dst=2, comm_size=1)], [work(1, 1)]], ".0.et: node 1: its peer is rank 2, whose file is"),
        ([TRAINING, chakra_rank(TRAINING)[:-3]], f".1.et: byte {len(chakra_rank(TRAINING[:2]))}: a record of"),
        ([TRAINING, TRAINING[:1]], ".1.et never joins it"),
        ([TRAINING, chakra_rank(TRAINING, "9.1")], '.1.et: byte 0: unknown version "9.1"'),
        ([[work(1, 1, [3]), work(2, 1, [1]), work(3, 1, [2])]], "node 1: is in a dependency cycle: 1 needs 3 needs 2"),
        ([[work(1, 1, [5])]], "node 1: needs node 5, which is absent"),
        ([TRAINING, [collective(1, "all-gather", GB)]], ".1.et: node 1: is all-gather"),
        (
            [
                [node(1, RECEIVE, comm_src=peer, comm_size=1), node(2, SEND, [1], comm_dst=peer, comm_size=1)]
                for peer in (1, 0)
            ],
            "node 1: waits for ever, on a dependency cycle",
        ),
        ([[work(1, 1), node(2, COMPUTE, num_ops=10**15)]], "node 2: has num_ops but no duration_micros"),
        ([[node(1, 7, comm_type=0, comm_size="1 GB")]], "node 1: comm_size must be a number"),
        ([b'{"nodes": []}'], "byte 0: does not start with the metadata of a Chakra trace"),
    ],
    ids=range(13),
)
def test_a_bad_trace_is_refused_with_its_place(lightcone, chakra, ranks, words):
    assert words in lightcone.refusal("step", chakra(ranks))


def test_a_missing_last_rank_is_noted_and_is_refused_once_the_ranks_are_stated(lightcone, chakra):
    scenario = chakra(3 * [TRAINING], nodes=4)
    assert "rank 3 has no file" in lightcone.succeed("step", scenario).stderr
    assert lightcone.succeed("step", scenario | {"job.trace_ranks": 3}).stderr == ""
    assert "rank 3 is missing" in lightcone.refusal("step", scenario | {"job.trace_ranks": 4})


def test_an_archive_is_refused_as_one(lightcone, chakra):
    archive = {"job.trace": str(lightcone.save("", ".tar.gz"))}
    assert "unpack it" in lightcone.refusal("step", chakra([TRAINING]) | archive)


def simai(lightcone, text, nodes):
    return ideal_cluster(nodes) | {"job.trace": str(lightcone.save(text, ".txt")), "job.trace_format": "simai"}


@pytest.mark.parametrize("dp", [None, 8])
def test_a_simai_row_reduces_over_tensor_and_then_data_groups(lightcone, dp):
    text = simai_workload([f"1000000 ALLREDUCE {5 * GB} 2000000 NONE 0 3000000 ALLREDUCE {GB}"], tp=2, gpus=8)
    expected = 0.006 + ring_time(2, 5 * GB) + ring_time(dp or 4)
    assert step_time(lightcone, simai(lightcone, text, 16) | {"job.dp": dp}) == pytest.approx(expected)


def test_a_simai_workload_without_all_gpus_fills_the_cluster(lightcone):
    text = simai_workload([f"1000000 NONE 0 0 NONE 0 0 ALLREDUCE {GB}"]).replace("all_gpus: 1", "")
    assert step_time(lightcone, simai(lightcone, text, 8)) == pytest.approx(0.001 + ring_time(8))


def test_simai_s_micro_policy_runs_only_the_collectives_of_weight_gradients(lightcone):
    text = f"MICRO\n1\ntest -1 1000000 NONE 0 1000000 NONE 0 1000000 ALLREDUCE {GB} 1000000\n"
    assert step_time(lightcone, simai(lightcone, text, 8)) == pytest.approx(ring_time(8))


def test_what_simai_s_generator_writes_is_read(lightcone):
    text = simai_workload([f"0 BROADCAST {GB} 0 NONE 0 0 NONE 0"], tp=2, gpus=2).replace(
        " ep:", " expert_parallel_npu_group:"
    )
    assert step_time(lightcone, simai(lightcone, text, 2)) == pytest.approx(GB / LINK_RATE)


def test_a_simai_pipeline_has_its_bubble(lightcone):
    # The first micro-batch takes 1 ms longer on its way out, in each of the four stages.
    rows = [f"{forward} NONE 0 2000000 NONE 0 0 NONE 0" for forward in (2_000_000, *7 * [1_000_000])]
    text = simai_workload(rows, pp=4, ga=8, gpus=4, more="pp_comm 1")
    assert step_time(lightcone, simai(lightcone, text, 4)) == pytest.approx((8 + 4 - 1) * 0.003 + 4 * 0.001)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("\n2\n", "\n3\n", ":4: 2 rows end here, but line 2 says 3; is the file cut off?"),
        ("HYBRID_TRANSFORMER", "HYBRID_DLRM", ":1: unknown policy"),
        ("ALLREDUCE", "GATHER", ':3: unknown collective "GATHER"'),
        (" 0\n", "\n", ":3: a row has 12 fields, and this has 11"),
    ],
    ids=range(4),
)
def test_a_bad_simai_workload_is_refused_with_its_place(lightcone, old, new, words):
    text = simai_workload(2 * ["1 ALLREDUCE 8 1 NONE 0 1 NONE 0"]).replace(old, new)
    assert words in lightcone.refusal("step", simai(lightcone, text, 1))
