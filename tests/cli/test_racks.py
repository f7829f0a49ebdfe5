"""Where the work of a rack goes when the rack fails, and when it comes back. A restart takes 100 s."""

import pytest

from mishaps import lost_gpu_seconds, recovery, script
from racks import dead_trays, racks
from scenarios import cause, fault, measured
from timelines import assert_timeline

ELASTIC = recovery(policy="elastic", reconfigure="20 s")


def seconds(study):
    return {name: share * study.mean["duration_s"] for name, share in study.point["time_budget"].items()}


def last_step(study):
    return float(study.group("series").step_time.values[0, 0, -1])


def test_the_default_placement_keeps_expert_groups_in_their_racks(lightcone):
    def step(placement):
        scenario = racks(4) | {"job.step_time": None, "job.placement": placement}
        return lightcone.answer("step", scenario)["step_time_s"]

    assert step(None) == step("aligned") < 0.8 * step("packed")


@pytest.mark.parametrize("faults", [[fault("rack/1", 900, 600)], dead_trays(1, 3, 900)], ids=["rack", "three trays"])
def test_a_spare_rack_takes_a_whole_group(lightcone, faults):
    study = lightcone.study(racks(4, 1) | script(*faults))
    assert seconds(study)["slowed"] < 1
    assert (study.mean["interruptions"], seconds(study)["restart"]) == pytest.approx((1, 100))


def test_a_split_group_is_mended_by_a_planned_stop_after_the_repair(lightcone):
    study = lightcone.study(racks(4) | script(fault("rack/1", 400.5, 600)))
    spent = seconds(study)
    assert (study.mean["interruptions"], spent["restart"], last_step(study)) == pytest.approx((2, 200, 1))
    assert 100 < spent["slowed"] < 500
    assert lost_gpu_seconds(study)["scripted"] == pytest.approx(32 * (2000 - spent["productive"]))


def test_no_stop_is_made_if_the_run_ends_before_it_would_pay(lightcone):
    study = lightcone.study(racks(4) | script(fault("rack/1", 400.5, 1500)))
    assert study.mean["interruptions"] == 1
    assert last_step(study) > 1.2


def test_a_repair_early_in_the_restart_begins_it_again_on_the_repaired_rack(lightcone):
    assert_timeline(lightcone.study(racks(4) | script(fault("rack/1", 900, 30))), stops=1, lost=100, restart=130)


def test_an_elastic_job_drops_a_model_copy_sooner_than_slow_them_all(lightcone):
    # The copy is away from 900 s until it has restarted at 1,300 s.
    study = lightcone.study(racks(8) | ELASTIC | script(fault("rack/1", 900, 300)))
    assert_timeline(study, stops=1, restart=40, no_nodes=380 / 8)


def test_an_elastic_job_splits_a_group_sooner_than_stand_still(lightcone):
    study = lightcone.study(racks(1, 1) | ELASTIC | script(*dead_trays(0, 3, 900), *dead_trays(1, 3, 0)))
    assert seconds(study)["no_nodes"] == 0
    assert last_step(study) > 1.2


def test_a_split_group_is_dropped_again_once_the_other_model_copies_are_back(lightcone):
    # While the other racks are off, the first one's group is split over what is left of it and of the spare rack.
    others = [fault(f"rack/{rack}", 100, 500) for rack in range(1, 8)]
    faults = [*dead_trays(8, 3, 0), *others, *dead_trays(0, 3, 150)]
    study = lightcone.study(racks(8, 1) | ELASTIC | {"campaign.duration": "20000 s"} | script(*faults))
    assert seconds(study)["slowed"] > 10
    assert last_step(study) == pytest.approx(1, abs=0.01)


def test_a_model_copy_of_two_racks_takes_the_fit_rack_of_a_dropped_one(lightcone):
    scenario = racks(8) | ELASTIC | {"job.pp": 2, "job.dp": 32}
    study = lightcone.study(scenario | script(fault("rack/0", 500), fault("rack/7", 1000)))
    assert float(study.group("series").goodput.values[0, 0, -1]) == pytest.approx(3 / 4, rel=0.03)


def test_slow_time_is_blamed_on_the_fault_that_split_the_group(lightcone):
    # The trays die while the job is still detecting a crash of its software.
    scenario = racks(4) | recovery(detect="60 s") | cause("bug", part="job", rate="0 FIT", repair="0 s")
    study = lightcone.study(scenario | script(fault("job/0", 400.5, 0, cause="bug"), *dead_trays(1, 3, 420)))
    lost = lost_gpu_seconds(study)
    assert (lost["bug"], lost["scripted"]) == pytest.approx((32 * 160.5, 32 * seconds(study)["slowed"]))


def test_a_slow_gpu_is_not_evicted_at_the_price_of_a_split_group(lightcone):
    faults = [fault("node/4", 0), fault("node/5", 0), fault("node/0/gpu/0", 500, capacity=0.9)]
    assert lightcone.study(racks(4) | recovery(evict_after="60 s") | script(*faults)).mean["interruptions"] == 0


NVL72 = measured(18 * 8, 36) | {"cluster.gpus_per_node": 4, "cluster.gpu": "gb200", "cluster.scale_up_gpus": 72}


def test_scale_up_switches_stop_the_job_in_proportion_to_the_racks_that_it_uses(lightcone):
    # 90 switches fail once in 360 days each, and the job is on 8 of the 10 racks.
    trays = cause("tray", part="scale-up-switch", mtbf="360 d", repair="1 h") | {"checkpoint.interval": "1 d"}
    study = lightcone.study(NVL72 | trays | {"campaign.duration": "200 d", "study.replicas": 32})
    assert (study.point["failures"]["tray"], study.mean["interruptions"]) == pytest.approx((50, 40), rel=0.08)


@pytest.mark.parametrize("part", ["scale-up-switch", "scale-up-cable"])
def test_without_a_spare_rack_the_job_waits_for_a_part_of_the_scale_up_fabric(lightcone, part):
    study = lightcone.study(NVL72 | {"cluster.nodes": 18 * 8} | script(fault(f"{part}/3", 900, 250)))
    assert_timeline(study, stops=1, lost=100, no_nodes=250, restart=100)


@pytest.mark.parametrize(
    ("policy", "timeline"),
    [("restart", {"lost": 100, "restart": 100}), ("elastic", {"restart": 40, "no_nodes": 80 / 8})],
)
def test_a_flap_of_an_optical_scale_up_link_stops_the_work_in_its_rack(lightcone, policy, timeline):
    scenario = NVL72 | {"cluster.scale_up_medium": "lpo", "job.dp": 8} | recovery(policy=policy)
    study = lightcone.study(scenario | script(fault("node/3/gpu/0/link/0", 900, 5)))
    assert_timeline(study, stops=1, **timeline)


@pytest.mark.parametrize(("gpus", "restart"), [(16_000, 200), (22_000, 300), (64_000, 600), (98_000, 900)])
def test_the_default_restart_follows_the_published_ones(lightcone, gpus, restart):
    scenario = measured(gpus // 250) | {"cluster.gpus_per_node": 250, "fabric.nics_per_node": 1}
    assert lightcone.study(scenario | recovery(restart=None)).point["restart_s"] == pytest.approx(restart, rel=0.11)


def test_work_leaves_a_slow_spare_while_another_model_copy_runs_on_a_borrowed_rack(lightcone):
    faults = [fault("rack/0", 500), fault("rack/7", 1000), fault("node/12", 1500, 600)]
    faults += [fault(f"node/{spare}/gpu/0", 0, capacity=0.8) for spare in (16, 17)]
    scenario = racks(8) | ELASTIC | {"job.pp": 2, "job.dp": 32, "campaign.duration": "20000 s"}
    study = lightcone.study(scenario | script(*faults))
    assert 10 < seconds(study)["slowed"] < 200
    assert float(study.group("series").goodput.values[0, 0, -1]) == pytest.approx(3 / 4, rel=0.03)
