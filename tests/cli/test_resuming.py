import signal
import time

import pytest

from driver import HANG_SECONDS, Layout
from scenarios import CRASHING


def files_in(folder):
    """The inode tells a file from a copy that replaced it."""
    return {path: (path.stat().st_ino, path.read_bytes()) for path in folder.rglob("*") if path.is_file()}


def test_a_killed_study_resumes_on_other_ranks_to_the_same_results(lightcone):
    scenario, folder = CRASHING | {"campaign.duration": "200 d", "study.replicas": 100}, lightcone.fresh_path()
    with lightcone.running(lightcone.command("run", scenario, "-o", folder)) as process:
        deadline = time.monotonic() + HANG_SECONDS
        while process.poll() is None and time.monotonic() < deadline and not any(folder.glob("parts/*.h5")):
            time.sleep(0.001)
        process.kill()
        assert process.wait() == -signal.SIGKILL
    assert not (folder / "results.h5").exists()
    resumed = lightcone.study(scenario, folder=folder, layout=Layout(2))
    assert resumed.fingerprint() == lightcone.study(scenario).fingerprint()


@pytest.mark.parametrize("replicas", [2, 4, 7], ids=["fewer", "as many", "more"])
def test_a_second_run_keeps_finished_replicas_and_gives_those_asked_for(lightcone, replicas):
    folder = lightcone.study(CRASHING, "--replicas", 4).folder
    finished = files_in(folder / "parts")
    second = lightcone.study(CRASHING, "--replicas", replicas, folder=folder)
    assert len(finished) > 0
    assert finished.items() <= files_in(folder / "parts").items()
    assert second.fingerprint() == lightcone.study(CRASHING, "--replicas", replicas).fingerprint()


@pytest.mark.parametrize(("change", "ranks"), [({"seed": 2}, 1), ({"recovery.restart": "101 s"}, 2)], ids=str)
def test_a_folder_of_another_scenario_is_refused_and_left_alone(lightcone, change, ranks):
    folder = lightcone.study(CRASHING).folder
    before = files_in(folder)
    assert f"{folder}: holds another scenario" in lightcone.refusal("run", CRASHING | change, "-o", folder, ranks=ranks)
    assert files_in(folder) == before


def test_editing_the_scenario_in_a_folder_does_not_pass_old_results_off_as_new(lightcone):
    folder = lightcone.study(CRASHING).folder
    stored = folder / "scenario.toml"
    stored.write_text(lightcone.succeed("check", CRASHING).stdout.replace('restart = "100 s"', 'restart = "900 s"'))
    assert 'with `restart = "100 s"` where this one has `restart = "900 s"`' in lightcone.refusal(
        "run", stored, "-o", folder
    )
