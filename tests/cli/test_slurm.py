"""The job scripts, under a real Slurm."""

import os
import re

import pytest

from driver import CHECKOUT, INPUTS, to_toml
from folders import parts_in, results_in
from hosts import UnavailableError, wait_until
from scenarios import LONG_STUDY, sweep
from slurm import JOBSCRIPTS, private_slurm

# It takes hundreds of replicas, in many rounds, to show so high a chance.
LONG_RACE = (
    LONG_STUDY
    | {"campaign.steps": 10_000_000, "study.replicas": 400, "decision": {"deadline": "150 d", "confidence": 0.97}}
    | sweep({"recovery.restart": ["1 min", "2 min", "3 min", "4 min", "5 min"]})
)
SMALL = ("--ntasks-per-node=1", "--cpus-per-task=1")


@pytest.fixture(scope="module")
def slurm(tmp_path_factory):
    try:
        with private_slurm(tmp_path_factory.mktemp("slurm")) as cluster:
            yield cluster
    except UnavailableError as error:
        give_up = pytest.fail if os.environ.get("LIGHTCONE_REQUIRE_SLURM") else pytest.skip
        give_up(f"Slurm cannot be started: {error}")


@pytest.fixture(scope="module")
def scenario(lightcone):
    return lightcone.save(to_toml(LONG_STUDY), " it's $HOME.toml")


@pytest.fixture(scope="module")
def expected(slurm, lightcone, scenario):
    folder = lightcone.fresh_path()
    lightcone.succeed("run", scenario, "-o", folder)
    return results_in(folder)


@pytest.fixture
def out(lightcone):
    return lightcone.fresh_path(" of *")


def submit(slurm, *arguments, **environment):
    return re.findall(r"Queued \w+ (\d+)", slurm.output(JOBSCRIPTS / "submit.sh", *arguments, **environment))


def assert_finishes(slurm, job, out, expected):
    assert slurm.outcome(job) == 0, slurm.log(job)
    assert results_in(out) == expected
    assert (out / "report.html").is_file()


@pytest.mark.parametrize("site", ["", "launcher=(mpirun --bind-to none -x OMP_NUM_THREADS)"], ids=["srun", "mpirun"])
def test_a_job_on_two_nodes_is_warned_requeues_itself_and_finishes(slurm, lightcone, scenario, out, expected, site):
    options = ("--ntasks-per-node=1", "--cpus-per-task=2")
    (job,) = submit(slurm, *options, scenario, out, LIGHTCONE_SITE=lightcone.save(site, ".sh"))
    wait_until(lambda: parts_in(out) or slurm.field(job, "State") == "FAILED")
    assert slurm.field(job, "NumNodes") == "2"
    slurm.warn(job)
    slurm.await_requeue(job)
    published = parts_in(out)
    assert not (out / "results.h5").exists()
    slurm.restart(job)
    assert_finishes(slurm, job, out, expected)
    assert published.items() < parts_in(out).items()
    assert "requeueing" in slurm.log(job)


def test_an_array_is_merged_after_its_last_task_has_been_requeued(slurm, scenario, out, expected):
    # One at a time, so that the parts that come once the last has started are its own.
    array, merge = submit(slurm, "--shards=2%1", *SMALL, scenario, out)
    assert slurm.outcome(f"{array}_0") == 0, slurm.log(f"{array}_0")
    before = len(parts_in(out))
    wait_until(lambda: len(parts_in(out)) > before)
    slurm.warn(f"{array}_1")
    slurm.await_requeue(f"{array}_1")
    assert (slurm.field(f"{array}_0", "State"), slurm.field(merge, "State")) == ("COMPLETED", "PENDING")
    slurm.restart(f"{array}_1")
    assert_finishes(slurm, merge, out, expected)


def test_two_arrays_share_a_decision_and_a_warning_in_its_later_rounds_loses_nothing(slurm, lightcone, out):
    race = lightcone.save(to_toml(LONG_RACE), ".toml")
    first, later, merge = submit(slurm, "--shards=3", "--hold", *SMALL, race, out)
    slurm.output("scontrol", "release", first)
    for task in range(3):
        assert slurm.outcome(f"{first}_{task}") == 0, slurm.log(f"{first}_{task}")
    first_round = parts_in(out)
    assert not any(out.glob("parts/*-first-8-*"))
    slurm.output("scontrol", "release", f"{later}_0")
    wait_until(lambda: len(parts_in(out)) > len(first_round))
    slurm.warn(f"{later}_0")
    slurm.await_requeue(f"{later}_0")
    slurm.restart(f"{later}_0")
    slurm.output("scontrol", "release", f"{later}_1,{merge}")
    assert_finishes(slurm, merge, out, results_in(lightcone.study(LONG_RACE).folder))
    assert [slurm.outcome(f"{later}_{task}") for task in range(2)] == [0, 0]


def test_the_merge_fails_without_a_shard_and_submitting_again_mends_that(slurm, scenario, out, expected):
    array, merge = submit(slurm, "--shards", 3, "--hold", *SMALL, scenario, out)
    slurm.output("scancel", f"{array}_1")
    slurm.output("scontrol", "release", f"{array}_0,{array}_2,{merge}")
    assert slurm.outcome(merge) != 0
    assert "missing" in slurm.log(merge)
    assert not (out / "results.h5").exists()
    _, merge = submit(slurm, "--shards=3", *SMALL, scenario, out)
    assert_finishes(slurm, merge, out, expected)


def test_sbatch_takes_the_script_from_the_top_of_the_checkout(slurm, lightcone, out):
    arguments = (INPUTS / "small.toml", "--replicas", 3, "--set", "checkpoint.interval=10 min")
    sbatch = ("sbatch", "--parsable", f"--output={slurm.folder}/slurm-%j.out", "jobscripts/run.slurm")
    job = slurm.output(*sbatch, arguments[0], out, *arguments[1:], cwd=CHECKOUT, LIGHTCONE_BUILD="")
    assert_finishes(slurm, job, out, results_in(lightcone.study(*arguments).folder))


def test_a_job_that_gets_nothing_done_is_not_requeued_for_ever(slurm, lightcone, scenario, out):
    site = lightcone.save("if [[ $SLURM_JOB_ID ]]; then kill -USR1 $$; fi", ".sh")
    (job,) = submit(slurm, *SMALL, scenario, out, LIGHTCONE_SITE=site)
    wait_until(lambda: (slurm.field(job, "RestartCnt"), slurm.field(job, "State")) == ("1", "PENDING"))
    slurm.restart(job)
    assert slurm.outcome(job) == 1
    assert "a longer --time" in slurm.log(job)


def test_a_failing_job_ends_with_its_exit_code_under_the_settings_of_the_site(slurm, lightcone, scenario, out):
    site = lightcone.save('export SBATCH_PARTITION=other SBATCH_ACCOUNT=optics; echo "loaded $UNSET"', ".sh")
    (job,) = submit(slurm, *SMALL, scenario, out, "--ranks-per-replica", 3, LIGHTCONE_SITE=site)
    assert slurm.outcome(job) == 2
    assert [slurm.field(job, name) for name in ("Partition", "Account", "RestartCnt")] == ["other", "optics", "0"]
    assert re.search("loaded.*must divide", slurm.log(job), re.DOTALL)


@pytest.mark.parametrize(
    ("before", "after", "complaint"),
    [
        ((), ("--replicas", 2, "--set", "job.step_tim=1 s"), "did you mean step_time"),
        ((), ("--nodes=8",), "--nodes"),
        (("--shards=0",), (), "a number of shards"),
        (("--array=0-3",), (), "--shards"),
        (("-N", 2), (), "as one word"),
    ],
)
def test_a_mistake_is_refused_before_it_is_queued(slurm, scenario, out, before, after, complaint):
    done = slurm.call(JOBSCRIPTS / "submit.sh", *before, scenario, out, *after)
    assert (done.returncode, done.stdout) == (2, "")
    assert complaint in done.stderr


def test_the_scaling_script_keeps_the_work_or_grows_it_with_the_ranks(slurm):
    arguments = (INPUTS / "small.toml", "--replicas-per-rank=1", "--set=campaign.tokens=1e10")
    job = slurm.output("sbatch", "--parsable", "--ntasks-per-node=1", JOBSCRIPTS / "scaling.slurm", *arguments)
    assert slurm.outcome(job) == 0, slurm.log(job)
    rows = [re.split(r"\s*\|\s*", line)[1:-1] for line in slurm.log(job).splitlines() if line.startswith("| s")]
    assert [row[:4] for row in rows] == [
        [name, str(ranks), str(ranks), work]
        for name, *works in [
            ("step, strong", "512 GPUs", "512 GPUs"),
            ("step, weak", "256 GPUs", "512 GPUs"),
            ("study, strong", "2 replicas", "2 replicas"),
            ("study, weak", "1 replicas", "2 replicas"),
        ]
        for ranks, work in enumerate(works, 1)
    ]
    for one, two, growth in zip(rows[::2], rows[1::2], (1, 2, 1, 2), strict=True):
        assert float(two[5]) == pytest.approx(growth * float(one[4]) / float(two[4]), rel=0.03, abs=0.01)
    assert not any(slurm.folder.glob("lightcone-scaling-*"))


def test_a_launcher_without_mpi_is_caught(slurm, lightcone, scenario, out):
    (job,) = submit(slurm, *SMALL, scenario, out, LIGHTCONE_SITE=lightcone.save("launcher=(srun --mpi=none)", ".sh"))
    assert slurm.outcome(job) == 2
    assert "2 separate copies of rank 0" in slurm.log(job)
    assert not any(out.iterdir())
