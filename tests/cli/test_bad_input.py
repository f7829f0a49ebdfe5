"""Bad input ends with exit code 2 and one message, which says where the mistake is."""

import pytest

from driver import to_toml
from scenarios import data_parallel, fault, ideal_cluster, measured

GOOD = data_parallel(64)


@pytest.mark.parametrize(
    ("key", "value", "hint"),
    [
        ("fabric.link_rate", 400, "Gb/s"),
        ("fabric.link_rate", "400 ms", "Gb/s"),
        ("fabric.link_rate", "400 gb/s", "GB/s or Gb/s"),
        ("fabric.oversubscripton", [2], "oversubscription"),
        ("fabric.topology", "fattree", "fat-tree"),
        ("fabric.tiers", 9, "would do"),
        ("cluster.nodes", -4, "must be"),
        ("cluster.nodes", 64.5, "whole number"),
        ("cluster.gpu", "h100", "h100-sxm"),
        ("job.dp", 128, "the cluster has 64"),
        ("job.global_batch", 32, "multiple of dp"),
        ("job.nodes", 4, "measured job"),
        ("checkpoint.interval", "30 m", "min"),
        ("fabric.model", "packets", "packet"),
        ("fault", [fault("node/64", 0)], "node/64"),
        ("sead", 2, "seed"),
    ],
    ids=str,
)
def test_a_mistake_is_named_by_file_line_and_key(lightcone, key, value, hint):
    scenario = GOOD | {key: value}
    path = lightcone.save(to_toml(scenario))
    message = lightcone.refusal("check", path)
    assert message.startswith(f"lightcone: {path}:{list(scenario).index(key) + 1}: {key}")
    assert hint in message


def test_too_few_tiers_are_refused_with_what_they_hold(lightcone):
    message = lightcone.refusal("check", ideal_cluster(100_000) | {"fabric.tiers": 3})
    assert "fabric.tiers = 3" in message
    assert "65,536" in message  # 64³ / 4


def test_a_model_that_does_not_fit_is_refused(lightcone):
    assert "of memory" in lightcone.refusal("check", GOOD | {"job.check_memory": None})


def test_a_syntax_error_is_named_by_line(lightcone):
    path = lightcone.save("[campaign]\nduration = 54 d\n")
    assert f"{path}:2: duration" in lightcone.refusal("check", path)


def test_a_mistake_in_a_base_is_named_in_that_file(lightcone):
    base = lightcone.save("\n[cluster]\nnodes = 0\n")
    assert f"{base}:3: cluster.nodes" in lightcone.refusal("check", {"base": base.name})


def test_a_scenario_cannot_be_its_own_base(lightcone):
    path = lightcone.fresh_path(".toml")
    path.write_text(to_toml({"base": path.name}))
    assert f"{path}:1: base" in lightcone.refusal("check", path)


@pytest.mark.parametrize(
    ("flow", "column"), [((0, 64, 1, 0), "dst"), ((0, 1, -5, 0), "bytes"), ((0, 1, 1, "x"), "start_s")]
)
def test_a_bad_flow_is_named_by_line_and_column(lightcone, flow, column):
    path = lightcone.save_flows([(0, 1, 1, 0), flow])
    assert f"{path}:3: {column}" in lightcone.refusal("traffic", GOOD, path)


RUN = ("run", measured(), "-o", "out")


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ((), "needs a command"),
        (("walk",), "walk"),
        (("check", "missing.toml"), "missing.toml"),
        (("check", GOOD, "--set", "cluster.nodes"), "KEY=VALUE"),
        (("check", GOOD, "--set", "cluster.node=3"), "--set: cluster.node"),
        (RUN[:2], "--output"),
        ((*RUN, "--replica", 2), "--replica"),
        ((*RUN, "--replicas", 0), "--replicas 0"),
        ((*RUN, "--replicas", -1), "--replicas -1"),
        ((*RUN, "--ranks-per-replica", 2), "--ranks-per-replica 2"),
        (("phold", "--end", "nan"), "--end nan"),
        (("collective", GOOD, "--op", "allreduce", "--bytes", 8), "all-reduce"),
        (("collective", GOOD, "--op", "all-reduce", "--bytes", "8 ms"), "--bytes 8 ms"),
        (("collective", GOOD, "--op", "all-reduce", "--bytes", 8, "--gpus", 65), "--gpus 65"),
    ],
)
def test_a_bad_argument_is_named(lightcone, arguments, named):
    assert named in lightcone.refusal(*arguments)


@pytest.mark.parametrize("mistake", [("--set", "job.nodes=9"), ("--set", "job.nods=9"), ("--replicas", "x")], ids=str)
def test_three_ranks_give_the_one_message_of_one_and_write_nothing(lightcone, mistake):
    assert lightcone.refusal(*RUN, *mistake, ranks=3) == lightcone.refusal(*RUN, *mistake)
    assert not (lightcone.folder / "out").exists()
