"""Runs the Lightcone training-run simulator, and reads, plots and reports its results."""

from lightcone.comparison import Comparison
from lightcone.costs import Prices
from lightcone.errors import InputError, RunError
from lightcone.program import Simulator, run
from lightcone.reader import read_results
from lightcone.results import Point, Results
from lightcone.traffic import Packets, Step, read_packets, read_step

__all__ = [
    "Comparison",
    "InputError",
    "Packets",
    "Point",
    "Prices",
    "Results",
    "RunError",
    "Simulator",
    "Step",
    "read_packets",
    "read_results",
    "read_step",
    "run",
]
