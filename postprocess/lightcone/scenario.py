"""The settings of a scenario that the simulator has stored, and so has checked."""

import json
import math
import re
import sys
from collections.abc import Mapping
from typing import Any

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

Settings = dict[str, Any]

HOUR = 3600.0
DAY = 24 * HOUR
YEAR = 365.25 * DAY

# By how a unit's name begins.
_TIME_UNITS = {"p": 1e-12, "n": 1e-9, "u": 1e-6, "μ": 1e-6, "ms": 1e-3, "s": 1, "mi": 60, "h": HOUR, "d": DAY}
_TIME_UNITS |= {"w": 7 * DAY, "y": YEAR}

# The simulator's. Where sites differ, a stored scenario leaves them out.
SITE_DEFAULTS: Settings = {
    "cluster.gpu": "h100-sxm",
    "cluster.gpus_per_node": 8,
    "fabric.topology": "fat-tree",
    "fabric.transport": "roce",
}


def parse(text: str) -> Settings:
    """The scenario by dotted keys, such as "fabric.radix". Lists stay whole."""
    return flatten(tomllib.loads(text))


def flatten(table: Mapping[str, Any]) -> Settings:
    flat: Settings = {}
    for key, value in table.items():
        if isinstance(value, Mapping) and value:
            flat |= {f"{key}.{inner}": item for inner, item in flatten(value).items()}
        else:
            flat[key] = value
    return flat


def under(settings: Settings, table: str) -> Settings:
    """The keys of one table, without its name."""
    return {key.removeprefix(f"{table}."): value for key, value in settings.items() if key.startswith(f"{table}.")}


def of_site(settings: Settings, site: int) -> Settings:
    """With the keys of [sites.N] in place of those that they override."""
    own = under(settings, f"sites.{site}")
    own = {key if key.startswith(("job.", "fabric.")) else f"cluster.{key}": own[key] for key in own}
    return SITE_DEFAULTS | settings | own


def of_sites(settings: Settings) -> list[Settings]:
    return [of_site(settings, site) for site in range(settings.get("cluster.sites", 1))]


def shown(value: object) -> str:
    """A value as the simulator's labels have it: text without its quotes."""
    return value if isinstance(value, str) else json.dumps(value, separators=(",", ":"), default=str)


def seconds(time: str) -> float:
    """The last point or comma is the decimal mark, unless it is repeated; the others group thousands."""
    number, unit = re.split(r"(?<=[\d.,])(?=[^\d.,]+$)", re.sub(r"[\s_'\u2019]", "", time))
    number = re.sub(r"[.,]" if re.search(r"([.,])\d+\1\d+$", number) else r"[.,](?=.*[.,])", "", number)
    size = next(size for start, size in _TIME_UNITS.items() if unit.casefold().startswith(start))
    return float(number.replace(",", ".")) * size


def target_of(settings: Settings) -> Settings:
    """The keys that give the work to be done. Empty for a run of fixed length."""
    steps = ("campaign.steps", "job.global_batch", "job.sequence_length") if "campaign.steps" in settings else ()
    return {key: settings[key] for key in ("campaign.tokens", *steps) if key in settings}


def workload_of(settings: Settings) -> frozenset[tuple[str, str]]:
    """The keys that give the job's model or trace."""
    return frozenset((key, shown(settings[key])) for key in settings if key.startswith(("job.model", "job.trace")))


def has_traffic(settings: Settings) -> bool:
    """A measured job has only a step time."""
    return bool(workload_of(settings))


def same_step(one: str, other: str) -> bool:
    """Whether two scenarios agree in all that sets the step."""
    tables = ("seed", "cluster", "sites", "fabric", "media", "job")
    ours, theirs = tomllib.loads(one), tomllib.loads(other)
    return all(ours.get(table) == theirs.get(table) for table in tables)


def planned_points(study: Settings) -> int:
    values = [len(values) for values in under(study, "study.sweep").values()]
    return max(1, len(study.get("study.variant", []))) * math.prod(values)
