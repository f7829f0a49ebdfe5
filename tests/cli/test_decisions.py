"""A [decision] finds what the whole sweep would, with fewer replicas, however it is run."""

import json
import signal
from contextlib import ExitStack

import pytest

from driver import HANG_SECONDS, Layout
from folders import results_in
from hosts import wait_until
from scenarios import BATTERED, cause, data_parallel, measured, sweep, uncertain

DAY = 86400

# Ten days of steps on 40 nodes, of which 2 are in repair on average. More spares cost more.
SWEEP = (
    measured(40)
    | cause("crash", part="node", mtbf="480 h", repair="24 h")
    | {"campaign.duration": None, "campaign.steps": 86_400, "job.step_time": "10 s", "checkpoint.interval": "1 h"}
    | {"study.replicas": 200, "output.event_replicas": 0, "output.interval": "5 d"}
    | sweep({"cluster.nodes": [41, 42, 44, 46, 48, 52], "recovery.restart": ["5 min", "2 h"]})
)
PURCHASE = SWEEP | {"decision.deadline": "11 d"}
# With no faults, 1,000 steps take 1,000 s on the cheaper GPUs and 800 s on the dearer.
TWO_OFFERS = measured() | {
    "campaign.duration": None,
    "campaign.steps": 1000,
    "study.variant": [
        {"name": "slow", "job.step_time": "1 s", "costs.gpu_price": 10_000},
        {"name": "fast", "job.step_time": "0.8 s", "costs.gpu_price": 20_000, "costs.node_power": "2 kW"},
    ],
}


def decide(lightcone, scenario, folder=None, **options):
    answer = lightcone.answer("run", scenario, "-o", folder or lightcone.fresh_path(), **options)
    del answer["provenance"]
    return answer


@pytest.fixture(scope="module")
def whole(lightcone):
    return lightcone.study(SWEEP)


@pytest.fixture(scope="module")
def unbroken(lightcone):
    folder = lightcone.fresh_path()
    return decide(lightcone, PURCHASE, folder), results_in(folder)


@pytest.mark.parametrize("objective", ["capital", "cost", "time"])
def test_the_race_finds_the_best_design_of_the_whole_sweep(lightcone, whole, objective):
    times = whole.group("replicas").duration_s
    chances = (times <= 11 * DAY).mean("replica").values
    values = times.mean("replica").values if objective == "time" else [point[objective] for point in whole.points]
    raced = decide(lightcone, PURCHASE | {"decision.minimise": objective})
    chosen = raced["decision"]["recommended"]
    assert chances[chosen] >= 0.87
    assert values[chosen] <= 1.001 * min(value for value, chance in zip(values, chances, strict=True) if chance >= 0.93)
    for point, own in zip(raced["points"], times, strict=True):
        assert point["chance"]["mean"] == float((own[: point["replicas"]] <= 11 * DAY).mean())
    assert raced["decision"]["replicas"] == sum(point["replicas"] for point in raced["points"]) < 12 * 200 / 2


def test_the_frontier_has_the_designs_that_none_beats_on_both_cost_and_date(unbroken):
    answer, _ = unbroken
    places = [(point["cost"], point["p90_finish_s"]) for point in answer["points"]]
    unbeaten = [
        it for it in places if not any(other != it and other[0] <= it[0] and other[1] <= it[1] for other in places)
    ]
    assert [places[point] for point in answer["decision"]["frontier"]] == sorted(unbeaten)


def test_a_dearer_copy_of_the_recommended_design_is_not_on_the_frontier(lightcone):
    scenario = PURCHASE | sweep({"cluster.nodes": [48], "recovery.restart": ["5 min"], "costs.gpu_price": [1e4, 2e4]})
    answer = decide(lightcone, scenario)
    cheap, dear = answer["points"]
    assert dear["replicas"] < cheap["replicas"]
    assert (dear["p90_finish_s"], answer["decision"]["frontier"]) == (cheap["p90_finish_s"], [0])


@pytest.mark.parametrize("layout", [Layout(1, 2), Layout(3, 1)], ids=str)
def test_ranks_and_threads_change_nothing(lightcone, unbroken, layout):
    folder = lightcone.fresh_path()
    assert (decide(lightcone, PURCHASE, folder, layout=layout), results_in(folder)) == unbroken


def test_a_killed_decision_resumes_to_the_same_answer(lightcone, unbroken):
    folder = lightcone.fresh_path()
    with lightcone.running(lightcone.command("run", PURCHASE, "-o", folder)) as process:
        wait_until(lambda: any(folder.glob("parts/*first-8-*.h5")) or process.poll() is not None)
        process.send_signal(signal.SIGKILL)
        process.communicate(timeout=HANG_SECONDS)
    assert not (folder / "results.h5").exists()
    assert (decide(lightcone, PURCHASE, folder), results_in(folder)) == unbroken


def test_shards_share_the_first_round_and_the_last_finishes_the_race(lightcone, unbroken):
    folder = lightcone.fresh_path()
    assert lightcone.answer("run", PURCHASE, "-o", folder, "--shard", "1/2")["replicas"] == 12 * 8 / 2
    assert "run --shard 0/2" in lightcone.execute(lightcone.command("merge", folder)).stderr
    lightcone.succeed("run", PURCHASE, "-o", folder, "--shard", "0/2")
    assert lightcone.answer("merge", folder)["decision"] == unbroken[0]["decision"]
    assert results_in(folder) == unbroken[1]


def test_shards_that_run_at_once_share_the_later_rounds(lightcone, unbroken):
    folder = lightcone.fresh_path()
    for shard in "0/2", "1/2", "1/2":
        assert lightcone.answer("run", PURCHASE, "-o", folder, "--shard", shard, "--first-round")["replicas"] == 48
    assert "missing" in lightcone.execute(lightcone.command("merge", folder)).stderr
    with ExitStack() as stack:
        commands = [lightcone.command("run", PURCHASE, "-o", folder, "--shard", f"{shard}/3") for shard in range(3)]
        for process in [stack.enter_context(lightcone.running(command)) for command in commands]:
            process.communicate(timeout=HANG_SECONDS)
            assert process.returncode == 0
    lightcone.succeed("merge", folder)
    assert results_in(folder) == unbroken[1]


def test_only_the_designs_that_the_answer_names_are_audited_whatever_the_folder_held(lightcone):
    plain = BATTERED | {"campaign.tokens": 2e9, "study.replicas": 8, "output.event_replicas": 2}
    plain |= sweep({"costs.gpu_price": [50_000, 40_000, 10_000, 20_000, 30_000]})
    swept, raced = lightcone.study(plain), lightcone.study(plain | {"decision": {}})
    assert all(point["audits"] for point in swept.points)
    named = [point["audits"] if number in (2, 3) else [] for number, point in enumerate(swept.points)]
    assert [point["audits"] for point in raced.points] == named
    assert set(raced.datasets()["events/point"]) == {2, 3}
    of_sweep, of_race = swept.fingerprint(), raced.fingerprint()
    assert lightcone.study(plain, folder=raced.folder).fingerprint() == of_sweep
    assert lightcone.study(plain | {"decision": {}}, folder=swept.folder).fingerprint() == of_race


def test_a_decision_on_a_finished_sweep_runs_nothing_and_the_merge_keeps_it(lightcone, unbroken):
    folder = lightcone.study(SWEEP).folder
    parts = set(folder.glob("parts/*.h5"))
    assert decide(lightcone, PURCHASE, folder) == unbroken[0]
    assert set(folder.glob("parts/*.h5")) == parts
    assert lightcone.answer("merge", folder)["decision"] == unbroken[0]["decision"]
    assert {point["replicas"] for point in lightcone.study(SWEEP, folder=folder).points} == {200}
    assert "decision" not in lightcone.answer("merge", folder)


def test_too_few_replicas_leave_the_answer_unsettled(lightcone):
    decision = decide(lightcone, PURCHASE | {"study.replicas": 16})["decision"]
    assert not decision["settled"]
    assert "not settled within study.replicas = 16" in decision["text"]


@pytest.mark.parametrize(
    ("keys", "limit", "dropped"),
    [
        ({"decision.deadline": "900 s"}, "deadline", 0),
        ({"decision.budget": 150_000, "decision.minimise": "time"}, "budget", 1),
        ({"decision.power": "15 kW", "decision.minimise": "time"}, "power", 1),
    ],
    ids=str,
)
def test_a_design_that_breaks_a_limit_runs_no_replica(lightcone, keys, limit, dropped):
    folder = lightcone.fresh_path()
    answer = decide(lightcone, TWO_OFFERS | keys, folder)
    point = answer["points"][dropped]
    assert (point["limit"], point["replicas"], answer["decision"]["recommended"]) == (limit, 0, 1 - dropped)
    assert limit in point["dropped"]
    assert point["capital"] > 0
    assert lightcone.answer("merge", folder)["points"] == answer["points"]


@pytest.mark.parametrize(
    ("keys", "nearest", "words"),
    [
        ({"decision.budget": 1000}, 0, "over the budget of 1,000"),
        ({"decision.deadline": "640 s"}, 1, "25% over the deadline"),
        ({"decision.deadline": "990 s", "decision.power": "15 kW"}, 0, "1.01% over the deadline"),
    ],
    ids=str,
)
def test_with_nothing_feasible_the_answer_names_the_nearest_design_and_its_limit(lightcone, keys, nearest, words):
    folder = lightcone.fresh_path()
    answer = decide(lightcone, TWO_OFFERS | keys, folder)
    decision = answer["decision"]
    assert (decision["recommended"], decision["nearest"], decision["replicas"]) == (None, nearest, 0)
    assert words in decision["text"]
    assert decision["headline"] in lightcone.succeed("merge", folder).stdout


def test_a_design_that_faults_make_late_is_the_nearest(lightcone):
    decision = decide(lightcone, PURCHASE | {"decision.deadline": "10.1 d"})["decision"]
    assert (decision["recommended"], decision["settled"]) == (None, True)
    assert decision["nearest"] in (6, 8, 10)  # enough spares and a quick restart
    assert "its chance of meeting the deadline of 10.10 d is 0%" in decision["text"]


def test_the_input_that_would_change_the_choice_is_named(lightcone):
    """Each offer has 8 GPUs. The second draws 10 kW more for 0.8 of the time, so it wins where energy is cheap."""
    offers = [
        {"name": "frugal", "job.step_time": "1 s", "costs.node_power": "1000 W"},
        {"name": "hungry", "job.step_time": "0.8 s", "costs.node_power": "2250 W"},
    ]
    inputs = uncertain({"costs.energy_price": [0.0, 0.6], "costs.fibre_price": [0.9, 1.1]})
    decision = decide(lightcone, TWO_OFFERS | inputs | {"study.variant": offers, "decision": {}})["decision"]
    changes = [(it["input"], it["side"], it["choice"]) for it in decision["changes"] if not it["holds"]]
    assert (decision["recommended"], changes) == (0, [("costs.energy_price", "low", 1)])
    assert "holds over costs.fibre_price" in decision["text"]


def test_an_uncertain_price_is_tested_against_the_budget(lightcone):
    """At the median price of 20,000, 9 GPUs are within the budget and 10 are not."""
    offers = [{"name": f"{gpus} GPUs", "cluster.nodes": gpus, "job.step_time": f"{8 / gpus} s"} for gpus in (8, 9, 10)]
    scenario = TWO_OFFERS | {"study.variant": offers, "decision.minimise": "time"}
    budget = lightcone.study(scenario | {"costs.gpu_price": 21_000}).points[1]["capital"]
    inputs = uncertain({"costs.gpu_price": [15_000, 25_000], "costs.energy_price": [0.05, 0.15]})
    decision = decide(lightcone, scenario | inputs | {"decision.budget": budget})["decision"]
    changes = [(it["input"], it["side"], it["choice"]) for it in decision["changes"] if not it["holds"]]
    assert (decision["recommended"], changes) == (1, [("costs.gpu_price", "high", 0)])
    assert "is over the budget, and point 0" in decision["text"]
    assert "point 2 might be within the limits too" in decision["text"]


def test_designs_with_unequal_replicas_are_priced_on_the_same_draws(lightcone):
    """Every replica of the slow offer takes 1.25 times as long, at the same price a second."""
    offers = [{"name": "slow", "job.step_time": "1 s"}, {"name": "fast", "job.step_time": "0.8 s"}]
    keys = {"study.variant": offers, "study.replicas": 100, "decision.deadline": "1 d"}
    slow, fast = decide(lightcone, TWO_OFFERS | keys | uncertain({"costs.gpu_price": [5000, 50_000]}))["points"]
    assert slow["replicas"] < fast["replicas"]
    assert slow["cost"] == pytest.approx(1.25 * fast["cost"])


@pytest.mark.parametrize(
    ("change", "holds"), [({"fabric.link_rate": "49.9 GB/s"}, True), ({"cluster.gpu": "h200"}, False)], ids=str
)
def test_only_designs_on_other_gpus_have_errors_of_their_own(lightcone, change, holds):
    """The two offers cost the same within a few percent, which is far less than the expected error."""
    offers = [{"name": "first", "costs.gpu_price": 30_000}, {"name": "second", "costs.gpu_price": 32_000} | change]
    scenario = data_parallel(8) | {"campaign.steps": 100, "campaign.duration": None, "job.compute_efficiency": None}
    decision = decide(lightcone, scenario | {"study.variant": offers, "decision": {}})["decision"]
    assert decision["holds"] == holds


def test_the_only_design_within_the_limits_comes_with_the_nearest_other(lightcone):
    text = decide(lightcone, TWO_OFFERS | {"decision.deadline": "900 s"})["decision"]["text"]
    assert "No other design is within the limits. The nearest is point 0" in text
    assert "11.1% over the deadline" in text


@pytest.mark.parametrize(("slack", "holds"), [(0.5, False), (1.5, True)])
def test_the_choice_holds_if_the_deadline_leaves_room_for_the_error_of_the_step(lightcone, slack, holds):
    scenario = data_parallel(8) | {"campaign.steps": 100, "failures.preset": "none", "job.compute_efficiency": None}
    scenario |= {"campaign.duration": None, "checkpoint.pause": "0 s"}
    point = lightcone.study(scenario).point
    deadline = point["shortest_run_s"] * (1 + slack * point["expected_error"])
    assert point["shortest_run_s"] == pytest.approx(100 * point["healthy_step_time_s"])
    decision = decide(lightcone, scenario | {"decision.deadline": f"{deadline} s"})["decision"]
    assert (decision["recommended"], decision["holds"]) == (0, holds)


def test_results_hold_the_answer(lightcone):
    scenario = TWO_OFFERS | {"decision.deadline": "900 s"}
    stored = lightcone.study(scenario).group("decision")
    assert list(stored.status.values) == ["dropped", "recommended"]
    assert json.loads(stored.answer.item()) == decide(lightcone, scenario)["decision"]


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"campaign.steps": None, "campaign.duration": "20 d"}, "give campaign.steps or campaign.tokens"),
        ({"campaign.duration": "10 d"}, "stops a run before decision.deadline"),
        ({"study.precision": 0.01}, "stops by itself"),
        ({"decision.confidence": 90}, "decision.confidence"),
        ({"decision.minimize": "cost"}, "minimise"),
        (sweep({"decision.budget": [1, 2]}), "cannot be varied"),
    ],
    ids=str,
)
def test_a_decision_that_cannot_be_made_is_refused(lightcone, keys, words):
    assert words in lightcone.refusal("check", PURCHASE | keys)
