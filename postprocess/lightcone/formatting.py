"""Numbers as a reader wants them."""

import math
from dataclasses import dataclass
from decimal import Decimal

from lightcone.summary import Summary

MISSING = "\N{EM DASH}"


@dataclass(frozen=True)
class Unit:
    size: float = 1.0  # in the file's units
    suffix: str = ""


ONE = Unit()
PERCENT = Unit(0.01, "%")
SECONDS = Unit(1, " s")


def time_unit(seconds: float) -> Unit:
    """The largest unit of which there are at least two."""
    units = (Unit(86_400, " days"), Unit(3600, " h"), Unit(60, " min"))
    return next((unit for unit in units if seconds >= 2 * unit.size), SECONDS)


def count_unit(count: float) -> Unit:
    units = (Unit(1e12, " trillion"), Unit(1e9, " billion"), Unit(1e6, " million"))
    return next((unit for unit in units if count >= unit.size), ONE)


def quantity(value: float, unit: Unit = ONE, half_width: float = 0.0) -> str:
    """Three significant digits, or as many more as tell the ends of an interval of this half-width from its middle.

    A value with an interval keeps its trailing zeros, so that it lines up with the interval's ends.
    """
    if not math.isfinite(value):
        return MISSING
    scaled = value / unit.size
    decimals = 2 - Decimal(f"{scaled:.2e}").adjusted() if scaled else 0  # rounded first: 9.999 is 10.0
    if half_width > 0:
        decimals = max(decimals, -math.floor(math.log10(half_width / unit.size)))
    decimals = min(max(decimals, 0), 9)
    text = f"{round(scaled, decimals) + 0.0:,.{decimals}f}"  # adding 0 turns -0 into 0
    if "." in text and not half_width > 0:
        text = text.rstrip("0").rstrip(".")
    return text + unit.suffix


def mean(summary: Summary, unit: Unit = ONE) -> str:
    return quantity(summary.mean, unit, summary.half_width)


def interval(summary: Summary, unit: Unit = ONE) -> str:
    if not summary.half_width > 0:
        return MISSING
    return f"{quantity(summary.low, unit, summary.half_width)} to {quantity(summary.high, unit, summary.half_width)}"


def duration(seconds: float) -> str:
    return quantity(seconds, time_unit(seconds))


def counted(count: float, noun: str) -> str:
    text = quantity(count)
    return f"{text} {noun}" if text == "1" else f"{text} {noun}s"
