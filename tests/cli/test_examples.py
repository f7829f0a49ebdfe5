"""The scenarios in inputs/, from the check to the report."""

import shutil

import pytest

from driver import CHECKOUT, INPUTS, PROGRAM, Driver, Layout


@pytest.fixture(scope="module")
def small(lightcone):
    return lightcone.study(INPUTS / "small.toml", layout=Layout(2))


@pytest.mark.parametrize(
    "path", sorted([*INPUTS.glob("*.toml"), *INPUTS.glob("studies/*.toml")]), ids=lambda path: path.name
)
def test_an_example_passes_the_check(lightcone, path):
    answer = lightcone.answer("check", path, "--no-estimate")
    assert f'name = "{answer["scenario"]["name"]}"' in path.read_text()
    assert "estimate" not in answer


def test_the_small_example_trains_on_its_trillion_tokens(small):
    assert small.mean["steps"] == -(-(10**12) // (512 * 8192))
    assert small.point["time_budget"]["slowed"] > 0  # by its dirty connector


def test_the_report_shows_the_results_of_a_real_run(lightcone, small):
    page = lightcone.fresh_path(".html")
    done = lightcone.execute([CHECKOUT / "build/lightcone-report", small.folder, "-o", page])
    assert (done.returncode, done.stderr) == (0, "")
    assert "512 GPUs, one trillion tokens" in page.read_text()
    assert f"Goodput is {small.mean['goodput']:.1%}" in page.read_text()


def test_a_copy_of_the_program_runs_in_any_folder(tmp_path):
    folder = tmp_path / "Zoë's runs"
    (folder / "inputs").mkdir(parents=True)
    shutil.copy(PROGRAM, folder / "lightcone")
    shutil.copy(INPUTS / "small.toml", folder / "inputs")
    (folder / "inputs/mine.toml").write_text('base = "small.toml"\nstudy.replicas = 1\n')
    done = Driver(folder).execute(["./lightcone", "run", "inputs/mine.toml", "-o", "new/out"])
    assert done.returncode == 0, done.stderr
    assert (folder / "new/out/results.h5").is_file()
