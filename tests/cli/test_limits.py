"""The absurd is refused before any memory is spent on it."""

import os
import re

import pytest

from driver import INPUTS, messages, to_toml
from scenarios import CRASHING, cause, fault, ideal_cluster, sweep

MEMORY_CAP = ("prlimit", f"--data={500 * 2**20}")


def capped_refusal(lightcone, *arguments):
    done = lightcone.execute([*MEMORY_CAP, *lightcone.command(*arguments)])
    assert done.returncode == 2, done.stderr
    (message,) = messages(done.stderr)
    return message


@pytest.mark.parametrize(
    ("keys", "limit"),
    [
        ({"cluster.nodes": 4_000_001}, "4,000,000"),
        ({"cluster.nodes": 500_001, "cluster.gpus_per_node": 8}, "4,000,000"),
        ({"cluster.nodes": 2_000_001, "cluster.sites": 2}, "4,000,000"),
        (ideal_cluster(4_000_000, radix=4), "40,000,000"),
        (
            {"fabric.topology": "rail-only", "cluster.gpus_per_node": 256, "fabric.spare_rails": 1, "fabric.planes": 8},
            "2,048",
        ),
        ({"campaign.duration": "101 y"}, "100 years"),
        ({"study.replicas": 10_000_001}, "10,000,000"),
        (sweep({key: list(range(1, 48)) for key in ("seed", "fabric.hash_draw", "job.nodes")}), "100,000"),
        (cause("storm", part="node", mtbf="1 ms", repair="0 s"), "1e+08"),
        ({"checkpoint.interval": "1 s", "campaign.duration": "100 y"}, "1e+08"),
        ({"output.interval": "1 ms"}, "1e+06"),
    ],
    ids=lambda it: it if isinstance(it, str) else next(iter(it)),
)
def test_a_scenario_past_a_limit_is_refused_with_it(lightcone, keys, limit):
    folder = lightcone.fresh_path()
    assert limit in capped_refusal(lightcone, "run", CRASHING | keys, "-o", folder)
    lightcone.study(CRASHING, folder=folder)  # nothing was left in its way


def test_a_file_past_its_limit_is_refused_unread(lightcone):
    huge = lightcone.save("")
    os.truncate(huge, 2 * 10**9 + 1)  # a hole, which takes no room
    assert "50 MB" in capped_refusal(lightcone, "check", huge)
    assert "50 MB" in capped_refusal(lightcone, "check", {"base": huge.name})
    assert "2 GB" in capped_refusal(lightcone, "traffic", CRASHING, huge)
    assert "100 MB" in capped_refusal(lightcone, "traffic", CRASHING, "/dev/zero")


def test_bases_nest_32_deep(lightcone):
    file = lightcone.save(to_toml(CRASHING))
    for _ in range(32):
        file = lightcone.save(to_toml({"base": file.name}))
    lightcone.succeed("check", file)
    assert "32 deep" in capped_refusal(lightcone, "check", {"base": file.name})


SMALL = {"cluster.nodes": 20, "fabric.radix": 16, "job.model": "llama3-8b", "job.tp": 4, "job.pp": 4}
EVERY_MECHANISM = SMALL | {"base": str(INPUTS / "operations.toml"), "job.dp": 32, "job.global_batch": 128}
EXAMPLES = {
    "operations": EVERY_MECHANISM | {"fault": [fault("node/0", 1, 1)], "campaign.duration": "2 d"},
    "packets": INPUTS / "incast.toml",
}
SIGNED = re.compile(r"thermal\.(inlet|reference)")


def numbers_in(table, prefix=""):
    """The keys of numbers and quantities, each with a form that takes another number."""
    for key, value in table.items():
        if isinstance(value, dict):
            yield from numbers_in(value, f"{prefix}{key}.")
        elif type(value) in (int, float):
            yield prefix + key, "{}"
        elif isinstance(value, str) and (quantity := re.fullmatch(r"[\d.]+( \S+)", value)):
            yield prefix + key, f'"{{}}{quantity[1]}"'


@pytest.mark.parametrize("example", EXAMPLES)
def test_every_number_refuses_the_negative_the_undefined_and_the_overflowing(lightcone, example):
    scenario = EXAMPLES[example]
    numbers = dict(numbers_in(lightcone.answer("check", scenario)["scenario"]))
    assert len(numbers) > 15
    for key, form in numbers.items():
        for number in "nan", "1e300", "-1e300" if SIGNED.fullmatch(key) else "-1":
            assert key in lightcone.refusal("check", scenario, "--set", f"{key}={form.format(number)}")
