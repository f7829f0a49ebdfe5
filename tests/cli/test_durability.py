"""Kills, a full disk and a second job lose no published replica, and leave no wrong file."""

import random
import signal
import subprocess
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import h5py
import numpy as np
import pytest

from driver import HANG_SECONDS, messages
from folders import parts_in, results_in
from hosts import Namespace, UnavailableError
from scenarios import LONG_STUDY

# Short replicas, so that much of the time goes to writing.
STUDY = LONG_STUDY | {"campaign.duration": "20 d", "study.replicas": 100}


def rows_of(path):
    """What the file holds for each point and replica."""
    rows = {}
    with h5py.File(path) as file:
        points, replicas = file["replicas/point"][()], file["replicas/replica"][()]
        for group in ("replicas", "time_budget", "failures", "series"):
            for name, dataset in file[group].items():
                values = dataset[()]
                for p, r in np.ndindex(values.shape[:2]) if values.ndim > 1 else ():
                    rows.setdefault((points[p], replicas[r]), {})[group, name] = values[p, r].tobytes()
    return rows


class PlainRun:
    def __init__(self, lightcone):
        self.folder = lightcone.fresh_path()
        start = time.monotonic()
        lightcone.succeed("run", STUDY, "-o", self.folder)
        self.seconds = time.monotonic() - start
        self.results = results_in(self.folder)
        self.rows = rows_of(self.folder / "results.h5")

    def audit(self, folder, earlier):
        """Checks that the earlier parts are still there, and that every file in sight is right. Gives the parts."""
        parts = parts_in(folder)
        assert earlier.items() <= parts.items()
        for name in parts.keys() - earlier.keys():
            assert rows_of(folder / "parts" / name).items() <= self.rows.items(), name
        if (folder / "summary.csv").exists():
            assert (folder / "summary.csv").read_text() == self.results["csv"]
        if (folder / "results.h5").exists():
            assert results_in(folder) == self.results
        in_sight = {path.name for path in folder.rglob("[!.]*")}
        assert in_sight <= {*parts, "owner.toml", *(path.name for path in self.folder.iterdir())}
        return parts


@pytest.fixture(scope="module")
def plain(lightcone):
    return PlainRun(lightcone)


def test_fifty_kills_at_random_moments(lightcone, plain):
    """Each folder is resumed until it is finished. A run that ends before its moment is no kill."""
    moments = random.Random(7)
    folder, parts, kills, kills_midway = lightcone.fresh_path(), {}, 0, 0
    while kills < 50:
        with lightcone.running(lightcone.command("run", STUDY, "-o", folder), threads=moments.choice([1, 2])) as run:
            time.sleep(moments.uniform(0, 0.6 * plain.seconds))
            run.kill()
            _, stderr = run.communicate()
        assert run.returncode in (0, -signal.SIGKILL), stderr
        parts = plain.audit(folder, parts)
        kills += run.returncode != 0
        if (folder / "results.h5").exists():
            folder, parts = lightcone.fresh_path(), {}
        kills_midway += len(parts) > 0
    assert kills_midway > 0
    lightcone.succeed("run", STUDY, "-o", folder)
    plain.audit(folder, parts)
    assert results_in(folder) == plain.results


@contextmanager
def small_tmpfs(path):
    """Gives a folder, and a function that leaves it so many bytes and says how to start a command."""
    path.mkdir()
    with ExitStack() as stack:
        try:
            mounts = stack.enter_context(Namespace("--mount"))
            mounts.set_up("mount", "-t", "tmpfs", "tmpfs", path)
        except UnavailableError as error:
            pytest.skip(f"There is no small disk: {error}")

        def resize(size):
            mounts.set_up("mount", "-o", f"remount,size={size}", path)
            return []

        yield Path(f"/proc/{mounts.keeper.pid}/root{path}/out"), resize


@contextmanager
def file_size_limit(path):
    yield path, lambda size: ["sh", "-c", f'trap "" XFSZ; ulimit -f {size // 512}; exec "$@"', "sh"]


@pytest.mark.parametrize("disk", [small_tmpfs, file_size_limit])
def test_a_full_disk_ends_the_run_until_there_is_room(lightcone, plain, disk):
    with disk(lightcone.fresh_path()) as (folder, limit_to):
        size, parts, parts_at_failures = 8192, {}, []
        while True:
            done = lightcone.execute([*limit_to(size), *lightcone.command("run", STUDY, "-o", folder)])
            parts = plain.audit(folder, parts)
            assert not any(folder.rglob(".*")), "a draft takes up room"
            if done.returncode == 0:
                break
            assert done.returncode == 1, done.stderr
            assert str(folder) in messages(done.stderr)[-1]
            assert not (folder / "results.h5").exists()
            parts_at_failures.append(len(parts))
            size = size * 3 // 2
        assert results_in(folder) == plain.results
    # The disk filled up both before the first part and after the last, in the merge.
    assert (parts_at_failures[0], parts_at_failures[-1]) == (0, len(parts))


@pytest.mark.parametrize("ranks", [(1, 1), (2, 3)], ids=str)
def test_two_jobs_at_once_on_one_folder_both_finish(lightcone, plain, ranks):
    folder = lightcone.fresh_path()
    with ExitStack() as stack:
        commands = [lightcone.command("run", STUDY, "-o", folder, ranks=count) for count in ranks]
        for job in [stack.enter_context(lightcone.running(command)) for command in commands]:
            _, stderr = job.communicate(timeout=HANG_SECONDS)
            assert job.returncode == 0, stderr
    plain.audit(folder, {})
    assert results_in(folder) == plain.results


def test_of_two_scenarios_at_once_on_one_folder_one_is_refused(lightcone):
    folder, scenarios = lightcone.fresh_path(), [STUDY, STUDY | {"seed": 2}]
    with ExitStack() as stack:
        commands = [lightcone.command("run", scenario, "-o", folder) for scenario in scenarios]
        jobs = [stack.enter_context(lightcone.running(command, stderr=subprocess.DEVNULL)) for command in commands]
        codes = [job.wait(HANG_SECONDS) for job in jobs]
    assert sorted(codes) == [0, 2]
    alone = lightcone.fresh_path()
    lightcone.succeed("run", scenarios[codes.index(0)], "-o", alone)
    assert results_in(folder) == results_in(alone)
