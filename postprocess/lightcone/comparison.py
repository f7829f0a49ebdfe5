"""Sets the design points of one or several studies side by side."""

import json
import math
import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path

import pandas as pd

from lightcone import scenario, summary
from lightcone.costs import Costs, Prices, costs_of, prices_for
from lightcone.results import Decision, Point, Results
from lightcone.samples import Samples, samples_of
from lightcone.summary import TAIL, Summary, paired_change, summarise
from lightcone.traffic import Step

# A factor is something in which designs differ: a swept key, or one of these two. Its values are its levels.
VARIANT, STUDY = "variant", "study"
# A change that the program has not judged is a tie if it is below this share, however sure it is.
NEGLIGIBLE = 1e-5


@dataclass(frozen=True, eq=False)
class Design:
    """A design point of one of the compared studies."""

    number: int  # counted on through the studies
    study: Results
    point: Point
    levels: dict[str, str]  # of each factor: the study, the variant and each swept key

    @property
    def label(self) -> str:
        """The design's levels as text, with each key cut short."""
        words = [
            level if factor in (STUDY, VARIANT) else f"{_shortened(factor)} = {level}"
            for factor, level in self.levels.items()
        ]
        return ", ".join(words) or f"point {self.point.number}"


@dataclass(frozen=True, eq=False)
class Outcome:
    """A design that has replicas. Changes are paired with the reference's replicas, and are shares of its mean."""

    design: Design
    costs: Costs
    speeds: Samples
    speed: Summary
    finish: Summary  # in seconds
    cost: Summary
    speed_change: Summary
    cost_change: Summary
    ranked_speed: float  # the means, as pairing gives them where designs have unequal replicas
    ranked_cost: float
    p90_s: float  # of the finish; infinite if a decision found that it lies among replicas that met their time limit


@dataclass(frozen=True)
class Upgrade:
    """The change from one design to another.

    Its gain is the cost of the GPUs that the old design would need to keep up, less the new one's higher running cost.
    """

    old: Outcome
    new: Outcome
    speed_change: Summary

    @property
    def price(self) -> float:
        return self.new.costs.capital - self.old.costs.capital

    @property
    def mean_payback_s(self) -> float:
        return self.payback_s(self.speed_change.mean)

    def gain_a_second(self, speed_change: float) -> float:
        running = self.new.costs.running_a_second - self.old.costs.running_a_second
        return speed_change * self.old.costs.gpus_a_second - running

    def payback_s(self, speed_change: float) -> float:
        gain = self.gain_a_second(speed_change)
        if math.isnan(gain):
            return math.nan
        return max(self.price, 0) / gain if gain > 0 else math.inf


class Comparison:
    """Designs side by side, each against the reference, which is the first design that has replicas.

    The winner and the verdicts of a finished study are those that the program stored. Only what the program has not
    judged is judged here: the designs of an unfinished study, and those of different studies against each other.

    Where all reach the same target, `finish` is their duration. Otherwise it is the time that each would need for the
    reference's mean work, so that `cost` is always that of the same job.
    """

    def __init__(self, studies: Sequence[Results], prices: Prices | None = None) -> None:
        self.studies = studies
        self.designs: list[Design] = []
        for study, name in zip(studies, names_of(studies), strict=True):
            own = {STUDY: name} if len(studies) > 1 else {}
            for number in study.numbers:
                point = study.point(number)
                index = len(self.designs) if len(studies) > 1 else number
                self.designs.append(Design(index, study, point, own | _levels(study, point)))
        done = [design for design in self.designs if design.point.replica_count > 0]
        self.prices = prices_for([design.point for design in done], prices or Prices())
        # A decision knows only of its own study's designs.
        self.decision: Decision | None = studies[0].decision if len(studies) == 1 else None
        self.work = summary.work_of(design.point for design in done)
        targets = [scenario.target_of(design.point.settings) for design in done]
        reached = bool(self.decision) or all(design.point.replicas["finished"].all() for design in done)
        self.has_target = reached and all(target and target == targets[0] for target in targets)
        self.outcomes = [self._outcome(design, done[0]) for design in done]

    @property
    def reference(self) -> Outcome:
        return self.outcomes[0]

    @cached_property
    def fastest(self) -> Outcome:
        """The winner that `lightcone run` named. Of several studies, it is the fastest of their winners."""
        return _fastest([it for it in self.outcomes if not self._is_judged(it) or _has_won(it.design)])

    @cached_property
    def cheapest(self) -> Outcome:
        """The design with the lowest cost."""
        return min(self.outcomes, key=lambda outcome: (math.isnan(outcome.ranked_cost), outcome.ranked_cost))

    @cached_property
    def leader(self) -> Outcome:
        """The design that a decision recommends or finds nearest, if that has replicas. Otherwise it is the fastest."""
        numbers = [self.decision[role] for role in ("recommended", "nearest")] if self.decision else []
        return next((outcome for outcome in self.outcomes if outcome.design.number in numbers), self.fastest)

    @cached_property
    def frontier(self) -> list[Outcome]:
        """The designs that no other beats both in mean cost and in the P90 finish, the cheapest first."""
        if self.decision and self.prices.gpu_hour is None:
            by_number = {outcome.design.number: outcome for outcome in self.outcomes}
            return [by_number[number] for number in self.decision["frontier"]]
        known = (outcome for outcome in self.outcomes if math.isfinite(outcome.cost.mean + outcome.p90_s))
        front: list[Outcome] = []
        for outcome in sorted(known, key=lambda outcome: (outcome.cost.mean, outcome.p90_s)):
            if not front or outcome.p90_s < front[-1].p90_s:
                front.append(outcome)
        return front

    @cached_property
    def ties(self) -> list[Outcome]:
        """The designs that the replicas cannot tell from the fastest, which among many is fastest partly by luck."""
        others = [outcome for outcome in self.outcomes if outcome is not self.fastest]
        tail = min(TAIL, 2 * TAIL / max(len(others), 1))

        def is_tied(outcome: Outcome) -> bool:
            if self._is_judged(outcome) and outcome.design.study is self.fastest.design.study:
                return outcome.design.point.standing == "tie"
            return judge(paired_change(outcome.speeds, self.fastest.speeds, tail)) in ("tie", "better")

        return list(filter(is_tied, others))

    def verdict(self, outcome: Outcome) -> str:
        """How a design's speed compares with the reference's: reference, better, worse, tie or undecided."""
        if self._is_judged(outcome) and outcome.design.study is self.reference.design.study:
            return outcome.design.point.verdict
        return "reference" if outcome is self.reference else judge(outcome.speed_change)

    @cached_property
    def factors(self) -> dict[str, list[str]]:
        """The levels of each factor that has several, in the studies' order."""
        table = pd.DataFrame([design.levels for design in self.designs])
        levels = {str(factor): list(table[factor].dropna().unique()) for factor in table}
        return {factor: values for factor, values in levels.items() if len(values) > 1}

    def slice(self, *free: str) -> dict[tuple[str, ...], Outcome]:
        """By their levels of the `free` factors, the designs that are otherwise as `held` says."""
        held = self.held(*free)
        return {
            tuple(outcome.design.levels[factor] for factor in free): outcome
            for outcome in self.outcomes
            if outcome.design.levels.keys() >= set(free) and outcome.design.levels.items() >= held.items()
        }

    def held(self, *free: str) -> dict[str, str]:
        """The other factors' levels in the fastest design that has the `free` ones."""
        having = [outcome for outcome in self.outcomes if outcome.design.levels.keys() >= set(free)]
        if not having:
            return {}
        levels = (self.fastest if self.fastest in having else _fastest(having)).design.levels
        return {factor: level for factor, level in levels.items() if factor in self.factors and factor not in free}

    def upgrades(self, *, stages: bool = False) -> list[Upgrade]:
        """Each purchase on the frontier over the next cheaper one, or with `stages` each design over the one before it.

        Designs with the same parts are one purchase, at its fastest.
        """
        ladder = list(self.outcomes)
        if not stages:
            slowest_first = sorted(self.frontier, key=lambda it: (it is self.fastest, it.ranked_speed))
            purchases = {_purchase(outcome): outcome for outcome in slowest_first}
            ladder = sorted(purchases.values(), key=lambda it: (it.costs.capital, it.costs.running_a_second))
        return [Upgrade(old, new, paired_change(new.speeds, old.speeds)) for old, new in pairwise(ladder)]

    def to_dataframe(self) -> pd.DataFrame:
        """A row for each design that has replicas: its levels, and the means and 95% intervals of its outcome."""
        units = {"speed": f"{self.work}/s", "finish": "s", "cost": self.prices.currency}
        units |= {"speed_change": "1", "cost_change": "1"}
        rows = {}
        for outcome in self.outcomes:
            row = rows[outcome.design.number] = dict[str, object](outcome.design.levels)
            for name in units:
                values = getattr(outcome, name)
                row |= {name: values.mean, f"{name}_low": values.low, f"{name}_high": values.high}
        table = pd.DataFrame.from_dict(rows, orient="index").rename_axis("design")
        table.attrs["units"] = {name + end: unit for name, unit in units.items() for end in ("", "_low", "_high")}
        return table

    def _is_judged(self, outcome: Outcome) -> bool:
        """Whether the program has ranked this design's study, by the same speed that this comparison uses."""
        return outcome.design.study.statistics.attrs.get("ranked_by") == summary.speed_metric(self.work)

    def _outcome(self, design: Design, reference: Design) -> Outcome:
        reference_speeds = summary.speed(reference.point, self.work)
        work = float((reference_speeds.values * reference.point.replicas["duration_s"]).mean()) or math.nan

        def finishes(point: Point) -> Samples:
            if self.has_target:
                return samples_of(point, "duration_s")
            speeds = summary.speed(point, self.work)
            keeps_work = bool(speeds.values.min() > 0)  # a replica that keeps nothing would never finish
            return speeds.into(work if keeps_work else math.nan)

        def bills_of(point: Point) -> Samples:
            if self.has_target and self.prices.gpu_hour is None:
                return samples_of(point, "cost")
            return finishes(point).times(costs_of(point, self.prices).total_a_second)

        costs, speeds = costs_of(design.point, self.prices), summary.speed(design.point, self.work)
        bills, reference_bills = bills_of(design.point), bills_of(reference.point)
        speed_change, cost_change = paired_change(speeds, reference_speeds), paired_change(bills, reference_bills)
        finish = summarise(finishes(design.point))
        stored = design.study.race["p90_finish_s"].sel(point=design.point.number) if self.decision else None
        return Outcome(
            design=design,
            costs=costs,
            speeds=speeds,
            speed=summarise(speeds),
            finish=finish,
            cost=summarise(bills.times(_luck_of(design)) if self.decision else bills),
            speed_change=speed_change,
            cost_change=cost_change,
            ranked_speed=_paired_mean(speeds, reference_speeds, speed_change),
            ranked_cost=_paired_mean(bills, reference_bills, cost_change),
            p90_s=float(stored) if self.has_target and stored is not None else finish.p90,
        )


def judge(change: Summary) -> str:
    """Returns the verdict on a paired change that the program has not judged, such as one between two studies."""
    if math.isnan(change.half_width):
        return "undecided"
    if abs(change.mean) <= NEGLIGIBLE or change.low <= 0 <= change.high:
        return "tie"
    return "better" if change.mean > 0 else "worse"


def names_of(studies: Sequence[Results] | Sequence[Step]) -> list[str]:
    """Returns the scenarios' names if those differ, or else the parts of their paths that tell the folders apart."""
    names = [study.name for study in studies]
    if len(set(names)) == len(names):
        return names
    folders = [Path(os.path.abspath(study.folder)) for study in studies]  # noqa: PTH100 (links keep their names)
    names = [str(folder.relative_to(os.path.commonpath([it.parent for it in folders]))) for folder in folders]
    return names if len(set(names)) == len(names) else [f"{name} ({at + 1})" for at, name in enumerate(names)]


def _shortened(key: str) -> str:
    """Returns a key's last two words. A site's own key stays whole, since its number alone would say nothing."""
    return key if key.startswith("sites.") else ".".join(key.split(".")[-2:])


def _luck_of(design: Design) -> float:
    """Returns the factor by which a decision has scaled a design's cost, to compare it with those of more replicas."""
    mean = float(design.point.replicas["cost"].mean())
    return float(design.study.race["cost"].sel(point=design.point.number)) / mean if mean > 0 else 1.0


def _purchase(outcome: Outcome) -> tuple[float, ...]:
    return outcome.costs.capital, *map(outcome.design.point.fact, ("gpus_owned", "fabric_power_w"))


def _has_won(design: Design) -> bool:
    return bool(design.point.number == design.study.statistics.attrs["best"])


def _fastest(outcomes: Sequence[Outcome]) -> Outcome:
    return max(outcomes, key=lambda outcome: outcome.ranked_speed)


def _paired_mean(ours: Samples, theirs: Samples, change: Summary) -> float:
    """Returns our mean as pairing implies it, so that a design does not win by having only its lucky replicas done."""
    return float(theirs.values.mean()) * (1 + change.mean) if change.count else float(ours.values.mean())


def _levels(study: Results, point: Point) -> dict[str, str]:
    own = study.designs.sel(point=point.number)
    levels = {VARIANT: str(own["variant"].item())} if own["variant"].item() else {}
    values = dict(zip(own["key"].values, own["setting"].values, strict=True))
    swept = [key for key in values if values[key] and f"{key} = " in point.label]
    swept.sort(key=lambda key: point.label.index(f"{key} = "))
    return levels | {key: scenario.shown(json.loads(values[key])) for key in swept}
