"""The rows that show how ranks share one step of a million GPUs."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from measuring import MeasurementError, duration, lightcone, settings


def partition() -> Iterator[tuple[str, object]]:
    """By default these groups take PAT, whose transfers are many times those of the flagship's rings."""
    yield from on_more_ranks("A step of one site of a million GPUs")
    yield from on_more_ranks("The same with rings", "job.algorithm=ring")


def on_more_ranks(work: str, *keys: str) -> Iterator[tuple[str, object]]:
    run = partial(lightcone, "step", Path(__file__).with_name("one_large_site.toml"), *settings(*keys))
    alone, two, eight = (run(ranks=ranks) for ranks in (1, 2, 8))
    if not alone.results == two.results == eight.results:
        raise MeasurementError(f"{work}: the results depend on the layout")
    gain, share = alone.seconds / two.seconds, eight.megabytes / alone.megabytes
    yield f"{work}, two ranks", f"{gain:.2f}× one core: {duration(two.seconds)} against {duration(alone.seconds)}"
    figures = f"{share:.1%} of one rank's: {eight.megabytes:.0f} MB against {alone.megabytes:.0f} MB"
    yield f"{work}, memory of each of eight ranks", figures
