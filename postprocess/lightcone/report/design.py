"""The sections on one design point's campaign."""

import math

from lightcone import formatting, plots, scenario, summary
from lightcone.costs import Prices, costs_of
from lightcone.formatting import ONE, PERCENT, SECONDS, Unit, count_unit, counted, duration, quantity, time_unit
from lightcone.incidents import typical_incident
from lightcone.report.content import Cell, Section, Table, amount, estimate, number, words
from lightcone.results import BUDGET_PARTS, Point

_METRICS = {
    "goodput": "Goodput",
    "tokens_per_second": "Tokens kept a second",
    "steps_per_second": "Steps kept a second",
    "steps": "Steps kept",
    "duration_s": "Duration",
    "interruptions": "Interruptions",
    "nodes_down": "Nodes down, mean over time",
    "nodes_down_p99": "Nodes down, in the worst 1% of time",
    "network_uptime": "Time that no network fault has stopped",
    "link_availability": "Cables that are up",
    "stock_outs": "Repairs that waited for a part",
}
_LONG_HAUL_METRICS = {
    "mean_sync_time_s": "Time of a sync",
    "long_haul_bytes": "Sent between sites",
    "long_haul_use": "Use of the busiest route",
}
_SHARES = ("goodput", "network_uptime", "link_availability", "long_haul_use")
_MOST_EVENTS = 8


def facts(point: Point) -> dict[str, str]:
    interval = point.fact("checkpoint_interval_s")
    shown = {
        "GPUs in the job": quantity(point.fact("gpus")),
        "Sites": quantity(point.fact("sites")),
        "Healthy step": quantity(point.fact("healthy_step_time_s"), SECONDS),
        "Checkpoint interval": duration(interval) if math.isfinite(interval) else "none",
    }
    if point.fact("sync_time_s") > 0:
        shown["Sync between sites"] = duration(point.fact("sync_time_s"))
    return shown | {"Replicas": quantity(point.replica_count)}


def time_budget(point: Point) -> Section:
    text = (
        "Where the job's GPU time goes. The productive part is the goodput: the work kept, over the work that the same"
        " job would do in the same time with no faults, checkpoints or waiting between sites."
    )
    table = Table(
        {"Part": words("part", part), "Spent on": words("spent_on", BUDGET_PARTS[part])}
        | estimate("Share", "share", share, PERCENT)
        for part, share in summary.time_budget(point).items()
    )
    return Section("time-budget", "Time budget", text, [plots.time_budget(point)], table)


def causes(point: Point) -> Section:
    faults, losses = summary.faults_by_cause(point), summary.losses_by_cause(point)
    title = "Lost GPU-hours by cause" if losses else "Faults by cause"
    if not faults:
        return Section("causes", title, "No faults occurred.")
    text = "Not every fault interrupts the job: some hit a spare, only slow the network, or come during a recovery."
    if not losses:
        rows = ({"Cause": words("cause", it)} | estimate("Faults in a run", "faults", faults[it]) for it in faults)
        return Section("causes", title, text, [plots.faults_by_cause(point)], Table(rows))
    nothing = summary.Summary(point.replica_count, 0, 0, 0, 0, 0)
    total = sum(loss.mean for loss in losses.values())
    table = Table(
        {"Cause": words("cause", cause), "Faults in a run": number("faults", faults.get(cause, nothing).mean)}
        | estimate("GPU-hours lost", "lost_gpu_hours", losses.get(cause, nothing))
        | {"Share": amount("share_of_losses", losses.get(cause, nothing).mean / total, PERCENT)}
        for cause in losses | faults
    )
    text = f"All losses but routine checkpoints and syncs, put down to the fault that began them. {text}"
    return Section("causes", title, text, [plots.losses_by_cause(point)], table)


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
    return Section("metrics", "How sure it is", text, figures, _metrics(point, _METRICS))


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
    table = Table(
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
    if found is None:
        return Section("incident", "One incident", "The recorded events hold no stop that one fault clearly began.")
    text = (
        f"After {duration(found.start_s)} of replica {found.replica}, a fault of the cause “{found.cause}” hit"
        f" {found.target}, and training stopped for {duration(found.resumed_s)}."
    )
    if found.among > 1:
        text += f" That is the median of the {counted(found.among, 'stop')} there that one fault clearly began."
    events = [
        (0.0, "fault", found.cause, found.target),
        *found.meanwhile[["time", "kind", "cause", "target"]].head(_MOST_EVENTS).itertuples(index=False),
        (found.resumed_s, "restart", found.cause, found.job),
        *([(found.repaired_s, "repair", found.cause, found.target)] if math.isfinite(found.repaired_s) else []),
    ]
    table = Table(
        {
            "Event": words("kind", "training resumes" if kind == "restart" else kind),
            "Cause": words("cause", cause),
            "Part": words("target", target),
            "After": number("after_s", time, duration),
        }
        for time, kind, cause, target in sorted(events, key=lambda event: event[0])
    )
    text += " The work since the last usable checkpoint may be lost as well."
    return Section("incident", "One incident", text, [plots.incident_timeline(found)], table)


def sites(point: Point) -> Section | None:
    if not point.fact("sites") > 1:
        return None
    method = point.settings.get("scale_across.sync", "synchronous")
    text = "The sites synchronise in every step, and a fault in one stops all."
    if method != "synchronous":
        text = (
            f"Under “{method}”, workers synchronise every {point.settings['scale_across.inner_steps']:,} steps, and a"
            " fault stops only its own. A site waits for nodes and repairs, and for other sites that are slower or down."
        )
    figures = [plots.waiting_by_site(point)] if any(it.mean for it in summary.waiting_by_site(point).values()) else []
    return Section("sites", "Across sites", text, figures, _metrics(point, _LONG_HAUL_METRICS))


def cost(point: Point, prices: Prices) -> Section:
    costs, time = costs_of(point, prices), float(point.replicas["duration_s"].mean())
    rates = {f"GPUs, at {formatting.money(prices.gpu_hour, prices.currency)} an hour": costs.gpus_a_second}
    if not math.isnan(costs.fabric_price):
        life = formatting.wait(scenario.seconds(point.settings["costs.life"]))
        rates[f"The fabric's price, spread over {life}"] = costs.fabric_a_second
        rates[f"The fabric's energy, at {formatting.metric(point.fact('fabric_power_w'), 'W')}"] = costs.energy_a_second
    total = costs.total_a_second
    table = Table(
        {
            "Item": words("item", item),
            "Cost of the run": amount("cost", rate * time, formatting.money_unit(rate * time, prices.currency)),
            "Share": amount("share", rate / total if total else math.nan, PERCENT),
        }
        for item, rate in (rates | {"Total": total}).items()
    )
    text = "For a run of the mean length. A GPU-hour covers the node and its power, and spares are paid for too."
    return Section("cost", "Cost", text, table=table)


def _metrics(point: Point, titles: dict[str, str]) -> Table:
    rows = []
    for name, title in titles.items():
        if not point.has(name) or (name == "stock_outs" and not point.replicas[name].any()):
            continue
        values = summary.summarise(point.replicas[name])
        unit = _unit_of(name, values.mean)
        row = {"Metric": Cell(title, {"metric": name}, is_number=False)} | estimate("Mean", "mean", values, unit)
        for quantile in ("p05", "p50", "p90", "p95"):
            row[quantile.upper()] = amount(quantile, getattr(values, quantile), unit, values.half_width)
        rows.append(row)
    return Table(rows)


def _unit_of(metric: str, typical: float) -> Unit:
    if metric in _SHARES:
        return PERCENT
    if metric.endswith("_bytes"):
        return formatting.metric_unit(typical, "B")
    return time_unit(typical) if metric.endswith("_s") else Unit(1e6, " M") if 1e6 <= typical < 1e9 else count_unit(typical)


def _drawn(value: float, unit: str) -> str:
    if unit in ("B", "B/s", "W"):
        return formatting.metric(value, unit)
    return duration(value) if unit == "s" else quantity(value, ONE if unit == "1" else Unit(1, f" {unit}"))
