import pytest

from scenarios import HIDDEN, LAYERS, PLAIN_MODEL, SEQUENCE, data_parallel, fault, ideal_cluster

H100_FLOPS = 989e12


@pytest.mark.parametrize("virtual_stages", [1, 2])
def test_interleaving_divides_the_pipeline_bubble(lightcone, virtual_stages):
    stages, micro_batches = 8, 16
    job = {"job.pp": stages, "job.global_batch": micro_batches, "job.virtual_stages": virtual_stages}
    step = lightcone.answer("step", ideal_cluster(stages) | PLAIN_MODEL | job | {"fabric.link_rate": "50 TB/s"})
    slot = 6 * (12 * HIDDEN**2 * LAYERS / stages) * SEQUENCE / (H100_FLOPS / 2)  # 6 FLOPs a weight and token
    slots = micro_batches + (stages - 1) / virtual_stages
    assert step["step_time_s"] == pytest.approx(slots * slot, rel=0.02)
    assert sum(step["breakdown_s"].values()) == pytest.approx(step["step_time_s"])
    assert step["mfu"] == pytest.approx(0.5 * micro_batches / slots, rel=0.02)
    assert step["tokens_per_second"] == pytest.approx(micro_batches * SEQUENCE / step["step_time_s"])


@pytest.mark.parametrize("step_model", ["estimate", "exact"])
def test_a_campaign_slows_down_as_much_as_its_step(lightcone, step_model):
    healthy = data_parallel(64) | {"campaign.step_model": step_model}
    degraded = healthy | {"fault": [fault("node/5/nic/0", 0, capacity=0.25)]}
    fast, slow = (lightcone.answer("step", scenario)["step_time_s"] for scenario in (healthy, degraded))
    assert 3 < slow / fast < 4
    study = lightcone.study(degraded)
    assert study.point["healthy_step_time_s"] == pytest.approx(fast)
    assert study.mean["goodput"] == pytest.approx(fast / slow, rel=0.03)
    assert study.point["time_budget"]["slowed"] == pytest.approx(1 - study.mean["goodput"])
