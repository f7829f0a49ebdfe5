"""The few sentences that open a report."""

from lightcone import formatting
from lightcone.formatting import PERCENT, count_unit, counted, quantity, time_unit
from lightcone.reader import BUDGET_PARTS, Point
from lightcone.summary import summarise, time_budget


def answer(point: Point) -> list[str]:
    if point.replica_count == 0:
        return ["No replica of this design has results."]
    return [_goodput(point), _speed(point), _duration(point), _interruptions(point), _largest_loss(point)]


def unfinished_warning(point: Point) -> str | None:
    unfinished = _unfinished(point)
    if unfinished == 0:
        return None
    return (
        f"Unfinished: {unfinished:,} of {counted(point.replica_count, 'replica')} hit the time limit before the target."
        " Every figure here counts such a replica up to that limit, so the real finish time is later than shown."
    )


def _unfinished(point: Point) -> int:
    return int((point.replicas["finished"] == 0).sum())


def _goodput(point: Point) -> str:
    goodput = summarise(point.replicas["goodput"])
    opening = f"Goodput is {formatting.mean(goodput, PERCENT)}"
    if goodput.count == 1:
        return f"{opening} (one replica, so no interval)."
    if goodput.half_width == 0:
        return f"{opening} (the same in all {goodput.count:,} replicas)."
    return f"{opening} (95% interval {formatting.interval(goodput, PERCENT)}, from {goodput.count:,} replicas)."


def _speed(point: Point) -> str:
    has_tokens = "tokens_per_second" in point.replicas and point.replicas["tokens_per_second"].notnull().any()
    work = "tokens" if has_tokens else "steps"
    speed = summarise(point.replicas[f"{work}_per_second"]).mean
    return f"The job keeps {quantity(speed, count_unit(speed))} {work} a second."


def _duration(point: Point) -> str:
    duration = summarise(point.replicas["duration_s"])
    unit = time_unit(duration.mean)
    mean = formatting.mean(duration, unit)
    if _unfinished(point) == point.replica_count:
        return f"It has not reached its target after {mean}."
    if _unfinished(point) > 0:
        return f"It needs more than {mean} on average to finish."
    if duration.half_width > 0:
        p95 = quantity(duration.p95, unit, duration.half_width)
        return f"It finishes in {mean} on average, and within {p95} at the 95th percentile."
    return f"The run takes {mean}."


def _interruptions(point: Point) -> str:
    interruptions = summarise(point.replicas["interruptions"])
    if interruptions.mean == 0:
        return "It is never interrupted."
    average = " on average" if interruptions.half_width > 0 else ""
    sites = ", summed over its sites" if point.design["sites"] > 1 else ""
    return f"It has {counted(interruptions.mean, 'interruption')}{average}{sites}."


def _largest_loss(point: Point) -> str:
    # A share below 1e-12 is rounding.
    losses = {part: share for part, share in time_budget(point).items() if part != "productive" and share.mean > 1e-12}
    if not losses:
        return "No GPU time is lost."
    part = max(losses, key=lambda part: losses[part].mean)
    return f"The largest loss is {BUDGET_PARTS[part]}, at {formatting.mean(losses[part], PERCENT)} of GPU time."
