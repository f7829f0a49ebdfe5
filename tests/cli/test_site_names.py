"""A site's name stands for its number, shows in outputs, and changes no result."""

import pytest

from scenarios import cause, route, sites

NAMES = {"sites.0.name": "Abilene", "sites.1.name": "New Albany"}
PAIR = sites(sync="diloco") | {"cluster.sites": 2} | cause("crash", part="node", mtbf="2 h", repair="10 min")


def using(first, second):
    return PAIR | {
        "scale_across": PAIR["scale_across"] | {"routes": {"direct": route(first, second, 900)}},
        "delivery": [{"at": "500 s", "nodes": 2, "site": second}],
        "fault": [{"at": "900 s", "target": f"site/{first}", "duration": "60 s"}],
        "study.replicas": 3,
    }


@pytest.mark.parametrize("unlike", [{}, {"sites.1.nodes": 10}])
def test_names_give_the_results_of_numbers(lightcone, unlike):
    named = lightcone.study(using("Abilene", "new albany") | NAMES | unlike)
    assert named.point == lightcone.study(using(0, 1) | unlike).point


@pytest.mark.parametrize(
    ("command", "keys", "words"),
    [
        (["check"], {"sites.1.nodes": 2}, "this is in site 1 (New Albany)"),
        (["check"], {"sites.1.power_cap": "1 W"}, "this is in site 1 (New Albany)"),
        (["collective", "--op=all-reduce", "--bytes=1MB"], {"sites.1.nodes": 10}, "0 to 1 (Abilene, New Albany)"),
    ],
    ids=str,
)
def test_a_refusal_names_its_site(lightcone, command, keys, words):
    assert words in lightcone.refusal(command[0], PAIR | NAMES | keys, *command[1:])


def test_names_show_in_outputs_and_choose_a_site(lightcone):
    scenario = PAIR | NAMES | {"sites.1.job.step_time": "2 s"}
    for command in ("check", "fabric", "sync"):
        assert "1 (New Albany)" in lightcone.succeed(command, scenario).stdout
    assert [it["site_name"] for it in lightcone.answer("sync", scenario)["by_worker"]] == list(NAMES.values())
    collective = ("collective", scenario, "--op", "all-reduce", "--bytes", "1MB", "--site")
    assert lightcone.succeed(*collective, "Abilene").stdout == lightcone.succeed(*collective, 0).stdout
    assert "a site's name" in lightcone.refusal(*collective, "Ohio")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"sites.1.name": "abilene"}, "site 0 has this name too"),
        ({"sites.1.name": "0"}, "more than digits"),
        ({"sites.1.name": "a/b"}, "no /"),
        ({"delivery": [{"at": "1 s", "nodes": 1, "site": "Ohio"}]}, "or Abilene, or New Albany"),
        (
            {"cluster.sites": 3, "scale_across": {"routes": {"a": route(0, 2)}}},
            "from site 0 (Abilene) to site 1 (New Albany)",
        ),
    ],
)
def test_bad_names_are_refused_and_messages_use_good_ones(lightcone, change, cause):
    assert cause in lightcone.refusal("check", PAIR | NAMES | change)
