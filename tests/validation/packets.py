#!/usr/bin/python3
"""Sets the flow model beside the packet model, as docs/validation-tables.md shows them."""

import argparse
import tempfile
from operator import itemgetter
from statistics import fmean

from published import answer, in_parallel, show_tables, table

GPUS = 32
FAT_TREE = {"cluster.nodes": GPUS, "cluster.gpus_per_node": 1, "fabric.radix": 8, "fabric.link_latency": "1 us"}
NETWORKS = {
    "InfiniBand": {"fabric.transport": "infiniband"},
    "RoCE": {"fabric.transport": "roce"},
    "RoCE, PFC alone": {"fabric.transport": "roce", "fabric.packets.congestion_control": "none"},
    "RoCE, the paper's DCQCN": {"fabric.transport": "roce", "fabric.packets.dcqcn.variant": "paper"},
    "RoCE, ConnectX's DCQCN": {"fabric.transport": "roce", "fabric.packets.dcqcn.variant": "connectx"},
}


def collective(op, algorithm, size, *options):
    def run(scenario):
        found = answer("collective", scenario, "--op", op, "--algorithm", algorithm, "--bytes", size, *options)
        return found["rows"][0]["time_s"]

    return run


def traffic(flows, summary=max):
    """A flow is its source, destination, bytes and start."""

    def run(scenario):
        with tempfile.NamedTemporaryFile("w", suffix=".csv") as file:
            file.writelines(",".join(map(str, row)) + "\n" for row in [("src", "dst", "bytes", "start_s"), *flows])
            file.flush()
            finishes = answer("traffic", scenario, file.name)["finish_s"]
        return summary([finish - flow[3] for flow, finish in zip(flows, finishes, strict=True)])

    return run


def incast(sources, size):
    return [(source, 0, size, 0) for source in sources]


def permutation(size):
    return [(gpu, (gpu + 12) % GPUS, size, 0) for gpu in range(GPUS)]


SLOW_UPLINK = "--set", 'fault=[{at="0 s", target="leaf/0/uplink/0", capacity=0.1}]'
BLIND = "--set", "fabric.packets.weigh_paths=false"
BYSTANDER = [*incast([4, 5, 6, 8, 9, 10, 12], 2e8), (7, 1, 2e8, 0.005)]
CASES = [
    ("Ring all-reduce of 128 MB", "adaptive", collective("all-reduce", "ring", "128 MB")),
    ("Ring all-reduce of 128 MB", "ecmp", collective("all-reduce", "ring", "128 MB")),
    ("Ring all-reduce of 128 MB, step by step", "ecmp", collective("all-reduce", "ring", "128 MB", "--unfolded")),
    ("Ring all-reduce of 1 MB", "ecmp", collective("all-reduce", "ring", "1 MB")),
    ("Tree all-reduce of 32 MB", "adaptive", collective("all-reduce", "tree", "32 MB")),
    ("All-to-all of 64 MB", "adaptive", collective("all-to-all", "direct", "64 MB")),
    ("All-to-all of 64 MB", "ecmp", collective("all-to-all", "direct", "64 MB")),
    ("An uplink at 10%: all-to-all of 32 MB", "adaptive", collective("all-to-all", "direct", "32 MB", *SLOW_UPLINK)),
    ("That, with `weigh_paths = false`", "adaptive", collective("all-to-all", "direct", "32 MB", *SLOW_UPLINK, *BLIND)),
    ("Incast, 4 × 500 MB", "adaptive", traffic(incast(range(4, 8), 5e8))),
    ("Incast, 31 × 10 MB", "adaptive", traffic(incast(range(1, GPUS), 1e7))),
    ("Incast, 31 × 10 MB, mean flow", "adaptive", traffic(incast(range(1, GPUS), 1e7), fmean)),
    ("A bystander of an incast", "adaptive", traffic(BYSTANDER, itemgetter(-1))),
    ("Permutation of 50 MB", "adaptive", traffic(permutation(5e7))),
    ("Permutation of 50 MB", "ecmp", traffic(permutation(5e7))),
    ("Permutation of 50 MB, mean flow", "ecmp", traffic(permutation(5e7), fmean)),
    ("Permutation of 50 MB", "flowlet", traffic(permutation(5e7))),
]


def compare(case):
    """For each network, the share by which packets take longer than flows."""
    _, routing, run = case
    scenarios = [FAT_TREE | {"fabric.routing": routing} | network for network in NETWORKS.values()]
    return [run(scenario | {"fabric.model": "packet"}) / run(scenario) - 1 for scenario in scenarios]


def comparison_tables(gaps):
    """`gaps` holds what `compare` gives for each case."""
    rows = []
    for (name, routing, run), own in zip(CASES, gaps, strict=True):
        seconds = run(FAT_TREE | {"fabric.routing": routing, "fabric.transport": "roce"})
        rows.append([name, routing, f"{1000 * seconds:.2f}", *(f"{round(100 * gap):+}%" for gap in own)])
    return {"packets": table(["Traffic", "Routing", "Flows on RoCE (ms)", *NETWORKS], *rows)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--write", action="store_true", help="also put the table into docs/validation-tables.md")
    options = parser.parse_args()
    show_tables(comparison_tables(in_parallel(compare, CASES)), options.write)


if __name__ == "__main__":
    main()
