"""Four replicas of two nodes each, which take 20 s to reconfigure and 100 s to restart."""

import pytest

from mishaps import DILOCO, GPU, NIC, TWO_SITES, lost_gpu_seconds, recovery, script, strikes
from scenarios import cause, fault, measured
from timelines import assert_timeline

ELASTIC = {"job.dp": 4} | recovery(policy="elastic", reconfigure="20 s")


@pytest.fixture
def run(lightcone):
    return lambda scenario, *faults: lightcone.study(scenario | ELASTIC | script(*faults))


def test_a_replica_that_never_returns_leaves_a_smaller_job(run):
    study = run(measured() | recovery(detect="60 s"), fault("node/3", 900.5))
    assert_timeline(study, stops=1, lost=0.5, detect=60, restart=20, no_nodes=1019.5 / 4)


def test_a_replica_returns_after_its_repair_and_restart(run):
    # It restarts from 1,200 s to 1,300 s.
    assert_timeline(run(measured(), fault("node/3", 900, 300)), stops=1, restart=40, no_nodes=380 / 4)


def test_a_replica_returns_on_a_spare(run):
    assert_timeline(run(measured(spares=1), fault("node/3", 900)), stops=1, restart=40, no_nodes=80 / 4)


def test_a_replica_restarts_in_the_time_for_its_own_size(run):
    phases = recovery(restart={"connect": {"time": "800 s", "gpus": 8, "growth": 1}})
    assert_timeline(run(measured(spares=1) | phases, fault("node/3", 900)), stops=1, restart=40, no_nodes=180 / 4)


def test_a_second_fault_in_a_dropped_replica_is_no_new_stop(run):
    study = run(measured(), fault("node/3", 900, 300), fault("node/2", 1000, 400))
    assert_timeline(study, stops=1, restart=40, no_nodes=580 / 4)


def test_two_replicas_drop_in_turn(run):
    # The first has no fit node left that the second could use.
    study = run(measured(), fault("node/3", 900), fault("node/2", 1000), fault("node/5", 1320))
    assert_timeline(study, stops=2, restart=40, no_nodes=400 / 4 + 660 / 2)


@pytest.mark.parametrize(("spares", "away"), [(0, 350), (1, 80)])
def test_a_cut_off_replica_is_dropped_after_the_timeout(run, spares, away):
    assert_timeline(run(measured(spares=spares), fault(NIC, 900, 300)), 1, stalled=30, restart=40, no_nodes=away / 4)


@pytest.mark.parametrize("target", ["job/0", "site/0"])
def test_a_fault_of_the_software_or_of_all_replicas_is_a_full_restart(run, target):
    assert_timeline(run(measured(), fault(target, 900, 0)), stops=1, lost=100, restart=100)


def test_a_full_restart_begins_without_replicas_that_find_no_nodes(run):
    study = run(measured(), fault("job/0", 900, 0), fault("node/3", 950))
    assert_timeline(study, stops=1, lost=100, restart=150, no_nodes=950 / 4)


def test_synchronous_sites_drop_one_of_all_their_replicas(run):
    assert_timeline(run(TWO_SITES, fault("node/12", 900)), stops=1, restart=40, no_nodes=80 / 4)


def test_under_diloco_only_the_hit_site_shrinks(run):
    # It has two replicas, and is 40 + 80 / 2 s late for the sync.
    study = run(DILOCO | {"campaign.duration": "600 s"}, fault("node/12", 100))
    assert_timeline(study, stops=1, duration=600, restart=40 / 2, no_nodes=40 / 2, waiting=80 / 2, sync=20)


def test_an_elastic_job_loses_only_the_missing_share(lightcone):
    scenario = measured(1000) | {"job.dp": 100, "campaign.duration": "100000 s", "checkpoint.interval": "10 s"}
    scenario |= recovery(restart="0 s", reconfigure="0 s") | script(fault("node/3", 5005, 10000))
    goodputs = [lightcone.study(scenario | recovery(policy=name)).mean["goodput"] for name in ("restart", "elastic")]
    assert goodputs == pytest.approx([0.89995, 0.999])


def test_a_slow_replica_moves_to_a_spare_while_the_others_train(run):
    study = run(measured(spares=1) | recovery(evict_after="200 s"), fault(GPU, 500, capacity=0.5))
    assert_timeline(study, stops=1, slowed=100, restart=40, no_nodes=80 / 4)


def test_a_slow_node_that_could_not_be_evicted_still_serves_after_a_full_restart(lightcone):
    scenario = measured() | ELASTIC | {"job.dp": 1} | recovery(evict_after="200 s")
    study = lightcone.study(scenario | script(fault(GPU, 500, capacity=0.5), fault("job/0", 900, 0)))
    assert_timeline(study, stops=1, lost=100, restart=100, slowed=150 + 500)


def test_a_hang_holds_all_replicas_until_the_watchdog(lightcone):
    hang = strikes((GPU, 900), part="gpu", effect="hang") | recovery(watchdog="180 s")
    assert_timeline(lightcone.study(measured() | ELASTIC | hang), stops=1, detect=180, restart=20, no_nodes=900 / 4)


def test_a_crash_of_all_replicas_but_one_leaves_that_one(run):
    study = run(measured() | {"costs.nodes_per_rack": 6}, fault("rack/0", 900))
    assert_timeline(study, stops=1, restart=20, no_nodes=1080 * 3 / 4)


def test_maintenance_of_one_replica_needs_no_detection(run):
    study = run(measured() | recovery(detect="60 s"), fault("node/3", 900, 300, planned=True))
    assert_timeline(study, stops=1, restart=40, no_nodes=380 / 4)


def test_faults_in_three_model_copies_are_pooled_in_two(run):
    # The first copy takes the second one's fit node, and is back at 1,100 s. The third finds none.
    study = run(measured(), fault("node/1", 500), fault("node/3", 1000), fault("node/5", 1500))
    assert_timeline(study, stops=3, restart=80, no_nodes=(480 + 80 * 2 + 380 + 480 * 2) / 4)


def test_a_job_with_a_dead_node_in_every_model_copy_restarts_on_the_fit_ones(run):
    study = run(measured() | {"job.zero_stage": 1}, *(fault(f"node/{node}", 900) for node in (0, 2, 4, 6)))
    assert_timeline(study, stops=1, lost=100, restart=100, no_nodes=1000 / 2)


def test_a_model_copy_that_has_lent_a_node_waits_for_the_borrowers_fault(run):
    causes = cause("brief", part="node", rate="0 FIT") | cause("lasting", part="node", rate="0 FIT")
    faults = fault("node/1", 500, 5000, cause="lasting"), fault("node/3", 900, 300, cause="brief")
    lost = lost_gpu_seconds(run(measured() | causes, *faults))
    # All 8 GPUs stop for each reconfiguration. The second copy lends a node, and after 1,200 s waits only for node 1.
    assert (lost["brief"], lost["lasting"]) == pytest.approx((8 * 20 + 2 * 260, 8 * 40 + 2 * (460 + 800)))


@pytest.mark.parametrize(("tier", "rate", "load"), [("disk", "10 GB/s", 100), ("storage", "80 GB/s", 50)])
def test_half_of_the_nodes_load_twice_as_much_each(run, tier, rate, load):
    # All eight nodes would load the 4 TB in 50 s. The rate of storage is that of the site, however many read from it.
    scenario = measured() | {"checkpoint.size": "4 TB", "checkpoint.persist": None}
    scenario |= {f"checkpoint.tiers.{tier}": {"rate": rate, "survives": "all"}}
    study = run(scenario, *(fault(f"node/{node}", 100) for node in range(4)), fault("job/0", 1500, 0))
    assert 2000 * study.point["time_budget"]["restart"] == pytest.approx(20 + 100 + load)
