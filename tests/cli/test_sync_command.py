"""What a sync costs with no faults, the rate that it needs, and the quality table."""

import pytest

from scenarios import GB, data_parallel, sites

QUALITY = [
    {"inner_steps": 100, "workers": 2, "extra_tokens": 0.0},
    {"inner_steps": 100, "workers": 8, "extra_tokens": 0.2},
    {"inner_steps": 900, "workers": 2, "extra_tokens": 0.2},
    {"inner_steps": 900, "workers": 8, "extra_tokens": 0.6},
]


def test_the_least_rate_inverts_the_ring(lightcone):
    answer = lightcone.answer("sync", sites(sync="diloco"))
    assert (answer["sync_time_s"], answer["utilisation"]) == pytest.approx((30, 300 / 330))
    assert [route["use"] for route in answer["routes"]] == pytest.approx([30 / 330] * 4)
    for row in answer["least_rates"]:
        allowed = 300 * (1 / row["utilisation"] - 1)
        assert row["rate_bps"] == pytest.approx(8 * 1500 * GB / allowed, rel=1e-5)


def test_no_rate_makes_up_for_a_window(lightcone):
    scenario = sites(distance="1000 km", window="1 MB")
    assert lightcone.answer("sync", scenario, "--utilisation", 0.5)["least_rates"] == [
        {"utilisation": 0.5, "rate_bps": None}
    ]


def test_diloco_breaks_even_where_its_extra_tokens_equal_the_wait_that_it_saves(lightcone):
    # With a sync of t seconds, 1 + t = 1.25 (1 + t / 300).
    answer = lightcone.answer("sync", sites(sync="diloco", quality=QUALITY), "--against", "synchronous")
    sync = 0.25 / (1 - 1.25 / 300)
    assert answer["break_even"]["leads_below"]
    assert answer["break_even"]["rate_bps"] == pytest.approx(8 * 1500 * GB / sync, rel=1e-5)
    assert lightcone.answer("sync", sites(sync="diloco"), "--against", "synchronous")["break_even"]["rate_bps"] is None


def test_a_quorum_does_not_wait_for_a_slow_site(lightcone):
    scenario = sites(sync="decoupled", quorum=3, grace="30 s") | {"sites.3.job.step_time": "2 s"}
    answer = lightcone.answer("sync", scenario, "--against", "diloco")
    assert answer["utilisation"] == pytest.approx(330 / 360)
    # With a sync of t seconds, (3 × 300 + 165) / (330 + t) = 4 × 300 / (600 + t).
    assert answer["break_even"]["rate_bps"] == pytest.approx(8 * 1500 * GB / 1800, rel=1e-5)


@pytest.mark.parametrize(("keys", "wait"), [({"payload": "100 GB"}, 2.4), ({"payload": "10 GB", "layers": 6}, 0.05)])
def test_overlap_hides_a_share_of_the_step_but_never_the_last_layer(lightcone, keys, wait):
    scenario = sites(overlap=0.6, **keys)
    assert lightcone.answer("sync", scenario)["wait_per_step_s"] == pytest.approx(wait)
    assert lightcone.study(scenario).mean["goodput"] == pytest.approx(1 / (1 + wait))


@pytest.mark.parametrize(("precision", "size"), [("fp32", 4), ("bf16", 2), ("int8", 1), ("fp4", 0.5)])
def test_the_payload_is_the_model_at_its_precision(lightcone, precision, size):
    scenario = data_parallel(4) | {"cluster.sites": 2, "scale_across": {"precision": precision, "compression": 85}}
    parameters = lightcone.answer("check", scenario)["parameters"]
    assert lightcone.answer("sync", scenario)["payload_bytes"] == pytest.approx(parameters * size / 85)


def test_the_quality_table_lengthens_a_run_and_the_results_say_so(lightcone):
    def run(**keys):
        return lightcone.study(sites(payload="0 B", **keys) | {"campaign.steps": 1000})

    # Four workers and 300 steps lie midway between the rows, in their logarithms.
    applied = run(sync="diloco", quality=QUALITY)
    assert (applied.point["quality_applied"], applied.point["extra_tokens"]) == pytest.approx((1, 0.25))
    assert (applied.mean["duration_s"], applied.mean["effective_steps_per_second"]) == pytest.approx((1250, 0.8))
    for plain in (run(sync="diloco"), run(sync="synchronous", quality=QUALITY)):
        assert (plain.point["quality_applied"], plain.mean["duration_s"]) == (0, 1000)


def test_the_quality_table_may_be_a_spreadsheets_file(lightcone):
    table = lightcone.save("\ufeffWorkers;Inner_steps;Extra_tokens\r\n4;300;0,1\r\n", ".csv")
    assert lightcone.answer("sync", sites(sync="diloco", quality=table.name))["extra_tokens"] == 0.1


def test_the_quality_table_is_never_extrapolated(lightcone):
    assert "never extrapolated" in lightcone.refusal("check", sites(sync="diloco", inner_steps=50, quality=QUALITY))
