"""A failure on one rank ends all ranks, and leaves no results.h5."""

import pytest

from driver import MPIRUN, messages
from scenarios import CRASHING

STUDY = CRASHING | {"study.replicas": 4}

# A file cannot grow beyond 4 kB, as on a full disk. Open MPI's shared memory is in files, so it has to do without.
FULL_DISK = ("sh", "-c", 'trap "" XFSZ; ulimit -f 8; exec "$@"', "sh")
NO_SHARED_MEMORY = ("--mca", "btl", "self,tcp")


def run_as_ranks(lightcone, healthy, broken, broken_rank):
    first, second = (healthy, broken) if broken_rank else (broken, healthy)
    return lightcone.execute([*MPIRUN, *NO_SHARED_MEMORY, "-np", 1, *first, ":", "-np", 1, *second])


@pytest.mark.parametrize("rank", [0, 1])
def test_a_rank_that_cannot_write_ends_the_study_and_it_resumes(lightcone, rank):
    folder = lightcone.fresh_path()
    command = lightcone.command("run", STUDY, "-o", folder)
    done = run_as_ranks(lightcone, command, [*FULL_DISK, *command], rank)
    assert done.returncode == 1, done.stderr
    (message,) = messages(done.stderr)
    assert str(folder) in message
    assert not (folder / "results.h5").exists()
    assert lightcone.study(STUDY, folder=folder).fingerprint() == lightcone.study(STUDY).fingerprint()


def test_a_rank_that_cannot_see_the_scenario_ends_the_study(lightcone):
    folder = lightcone.fresh_path()
    healthy, broken = (lightcone.command("run", scenario, "-o", folder) for scenario in (STUDY, "missing.toml"))
    done = run_as_ranks(lightcone, healthy, broken, 1)
    assert done.returncode == 2, done.stderr
    (message,) = messages(done.stderr)
    assert "rank 1: missing.toml" in message
    assert not (folder / "results.h5").exists()


def test_ranks_that_do_not_share_the_folder_give_no_results(lightcone):
    folders = [lightcone.fresh_path(), lightcone.fresh_path()]
    (folders[1] / "parts").mkdir(parents=True)
    done = run_as_ranks(lightcone, *(lightcone.command("run", STUDY, "-o", folder) for folder in folders), 1)
    assert done.returncode == 1, done.stderr
    (message,) = messages(done.stderr)
    assert "shared by all ranks" in message
    assert not any((folder / "results.h5").exists() for folder in folders)
