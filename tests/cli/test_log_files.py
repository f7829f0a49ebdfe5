"""The forms that real logs of nccl-tests and of incidents take."""

import re

import pytest

from own_files import nccl_json, nccl_log, node_events
from scenarios import RAILS, ideal_cluster

CLUSTER = ideal_cluster(2) | RAILS | {"fabric.transport": "infiniband"}
TIMES = {size: 50e-6 + size / 150e9 for size in (2**24, 2**27, 2**30)}


def calibrating(lightcone, text, suffix, scenario=CLUSTER):
    return "calibrate", scenario, lightcone.save(text, suffix), "-o", lightcone.fresh_path(".toml")


def tagged(tag, inner=None):
    """The launcher tags each of the three pieces in which a row is printed."""
    return re.sub(r"(sum -1)((?: \S+){4})", rf"\g<1>{inner or tag}\g<2>{inner or tag}", nccl_log(TIMES, prefix=tag))


def other_test(name):
    return nccl_log({8: 1.0}).replace("all_reduce_perf", name)


@pytest.mark.parametrize(
    ("text", "suffix"),
    [
        (tagged("[1,0]<stdout>:"), ".log"),
        (tagged("0: "), ".log"),
        (tagged("[0] ", "\n[0] "), ".log"),
        (tagged("Thu Jan  1 12:00:00 2026<stdout>:", "Thu Jan  1 12:00:07 2026<stdout>:"), ".log"),
        (other_test("sendrecv_perf") + nccl_log(TIMES) + other_test("alltoallv_perf"), ".log"),
        ("+ srun /opt/all_reduce_perf -b 8\n" + nccl_log(TIMES, version="2.0"), ".log"),
        (nccl_log(TIMES).replace("float", "fp8_e4m3"), ".log"),
        (nccl_log(TIMES).replace("float", "bf16"), ".log"),
        (nccl_json(TIMES), ".json"),
    ],
    ids=range(9),
)
def test_a_log_of_nccl_tests_gives_its_times(lightcone, text, suffix):
    rows = lightcone.answer(*calibrating(lightcone, text, suffix))["rows"]
    assert {row["bytes"]: row["measured_s"] for row in rows} == pytest.approx(TIMES, rel=1e-4)
    assert {(row["op"], row["gpus"]) for row in rows} == {("all-reduce", 16)}


@pytest.mark.parametrize("algorithm", ["Ring", "Tree"])
@pytest.mark.parametrize("is_json", [False, True])
def test_a_log_is_fitted_as_the_algorithm_that_it_was_made_to_use(lightcone, algorithm, is_json):
    message = f"gpu0:77:78 [0] NCCL INFO NCCL_ALGO set by environment to {algorithm}\n"
    text = nccl_log(TIMES).replace("# size", message + "# size")
    if is_json:
        text = nccl_json(TIMES).replace('"config"', f'"env": ["NCCL_ALGO={algorithm}"], "config"')
    row = lightcone.answer(*calibrating(lightcone, text, ".log"))["rows"][-1]
    options = "--op", "all-reduce", "--bytes", 2**30, "--algorithm", algorithm.lower()
    assert row["before_s"] == pytest.approx(lightcone.answer("collective", CLUSTER, *options)["rows"][0]["time_s"])


def test_the_json_of_nccl_tests_gives_its_ranks(lightcone):
    assert "ran on 32 GPUs" in lightcone.refusal(*calibrating(lightcone, nccl_json(TIMES, nodes=4), ".json"))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (nccl_log(TIMES).replace("minBytes 8", "warmup iters: 5 iters: 20 agg iters: 4"), "agg iters"),
        (nccl_json(TIMES).replace('"config"', '"env": ["NCCL_ALGO=^NVLS"], "config"'), "NCCL_ALGO was"),
        (nccl_json(TIMES).replace('"nthreads"', '"aggregated_iterations": 4, "nthreads"'), "aggregated_iterations"),
        (nccl_log(TIMES).replace("float", "quad") + "# Avg bus bandwidth : 1\n", "no rows of a known type"),
    ],
    ids=range(4),
)
def test_a_log_that_cannot_be_fitted_gets_its_true_reason(lightcone, text, words):
    assert words in lightcone.refusal(*calibrating(lightcone, text, ".log"))


def faults_by_cause(lightcone, text, suffix):
    causes = lightcone.answer(*calibrating(lightcone, text, suffix, ideal_cluster(100)), "--period", "100 d")["causes"]
    return [cause["faults"] for cause in causes]


def test_a_host_list_is_a_fault_on_each_host(lightcone):
    text = 'start_h,end_h,nodes\n1,2,n[01-10]\n3,4,"n11,r[1-2]n[1,3]"\n'
    assert faults_by_cause(lightcone, text, ".csv") == [15]


@pytest.mark.parametrize("host", ["b1c69b67-d454-4fc6-b02c-c729fa0b3ae9", "a12b-a34c", "r1n1-r2x"])
def test_a_host_whose_halves_begin_alike_is_no_range(lightcone, host):
    assert faults_by_cause(lightcone, f"start_h,end_h,nodes\n1,2,{host}\n", ".csv") == [1]


def test_hosts_of_one_series_need_no_commas(lightcone):
    text = "start_h,end_h,nodes\n1,2,n1 n2 n[3-4]\n3,4,n5; n6\n5,6,rack1 node7\n7,8,gpu-8-a\n"
    assert faults_by_cause(lightcone, text, ".csv") == [8]


@pytest.mark.parametrize("hosts", ["n9-n10", "gpu-01-gpu-10", "n{01..10}"])
def test_a_range_in_another_form_is_not_one_host(lightcone, hosts):
    assert "n[01-10]" in lightcone.refusal(*calibrating(lightcone, f"start_h,end_h,node\n1,2,{hosts}\n", ".csv"))


def test_spellings_of_one_cause_are_one(lightcone):
    causes = ["GPU fell off", "gpu  fell off.", "GPU FellOff", "GPU fell"]
    text = "start_h,end_h,node,cause\n" + "".join(f"{n},{n + 1},n{n},{cause}\n" for n, cause in enumerate(causes))
    assert sorted(faults_by_cause(lightcone, text, ".csv")) == [1, 3]


@pytest.mark.parametrize("parsable", [True, False])
def test_the_node_events_of_sacctmgr_are_faults_but_for_those_that_are_not(lightcone, parsable):
    start, end = "2026-01-01T10:00:00", "2026-01-01T12:00:00"
    rows = [("", start, "Unknown", "", "Cluster Registered TRES"), ("n9", start, end, "IDLE~", "Powered down")]
    rows += [("n1", start, end, "DOWN", "bad memory"), ("n2", start, "Unknown", "DRAIN", "bad memory")]
    assert faults_by_cause(lightcone, node_events(rows, parsable), ".txt") == [2]


@pytest.mark.parametrize("parsable", [True, False])
def test_a_change_of_state_or_reason_is_no_new_fault(lightcone, parsable):
    day = "2026-01-0{}T10:00:00".format
    rows = [("n1", day(2), day(4), "DRAIN", '"RMA | 12'), ("n1", day(1), day(2), "DOWN*", "Not responding")]
    rows += [("n1", day(5), day(6), "DOWN*", "Not responding")]
    text = node_events(rows, parsable)
    if parsable:
        text = text.replace("TimeStart", "Time start")
    [cause] = lightcone.answer(*calibrating(lightcone, text, ".txt", ideal_cluster(100)))["causes"]
    assert (cause["faults"], cause["repair"]["mean_s"]["value"]) == pytest.approx((2, (3 + 1) / 2 * 86400))
