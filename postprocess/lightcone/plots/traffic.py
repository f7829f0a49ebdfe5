"""Figures of a step, and of the packet model's series."""

from collections.abc import Mapping

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from lightcone import formatting
from lightcone.formatting import ONE, PERCENT, Unit
from lightcone.plots import style
from lightcone.plots.style import BLUE, COLOURS, DASHES, INK, ORANGE, PALE_BLUE, styled
from lightcone.traffic import Packets, Step

_MOST_PORTS = 16


@styled
def step_breakdown(step: Step) -> Figure:
    """The parts of the step that take any time, the longest first."""
    times = step.parts
    unit = formatting.time_unit(step.step_time_s)
    axes = style.new_axes(0.75 + 0.25 * len(times))
    colours = np.where(times.index == "compute", BLUE, ORANGE)
    axes.barh(range(len(times)), times / unit.size, height=0.7, color=colours)
    for row, time in enumerate(times):
        style.note(axes, formatting.quantity(time, unit), time / unit.size, row)
    style.name_rows(axes, list(times.index))
    axes.margins(x=0.12)
    axes.set_xlabel(f"Time in a step ({unit.name}), as a mean over GPUs")
    return axes.figure


@styled
def step_breakdowns(steps: Mapping[str, Step]) -> Figure:
    """Several steps by their names, as stacked bars."""
    unit = formatting.time_unit(max(step.step_time_s for step in steps.values()))
    axes = style.new_axes(max(1.8, 0.75 + 0.4 * len(steps)))
    ends = np.zeros(len(steps))
    for index, part in enumerate(dict.fromkeys(part for step in steps.values() for part in step.parts.index)):
        times = np.array([step.parts.get(part, 0) for step in steps.values()]) / unit.size
        axes.barh(range(len(steps)), times, height=0.6, left=ends, color=COLOURS[index % len(COLOURS)], label=part)
        ends = ends + times
    style.name_rows(axes, [style.label(name, 30, 2) for name in steps])
    axes.set_xlabel(f"Time in a step ({unit.name})")
    style.side_legend(axes)
    return axes.figure


@styled
def link_use(step: Step) -> Figure:
    """Each tier's use over the whole step and in its busiest moment, and the mean use of its busiest link."""
    tiers = step.tiers
    rows = range(tiers.sizes["tier"])
    axes = style.new_axes(1.05 + 0.3 * len(rows))
    axes.barh(rows, tiers["peak_use"], height=0.65, color=PALE_BLUE, label="Tier, at its peak")
    axes.barh(rows, tiers["mean_use"], height=0.65, color=BLUE, label="Tier, over the step")
    busiest = step.links[["tier", "mean_use"]].to_dataframe().groupby("tier")["mean_use"].max()
    uses = busiest.reindex(tiers["tier"].values)
    axes.plot(uses, rows, "D", color=ORANGE, markeredgecolor=INK, clip_on=False, label="Busiest link, over the step")
    style.name_rows(axes, [style.label(tier) for tier in tiers["tier"].values])
    axes.set(xlabel="Share of the links' payload rate", xlim=(0, 1))
    style.ticks_in(axes.xaxis, PERCENT)
    style.legend(axes, 3)
    return axes.figure


@styled
def link_use_over_time(step: Step) -> Figure:
    count = step.tiers.sizes["tier"]
    panels = style.new_axes(0.6 + 0.8 * count, count, sharex=True, squeeze=False)[:, 0]
    unit = formatting.time_unit(step.step_time_s)
    edges = _edges(step.tiers, step.step_time_s, unit)
    for axes, use in zip(panels, step.tiers["use"], strict=True):
        axes.stairs(use.values, edges, fill=True, color=BLUE)
        axes.set_title(f"Use of {style.label(use['tier'].item())} links", pad=3)
        axes.set(xlim=(0, edges[-1]), ylim=(0, max(0.01, 1.05 * float(use.max()))))
        style.ticks_in(axes.yaxis, PERCENT)
    panels[-1].set_xlabel(f"Time in the step ({unit.name})")
    return panels[0].figure


@styled
def packet_tiers(packets: Packets) -> Figure:
    """For each tier over time: the deepest queue, the use, the time paused, and marks and drops if there are any."""
    tiers = packets.tiers
    size = formatting.metric_unit(float(tiers["queue"].max()), "B")
    rows = {"queue": (f"Deepest\nqueue ({size.name})", size), "use": ("Use", PERCENT)}
    rare = {"paused": ("Time paused", PERCENT), "marks": ("Marks\nin a bin", ONE), "drops": ("Drops\nin a bin", ONE)}
    rows |= {name: row for name, row in rare.items() if tiers[name].any()}
    panels = style.new_axes(0.6 + 1.2 * len(rows), len(rows), sharex=True)
    time = formatting.time_unit(packets.duration_s)
    edges = _edges(tiers, packets.duration_s, time)
    for axes, (name, (title, unit)) in zip(panels, rows.items(), strict=True):
        for index, values in enumerate(tiers[name]):
            look = {"color": COLOURS[index % len(COLOURS)], "linestyle": DASHES[index % len(DASHES)]}
            tier = style.label(values["tier"].item())
            axes.stairs(values.values, edges, baseline=None, linewidth=1.2, label=tier, **look)
        _finish_series(axes, title, unit, edges[-1])
    style.legend(panels[0], 5)
    panels[-1].set_xlabel(f"Time ({time.name})")
    panels[0].figure.align_ylabels()
    return panels[0].figure


@styled
def port_queues(packets: Packets) -> Figure:
    """The queues of the deepest ports over time."""
    ports = packets.ports.isel(port=slice(_MOST_PORTS))
    count = ports.sizes["port"]
    time, size = formatting.time_unit(packets.duration_s), formatting.metric_unit(float(ports["queue"].max()), "B")
    axes = style.new_axes(max(1.8, 0.8 + 0.2 * count))
    edges, queues = _edges(ports, packets.duration_s, time), ports["queue"].values / size.size
    mesh = axes.pcolormesh(edges, np.arange(count + 1) - 0.5, queues, cmap="Blues", vmin=0, rasterized=True)
    axes.figure.colorbar(mesh, label=f"Queue ({size.name})", pad=0.02)
    style.name_rows(axes, [style.label(name, 40) for name in ports["name"].values])
    axes.grid(visible=False)
    axes.set_xlabel(f"Time ({time.name})")
    return axes.figure


@styled
def sender_rates(packets: Packets) -> Figure:
    """The mean and range of the recorded senders' rates, and the mean that congestion control allowed them."""
    rates = 8 * packets.senders["rate"].to_pandas()
    time, unit = formatting.time_unit(packets.duration_s), formatting.metric_unit(rates.max().max(), "b/s")
    edges = _edges(packets.senders, packets.duration_s, time)
    allowed = 8 * packets.senders["allowed_rate"].to_pandas().mean()
    axes = style.new_axes(2.8)
    axes.stairs(rates.max(), edges, baseline=rates.min(), fill=True, color=PALE_BLUE, label="Slowest to fastest")
    axes.stairs(rates.mean(), edges, baseline=None, color=BLUE, linewidth=1.4, label="Mean")
    if allowed.notna().any():
        axes.stairs(allowed, edges, baseline=None, color=ORANGE, linestyle="--", linewidth=1.2, label="Mean allowed")
    _finish_series(axes, f"Rate of a sender ({unit.name})", unit, edges[-1])
    axes.set_xlabel(f"Time ({time.name})")
    style.legend(axes, 3)
    return axes.figure


def _edges(series: xr.Dataset, end_s: float, unit: Unit) -> list[float]:
    return [time / unit.size for time in (*series["time"].values, end_s)]


def _finish_series(axes: Axes, title: str, unit: Unit, end: float) -> None:
    axes.set(ylabel=title, xlim=(0, end or 1), ylim=(0, None))
    axes.grid(axis="y")
    style.ticks_in(axes.yaxis, unit)
