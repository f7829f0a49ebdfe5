"""Keys that are "auto", `lightcone layout`, and the advice on layouts."""

from itertools import product

import pytest
import tomllib

from driver import INPUTS, Layout
from scenarios import PLAIN_MODEL, QUIET_CAMPAIGN, RAILS, ideal_cluster, sweep


def free(*keys):
    return {f"job.{key}": "auto" for key in keys}


def llama(nodes, model="llama3-8b", batch=64):
    job = {"job.model": model, "job.sequence_length": 8192, "job.global_batch": batch}
    return ideal_cluster(nodes) | RAILS | QUIET_CAMPAIGN | {"fabric.transport": "infiniband"} | job


FREE = free("tp", "pp", "dp", "micro_batch", "recompute")
EVERY_KEY = FREE | free("cp", "ep", "virtual_stages", "schedule", "zero_stage", "layers_per_stage")
SMALL = llama(4) | FREE
UNLIKE = SMALL | {"cluster.sites": 2, "sites.1.nodes": 2, "scale_across.sync": "diloco", "scale_across.rate": "1 Tb/s"}


def options(settings):
    return [f"--set={key}={value}" for key, value in settings.items()]


def step_time(lightcone, scenario, *more):
    return lightcone.answer("step", scenario, *more)["step_time_s"]


def test_the_best_layout_beats_all_that_a_user_would_try(lightcone):
    scenario = llama(32, "llama3-70b", 256) | FREE
    best = lightcone.answer("layout", scenario)["layouts"][0]
    for tp, pp in product([4, 8], [4, 8, 16]):
        tried = {"job.tp": tp, "job.pp": pp, "job.dp": 256 // tp // pp, "job.micro_batch": 1, "job.recompute": "none"}
        step = lightcone.answer("step", scenario | tried | {"job.check_memory": False})
        assert best["step_time_s"] <= step["step_time_s"] or step["memory_bytes"] > 80e9


@pytest.mark.parametrize(
    "scenario",
    [
        llama(4) | EVERY_KEY | {"fabric.routing": "ecmp", "job.jitter": 0.01},
        llama(2) | EVERY_KEY | {"job.model": {"base": "llama3-8b", "layers": 8, "experts": 8, "top_k": 2}},
        SMALL | {"cluster.sites": 2, "scale_across.rate": "400 Gb/s"},
        SMALL | {"cluster.workers": 2, "scale_across.sync": "diloco"},
        SMALL | {"cluster.power_cap": "46 kW"},
        UNLIKE,
    ],
    ids=["every key", "experts", "two sites", "two workers", "power cap", "unlike sites"],
)
def test_each_listed_layout_is_what_step_gives_and_auto_takes_the_first(lightcone, scenario):
    answer = lightcone.answer("layout", scenario, "--top", 3)
    times = [layout["step_time_s"] for layout in answer["layouts"]]
    assert len(times) == 3
    assert times == sorted(times)
    assert answer["considered"] == answer["simulated"] + sum(answer["ruled_out"].values())
    for layout in answer["layouts"]:
        step = lightcone.answer("step", scenario, *options(layout["settings"]))
        assert step["step_time_s"] == layout["step_time_s"]
        assert layout["close"] == (layout is not answer["layouts"][0] and layout["step_time_s"] < 1.05 * times[0])
        if scenario is not UNLIKE:
            assert (step["tokens_per_second"], step["memory_bytes"]) == pytest.approx(
                (layout["tokens_per_second"], layout["memory_bytes"])
            )
    assert step_time(lightcone, scenario) == times[0]


def test_the_search_gives_one_answer_on_any_ranks_and_threads(answer_everywhere):
    scenario = llama(4) | FREE | free("virtual_stages") | {"fabric.routing": "ecmp", "fabric.radix": 8}
    answer_everywhere("layout", scenario, layouts=[Layout(1, 2), Layout(3, 1)])


def test_the_count_of_layouts_is_that_of_the_values_of_the_free_keys(lightcone):
    # Of the seven divisors of a batch of 64, only 64 is more than the GPUs, and one copy does not fit its GPU.
    answer = lightcone.answer("layout", llama(4) | free("dp") | {"job.recompute": "full"}, "--top", 7)
    assert (answer["considered"], answer["ruled_out"]["gpus"]) == (7, 1)
    assert answer["ruled_out"]["memory"] == 6 - len(answer["layouts"]) > 0
    assert answer["layouts"][0]["settings"] == {"job.dp": 32}


def test_the_job_leaves_its_spare_nodes_free(lightcone):
    scenario = ideal_cluster(12) | QUIET_CAMPAIGN | PLAIN_MODEL | free("dp") | {"job.global_batch": 3960}
    for spares, gpus in (0, 12), (1, 11), (3, 9):
        assert lightcone.answer("step", scenario | {"job.spare_nodes": spares})["layout"] == {"job.dp": gpus}
    assert "leaves only 1" in lightcone.refusal("step", scenario | {"job.dp": 11, "job.spare_nodes": 2})


def test_stages_make_room_for_a_heavy_output_layer(lightcone):
    # The output layer has the weights of four layers, so four even stages hold nine each.
    job = PLAIN_MODEL | {"job.model.vocab": 4 * 12 * 8192, "job.pp": 4, "job.global_batch": 64}
    step = lightcone.answer("step", ideal_cluster(4) | job | free("layers_per_stage"))
    assert step["layout"] == {"job.layers_per_stage": [9, 9, 9, 5]}


def test_a_faster_site_gets_more_of_the_batch(lightcone):
    settings = lightcone.answer("layout", UNLIKE | {"job.global_batch": 96})["layouts"][0]["settings"]
    assert [settings[f"sites.{site}.job.global_batch"] for site in (0, 1)] == [64, 32]


def test_a_delivery_to_one_site_may_be_larger_than_another_site(lightcone):
    late = {"delivery": [{"at": "1 d", "nodes": 3, "site": 0}]}
    assert lightcone.answer("step", UNLIKE | late)["layout"] == lightcone.answer("step", UNLIKE)["layout"]


def test_a_torus_with_circuit_switches_gets_the_best_slice(lightcone):
    torus = {"base": str(INPUTS / "tpu_v4.toml"), "cluster.nodes": 64, "fabric.dimensions": [4, 8, 8]}
    torus |= {"job.model": "llama3-8b", "job.global_batch": 96, "job.pp": 1, "job.virtual_stages": 1}
    tried = [step_time(lightcone, torus | {"job.tp": tp, "job.dp": gpus // tp}) for tp in (4, 8) for gpus in (96, 192)]
    searched = torus | free("tp", "dp") | {"job.spare_nodes": 16, "study.replicas": 1, "campaign.duration": "1 d"}
    point = lightcone.study(searched).point
    assert (point["gpus"], point["gpus_owned"]) == (192, 256)
    assert point["healthy_step_time_s"] == pytest.approx(step_time(lightcone, searched))
    assert step_time(lightcone, searched) <= min(tried)


def test_a_calibrated_scenario_keeps_its_auto_keys(lightcone):
    files, fitted = INPUTS / "own_files", lightcone.fresh_path(".toml")
    scenario = {"base": str(INPUTS / "own_files.toml")} | free("tp", "dp")
    lightcone.succeed("calibrate", scenario, files / "incidents.csv", "-o", fitted)
    assert lightcone.answer("step", fitted)["layout"] == lightcone.answer("step", scenario)["layout"]


def test_each_design_point_gets_and_stores_its_own_layout(lightcone):
    rates = ["400 Gb/s", "5 Gb/s"]
    study = lightcone.study(SMALL | sweep({"fabric.link_rate": rates}))
    steps = [lightcone.answer("step", SMALL | {"fabric.link_rate": rate}) for rate in rates]
    times = [step["step_time_s"] for step in steps]
    assert [point["healthy_step_time_s"] for point in study.points] == pytest.approx(times)
    assert [point["layout"] for point in study.points] == [step["layout"] for step in steps]
    assert steps[0]["layout"] != steps[1]["layout"]
    assert lightcone.answer("merge", study.folder)["points"] == study.points
    lightcone.succeed("replay", study.folder, "--point", 1, "--replica", 0)


def test_a_study_reads_its_layouts_from_its_folder_unless_they_are_damaged(lightcone):
    scenario = SMALL | sweep({"fabric.link_rate": ["400 Gb/s", "5 Gb/s"]})
    study = lightcone.study(scenario)
    files = sorted(study.folder.glob("parts/layouts/*"))
    texts = [file.read_text() for file in files]
    # This is what a run leaves that was killed before its first replica, but with the two answers swapped.
    swapped = lightcone.fresh_path()
    (swapped / "parts/layouts").mkdir(parents=True)
    for file, text in zip(files, reversed(texts), strict=True):
        (swapped / "parts/layouts" / file.name).write_text(text)
    points = lightcone.study(scenario, folder=swapped, layout=Layout(2, 1)).points
    assert [point["layout"] for point in points] == [point["layout"] for point in reversed(study.points)]
    files[0].write_text(texts[0].replace("tp = ", "tp = 1"))
    assert lightcone.study(scenario, folder=study.folder).points == study.points
    assert [file.read_text() for file in files] == texts


def test_a_variant_may_search_from_a_measured_layout(lightcone):
    layout = {"job.tp": 8, "job.pp": 4, "job.dp": 1}
    variants = [{"name": "measured"}, {"name": "searched", "job": {"tp": "auto", "pp": "auto", "dp": "auto"}}]
    points = lightcone.study(llama(4) | layout | {"job.step_time": "10 s", "study.variant": variants}).points
    gain = step_time(lightcone, llama(4) | free("tp", "pp", "dp")) / step_time(lightcone, llama(4) | layout)
    assert [point["healthy_step_time_s"] for point in points] == pytest.approx([10, 10 * gain])


def test_every_command_takes_auto(lightcone):
    scenario = SMALL | {"cluster.sites": 2, "scale_across.rate": "400 Gb/s"}
    step = lightcone.answer("step", scenario)
    resolved = lightcone.answer("check", scenario)["scenario"]["job"]
    assert {f"job.{key}": resolved[key] for key in resolved["searched"]} == step["layout"]
    lightcone.succeed("sync", scenario, "--against", "diloco")
    lightcone.succeed("fabric", scenario)
    lightcone.succeed("collective", scenario, "--op", "all-reduce", "--bytes", "1MB")
    lightcone.succeed("traffic", scenario, lightcone.save_flows([(0, 9, 1000, 0)]))


def test_the_written_scenario_has_the_best_layout_and_the_overrides(lightcone):
    file = lightcone.fresh_path(".toml")
    for rate in "400 Gb/s", "5 Gb/s":
        best = lightcone.answer("layout", SMALL, f"--set=fabric.link_rate={rate}", "-o", file)["layouts"][0]
        written = tomllib.loads(file.read_text())["job"]
        assert {f"job.{key}": value for key, value in written.items()} == best["settings"]
        assert step_time(lightcone, file) == best["step_time_s"]
    assert "scenario itself" in lightcone.refusal("layout", file, "-o", file)
    notes = lightcone.save("my notes")
    assert "did not write it" in lightcone.refusal("layout", SMALL, "-o", notes)
    assert notes.read_text() == "my notes"


def test_the_text_marks_close_layouts_and_shows_progress(lightcone):
    done = lightcone.succeed("layout", SMALL)
    assert "close" in done.stdout
    assert "do not fit memory" in done.stdout
    assert done.stderr.startswith("Searching")


@pytest.mark.parametrize(
    ("scenario", "words"),
    [
        (llama(1, "llama3-405b") | FREE, "no layout fits memory"),
        (SMALL | {"job.tp": 3}, "must divide the model's 32 heads"),
        (SMALL | {"job.spare_nodes": 4}, "0 GPUs that the job may have"),
        (SMALL | {"job.precision": "fp4"}, "this GPU has no fp4"),
        (SMALL | {"job.step_time": "3 s"}, "measured with one layout"),
        (SMALL | {"job.layers_per_stage": [16, 16]}, "layers_per_stage lists the stages"),
        (ideal_cluster(4) | {"job.step_time": "1 s", "job.dp": "auto"}, "auto"),
        (UNLIKE | {"job.dp": 6, "sites.1.job.dp": "auto"}, "sum of all sites"),
    ],
)
@pytest.mark.parametrize("command", ["layout", "step"])
def test_a_search_that_cannot_succeed_says_why(lightcone, command, scenario, words):
    assert words in lightcone.refusal(command, scenario)


def test_advice_on_the_layout_gains_what_it_says_on_the_same_gpus(lightcone):
    scenario = llama(4, batch=16) | {"job.tp": 2, "job.pp": 8, "job.dp": 2, "job.recompute": "full"}
    step = lightcone.answer("step", scenario)
    (advice,) = step["advice"]
    followed = lightcone.answer("step", scenario | advice["settings"])
    assert followed["step_time_s"] == pytest.approx(advice["step_time_s"])
    assert followed["step_time_s"] < 0.7 * step["step_time_s"]
    assert (followed["gpus"], followed["advice"]) == (32, [])


def test_a_slow_long_haul_gets_the_advice_to_sync_less_often(lightcone):
    scenario = llama(1) | {"job.tp": 2, "job.dp": 8, "cluster.sites": 2, "scale_across.rate": "10 Gb/s"}
    step = lightcone.answer("step", scenario)
    advice = step["advice"][0]
    assert advice["settings"] == {"scale_across.sync": "diloco"}
    followed = lightcone.answer("step", scenario | advice["settings"])
    inner_steps = lightcone.answer("check", scenario | advice["settings"])["scenario"]["scale_across"]["inner_steps"]
    assert advice["step_time_s"] == pytest.approx(followed["step_time_s"] + followed["sync_time_s"] / inner_steps)
