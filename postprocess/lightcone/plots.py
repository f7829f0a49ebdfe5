"""One function a figure. Each takes a point with at least one replica, and leaves pyplot's state alone."""

import io
import warnings

import numpy as np
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter, StrMethodFormatter

from lightcone import formatting, summary
from lightcone.formatting import ONE, PERCENT, Unit
from lightcone.reader import Point

# Blue and orange differ in grey print and to colour-blind readers.
_BLUE, _PALE_BLUE, _ORANGE, _INK = "#1f5f9f", "#c3d8ec", "#e8963c", "#1c2430"
_LONGEST_LABEL = 36  # characters
_MOST_CAUSES = 12

_STYLE = [
    "default",
    {
        "axes.axisbelow": True,
        "axes.edgecolor": "#8a94a3",
        "axes.spines.right": False,
        "axes.spines.top": False,
        "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
        "font.size": 9,
        "grid.color": "#e4e8ee",
        "legend.frameon": False,
        "svg.fonttype": "none",  # the browser draws text, so names in any script show
        "svg.hashsalt": "lightcone",  # the same results give the same bytes
    },
]


def goodput_over_time(point: Point) -> Figure:
    """The mean and the 5th to 95th percentile, in each bin, of the replicas that were still running."""
    goodput = point.series["goodput"].to_pandas()
    end = float(point.replicas["duration_s"].max())
    unit = formatting.time_unit(end)
    edges = np.append(goodput.columns, end) / unit.size
    with style.context(_STYLE):
        axes = _axes(height=3.0)
        axes.stairs(goodput.mean(), edges, baseline=None, color=_BLUE, linewidth=1.4, zorder=3, label="Mean")
        if point.replica_count > 1:
            low, high = goodput.quantile([0.05, 0.95]).to_numpy()
            axes.stairs(high, edges, baseline=low, fill=True, color=_PALE_BLUE, label="5th to 95th percentile")
            _legend(axes)
        axes.set(xlabel=f"Time ({unit.suffix.strip()})", ylabel="Goodput", xlim=(0, edges[-1]))
        axes.set_ylim(0, 1.03 * max(1, goodput.max().max()))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.grid(axis="y")
    return axes.figure


def goodput_distribution(point: Point) -> Figure:
    """A histogram of the replicas' goodput, with its mean and the mean's 95% interval."""
    values = point.replicas["goodput"].values
    goodput = summary.summarise(point.replicas["goodput"])
    with style.context(_STYLE):
        axes = _axes(height=2.6)
        if goodput.half_width > 0:
            axes.hist(values, bins="sqrt", color=_PALE_BLUE, edgecolor=_BLUE, linewidth=0.6)
            axes.axvspan(goodput.low, goodput.high, color=_ORANGE, alpha=0.4, linewidth=0, label="95% interval")
        else:
            axes.bar(goodput.mean, goodput.count, width=0.02, color=_PALE_BLUE, edgecolor=_BLUE, linewidth=0.6)
            axes.set_xlim(-0.02, 1.02)
        axes.axvline(goodput.mean, color=_INK, linewidth=1.2, label=f"Mean, {formatting.mean(goodput, PERCENT)}")
        axes.set(xlabel="Goodput of a whole run", ylabel="Replicas")
        axes.xaxis.set_major_formatter(PercentFormatter(1))
        axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
        _legend(axes)
    return axes.figure


def time_budget(point: Point) -> Figure:
    """The mean share of GPU time in each part of the budget."""
    shares = summary.time_budget(point)
    with style.context(_STYLE):
        axes = _bars(shares, PERCENT, [_BLUE if part == "productive" else _ORANGE for part in shares])
        axes.set_xlabel("Share of GPU time")
        axes.xaxis.set_major_formatter(PercentFormatter(1))
    return axes.figure


def faults_by_cause(point: Point) -> Figure:
    """The mean count of faults in a run, for the commonest causes."""
    causes = summary.faults_by_cause(point)
    shown = dict(list(causes.items())[:_MOST_CAUSES])
    with style.context(_STYLE):
        axes = _bars(shown, ONE, [_ORANGE])
        selection = f" (the {len(shown)} commonest of {len(causes)} causes)" if len(shown) < len(causes) else ""
        axes.set_xlabel(f"Faults in a run{selection}")
        axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.10g}"))
    return axes.figure


def to_svg(figure: Figure) -> bytes:
    svg = io.BytesIO()
    with style.context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")  # the browser does
        figure.savefig(svg, format="svg", metadata={"Date": None})
    return svg.getvalue()


def _axes(height: float) -> Axes:
    return Figure(figsize=(8, height), layout="constrained").subplots()


def _legend(axes: Axes) -> None:
    axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, borderaxespad=0)


def _bars(values: dict[str, summary.Summary], unit: Unit, colours: list[str]) -> Axes:
    axes = _axes(height=0.7 + 0.24 * len(values))
    rows = range(len(values))
    bars = axes.barh(rows, [value.mean for value in values.values()], height=0.7, color=colours)
    axes.bar_label(bars, [formatting.mean(value, unit) for value in values.values()], padding=4)
    axes.set_yticks(rows, [_label(name) for name in values], parse_math=False)
    axes.tick_params(axis="y", length=0)
    axes.invert_yaxis()
    axes.margins(x=0.1, y=0.02)
    axes.grid(axis="x")
    return axes


def _label(name: str) -> str:
    """A user's name as one short line. XML cannot hold control characters."""
    line = "".join(character if character.isprintable() else " " for character in name)
    return line if len(line) <= _LONGEST_LABEL else line[: _LONGEST_LABEL - 1] + "…"
