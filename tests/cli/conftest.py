import pytest

pytest.register_assert_rewrite("driver", "timelines")

from driver import ALONE, LAYOUTS, PROGRAM, Driver, Layout  # noqa: E402


@pytest.fixture(scope="module")
def lightcone(tmp_path_factory):
    assert PROGRAM.is_file(), f"There is no {PROGRAM}: build it, or set LIGHTCONE"
    return Driver(tmp_path_factory.mktemp("lightcone"))


@pytest.fixture
def finishes(lightcone):
    def run(scenario, flows, layout=ALONE):
        return lightcone.answer("traffic", scenario, lightcone.save_flows(flows), layout=layout)["finish_s"]

    return run


@pytest.fixture
def answer_everywhere(lightcone):
    """Checks that all layouts give one answer, and returns it."""

    def compare(*arguments, layouts=LAYOUTS):
        expected = lightcone.answer(*arguments)
        del expected["provenance"]
        for layout in layouts:
            answer = lightcone.answer(*arguments, layout=layout)
            provenance = answer.pop("provenance")
            assert Layout(provenance["ranks"], provenance["threads"]) == layout
            assert answer == expected, layout
        return expected

    return compare
