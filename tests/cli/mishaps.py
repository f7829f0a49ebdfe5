"""What the tests of faults and repair share."""

from scenarios import cause, fault, measured

NIC = "node/3/nic/0"
GPU = "node/3/gpu/0"

TWO_SITES = measured(spares=1) | {"cluster.sites": 2, "scale_across.rate": "50 GB/s", "scale_across.transport": "ideal"}

# A sync takes 20 s, as does a fetch. Undisturbed, syncs begin at 300 s, 620 s and so on.
DILOCO = TWO_SITES | {"scale_across.sync": "diloco", "scale_across.inner_steps": 300, "scale_across.payload": "1 TB"}


def script(*faults):
    return {"fault": list(faults)}


def strikes(*hits, **keys):
    """A cause, `mishap`, that strikes only at the given pairs of target and time."""
    return cause("mishap", rate="0 FIT", **keys) | script(*(fault(target, at, cause="mishap") for target, at in hits))


def recovery(**keys):
    return {f"recovery.{key}": value for key, value in keys.items()}


def lost_gpu_seconds(study):
    hours = study.group("failures").lost_gpu_hours.mean(["point", "replica"])
    return {str(name): 3600 * float(value) for name, value in zip(hours.cause.values, hours.values, strict=True)}
