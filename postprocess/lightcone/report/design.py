"""The sections on one design point's campaign."""

import math
from operator import itemgetter

from lightcone import formatting, plots, scenario, summary, tables
from lightcone.cells import Cell, amount, number, price, tabulate, words
from lightcone.costs import Prices, costs_of, item_title
from lightcone.formatting import ONE, PERCENT, Unit, counted, duration, quantity
from lightcone.incidents import typical_incident
from lightcone.report.content import Section
from lightcone.results import Point

_MOST_EVENTS = 8
_MOST_SITES = 16


def time_budget(point: Point) -> Section:
    text = (
        "Where the job's GPU time goes. The productive part is the goodput: the work kept, over the work that the same"
        " job would do in the same time with all its nodes, and no faults, checkpoints, power cap or waiting"
        " between sites."
    )
    return Section("time-budget", "Time budget", text, [plots.time_budget(point)], tables.time_budget(point))


def causes(point: Point) -> Section:
    text = "Not every fault interrupts the job: some hit a spare, only slow the network, or come during a recovery."
    if losses := tables.losses_by_cause(point):
        text = f"All losses but routine checkpoints and syncs, put down to the fault that began them. {text}"
        return Section("causes", "Lost GPU-hours by cause", text, [plots.losses_by_cause(point)], losses)
    if faults := tables.faults_by_cause(point):
        return Section("causes", "Faults by cause", text, [plots.faults_by_cause(point)], faults)
    return Section("causes", "Faults by cause", "No faults occurred.")


def over_time(point: Point) -> Section:
    title = "Goodput and health over time"
    if point.series.sizes["time"] == 0:
        return Section("over-time", title, "The results hold no time series.")
    text = "Means over bins of time. Work counts when it was done, and only if it was kept."
    if point.series["goodput"].isnull().any():
        text += " Each bin covers only the replicas that were still running."
    return Section("over-time", title, text, [plots.goodput_over_time(point), plots.health_over_time(point)])


def spread(point: Point) -> Section:
    text = (
        "Each replica is the same run with other random faults. The percentiles show how far one run may stray, and the"
        " 95% interval how well the mean is known. Neither covers errors in the model or its inputs."
    )
    figures = [plots.goodput_distribution(point)] if point.replica_count > 1 else []
    if not figures:
        text = "One replica shows no spread. Run more, with --replicas, to see how much is chance."
    if point.step and not math.isnan(point.step.expected_error):
        error = quantity(point.step.expected_error, PERCENT)
        text += f" The predicted step has an expected error of {error}, and so have the speed and the finish time."
        text += f" {point.step.expected_error_why}"
    return Section("metrics", "How sure it is", text, figures, tables.metrics(point))


def uncertain_inputs(point: Point) -> Section | None:
    if point.inputs is None:
        return None
    title, effects = "Which uncertain input matters", summary.sensitivity(point)
    if effects.empty:
        return Section("inputs", title, "A ranking needs at least three more replicas than uncertain inputs.")
    clear = effects[effects["swing"].abs() > effects["half_width"]]
    text = (
        f"Of those whose effect shows, {clear.index[0]} matters most."
        if len(clear)
        else "No input's effect stands out from chance with these replicas."
    )
    table = tabulate(
        {
            "Input": words("input", row.Index),
            "Drawn from": Cell(
                f"{_drawn(row.least, row.unit)} to {_drawn(row.most, row.unit)}",
                {"least": row.least, "most": row.most, "unit": row.unit},
            ),
            "Change in speed": Cell(formatting.change(row.swing, row.half_width), {"swing": row.swing}),
            "95% interval": Cell(formatting.change_interval(row.swing, row.half_width), {"half_width": row.half_width}),
        }
        for row in effects.itertuples()
    )
    text += " Each replica drew its own values, and the speed is fitted to their ranks. Grey bars may be chance."
    return Section("inputs", title, text, [plots.sensitivity(point)], table)


def incident(point: Point) -> Section:
    found = typical_incident(point)
    if point.events.empty:
        return Section("incident", "One incident", "No events of this design are stored. “lightcone replay” gives any.")
    if found is None:
        return Section("incident", "One incident", "The recorded events hold no stop that one fault clearly began.")
    stopped = f"the worker {found.job}" if point.fact("workers") > 1 else "training"
    text = (
        f"After {duration(found.start_s)} of replica {found.replica}, a fault of the cause “{found.cause}” hit"
        f" {found.target}, and {stopped} stopped for {duration(found.resumed_s)}."
    )
    if found.among > 1:
        text += f" That is the median of the {counted(found.among, 'stop')} there that one fault clearly began."
    events = [
        (0.0, "fault", found.cause, found.target),
        *found.meanwhile[["time", "kind", "cause", "target"]].head(_MOST_EVENTS).itertuples(index=False),
        (found.resumed_s, "restart", found.cause, found.job),
        *([(found.repaired_s, "repair", found.cause, found.target)] if math.isfinite(found.repaired_s) else []),
    ]
    table = tabulate(
        {
            "Event": words("kind", "training resumes" if kind == "restart" else kind),
            "Cause": words("cause", cause),
            "Part": words("target", target),
            "After": number("after_s", time, duration),
        }
        for time, kind, cause, target in sorted(events, key=itemgetter(0))
    )
    text += " The work since the last usable checkpoint may be lost as well."
    return Section("incident", "One incident", text, [plots.incident_timeline(found)], table)


def sites(point: Point) -> Section | None:
    if not point.fact("sites") > 1:
        return None
    text = "The sites synchronise in every step, and a fault in one stops all."
    if point.fact("workers") > 1:
        method = point.settings["scale_across.sync"]
        text = (
            f"Under “{method}”, workers synchronise every {point.settings['scale_across.inner_steps']:,} steps, and a"
            " fault stops only its own. A site waits for other sites that are slower or down."
        )
    figures = [plots.waiting_by_site(point)] if any(it.mean for it in summary.waiting_by_site(point).values()) else []
    return Section("sites", "Across sites", text, figures, tables.long_haul(point), _site_powers(point))


def cost(point: Point, prices: Prices) -> Section:
    costs, time = costs_of(point, prices), float(point.replicas["duration_s"].mean())
    rates = {item_title(point, item): rate for item, rate in costs.items.items() if rate > 0}
    total = costs.total_a_second
    table = tabulate(
        {
            "Item": words("item", item),
            "Cost of the run": price("cost", rate * time, prices.currency),
            "Share": amount("share", rate / total if total else math.nan, PERCENT),
        }
        for item, rate in (rates | {"Total": total}).items()
    )
    life = formatting.wait(point.fact("fabric_life_s"))
    text = f"Means over the replicas. What is bought is spread over {life}, and spares are paid for too."
    if prices.gpu_hour is not None:
        text += f" GPUs are rented at {formatting.money(prices.gpu_hour, prices.currency)} an hour, with their power."
    if point.has("gpus_undelivered"):
        text += " Nodes, and their share of the fabric, cost nothing before they arrive."
    return Section("cost", "Cost", text, table=table)


def _site_powers(point: Point) -> list[str]:
    powers = {site: point.fact(f"power_w_site_{site}") for site in range(min(int(point.fact("sites")), _MOST_SITES))}
    return [
        f"{scenario.site_title(point.settings, site)} draws {formatting.metric(watts, 'W')}, with its cooling."
        for site, watts in powers.items()
        if math.isfinite(watts)
    ]


def _drawn(value: float, unit: str) -> str:
    if unit in ("B", "B/s", "W"):
        return formatting.metric(value, unit)
    return duration(value) if unit == "s" else quantity(value, ONE if unit == "1" else Unit(1, f" {unit}"))
