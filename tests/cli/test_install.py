"""An installed copy needs nothing from the checkout, and another project can build on it."""

import os
import re
import shutil

import pytest

from driver import CHECKOUT, MPIRUN, PROGRAM, Driver


def succeed(driver, *command):
    done = driver.execute(command)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def prefix(lightcone):
    """Installed in one place, and moved to another."""
    first, second = lightcone.fresh_path(), lightcone.folder / "Zoë's tools"
    succeed(lightcone, "cmake", "--install", PROGRAM.parent, "--prefix", first)
    return first.rename(second)


def test_it_runs_and_reports_in_any_folder(prefix, tmp_path):
    elsewhere = Driver(tmp_path)
    scenario = prefix / "share/lightcone/inputs/small.toml"
    succeed(elsewhere, prefix / "bin/lightcone", "run", scenario, "-o", "out", "--replicas", 2)
    succeed(elsewhere, prefix / "share/lightcone/build/lightcone-report", "out", "-o", "report.html")
    assert "512 GPUs, one trillion tokens" in (tmp_path / "report.html").read_text()


def test_no_file_or_link_leads_back_to_the_checkout(prefix):
    files = [path for path in prefix.rglob("*") if path.is_file() or path.is_symlink()]
    assert [path for path in files if not path.resolve(strict=True).is_relative_to(prefix)] == []
    texts = [path for path in files if path.is_file() and b"\0" not in path.read_bytes()]
    assert prefix / "bin/lightcone-report" in texts
    assert [path for path in texts if os.fsencode(f"{CHECKOUT}/") in path.read_bytes()] == []


def test_an_outside_model_builds_and_runs_on_any_ranks(prefix, tmp_path):
    shutil.copytree(CHECKOUT / "tests/outside_model", tmp_path / "source")
    project = Driver(tmp_path)
    succeed(project, "cmake", "-S", "source", "-B", "build", f"-DCMAKE_PREFIX_PATH={prefix}")
    succeed(project, "cmake", "--build", "build")
    scenario = project.save('hosts = 1000\ndelay = "2 s"\n')
    for launcher in (), (*MPIRUN, "-np", 3):
        assert float(succeed(project, *launcher, "build/gossip", scenario)) == 18  # floor(log2 1000) = 9
    assert "hosts = 0" in project.execute(["build/gossip", project.save("hosts = 0\n")]).stderr


def test_the_version_is_the_python_packages_and_comes_with_its_commit(lightcone):
    (version,) = re.findall(r'^version = "(.*)"', (CHECKOUT / "postprocess/pyproject.toml").read_text(), re.MULTILINE)
    commit = lightcone.answer("phold", "--end", 1)["provenance"]["commit"]
    assert lightcone.succeed("--version").stdout == f"lightcone {version} (commit {commit})\n"
    in_git = (CHECKOUT / ".git").exists() and shutil.which("git")
    if in_git and lightcone.execute(["git", "-C", CHECKOUT, "rev-parse", "HEAD"]).returncode == 0:
        assert succeed(lightcone, "git", "-C", CHECKOUT, "cat-file", "-t", commit) == "commit\n"
    else:
        assert commit == "unknown"
