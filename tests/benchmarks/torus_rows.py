"""The rows on tori: how an all-to-all grows with a damaged one."""

from math import prod

from measuring import ROOT, Cost, lightcone, settings

TPU_POD = ROOT / "inputs/tpu_v4.toml"
# One host in this many has a dead cable.
HOSTS_PER_FAULT = 50


def damaged_all_to_all_on(*dimensions: int) -> Cost:
    hosts = prod(dimensions) // 4
    dead = (f"{{at='0 s', target='node/{host}/nic/0/link/{host % 3}'}}" for host in range(0, hosts, HOSTS_PER_FAULT))
    keys = settings(
        f"cluster.nodes={hosts}",
        f"fabric={{dimensions={list(dimensions)}, ocs=false}}",
        f"fault=[{', '.join(dead)}]",
    )
    return lightcone("collective", TPU_POD, "--op=all-to-all", "--algorithm=direct", "--bytes=1GB", *keys)


def damaged_torus():
    small, large = damaged_all_to_all_on(20, 20, 32), damaged_all_to_all_on(40, 40, 64)
    growth = f"{large.seconds / small.seconds:.1f}× the time of 12,800"
    yield "An all-to-all on a torus of 102,400 GPUs with 512 dead cables", f"{large}; {growth}"
