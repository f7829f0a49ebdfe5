"""The rows on the memory of a replica, and of a fabric that is not yet in use."""

from measuring import MeasurementError, lightcone, settings, study
from rows import FLAGSHIP, ONE_SITE

MILLION = ["cluster.nodes=128000", "fabric.radix=128"]


def replica_memory():
    """One replica is run, with its audit. The first rank holds job control, and so is the largest of the four."""
    alone, shared = study(FLAGSHIP, 1), study(FLAGSHIP, 1, "--ranks-per-replica", 4, ranks=4)
    if alone.output != shared.output:
        raise MeasurementError("a flagship replica: the results depend on the layout")
    yield (
        "Memory of a flagship replica",
        f"{alone.megabytes:.0f} MB on one rank; {shared.megabytes:.0f} MB on the largest of four",
    )


def large_fabric():
    yield "Build and bill the fabric of a million GPUs", lightcone("fabric", ONE_SITE, *settings(*MILLION))
