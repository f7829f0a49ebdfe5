"""Reads the settings of a stored scenario. The simulator has checked them, and has filled in their defaults."""

import json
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


def parse(text: str) -> Settings:
    """Returns the scenario by dotted keys, such as "fabric.radix". Lists stay whole."""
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
    """Returns the keys of one table, without its name."""
    return {key.removeprefix(f"{table}."): value for key, value in settings.items() if key.startswith(f"{table}.")}


def of_site(settings: Settings, site: int) -> Settings:
    """Returns the settings with the keys of [sites.N] in place of those that they override."""
    own = under(settings, f"sites.{site}")
    own = {key if key.startswith(("job.", "fabric.")) else f"cluster.{key}": own[key] for key in own}
    return settings | own


def of_sites(settings: Settings) -> list[Settings]:
    return [of_site(settings, site) for site in range(settings.get("cluster.sites", 1))]


def site_name(settings: Settings, site: int) -> str:
    """Returns an empty text for a site that has no name."""
    return str(settings.get(f"sites.{site}.name", ""))


def site_title(settings: Settings, site: int) -> str:
    name = site_name(settings, site)
    return f"Site {site}" + f" ({name})" * bool(name)


def searched_layout(settings: Settings) -> str:
    """Returns the keys that were "auto" with the values that they got, or an empty text if there were none."""
    keys = settings.get("job.searched", [])

    def values(job: Settings, *more: str) -> str:
        return ", ".join(f"{key} = {shown(job[key])}" for key in (*keys, *more) if key in job)

    if not keys or "sites.0.job.global_batch" not in settings:
        return values(under(settings, "job"))
    sites = range(settings["cluster.sites"])
    jobs = {site_name(settings, site) or f"site {site}": under(settings, f"sites.{site}.job") for site in sites}
    return "; ".join(f"{values(job, 'global_batch')} in {site}" for site, job in jobs.items())


def shown(value: object) -> str:
    """Returns a value as the simulator's labels have it: text without its quotes."""
    return value if isinstance(value, str) else json.dumps(value, separators=(",", ":"), default=str)


def target_of(settings: Settings) -> Settings:
    """Returns the keys that give the work to be done. A run of fixed length has none."""
    steps = ("campaign.steps", "job.global_batch", "job.sequence_length") if "campaign.steps" in settings else ()
    return {key: settings[key] for key in ("campaign.tokens", *steps) if key in settings}


def workload_of(settings: Settings) -> frozenset[tuple[str, str]]:
    """Returns the keys that give the job's model or trace."""
    return frozenset((key, shown(settings[key])) for key in settings if key.startswith(("job.model", "job.trace")))


def has_traffic(settings: Settings) -> bool:
    """Whether the job has a model or a trace. A measured job has neither, but only a step time."""
    return bool(workload_of(settings))
