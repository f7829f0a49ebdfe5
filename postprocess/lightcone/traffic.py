"""Reads the files that describe traffic in detail: step.h5 and packets.h5."""

import math
import os
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import xarray as xr

from lightcone import hdf5, scenario


@dataclass(frozen=True)
class Step:
    """One training step, as `lightcone step -o` wrote it."""

    name: str
    scenario: str  # resolved TOML
    provenance: dict[str, object]
    step_time_s: float
    limit: str  # a sentence
    breakdown: xr.Dataset  # [part]
    communication: xr.Dataset  # [kind]
    tiers: xr.Dataset  # [tier, time]
    links: xr.Dataset  # [link, time]
    folder: Path

    @property
    def tokens_per_second(self) -> float:
        """Of all sites, with no sync between them. NaN without a model, or where the sites differ."""
        settings = scenario.parse(self.scenario)
        if not any(key.startswith("job.model") for key in settings) or scenario.under(settings, "sites"):
            return math.nan
        return float(settings["job.global_batch"] * settings["job.sequence_length"] / self.step_time_s)

    @property
    def parts(self) -> pd.Series:
        """The seconds of each part of the breakdown that has any, in words, the longest first."""
        times = self.breakdown["time"].to_pandas().sort_values(ascending=False)
        return times[times > 0].rename(lambda part: part.replace("_", " "))


@dataclass(frozen=True)
class Packets:
    """The time series of the packet model. `ports` and `senders` are empty if no packet was sent."""

    name: str
    scenario: str  # resolved TOML
    provenance: dict[str, object]
    duration_s: float
    totals: dict[str, float]
    tiers: xr.Dataset  # [tier, time]
    ports: xr.Dataset  # [port, time]
    senders: xr.Dataset  # [sender, time]
    folder: Path


def read_step(path: str | os.PathLike[str]) -> Step:
    """Reads a folder's step.h5, or that file. Raises InputError as `read_results` does."""
    path = hdf5.file_in(path, "step")
    with hdf5.opened(path, "step") as file:
        return Step(
            **hdf5.read_header(file),
            step_time_s=float(file.attrs["step_time_s"]),
            limit=str(file.attrs["limit"]),
            breakdown=hdf5.read_group(file, "breakdown", {"time": ["part"]}),
            communication=hdf5.read_group(
                file, "communication", _over(["kind"], "exposed", "hidden", "waiting_for_peers")
            ),
            tiers=hdf5.read_group(
                file, "tiers", _over(["tier"], "links", "mean_use", "peak_use") | _over(["tier", "time"], "use")
            ),
            links=hdf5.read_group(file, "links", _over(["link"], "name", "direction", "tier", "mean_use")),
            folder=path.parent,
        )


def read_packets(path: str | os.PathLike[str]) -> Packets:
    """Reads a folder's packets.h5, or that file. Raises InputError as `read_results` does."""
    path = hdf5.file_in(path, "packets")
    series = ("queue", "use", "paused", "marks", "pauses", "drops")
    ports = _over(["port", "time"], *series) | _over(["port"], "name", "tier")
    senders = _over(["sender", "time"], "rate", "allowed_rate") | _over(["sender"], "src", "dst")
    with hdf5.opened(path, "packets") as file:
        return Packets(
            **hdf5.read_header(file),
            duration_s=float(file.attrs["duration_s"]),
            totals={name: float(count) for name, count in hdf5.member(file, "totals").attrs.items()},
            tiers=hdf5.read_group(file, "tiers", _over(["tier", "time"], *series)),
            ports=hdf5.read_group(file, "ports", ports) if "ports" in file else xr.Dataset(),
            senders=hdf5.read_group(file, "senders", senders) if "senders" in file else xr.Dataset(),
            folder=path.parent,
        )


def _over(dimensions: list[str], *names: str) -> dict[str, list[str]]:
    return dict.fromkeys(names, dimensions)
