"""The rows of the tables in docs/performance.md. Each function yields pairs of the work and what was measured."""

import itertools
import math
import random
import statistics
import tempfile
from contextlib import contextmanager
from functools import cache, partial
from operator import attrgetter
from pathlib import Path

from measuring import (
    LIGHTCONE,
    ROOT,
    TOOLS,
    MeasurementError,
    best,
    duration,
    lightcone,
    measure,
    settings,
    side_by_side,
    study,
)

FLAGSHIP = ROOT / "inputs/four_sites.toml"
ONE_SITE = ROOT / "inputs/one_site.toml"
EVENTS = 1e7  # of PHOLD
TORUS = ["fabric.topology=torus", "fabric.dimensions=[40,40,64]"]
DRAGONFLY = ["fabric.topology=dragonfly-plus", "fabric.radix=64"]
FABRICS = {
    "rail-optimized, three tiers": [],
    "fat-tree, four tiers": ["fabric={topology='fat-tree', radix=64}"],
    "rail-only": ["fabric.topology=rail-only"],
    "dragonfly+": DRAGONFLY,
    "torus": TORUS,
    "torus with circuit switches": [*TORUS, "fabric.ocs=true"],
    "four tiers, two planes, a spare rail, CPO": ["fabric={radix=64, planes=2, spare_rails=1, media='cpo'}"],
}
FAT_TREE = """
cluster = {{nodes = {hosts}, gpus_per_node = 1}}
fabric = {{topology = "fat-tree", link_rate = "400 Gb/s", transport = "ideal", {keys}}}
"""


def bare_loop(processes):
    return measure(TOOLS / "bare_phold", processes, EVENTS / processes)


@cache
def yardstick():
    """Returns B, the bare loop's best time. A row that is given in B can be compared between machines."""
    return min(bare_loop(131_072).seconds for _ in range(3))


def in_yardsticks(cost):
    return f"{cost}; {cost.seconds / yardstick():.2f} B"


@cache
def flagship_step():
    return best(partial(lightcone, "step", FLAGSHIP))[0]


def phold():
    for processes in 1024, 131_072:
        run = partial(lightcone, "phold", "--processes", processes, "--end", EVENTS / processes)
        ours, loop = (cost.answer["events"] / cost.seconds / 1e6 for cost in best(run, partial(bare_loop, processes)))
        figures = f"{ours:.1f} million events a second, {ours / loop:.2f}× the bare loop's"
        yield f"PHOLD, {processes:,} processes", figures


def on_each_layout(run):
    return run, partial(run, ranks=2), partial(run, threads=2), partial(side_by_side, run)


def gains_on_two_cores(work, costs, results):
    alone, ranks, threads, copies = costs
    if not results(alone) == results(ranks) == results(threads):
        raise MeasurementError(f"{work}: the results depend on the layout")
    for layout, cost in ("ranks", ranks), ("threads", threads):
        gain = alone.seconds / cost.seconds
        figures = f"{gain:.2f}× one core: {duration(cost.seconds)} against {duration(alone.seconds)}"
        figures += f"; two copies gain {2 * alone.seconds / copies.seconds:.2f}×"
        yield f"{work}, two {layout}", figures


def layouts():
    costs = best(*on_each_layout(partial(lightcone, "phold", "--processes", 131_072, "--end", 200)))
    yield from gains_on_two_cores("PHOLD, 131,072 processes", costs, attrgetter("results"))
    costs = best(*on_each_layout(partial(lightcone, "step", ONE_SITE)))
    yield from gains_on_two_cores("A step of one site", costs, attrgetter("results"))


def shared_replicas():
    run = partial(study, FLAGSHIP, 100, *settings("study.routings=1"))
    alone, ranks = run(), run(ranks=2)
    if alone.output != ranks.output:
        raise MeasurementError("100 flagship replicas: the results depend on the layout")
    gain = alone.seconds / ranks.seconds
    figures = f"{gain:.2f}× one core: {duration(ranks.seconds)} against {duration(alone.seconds)}"
    yield "A study of 100 flagship replicas on one routing, two ranks", figures


def simgrid_peer():
    if not (TOOLS / "simgrid_peer").exists():
        raise MeasurementError("these rows need SimGrid; install libsimgrid-dev")
    return TOOLS / "simgrid_peer"


def write_flows(path, flows):
    path.write_text("src,dst,bytes,start_s\n" + "".join(",".join(map(str, flow)) + "\n" for flow in flows))


def write_case(folder, hosts, keys, flows):
    """A scenario, its flows, and the paths that they take."""
    scenario, table, paths = (Path(folder) / name for name in ("scenario.toml", "flows.csv", "paths.txt"))
    scenario.write_text(FAT_TREE.format(hosts=hosts, keys=keys))
    write_flows(table, flows)
    paths.write_text(measure(TOOLS / "flow_paths", scenario, table).output)
    return scenario, table, paths


def ring():
    gpus, size = 1024, 2**30
    with tempfile.TemporaryDirectory() as folder:
        step = [(gpu, (gpu + 1) % gpus, size // gpus, 0) for gpu in range(gpus)]
        scenario, _, paths = write_case(folder, gpus, 'radix = 64, routing = "static", link_latency = "1 us"', step)
        peer = measure(simgrid_peer(), paths, 2 * (gpus - 1))
        run = partial(lightcone, "collective", scenario, "--op=all-reduce", "--algorithm=ring", "--bytes", size)
        folded, unfolded = best(run, partial(run, "--unfolded"))
    expected = max(peer.answer["finish_s"])
    for work, cost in ("Ring all-reduce, 1,024 GPUs", folded), ("The same ring, unfolded", unfolded):
        gain, error = peer.seconds / cost.seconds, abs(cost.answer["rows"][0]["time_s"] / expected - 1)
        yield work, f"{duration(cost.seconds)}, {gain:,.0f}× as fast as SimGrid; {error:.4%} apart"


def random_flows(hosts, count):
    """Between distinct pairs, of 1 to 100 MB, even in the logarithm, and starting within 20 ms."""
    dice = random.Random(1)
    for pair in dice.sample(range(hosts * (hosts - 1)), count):
        source, ahead = divmod(pair, hosts - 1)
        yield source, (source + 1 + ahead) % hosts, round(math.pow(10, dice.uniform(6, 8))), dice.uniform(0, 0.02)


def flows():
    hosts = 4096
    sent = list(random_flows(hosts, 20_000))
    with tempfile.TemporaryDirectory() as folder:
        keys = 'radix = 80, tiers = 2, oversubscription = [4], routing = "ecmp", queue_pairs = 1'
        scenario, table, paths = write_case(folder, hosts, keys, sent)
        peer = measure(simgrid_peer(), paths, 1)
        (ours,) = best(partial(lightcone, "traffic", scenario, table))
    ends = zip(sent, ours.answer["finish_s"], peer.answer["finish_s"], strict=True)
    error = statistics.fmean(abs(end - expected) / (expected - flow[3]) for flow, end, expected in ends)
    gain = peer.seconds / ours.seconds
    yield "20,000 random flows", f"{duration(ours.seconds)}, {gain:,.0f}× as fast as SimGrid; {error:.2%} apart"


def step():
    yield "One flagship step", in_yardsticks(flagship_step())


def experts_step():
    cost = lightcone("step", ROOT / "inputs/trillion_experts.toml")
    yield (
        "A step of a trillion parameters on 100,352 GB300",
        f"{cost}; {cost.seconds / flagship_step().seconds:.1f}× the flagship's",
    )


def write_schedule(folder, pods):
    """A rail-optimized Clos of three tiers, with 1,024 GPUs in a pod and a row for each cable."""
    rows = ["From,From port,To,To port,Speed,Length (m),Medium\n"]
    for pod, leaf, port in itertools.product(range(pods), range(32), range(32)):
        node, rail = 128 * pod + 32 * (leaf // 8) + port, leaf % 8
        rows += (
            f"gpu{node:05},mlx5_{rail},leaf{pod}-{leaf},{port},400G,{2 + port % 9},sr8\n",
            f"leaf{pod}-{leaf},{32 + port},spine{pod}-{port},{leaf},400G,{20 + leaf},dr8\n",
            f"spine{pod}-{leaf},{32 + port},core{leaf}-{port},{pod},400G,{60 + pod},dr8\n",
        )
    Path(folder, f"{pods}.csv").write_text("".join(rows))
    scenario = Path(folder, f"{pods}.toml")
    scenario.write_text(f'fabric = {{topology = "file", file = "{pods}.csv", file_format = "csv"}}\n')
    return scenario


def cables():
    with tempfile.TemporaryDirectory() as folder:
        small, large = best(*(partial(lightcone, "fabric", write_schedule(folder, n)) for n in (25, 100)))
    if (large.answer["gpus"], large.answer["links"]) != (102_400, 307_200):
        raise MeasurementError("the cable schedule was misread")
    yield "Import and bill a cable schedule of 102,400 GPUs", large
    yield "The same, against a quarter of the rows", f"{large.seconds / small.seconds:.1f}× the time"


@contextmanager
def permutation(hosts, radix):
    """A run in which each host sends 2 MB to a random other, as RoCE packets over three tiers."""
    order = random.Random(1).sample(range(hosts), hosts)
    keys = settings("fabric.model=packet", "fabric.transport=roce")
    with tempfile.TemporaryDirectory() as folder:
        scenario, table = Path(folder, "scenario.toml"), Path(folder, "flows.csv")
        scenario.write_text(FAT_TREE.format(hosts=hosts, keys=f'radix = {radix}, tiers = 3, link_latency = "1 us"'))
        write_flows(table, ((order[place - 1], order[place], 2_000_000, 0) for place in range(hosts)))
        yield partial(lightcone, "traffic", scenario, table, *keys)


def packets():
    for hosts, radix in (1024, 16), (16_384, 64):
        with permutation(hosts, radix) as run:
            yield f"Packets of a permutation, {hosts:,} GPUs", best(run)[0]


def shared_packets():
    with permutation(4096, 32) as run:
        costs = best(*on_each_layout(run))
    yield from gains_on_two_cores("Packets of a permutation, 4,096 GPUs", costs, attrgetter("results"))


def report():
    with tempfile.TemporaryDirectory() as folder:
        page = Path(folder, "report.html")
        lightcone("run", Path(__file__).with_name("hundred_points.toml"), "-o", folder, threads=2)
        cost = measure(LIGHTCONE.with_name("lightcone-report"), folder, "-o", page)
        megabytes = page.stat().st_size / 1e6
    yield "A report on 100 points × 1,000 replicas", f"{cost}; the page has {megabytes:.1f} MB"
