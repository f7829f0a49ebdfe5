"""Campaigns that run until a number of steps or tokens."""

import pytest

from scenarios import CRASHING, SEQUENCE, data_parallel, fault, measured
from timelines import assert_timeline

TARGET = {"campaign.duration": None, "campaign.steps": 1000}


def test_lost_steps_do_not_count_towards_the_target(lightcone):
    study = lightcone.study(measured(spares=1) | TARGET | {"fault": [fault("node/3", 900)]})
    assert_timeline(study, stops=1, duration=1200, lost=100, restart=100)
    assert study.mean["finished"] == 1


def test_a_fault_after_the_target_is_not_counted(lightcone):
    study = lightcone.study(measured() | TARGET | {"fault": [fault("node/3", 1001)]})
    assert_timeline(study, stops=0, duration=1000)
    assert study.point["failures"] == {"scripted": 0}


def test_a_target_of_tokens_is_rounded_up_to_whole_steps(lightcone):
    tokens_a_step = 4 * SEQUENCE
    study = lightcone.study(data_parallel(4) | {"campaign.duration": None, "campaign.tokens": 100 * tokens_a_step + 1})
    step_time = study.point["healthy_step_time_s"]
    assert study.mean["steps"] == 101
    assert study.mean["duration_s"] == pytest.approx(101 * step_time)
    assert study.mean["tokens_per_second"] == pytest.approx(tokens_a_step / step_time)


def test_a_duration_cuts_a_run_short_of_its_target(lightcone):
    study = lightcone.study(measured() | {"campaign.steps": 5000})
    assert_timeline(study, stops=0)
    assert study.mean["finished"] == 0


def test_a_run_that_can_never_finish_ends_and_says_so(lightcone):
    scenario, folder = measured() | TARGET | {"fault": [fault("node/3", 900)]}, lightcone.fresh_path()
    assert "before their target" in lightcone.succeed("run", scenario, "-o", folder).stdout
    mean = lightcone.study(scenario, folder=folder).mean
    assert (mean["finished"], mean["steps"]) == (0, 800)


def test_a_series_is_nan_once_its_replica_has_finished(lightcone):
    study = lightcone.study(CRASHING | TARGET | {"campaign.steps": 20_000}, "--replicas", 6)
    series, durations = study.group("series"), study.group("replicas").duration_s
    ended = durations <= series.time
    assert ended.any()
    assert (series.goodput.isnull() == ended).all()
