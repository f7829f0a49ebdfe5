"""The report's first screen, the frontier and its labels, and the choice of points by their swept keys."""

import itertools

import numpy as np
import pytest
import xarray as xr
from matplotlib.backends.backend_agg import FigureCanvasAgg

from lightcone import Comparison, Prices, plots
from lightcone.plots import labels, style
from lightcone.report import Report
from pages import Page

QUIET = {
    "cluster": {"nodes": 8, "gpus_per_node": 1},
    "job": {"nodes": 8, "step_time": "1 s"},
    "campaign.steps": 864_000,
    "checkpoint": {"interval": "1 h", "pause": "0 s", "persist": "0 s"},
    "failures.preset": "none",
    "costs": {"gpu_hour_price": 2, "energy_price": 0},
}


def offer(name, step_s, nic_price):
    return {"name": name, "job.step_time": f"{step_s} s", "costs.nic_port_price": nic_price}


# The second offer is dearer and slower than the first. Its price lies between those of the other two.
OFFERS = QUIET | {"study.variant": [offer("plain", 1, 1000), offer("poor", 1.2, 9000), offer("fast", 0.9, 21_000)]}
PURCHASE = QUIET | {
    "campaign.steps": 86_400,
    "job.step_time": "10 s",
    "failures.causes.crash": {"part": "node", "mtbf": "200 h", "repair": "24 h"},
    "study": {
        "replicas": 100,
        "sweep": {"cluster.nodes": [8, 10, 12, 40], "recovery.restart": ["20 min", "2 h"]},
        "uncertain": {"recovery.detect": ["1 min", "2 min"]},
    },
    "costs": {"gpu_price": 30_000},
    "decision": {"deadline": "12 d", "budget": 1e6, "power": "1 MW"},
}


def first_screen(report):
    return Page(report.html().partition("<main>")[0]).text


def without_details(results):
    """Only the first screen is read, so no figure need be saved."""
    report = Report(results)
    report.chapters.clear()
    return report


@pytest.fixture(scope="module")
def offers(simulator, tmp_path_factory):
    return simulator.run(OFFERS, tmp_path_factory.mktemp("offers"))


@pytest.fixture(scope="module")
def purchase(simulator, tmp_path_factory):
    return simulator.run(PURCHASE, tmp_path_factory.mktemp("purchase"))


def test_payback_passes_over_a_design_that_is_dearer_and_slower(offers):
    comparison = Comparison([offers])
    assert [outcome.design.label for outcome in comparison.frontier] == ["plain", "fast"]
    (upgrade,) = comparison.upgrades()
    # Eight NICs at 20,000 more each save the rent of a ninth as many GPUs again.
    assert upgrade.mean_payback_s / 3600 == pytest.approx(8 * 20_000 / (8 * 2 / 9), rel=1e-3)
    assert [it.old.design.label for it in comparison.upgrades(stages=True)] == ["plain", "poor"]


def test_without_a_decision_the_cheapest_leads_and_the_fastest_follows(offers):
    text = first_screen(without_details(offers))
    assert text.index("Design 0 (plain) does this work at the least cost.") < text.index("2 (fast) has the highest")
    assert "It needs $160,000 more capital than design 0, which pays back in 10.3 years." in text


def test_a_decision_opens_with_its_recommendation(purchase):
    chosen, runner_up = purchase.decision["recommended"], purchase.decision["runner_up"]
    point, text = purchase.point(chosen), first_screen(without_details(purchase))
    assert f"Choose design {chosen} (cluster.nodes = {point.settings['cluster.nodes']}," in text
    assert (
        f"Capital ${point.fact('capital'):,.0f} budget $1 million Power {point.fact('site_power_w') / 1e3:.3g} kW"
        in text
    )
    assert f"Chance within 12 days {100 * float(purchase.race['chance'].sel(point=chosen)):.3g}%" in text
    assert f"The runner-up is design {runner_up} " in text
    assert "The choice holds over recovery.detect" in text
    assert purchase.advice["changes"][0]["text"] in text


def test_the_frontier_that_python_finds_is_the_programs(purchase):
    numbers = [outcome.design.number for outcome in Comparison([purchase, purchase]).frontier]
    assert numbers == purchase.decision["frontier"]


def test_with_nothing_in_the_budget_the_report_names_the_nearest(simulator, tmp_path):
    results = simulator.run(PURCHASE, tmp_path, {"decision.budget": 1000})
    page = Page(Report(results).html())
    assert "No design is within the limits." in page.text
    assert "The nearest is design 0 " in page.text
    assert len(page.table("designs-left-out")) == 8


def test_the_readers_rent_replaces_the_price_and_the_energy_of_the_nodes(purchase):
    bought, rented = (Comparison([purchase], prices).leader for prices in (Prices(), Prices(gpu_hour=3)))
    point = bought.design.point
    means, gpus = point.replicas.mean(), point.settings["cluster.nodes"]
    assert bought.cost.mean == pytest.approx(float(means["cost"]))
    rent = 3 * gpus * means["duration_s"] / 3600
    assert rented.cost.mean == pytest.approx(
        float(means["cost"] - means["cost_gpus"] - means["cost_node_energy"] + rent)
    )
    assert bought.costs.capital - rented.costs.capital == pytest.approx(30_000 * gpus)


def test_the_figure_joins_the_frontier_at_its_p90(purchase):
    line = plots.cost_against_finish(Comparison([purchase])).axes[0].lines[0]
    front = purchase.race.sel(point=purchase.decision["frontier"])
    assert line.get_xdata() == pytest.approx(front["p90_finish_s"].values / 86_400)
    assert line.get_ydata() == pytest.approx(front["cost"].values)


@pytest.mark.parametrize("seed", range(2))
def test_no_label_covers_another_or_a_marker(seed):
    places = [tuple(place) for place in np.random.default_rng(seed).normal(size=(30, 2)) ** 3]
    axes = style.new_axes(4)
    axes.plot(*zip(*places, strict=True), "o")
    labels.write(
        axes, [labels.Label(place, [f"design {at}", str(at)], "k") for at, place in enumerate(places)], places, []
    )
    boxes = [text.get_window_extent(FigureCanvasAgg(axes.figure).get_renderer()) for text in axes.texts]
    assert len(boxes) >= 15
    assert not any(one.overlaps(other) for one, other in itertools.combinations(boxes, 2))
    assert not any(box.contains(*marker) for box in boxes for marker in axes.transData.transform(places))


def test_a_label_is_nearer_its_own_marker_than_one_just_above():
    places = [(0.5, 0.5), (0.5, 0.54)]
    axes = style.new_axes(4)
    axes.set(xlim=(0, 1), ylim=(0, 1))
    labels.write(axes, [labels.Label(place, [str(at)], "k") for at, place in enumerate(places)], places, [])
    lower, upper = (text.get_position()[1] for text in axes.texts)
    assert lower < 0.52 < upper


def test_swept_keys_choose_points(purchase):
    capital = purchase.points["capital"]
    assert capital.sel({"cluster.nodes": 10, "recovery.restart": "2 h"}).item() == capital.sel(point=3).item()
    assert list(capital.sel({"recovery.restart": "2 h"})["point"]) == [1, 3, 5, 7]
    assert list(capital.sel({"cluster.nodes": [8, 40]}).sel({"recovery.restart": "2 h"})["point"]) == [1, 7]
    assert list(purchase.replicas.sel({"cluster.nodes": slice(9, 12)})["point"]) == [2, 3, 4, 5]
    with pytest.raises(KeyError, match=r"\[8, 10, 12, 40\]"):
        capital.sel({"cluster.nodes": 9})


def test_swept_keys_survive_arithmetic_grouping_and_saving(purchase, offers, tmp_path):
    capital = purchase.points["capital"]
    each = capital.sel(point=[0, 1, 2]) / purchase.points["gpus_owned"].sel(point=[1, 2, 3])
    assert each.sel({"cluster.nodes": 10}).item() == capital.values[2] / 10
    assert list(capital.groupby("cluster.nodes").mean()) == list(capital[::2])
    assert list(xr.concat([capital[4:], capital[:2]], "point")["cluster.nodes"]) == [12, 12, 40, 40, 8, 8]
    assert (capital - xr.DataArray([1.0], {"point": [2]})).item() == capital.values[2] - 1
    assert purchase.replicas.mean("replica").cost.sel({"cluster.nodes": 10}).size == 2
    assert capital.where(capital > 1e6, drop=True)["cluster.nodes"].values.tolist() == [40, 40]
    assert capital.to_dataframe()["cluster.nodes"].tolist() == [8, 8, 10, 10, 12, 12, 40, 40]
    capital.to_netcdf(tmp_path / "capital.nc", engine="h5netcdf")
    assert offers.points["healthy_step_time_s"].sel(variant="fast") == 0.9


def test_sites_go_by_their_names(simulator, tmp_path):
    routes = {"a": {"between": ["Abilene", "<b>ohio"], "length": "900 km"}}
    across = {"scale_across": {"sync": "diloco", "payload": "1 GB", "routes": routes}, "campaign.steps": 5000}
    names = {"cluster.sites": 2, "sites.0.name": "Abilene", "sites.1.name": "<b>Ohio"}
    page = Page(Report(simulator.run(QUIET, tmp_path, across | names)).html())
    assert "Site 1 (<b>Ohio) draws" in page.text
    assert "<b>" not in page.html
    assert [text for text in page.figure("design-0-long-haul") if "hio" in text] == ["<b>Ohio"]
