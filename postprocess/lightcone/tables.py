"""The report's tables, as plain text."""

from collections.abc import Sequence
from dataclasses import dataclass

from lightcone import formatting, summary
from lightcone.formatting import ONE, PERCENT, SECONDS, Unit, count_unit, duration, quantity, time_unit
from lightcone.reader import BUDGET_PARTS, Point

_METRICS = {
    "goodput": "Goodput",
    "tokens_per_second": "Tokens kept a second",
    "steps_per_second": "Steps kept a second",
    "steps": "Steps kept",
    "duration_s": "Duration",
    "interruptions": "Interruptions",
    "nodes_down": "Nodes down, mean over time",
}


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    text_columns: int = 1  # the rest hold numbers


def design(point: Point) -> dict[str, str]:
    interval = point.design["checkpoint_interval_s"]
    facts = {
        "GPUs in the job": quantity(float(point.design["gpus"])),
        "Sites": quantity(float(point.design["sites"])),
        "Healthy step": quantity(float(point.design["healthy_step_time_s"]), SECONDS),
        "Checkpoint interval": duration(float(interval)) if interval.notnull() else "none",
    }
    if point.design["sync_time_s"] > 0:
        facts["Sync between sites"] = duration(float(point.design["sync_time_s"]))
    return facts | {"Replicas": quantity(point.replica_count)}


def metrics(point: Point) -> Table:
    rows = []
    for name, label in _METRICS.items():
        if name in point.replicas and point.replicas[name].notnull().any():
            metric = summary.summarise(point.replicas[name])
            unit = _metric_unit(name, metric.mean)
            percentiles = [quantity(value, unit, metric.half_width) for value in (metric.p05, metric.p50, metric.p95)]
            rows.append([label, *_mean_and_interval(metric, unit), *percentiles])
    return Table(["Metric", "Mean", "95% interval", "P05", "Median", "P95"], rows)


def time_budget(point: Point) -> Table:
    rows = [
        [part, BUDGET_PARTS[part], *_mean_and_interval(share, PERCENT)]
        for part, share in summary.time_budget(point).items()
    ]
    return Table(["Part", "Spent on", "Share", "95% interval"], rows, text_columns=2)


def faults_by_cause(point: Point) -> Table:
    causes = summary.faults_by_cause(point)
    total = sum(count.mean for count in causes.values())
    rows = [
        [cause, *_mean_and_interval(count, ONE), quantity(count.mean / total, PERCENT)]
        for cause, count in causes.items()
    ]
    return Table(["Cause", "Faults in a run", "95% interval", "Share of faults"], rows)


def audits(point: Point) -> Table:
    rows = [
        [
            quantity(audit.replica),
            f"{audit.estimate_s:,.4f} s",
            f"{audit.simulated_s:,.4f} s",
            f"{audit.estimated_slowdown:.2%}",
            f"{audit.simulated_slowdown:.2%}",
        ]
        for audit in summary.audited_slowdowns(point).dropna().itertuples()
    ]
    return Table(["Replica", "Estimated step", "Simulated step", "Estimated slowdown", "Simulated slowdown"], rows)


def _metric_unit(name: str, typical: float) -> Unit:
    return {"goodput": PERCENT, "duration_s": time_unit(typical)}.get(name, count_unit(typical))


def _mean_and_interval(values: summary.Summary, unit: Unit) -> list[str]:
    return [formatting.mean(values, unit), formatting.interval(values, unit)]
