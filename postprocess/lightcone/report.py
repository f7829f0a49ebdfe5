"""Chooses the report's sections, and joins them into one HTML page."""

import base64
from collections.abc import Callable
from dataclasses import dataclass

import jinja2
from matplotlib.figure import Figure

from lightcone import plots, tables
from lightcone.answer import answer, unfinished_warning
from lightcone.formatting import quantity
from lightcone.reader import Point, Results


@dataclass(frozen=True)
class Section:
    title: str
    text: str
    figure: Figure | None = None
    table: tables.Table | None = None


def _goodput_over_time(point: Point) -> Section:
    title = "Goodput over time"
    if point.series.sizes["time"] == 0:
        return Section(title, "The results hold no time series.")
    text = (
        "Goodput is the work kept, over the work that the same job would do in the same time with no faults,"
        " checkpoints or waiting between sites."
    )
    if point.series["goodput"].isnull().any():
        text += " Each bin covers only the replicas that were still running."
    return Section(title, text, plots.goodput_over_time(point))


def _goodput_distribution(point: Point) -> Section:
    title = "Goodput across replicas"
    if point.replica_count == 1:
        return Section(title, "One replica shows no spread. Run more, with --replicas, to see how much is chance.")
    text = (
        "Each replica is the same run with other random faults. The bars show how far one run may stray;"
        " the interval shows how well the mean is known."
    )
    return Section(title, text, plots.goodput_distribution(point))


def _time_budget(point: Point) -> Section:
    text = "Where the job's GPU time goes. The parts sum to 100%, and the productive part is the goodput."
    return Section("Time budget", text, plots.time_budget(point), tables.time_budget(point))


def _faults(point: Point) -> Section:
    title, table = "Faults by cause", tables.faults_by_cause(point)
    if not table.rows:
        return Section(title, "No faults occurred.")
    text = "Not every fault interrupts the job: some hit a spare, only slow the network, or come during a recovery."
    return Section(title, text, plots.faults_by_cause(point), table)


def _metrics(point: Point) -> Section:
    text = (
        "The 95% interval is that of the mean, and needs replicas that differ. It covers chance, not errors in the"
        " scenario's inputs. P05 and P95 are percentiles of the replicas."
    )
    return Section("Metrics", text, table=tables.metrics(point))


def _audits(point: Point) -> Section:
    title, table = "Audits of the step-time estimate", tables.audits(point)
    if not table.rows:
        return Section(title, "This run made no audits.")
    text = (
        "The time of a step on a damaged cluster is estimated. Each audit simulates one such state in full;"
        " the estimate is good where the two slowdowns, relative to the healthy step, agree."
    )
    return Section(title, text, table=table)


_SECTIONS: tuple[Callable[[Point], Section], ...] = (
    _goodput_over_time,
    _goodput_distribution,
    _time_budget,
    _faults,
    _metrics,
    _audits,
)


def render(results: Results) -> str:
    """The whole page. It refers to no other file, and the same results give the same text."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("lightcone"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(data_url=_data_url, quantity=quantity)
    chapters = [_chapter(results.point(int(number))) for number in results.points["point"].values]
    return environment.get_template("report.html").render(results=results, chapters=chapters)


def _chapter(point: Point) -> dict[str, object]:
    return {
        "number": point.number,
        "answer": answer(point),
        "warning": unfinished_warning(point),
        "design": tables.design(point),
        "sections": (section(point) for section in _SECTIONS if point.replica_count > 0),  # lazy: figures are large
    }


def _data_url(figure: Figure) -> str:
    return "data:image/svg+xml;base64," + base64.b64encode(plots.to_svg(figure)).decode()
