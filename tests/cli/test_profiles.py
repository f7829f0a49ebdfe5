"""A profile that was recorded at one link rate must predict the same job at another."""

import gzip
import json
import random

import pytest

from driver import Layout
from profiles import MAIN, Recorder
from scenarios import GB, LINK_RATE, QUIET_CAMPAIGN, fault, ideal_cluster

FAST = 8 * LINK_RATE
SIZE = GB / 5


def blocking(gpu):
    for _ in range(20):
        gpu.kernel(5000)
        gpu.wait(gpu.collective(SIZE))


def on_the_main_stream(gpu):
    for _ in range(20):
        gpu.kernel(5000)
        gpu.collective(SIZE, stream=MAIN)


def overlapped(gpu):
    for _ in range(20):
        gpu.kernel(5000)
        gpu.collective(SIZE)


def ddp(gpu):
    ends = []
    for _ in range(10):
        gpu.kernel(3000)
        ends.append(gpu.collective(SIZE))
    gpu.kernel(3000)
    for end in ends:
        gpu.hold(MAIN, end)
    with gpu.span("Optimizer.step#Adam.step", "user_annotation"):
        gpu.kernel(9000)


def fsdp(gpu):
    """Each layer's weights are gathered while the one before it runs."""
    gathered = gpu.collective(2 * SIZE, "_allgather_base")
    for _ in range(10):
        gpu.hold(MAIN, gathered)
        gpu.kernel(10)
        gathered = gpu.collective(2 * SIZE, "_allgather_base")
        gpu.kernel(3000)


def logging(gpu):
    """The host reads a reduced loss, and works on it while the GPU is idle."""
    for _ in range(5):
        gpu.kernel(5000)
        gpu.collective(SIZE)
        gpu.synchronize()
        gpu.host += 3000


def side_stream(gpu):
    """A kernel on another stream lies between the collective and the main stream."""
    for _ in range(5):
        gpu.kernel(5000)
        gpu.hold(9, gpu.collective(SIZE))
        gpu.hold(MAIN, gpu.kernel(1000, stream=9))
    gpu.kernel(5000)


def recorded(job, rate, **ranks):
    gpu = Recorder(rate, **ranks)
    with gpu.step(3):
        job(gpu)
    return gpu


def replay(lightcone, *gpus, nodes=2):
    folder = lightcone.fresh_path()
    folder.mkdir()
    (folder / "settings.json").write_text("{}")
    for number, gpu in enumerate(gpus):
        (folder / f"host_{9 - number}.pt.trace.json").write_text(gpu if isinstance(gpu, str) else gpu.text())
    return ideal_cluster(nodes) | {"job.trace": str(folder), "job.trace_format": "pytorch"}


def step_time(lightcone, scenario, rate=LINK_RATE):
    return lightcone.answer("step", scenario | {"fabric.link_rate": f"{rate / GB} GB/s"})["step_time_s"]


@pytest.mark.parametrize("job", [blocking, on_the_main_stream, overlapped, ddp, fsdp, logging, side_stream])
@pytest.mark.parametrize(("then", "now", "ranks"), [(FAST, LINK_RATE / 2, 1), (LINK_RATE / 2, FAST, 2)])
def test_a_replay_takes_as_long_as_the_job_would(lightcone, job, then, now, ranks):
    scenario = replay(lightcone, *(recorded(job, then, rank=rank) for rank in range(ranks)))
    assert step_time(lightcone, scenario, now) == pytest.approx(recorded(job, now).seconds(), rel=0.005)


@pytest.mark.parametrize("seed", range(8))
def test_any_job_replays_to_its_recorded_step_on_its_own_fabric(lightcone, seed):
    def job(gpu):
        dice, ends = random.Random(seed), []
        for _ in range(60):
            gpu.host += dice.choice([0, 0, 0, 4000])
            gpu.kernel(dice.uniform(10, 3000))
            if dice.random() < 0.5:
                ends.append(gpu.collective(dice.randrange(1, 100) * 2e6))
            if ends and dice.random() < 0.3:
                gpu.wait(ends.pop(dice.choice([0, -1])))

    gpus = [recorded(job, LINK_RATE, rank=rank) for rank in range(1 + seed % 2)]
    assert step_time(lightcone, replay(lightcone, *gpus)) == pytest.approx(gpus[0].seconds(), rel=0.002)


def test_the_wait_for_the_host_is_kept_and_named(lightcone):
    answer = lightcone.answer("step", replay(lightcone, recorded(logging, LINK_RATE)))
    assert (answer["breakdown_s"]["compute"], answer["breakdown_s"]["host"]) == pytest.approx((0.025, 0.015), rel=0.01)


def test_a_replay_is_compared_with_its_recorded_step(lightcone):
    # The 20 layers took 5 + 0.5 ms each, and now take 5 + 4 ms.
    scenario = replay(lightcone, recorded(blocking, FAST))
    assert lightcone.answer("step", scenario)["recorded_step_s"] == pytest.approx(0.11, rel=1e-3)
    assert "took 110 ms, and this replay differs from it by +63.6%" in lightcone.succeed("step", scenario).stdout


def test_one_rank_widens_and_narrows(lightcone):
    scenario = replay(lightcone, recorded(blocking, FAST, rank=5, world_size=64), nodes=128)
    for dp in None, 4, 128:
        expected = recorded(blocking, LINK_RATE, world_size=dp or 64).seconds()
        assert step_time(lightcone, scenario | {"job.dp": dp}) == pytest.approx(expected, rel=0.002)


def two_kinds_of_group(gpu):
    gpu.kernel(1000)
    gpu.wait(gpu.collective(5 * GB, ranks=[gpu.rank & ~1, gpu.rank | 1], group="mesh_tp"))
    gpu.kernel(1000)
    gpu.wait(gpu.collective(GB, ranks=range(gpu.rank % 2, gpu.world_size, 2), group="mesh_dp"))


@pytest.mark.parametrize(("ranks", "name"), [([5], "mesh_dp"), (range(6), "size=3,stride=2")])
def test_only_the_data_parallel_groups_grow(lightcone, answer_everywhere, ranks, name):
    gpus = [recorded(two_kinds_of_group, FAST, rank=rank, world_size=6) for rank in ranks]
    scenario = replay(lightcone, *gpus, nodes=12) | {"job.dp": 6}
    assert '"mesh_tp"' in lightcone.refusal("step", scenario)
    answer = answer_everywhere("step", scenario | {"job.dp_groups": name}, layouts=[Layout(2, 2)])
    assert answer["step_time_s"] == pytest.approx(
        recorded(two_kinds_of_group, LINK_RATE, world_size=12).seconds(), rel=1e-3
    )


def pipeline():
    """The first stage computes for 10 ms, and the second for 20 ms, with 1 ms for the send between them."""
    first, second = Recorder(FAST), Recorder(FAST, rank=1)
    with first.step(1), second.step(1):
        sent = first.kernel(10_000) + 1000
        first.exchange("send", 1, GB, sent)
        second.exchange("recv", 0, GB, sent)
        second.kernel(20_000)
    return first, second


def test_a_stage_waits_for_the_one_before_it(lightcone):
    assert step_time(lightcone, replay(lightcone, *pipeline())) == pytest.approx(0.03 + GB / LINK_RATE, rel=0.002)


def test_the_median_step_is_taken_unless_one_is_named(lightcone):
    gpu = Recorder(LINK_RATE)
    for number, work in enumerate([90_000, 20_000, 30_000]):
        with gpu.step(number):
            gpu.kernel(work)
            gpu.wait(gpu.collective(SIZE))
    with gpu.step(3):  # The recording ends here.
        gpu.kernel(5)
    scenario = replay(lightcone, gpu)
    assert "ProfilerStep#2, which took 34" in lightcone.succeed("check", scenario).stderr
    times = [step_time(lightcone, scenario | {"job.trace_step": step}) for step in (None, 0)]
    assert times == pytest.approx([0.034, 0.094], rel=0.002)


def test_a_gzipped_profile_drives_a_campaign_that_notices_a_change(lightcone):
    file = lightcone.fresh_path(".json.gz")
    file.write_bytes(gzip.compress(recorded(blocking, FAST).text().encode()))
    scenario = ideal_cluster(2) | QUIET_CAMPAIGN | {"job.trace": str(file), "job.trace_format": "pytorch"}
    scenario |= {"fault": [fault("node/1/nic/0", 1000, capacity=0.5)]}
    study = lightcone.study(scenario)
    assert study.mean["steps"] == pytest.approx(1000 / 0.18 + 1000 / 0.26, rel=0.002)
    file.write_bytes(gzip.compress(recorded(overlapped, FAST).text().encode()))
    assert "has changed" in lightcone.refusal("run", scenario, "-o", study.folder)


WHOLE = recorded(ddp, FAST, world_size=4).text()


@pytest.mark.parametrize(
    ("texts", "words"),
    [
        ([WHOLE[:-99]], "the profile ends early; is the file cut off?"),
        (["rank,time\n0,1\n"], "not JSON, as a profile of PyTorch is"),
        ([json.dumps({"schema": "1.0.1", "nodes": []})], "has no traceEvents"),
        ([WHOLE.replace('"kernel"', '"other"')], "has no kernels"),
        ([WHOLE.replace("Collective name", "Other")], "has no Collective name"),
        ([WHOLE.replace("BFloat16", "Odd")], 'unknown dtype "Odd"'),
        ([WHOLE.replace("allreduce", "gather")], '"gather" is no collective that is built'),
        ([WHOLE.replace("gemm", "deep_ep::internode::dispatch")], "uses the fabric without NCCL"),
        ([WHOLE.replace("[0, 1, 2, 3]", "[0, 1, 3]")], "do not tile the 4 ranks"),
        ([WHOLE, WHOLE], "is of rank 0, as"),
        ([WHOLE, WHOLE.replace('"rank": 0', '"rank": 2')], "rank 1 of 4 has no profile"),
        ([pipeline()[0].text()], "give the folder with the profiles of all ranks"),
    ],
    ids=range(12),
)
def test_a_bad_profile_is_refused_with_its_cause(lightcone, texts, words):
    message = lightcone.refusal("step", replay(lightcone, *texts, nodes=4))
    assert ".pt.trace.json" in message
    assert words in message
    assert ("cut off" in message) == ("cut off" in words)


def test_an_uneven_all_to_all_waits_for_its_largest_receiver(lightcone):
    def rank(number, received):
        gpu = Recorder(FAST, rank=number)
        args = gpu.arguments("all_to_allv", 2 * GB, [0, 1], "ep") | {"Out msg nelems": int(received) // 2}
        gpu.kernel(10, MAIN, "ncclDevKernel_SendRecv", **args)
        return gpu

    scenario = replay(lightcone, rank(0, GB), rank(1, 3 * GB))
    assert step_time(lightcone, scenario) == pytest.approx(3 * GB / 2 / LINK_RATE, rel=0.001)
