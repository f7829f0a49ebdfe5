"""The rows on the size of a study: how time grows with the input, and how well `lightcone check` foresees the cost."""

import sys
import tempfile
from pathlib import Path

from measuring import ROOT, in_pairs, lightcone

TINY = """
cluster.nodes = 9
job = { nodes = 8, step_time = "1 s" }
campaign.duration = "1 d"
"""


def variants(_, count):
    return "".join(f'[[study.variant]]\nname = "v{n}"\nrecovery.restart = "{n} s"\n' for n in range(count))


def reasons(folder, count):
    """Each incident of the trace has a reason of its own."""
    rows = (f"node/{n % 8},{2 * n},{2 * n + 1},reason {n}\n" for n in range(count))
    Path(folder, "trace.csv").write_text("part,start (s),end (s),cause\n" + "".join(rows))
    return 'failures.trace = "trace.csv"\n'


def faults(_, count):
    return "".join(f'[[fault]]\nat = "{2 * n} s"\ntarget = "node/{n % 8}"\nduration = "1 s"\n' for n in range(count))


def cost_of(command, write_input, count):
    with tempfile.TemporaryDirectory() as folder:
        scenario = Path(folder, "scenario.toml")
        scenario.write_text(TINY + write_input(folder, count))
        return lightcone(command, scenario, "-o", Path(folder, "out"))


def growth():
    for name, command, write_input, count in (
        ("`check` on 2,000 variants", "check", variants, 2000),
        ("A run on a trace with 30,000 reasons", "run", reasons, 30_000),
        ("A run with 10,000 scripted faults", "run", faults, 10_000),
    ):
        few, many = (cost_of(command, write_input, each) for each in (count // 10, count))
        yield name, f"{many}; {many.seconds / few.seconds:.1f}× the time of a tenth as many"


def forecast_of(scenario, *options):
    """Returns the shares of a run's processor time and memory that `check` foresees, or None if there is no run."""
    forecast = lightcone("check", scenario, *options).answer.get("estimate")
    if forecast is None:
        return None
    with tempfile.TemporaryDirectory() as folder:
        cost = lightcone("run", scenario, "-o", folder, *options)
    shares = forecast["run_time_s"] / cost.core_seconds, forecast["memory_bytes"] / 1e6 / cost.megabytes
    print(f"{scenario.name}: {cost}; foreseen: {shares[0]:.2f} and {shares[1]:.2f} of those", file=sys.stderr)
    return shares


def forecast_of_example(scenario):
    """The study is cut to eight replicas, or to one if the cluster is large."""
    design = lightcone("check", scenario, "--no-estimate").answer
    gpus = sum(site["fabric"]["gpus"] for site in design.get("sites", [design]))
    return forecast_of(scenario, "--replicas", 1 if gpus > 20_000 else 8)


def forecasts():
    times, memories = zip(*filter(None, in_pairs(forecast_of_example, sorted(ROOT.glob("inputs/*.toml")))), strict=True)
    figures = (
        f"{min(times):.2f} to {max(times):.2f} of the time, {min(memories):.2f} to {max(memories):.2f} of the memory"
    )
    yield "What `check` foresees for the files in `inputs/`", figures


def large_sweep():
    with tempfile.TemporaryDirectory() as folder:
        scenario = Path(folder, "sweep.toml")
        times = [f"{seconds} s" for seconds in range(1, 101)]
        scenario.write_text(f'{TINY}[study.sweep]\n"recovery.restart" = {times}\n"recovery.detect" = {times}\n')
        time, memory = forecast_of(scenario)
    yield "What `check` foresees for a sweep of 10,000 points", f"{time:.2f} of the time, {memory:.2f} of the memory"


def decision():
    with tempfile.TemporaryDirectory() as folder:
        cost = lightcone("run", ROOT / "tests/benchmarks/decision.toml", "-o", folder, threads=2)
    outcome = cost.answer["decision"]
    share = outcome["replicas"] / outcome["replicas_of_sweep"]
    figures = f"{cost}; {outcome['replicas']:,} replicas, {share:.1%} of the whole sweep's"
    yield "A decision among 200 designs of 100,000 GPUs", figures + ("" if outcome["settled"] else "; not settled")
