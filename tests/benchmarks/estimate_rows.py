"""The rows on replicas: how long they take, and how close their step times come to full steps."""

import itertools
import math
import statistics
import tempfile
from functools import cache

from measuring import ROOT, TOOLS, duration, in_pairs, measure
from rows import FABRICS, FLAGSHIP, ONE_SITE, write_schedule, yardstick

RACKS = ROOT / "tests/benchmarks/racks.toml"
FSDP = ROOT / "inputs/fsdp.toml"
ROUTINGS = "fabric.routing=ecmp", "fabric.routing=adaptive"
EXACT = "campaign.step_model=exact"
FOLLOWED = "campaign.follow_every_change=true"
# Llama 3 70B on 8,192 GPUs sends much for what it computes.
BUSY = [
    "cluster={sites=1, nodes=1088}",
    "job={model='llama3-70b', sequence_length=4096, pp=4, dp=256, global_batch=2048, virtual_stages=1}",
    "job.recompute=none",
]
BUSY_FABRICS = {
    "rail-optimized, 7:1": "fabric.oversubscription=[1, 7]",
    "fat-tree, 3:1": "fabric={topology='fat-tree', oversubscription=[3, 1]}",
    "dragonfly+, 3:1": "fabric={topology='dragonfly-plus', radix=32, oversubscription=[1, 3], queue_pairs=16}",
}
# Exchanges among experts run beside the compute, and fill the uplinks.
EXPERTS = [
    "cluster={sites=1, nodes=144}",
    "fabric={radix=32, oversubscription=[3, 1]}",
    "job.model={base='llama3-8b', layers=8, experts=128, top_k=2, expert_ffn=1024}",
    "job={tp=1, pp=2, dp=512, ep=32, expert_overlap=true, global_batch=2048, sequence_length=2048, virtual_stages=1}",
]
# One cable in a hundred is dead at any time, and NICs fail over.
ROT = ["failures.causes.rot={part='link', rate='4e4 FIT', repair='10 d'}", "recovery.nic_failover=true"]


@cache
def replicas(scenario, count, *keys):
    return measure(TOOLS / "replicas", scenario, count, *keys)


def seconds_each(cost):
    return statistics.fmean(cost.answer["replica_s"])


def share_of_yardstick(cost):
    return f"{duration(seconds_each(cost))}, or B/{yardstick() / seconds_each(cost):.2g}"


def flagship_seconds():
    return seconds_each(replicas(FLAGSHIP, 20))


def replica():
    cost = replicas(FLAGSHIP, 20)
    yield "Each further 54-day flagship replica", f"{share_of_yardstick(cost)}; {cost.megabytes:,.0f} MB"


def operations():
    yield (
        "Each further replica, with every mechanism on",
        share_of_yardstick(replicas(ROOT / "inputs/operations.toml", 4)),
    )


def variations():
    often = replicas(FLAGSHIP, 4, "checkpoint={interval='optimal', pause='0 s'}")
    yield "A further flagship replica with a checkpoint at every step", share_of_yardstick(often)
    long = seconds_each(replicas(FLAGSHIP, 2, "campaign.duration=540 d"))
    yield "A further flagship replica of 540 days", f"{duration(long)}, or {long / flagship_seconds():.1f}× that of 54"


def million():
    cost = replicas(ROOT / "inputs/million_gpus.toml", 2)
    ratio = seconds_each(cost) / flagship_seconds()
    figures = f"{duration(seconds_each(cost))}, or {ratio:.0f}× the flagship's"
    yield "A further 54-day replica of 1.2 million GPUs", figures
    yield (
        "The first, with its set-up",
        f"{duration(cost.answer['set_up_s'] + seconds_each(cost))}, {cost.megabytes:,.0f} MB",
    )


def speeds():
    cases = {name: (ONE_SITE, keys) for name, keys in FABRICS.items() if name != "torus"}
    cases |= {"1,400 NVL72 racks, with experts": (RACKS, []), "FSDP": (FSDP, [])}
    for name, (scenario, keys) in cases.items():
        yield name, *(share_of_yardstick(replicas(scenario, 3, *keys, routing)) for routing in ROUTINGS)


def full_racks():
    job = "job={ep=24, dp=24696, global_batch=197568, check_memory=false}"
    yield "1,400 full NVL72 racks", *(share_of_yardstick(replicas(RACKS, 1, job, routing)) for routing in ROUTINGS)


def from_file():
    with tempfile.TemporaryDirectory() as folder:
        schedule = write_schedule(folder, 100).with_suffix(".csv")
        fabric = f"fabric={{topology='file', file='{schedule}', file_format='csv'}}"
        costs = [replicas(ONE_SITE, 3, fabric, routing) for routing in ROUTINGS]
    yield "three tiers, from a cable schedule", *map(share_of_yardstick, costs)


def fixed_torus():
    yield "torus", *(share_of_yardstick(replicas(ONE_SITE, 1, *FABRICS["torus"], routing)) for routing in ROUTINGS)


def against_exact():
    fewer = "cluster.nodes=2112", "job={dp=16384, global_batch=32768}", "campaign.duration=5 d"
    cases = {
        "Five days of 16,384 GPUs under FSDP": (FSDP, 1, *fewer),
        "Five days of 8,192 GPUs on a fat-tree": (FLAGSHIP, 1, *BUSY, BUSY_FABRICS["fat-tree, 3:1"], fewer[-1]),
        "54 days of 1,024 GPUs, with overlapped experts": (FLAGSHIP, 4, *EXPERTS),
        "`inputs/small.toml`": (ROOT / "inputs/small.toml", 8),
    }
    for name, case in cases.items():
        yield name, *(duration(seconds_each(replicas(*case, *more))) for more in ([], [EXACT]))


def step_errors(case):
    """Returns the error of the estimate in the state that each replica audits."""
    audits = measure(TOOLS / "audits", *case).answer
    return [abs(ours / exact - 1) for ours, exact in zip(audits["estimate_s"], audits["simulated_s"], strict=True)]


def percentiles(found):
    usual = sorted(found)[math.ceil(0.95 * len(found)) - 1]
    return f"{usual:.2%}; at worst {max(found):.2%}, of {len(found)} states"


def under_both_routings(function, cases):
    """Returns a pair of results for each case."""
    found = in_pairs(function, [(*case, routing) for case in cases for routing in ROUTINGS])
    return list(zip(found[::2], found[1::2], strict=True))


def errors():
    cases = {f"8,192 GPUs, {name}": (FLAGSHIP, 20, *BUSY, fabric) for name, fabric in BUSY_FABRICS.items()}
    cases["1,024 GPUs, with overlapped experts"] = FLAGSHIP, 40, *EXPERTS
    for name, pair in zip(cases, under_both_routings(step_errors, cases.values()), strict=True):
        yield name, *map(percentiles, pair)


def large_errors():
    thin = ONE_SITE, 8, "fabric.oversubscription=[3, 1]"
    cases = {"100,352 GPUs, 3:1": thin, "The same in four workers": (*thin, "cluster.workers=4")}
    cases["1,400 NVL72 racks, with experts"] = RACKS, 8
    pairs = under_both_routings(step_errors, cases.values())
    for name, pair in zip(cases, pairs, strict=True):
        yield name, *map(percentiles, pair)
    yield "Those three together", *(percentiles(list(itertools.chain(*found))) for found in zip(*pairs, strict=True))


def goodput_gap(keys):
    sampled, followed = (replicas(FLAGSHIP, 2, "campaign.duration=27 d", *keys, *more) for more in ([], [FOLLOWED]))
    gaps = [
        100 * (one - other) for one, other in zip(sampled.answer["goodput"], followed.answer["goodput"], strict=True)
    ]
    return f"{statistics.fmean(gaps):+.3f}; at worst {max(map(abs, gaps)):.3f}"


def damaged():
    names = "rail-optimized, 7:1", "fat-tree, 3:1"
    pairs = under_both_routings(goodput_gap, [(*BUSY, BUSY_FABRICS[name], *ROT) for name in names])
    for name, pair in zip(names, pairs, strict=True):
        yield f"8,192 GPUs, {name}", *pair
