"""Reads results.h5 into xarray and pandas objects."""

import os
from dataclasses import dataclass
from pathlib import Path

import h5py
import pandas as pd
import xarray as xr

from lightcone.errors import InputError

FORMAT = "lightcone-results"
FORMAT_VERSION = 1

BUDGET_PARTS = {
    "productive": "training that is kept",
    "slowed": "steps slowed by faults",
    "stalled": "stalls with no network path",
    "checkpoint": "pauses to write checkpoints",
    "sync": "synchronisation between sites",
    "lost": "work rolled back after faults",
    "detect": "detecting faults",
    "restart": "restarting",
    "waiting": "waiting for nodes, repairs or other sites",
}

# Group: the dimensions of its datasets, and the datasets that every file has. Any others are read too.
_LAYOUT = {
    "points": (("point",), ("healthy_step_time_s", "checkpoint_interval_s", "sync_time_s", "gpus", "sites")),
    "replicas": (
        ("point", "replica"),
        ("goodput", "steps", "duration_s", "steps_per_second", "interruptions", "nodes_down", "finished"),
    ),
    "time_budget": (("point", "replica"), tuple(BUDGET_PARTS)),
    "failures": (("point", "replica", "cause"), ("count",)),
    "series": (("point", "replica", "time"), ("goodput", "step_time", "nodes_down", "links_down")),
    "audits": (("audit",), ("point", "replica", "estimate_s", "simulated_s")),
    "events": (("event",), ("point", "replica", "time", "kind", "cause", "target")),
}


@dataclass(frozen=True)
class Point:
    """One design point, with only the replicas and time bins that it reached."""

    number: int
    design: xr.Dataset  # scalars
    replicas: xr.Dataset  # [replica]
    time_budget: xr.Dataset  # [replica]
    failures: xr.DataArray  # [replica, cause]
    series: xr.Dataset  # [replica, time]
    audits: pd.DataFrame
    events: pd.DataFrame

    @property
    def replica_count(self) -> int:
        return self.replicas.sizes["replica"]


@dataclass(frozen=True)
class Results:
    """A whole results file, in memory, with one member a group. Cells that were not reached are NaN."""

    name: str
    scenario: str  # resolved TOML
    provenance: dict[str, object]
    points: xr.Dataset
    replicas: xr.Dataset
    time_budget: xr.Dataset
    failures: xr.Dataset
    series: xr.Dataset
    audits: pd.DataFrame
    events: pd.DataFrame

    def point(self, number: int) -> Point:
        reached = self.replicas["goodput"].sel(point=number).dropna("replica")
        cells = {"point": number, "replica": reached["replica"].values}
        return Point(
            number=number,
            design=self.points.sel(point=number),
            replicas=self.replicas.sel(cells),
            time_budget=self.time_budget.sel(cells),
            failures=self.failures["count"].sel(cells),
            series=self.series.sel(cells).dropna("time", how="all", subset=["goodput"]),
            audits=self.audits[self.audits["point"] == number],
            events=self.events[self.events["point"] == number],
        )


def read_results(path: str | os.PathLike[str]) -> Results:
    """Reads a run's folder, or its results.h5. Raises InputError if that is missing, damaged or of another format."""
    file = Path(path)
    try:
        file = results_file(file)
        return _read(file)
    except (OSError, KeyError, RuntimeError, TypeError, ValueError) as error:  # h5py raises each of these for damage
        if isinstance(error, OSError) and error.errno:
            raise InputError(file, f"cannot read: {os.strerror(error.errno)}") from error
        raise InputError(file, f"truncated or damaged: {error}") from error


def results_file(path: Path) -> Path:
    return path / "results.h5" if path.is_dir() else path


def _read(path: Path) -> Results:
    path.open("rb").close()  # is_hdf5 cannot tell a missing file from one of another kind
    if not h5py.is_hdf5(path):
        raise InputError(path, "not an HDF5 file; give the folder that `lightcone run` wrote")
    with h5py.File(path, "r") as file:
        _check_format(path, file)
        return Results(
            name=str(file.attrs["name"]),
            scenario=file["scenario"].asstr()[()],
            provenance=dict(file["provenance"].attrs),
            points=_read_group(path, "points"),
            replicas=_read_group(path, "replicas"),
            time_budget=_read_group(path, "time_budget"),
            failures=_read_group(path, "failures"),
            series=_read_group(path, "series"),
            audits=_read_group(path, "audits").to_dataframe(),
            events=_read_group(path, "events").to_dataframe(),
        )


def _check_format(path: Path, file: h5py.File) -> None:
    if str(file.attrs.get("format")) != FORMAT:
        raise InputError(path, f'not Lightcone results: its format attribute is not "{FORMAT}"')
    version = file.attrs["format_version"]
    if version > FORMAT_VERSION:
        raise InputError(path, f"format_version {version} is newer than {FORMAT_VERSION}; use a newer Lightcone")
    for name in ("scenario", "provenance", *_LAYOUT):
        if name not in file:
            raise InputError(path, f"damaged: /{name} is missing")


def _read_group(path: Path, group: str) -> xr.Dataset:
    dimensions, names = _LAYOUT[group]
    data = xr.load_dataset(path, group=group, engine="h5netcdf", decode_times=False, decode_timedelta=False)
    for name in names:
        if name not in data:
            raise InputError(path, f"damaged: /{group}/{name} is missing")
        if data[name].dims != dimensions:
            raise InputError(path, f"damaged: /{group}/{name} is not indexed by [{', '.join(dimensions)}]")
    return data
