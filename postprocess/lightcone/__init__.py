"""Reads, plots and reports the results of the Lightcone training-run simulator."""

from lightcone.errors import InputError
from lightcone.reader import Point, Results, read_results

__all__ = ["InputError", "Point", "Results", "read_results"]
