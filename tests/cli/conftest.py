import pytest

pytest.register_assert_rewrite("driver", "timelines")

from driver import PROGRAM, Driver  # noqa: E402


@pytest.fixture(scope="module")
def lightcone(tmp_path_factory):
    assert PROGRAM.is_file(), f"There is no {PROGRAM}: build it, or set LIGHTCONE"
    return Driver(tmp_path_factory.mktemp("lightcone"))
