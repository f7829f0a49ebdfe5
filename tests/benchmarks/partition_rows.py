"""The rows that show how ranks share one step of a million GPUs."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from measuring import MeasurementError, duration, lightcone


def partition() -> Iterator[tuple[str, object]]:
    work = "A step of one site of a million GPUs"
    run = partial(lightcone, "step", Path(__file__).with_name("one_large_site.toml"))
    alone, two, eight = (run(ranks=ranks) for ranks in (1, 2, 8))
    if not alone.results == two.results == eight.results:
        raise MeasurementError(f"{work}: the results depend on the layout")
    gain, share = alone.seconds / two.seconds, eight.megabytes / alone.megabytes
    yield f"{work}, two ranks", f"{gain:.2f}× one core: {duration(two.seconds)} against {duration(alone.seconds)}"
    figures = f"{share:.1%} of one rank's: {eight.megabytes:.0f} MB against {alone.megabytes:.0f} MB"
    yield f"{work}, memory of each of eight ranks", figures
