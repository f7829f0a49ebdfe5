"""Bounds the errors that docs/validation.md states, and checks that its tables are what the program gives."""

from statistics import mean

import numpy as np
import pytest
import tomllib

import diloco
import layout_picks
import packets
import validate
from constants import catalogue, catalogue_values, resolved
from published import ROOT, TABLES_PAGE, in_parallel, metrics_of, page_with


def assert_in_manual(tables, script):
    assert TABLES_PAGE.read_text() == page_with(tables), f"If that is meant, run tests/validation/{script} --write"


@pytest.fixture(scope="module")
def steps():
    return validate.Comparison()


@pytest.mark.parametrize(
    ("group", "fitted", "without_model", "without_family"),
    [
        ("All of training_steps.csv", 0.045, 0.065, 0.07),
        ("Those of arXiv 2205.05198", 0.03, 0.035, 0.035),  # Calculon is 3.65% off on these.
        ("Dense, of current_steps.csv", 0.045, 0.075, 0.095),
        ("With experts, of current_steps.csv", 0.07, 0.135, 0.165),
    ],
)
def test_steps_take_their_published_times_whether_or_not_they_were_fitted(
    steps, group, fitted, without_model, without_family
):
    own = steps.groups()[group]
    assert abs(steps.errors[own]).mean() < fitted
    assert abs(steps.without_model[own]).mean() < without_model
    assert abs(steps.without_family[own]).mean() < without_family


def test_no_step_is_far_off_and_deepseeks_own_is_close(steps):
    assert abs(steps.errors).max() < 0.3
    assert abs(next(error for run, error in zip(steps.runs, steps.errors, strict=True) if run.gpu == "h800")) < 0.1


def test_the_fastest_simulated_layout_is_the_fastest_measured_one(steps):
    picks = layout_picks.Picks(steps)
    assert [picks.loss(numbers) for numbers in picks.sets] == [0] * 6
    worst_errors = [max(picks.pair_errors(numbers)) for numbers in picks.sets]
    assert mean(worst_errors) < 0.055
    assert max(worst_errors) < 0.14
    assert_in_manual(picks.tables(), "layout_picks.py")


def test_memory_is_as_published_and_real_runs_fit_their_gpus(steps):
    assert mean(map(abs, steps.memory_errors())) < 0.05

    def fits(run, step):
        size, unit = run.scenario.get(
            "cluster.gpu.memory", resolved("gpus", run.gpu, catalogue_values())["memory"]
        ).split()
        return step["memory_bytes"] <= float(size) * {"GiB": 2**30, "GB": 1e9}[unit]

    assert mean(fits(run, step) for run, step in zip(steps.runs, steps.steps, strict=True) if run.is_current) >= 0.95


def test_the_expected_error_is_that_of_left_out_runs(steps):
    for kind, error in steps.expected_errors().items():
        assert catalogue("errors")[kind]["error"] == pytest.approx(error, abs=0.01)
    stated = np.array([step["expected_error"] for step in steps.steps])
    assert np.mean(abs(steps.without_model) <= stated) >= 0.85
    assert stated[steps.current].mean() <= 0.2


def test_the_manual_has_the_steps_that_the_program_gives(steps):
    assert_in_manual(steps.tables(), "validate.py")


@pytest.mark.parametrize(("restart", "goodput"), [("5 min", 0.92), ("10 min", 0.90)])
def test_llama_3s_cluster_trains_for_nine_tenths_of_the_time(restart, goodput):
    """The job has Llama 3's measured step in place of its model, whose traffic takes most of a replica's work."""
    tables = tomllib.loads((ROOT / "inputs/llama3_cluster.toml").read_text())
    del tables["name"]
    tables["job"] = {"nodes": 2048, "step_time": "6.46 s"}
    scenario = {f"{name}.{key}": value for name, table in tables.items() for key, value in table.items()}
    scenario |= {"recovery.restart": restart, "study.replicas": 4}
    assert metrics_of(scenario)["goodput"]["mean"] == pytest.approx(goodput, abs=0.01)


CLUSTERED_FAULTS = {"base": str(ROOT / "inputs/clustered_faults.toml")}


def test_bursts_take_as_many_nodes_down_at_once_as_the_published_trace_has():
    metrics = metrics_of(CLUSTERED_FAULTS)
    assert metrics["nodes_down_p99"]["mean"] == pytest.approx(31, rel=0.05)
    assert metrics["nodes_down"]["mean"] == pytest.approx(9.26, rel=0.05)


def test_as_many_independent_faults_take_half_as_many_nodes_down_at_once():
    # At this rate, the single faults alone are as many as the trace has.
    independent = {"failures.causes.single.mtbf": "8250 h", "failures.causes.burst.mtbf": "1e6 y"}
    metrics = metrics_of(CLUSTERED_FAULTS | independent | {"study.replicas": 25})
    assert metrics["nodes_down_p99"]["mean"] == pytest.approx(17, rel=0.22)


def test_diloco_needs_its_published_rates():
    rows = diloco.rows_with_rates()
    assert mean(abs(row["ours"] / float(row["gbit_per_s"]) - 1) for row in rows) < 0.155
    misses = sorted(miss - 1 for _, own in diloco.scaled_misses(rows).values() for miss in own)
    assert misses.count(0) >= 125
    assert misses[-1] < 0.45
    assert misses[-2] < 0.17
    assert_in_manual(diloco.bandwidth_tables(rows), "diloco.py")


def test_diloco_has_its_published_goodput_until_faults_overlap():
    rows = diloco.rows_with_goodput()
    for chips, points in [(150_000, 2.5), (300_000, 6.5)]:
        own = [row for row in rows if row["chips"] / row["learners"] <= chips]
        assert max(abs(row["ours"] - row["goodput_pct"]) for row in own) < points
    assert_in_manual(diloco.goodput_tables(rows), "diloco.py")


def test_open_dilocos_sync_takes_most_of_its_measured_time():
    syncs = diloco.open_diloco_syncs()
    assert syncs["127 Mb/s"]["sync_time_s"] == pytest.approx(300, rel=0.25)
    assert_in_manual(diloco.open_diloco_tables(syncs), "diloco.py")


def test_flows_agree_with_packets_under_the_default_roce_and_where_no_queue_builds_up():
    gaps = in_parallel(packets.compare, packets.CASES)
    for (name, routing, _), own in zip(packets.CASES, gaps, strict=True):
        if name.startswith("Ring") or (routing == "adaptive" and name.startswith(("All-to-all", "Permutation"))):
            assert max(map(abs, own)) < 0.035, (name, routing)
        if routing != "flowlet" and "weigh_paths" not in name:
            assert abs(own[list(packets.NETWORKS).index("RoCE")]) < (0.07 if "mean" in name else 0.035), (name, routing)
    assert_in_manual(packets.comparison_tables(gaps), "packets.py")
