"""mpirun over two hosts, which talk by TCP."""

import json
import shlex

import pytest

from driver import MPIRUN
from folders import parts_in, results_in
from hosts import OVER_THE_CABLE, UnavailableError, two_hosts, wait_until
from scenarios import BATTERED, LONG_STUDY


@pytest.fixture
def hosts():
    try:
        with two_hosts() as made:
            yield made
    except UnavailableError as error:
        pytest.skip(f"There are no two hosts: {error}")


@pytest.fixture
def mpirun(lightcone, hosts):
    """Starts two ranks on each host."""
    first, second = hosts
    remote_shell = lightcone.save(f'#!/bin/sh\nshift\nexec {shlex.join(second.enter)} sh -c "$*"\n', ".sh")
    remote_shell.chmod(0o755)
    environment = [f"{name}={value}" for name, value in OVER_THE_CABLE.items()]
    placement = ["--mca", "plm_rsh_agent", remote_shell, "--host", f"{first.address}:2,{second.address}:2", "-np", 4]
    return [*first.enter, "env", *environment, *MPIRUN, *placement]


def test_replicas_that_span_two_hosts_give_the_results_of_one(lightcone, hosts, mpirun):
    assert sorted(lightcone.execute([*mpirun, "hostname"]).stdout.split()) == ["host1", "host1", "host2", "host2"]
    folder = lightcone.fresh_path()
    command = lightcone.command("run", BATTERED, "-o", folder, "--ranks-per-replica", 2, "--json")
    done = lightcone.execute([*mpirun, "--map-by", "node", *command])
    assert done.returncode == 0, done.stderr
    alone = lightcone.study(BATTERED)
    assert json.loads(done.stdout)["points"] == [alone.point]
    assert results_in(folder) == results_in(alone.folder)


def test_a_study_that_loses_a_host_fails_and_resumes_without_it(lightcone, hosts, mpirun):
    folder = lightcone.fresh_path()
    with lightcone.running([*mpirun, *lightcone.command("run", LONG_STUDY, "-o", folder)]) as process:
        wait_until(lambda: parts_in(folder) or process.poll() is not None)
        hosts[1].crash()
        wait_until(lambda: process.poll() is not None)
        assert process.returncode != 0
    hosts[0].crash()
    published = parts_in(folder)
    assert len(published) > 0
    assert not (folder / "results.h5").exists()
    lightcone.succeed("run", LONG_STUDY, "-o", folder)
    assert published.items() < parts_in(folder).items()
    assert results_in(folder) == results_in(lightcone.study(LONG_STUDY).folder)
