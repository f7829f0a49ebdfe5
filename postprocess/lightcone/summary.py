"""Statistics over replicas."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr
from scipy import stats

from lightcone.reader import BUDGET_PARTS, Point


@dataclass(frozen=True)
class Summary:
    """One quantity over the replicas that have it. With no replica all is NaN; with one, the interval is."""

    count: int
    mean: float
    half_width: float  # of the mean's 95% Student t interval; exactly 0 if the replicas are identical
    p05: float
    p50: float
    p95: float

    @property
    def low(self) -> float:
        return self.mean - self.half_width

    @property
    def high(self) -> float:
        return self.mean + self.half_width


def summarise(by_replica: xr.DataArray) -> Summary:
    values = pd.Series(by_replica.values, dtype=float).dropna()
    if len(values) < 2:
        half_width = math.nan
    elif np.allclose(values, values.iloc[0], rtol=1e-12, atol=0):  # rounding is not spread
        half_width = 0.0
    else:
        half_width = float(stats.t.ppf(0.975, len(values) - 1) * values.sem())
    p05, p50, p95 = values.quantile([0.05, 0.5, 0.95])
    return Summary(len(values), float(values.mean()), half_width, p05, p50, p95)


def time_budget(point: Point) -> dict[str, Summary]:
    """Shares of GPU time, by part."""
    return {part: summarise(point.time_budget[part]) for part in BUDGET_PARTS}


def faults_by_cause(point: Point) -> dict[str, Summary]:
    """Faults in a run, the commonest cause first. Causes that never struck are left out."""
    causes = {str(counts["cause"].item()): summarise(counts) for counts in point.failures.transpose("cause", ...)}
    struck = [cause for cause, count in causes.items() if count.mean > 0]
    return {cause: causes[cause] for cause in sorted(struck, key=lambda cause: -causes[cause].mean)}


def audited_slowdowns(point: Point) -> pd.DataFrame:
    """The audits, with each step time also as a slowdown: its excess over the healthy step, as a share of that."""
    healthy = float(point.design["healthy_step_time_s"])
    return point.audits.assign(
        estimated_slowdown=point.audits["estimate_s"] / healthy - 1,
        simulated_slowdown=point.audits["simulated_s"] / healthy - 1,
    )
