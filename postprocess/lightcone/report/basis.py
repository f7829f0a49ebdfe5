"""The chapter that ends every report: what the answer rests on, and how to repeat it."""

from collections.abc import Iterator, Sequence

from lightcone import assumptions, formatting, scenario, summary, tables
from lightcone.assumptions import Assumption
from lightcone.cells import tabulate, words
from lightcone.comparison import Comparison, Design
from lightcone.formatting import counted
from lightcone.report.content import Chapter, Section
from lightcone.results import Results
from lightcone.scenario import Settings
from lightcone.traffic import Packets, Step

Source = Results | Step | Packets


def chapter(sources: Sequence[Source], comparison: Comparison | None, detailed: Sequence[Design]) -> Chapter:
    campaigns = [_with_ranges(outcome.design) for outcome in comparison.outcomes] if comparison else []
    others = [scenario.parse(source.scenario) for source in sources if not isinstance(source, Results)]
    omitted = [text for it in campaigns or others for text in assumptions.omissions(it, campaign=bool(campaigns))]
    sections = [
        _assumptions(comparison, campaigns, others),
        *(_audits(comparison, detailed) if comparison else ()),
        Section("limits", "What is not modelled", "", items=list(dict.fromkeys(omitted))),
        *(_repeat(source, index, several=len(sources) > 1) for index, source in enumerate(sources)),
    ]
    return Chapter("basis", "What this rests on", sections)


def _with_ranges(design: Design) -> Settings:
    """A point's scenario has each uncertain input at its median."""
    inputs = design.point.inputs
    drawn: list[str] = [] if inputs is None else list(inputs["key"].values)
    return design.point.settings | dict.fromkeys(drawn, "drawn from a range")


def _assumptions(comparison: Comparison | None, campaigns: Sequence[Settings], others: Sequence[Settings]) -> Section:
    found: list[Assumption] = []
    for settings in (*campaigns, *others):
        found += [*assumptions.of_step(settings), *assumptions.of_packets(settings), *assumptions.of_hardware(settings)]
        found += assumptions.of_script(settings)
    for settings in campaigns:
        found += assumptions.of_campaign(settings)
    if comparison:
        price = formatting.money(comparison.prices.gpu_hour, comparison.prices.currency)
        found.append(Assumption("A GPU-hour", assumptions.ASSUMED, f"{price}, with its node and power"))
    details: dict[tuple[str, str], dict[str, None]] = {}
    for subject, standing, detail in found:
        details.setdefault((subject, standing), {})[detail] = None
    table = tabulate(
        {
            "Input": words("input", subject),
            "Standing": words("standing", standing),
            "Detail": words("detail", next(iter(texts)) + " (differs among the designs)" * (len(texts) > 1)),
        }
        for (subject, standing), texts in details.items()
    )
    text = (
        "Intervals cover chance and drawn inputs, but no error in these. The scenario's own figures count as assumed."
    )
    return Section("assumptions", "Assumptions", text, table=table)


def _audits(comparison: Comparison, detailed: Sequence[Design]) -> Iterator[Section]:
    title = "Audits of the step-time estimate"
    audits = [summary.audited_slowdowns(outcome.design.point) for outcome in comparison.outcomes]
    count, agreed = sum(map(len, audits)), sum(int(it["agrees"].sum()) for it in audits)
    if count == 0:
        yield Section("audits", title, "This run made no audits.")
        return
    text = (
        "The time of a step on a damaged cluster is estimated, and each audit simulates one such state in full."
        f" In {agreed:,} of {counted(count, 'audit')}, the two slowdowns are within 30% of each other,"
        " or 0.3% of the step."
    )
    for design in detailed:
        own = f" These are design {design.number}'s." if len(comparison.designs) > 1 else ""
        yield Section(f"audits-{design.number}", title, text + own, table=tables.audits(design.point))
    missed = tabulate(
        {"Design": words("design", outcome.design.number)} | row
        for outcome, own in zip(comparison.outcomes, audits, strict=True)
        for row in tables.audit_rows(own[~own["agrees"]])
    )
    if missed and len(comparison.designs) > 1:
        text = "Raise campaign.rehearsals where the slowed part of a design's time budget could change the choice."
        yield Section("missed-audits", "Audits that the estimate missed", text, table=missed)


def _repeat(source: Source, index: int, *, several: bool) -> Section:
    facts = source.provenance
    text = (
        f"Lightcone {facts.get('version', '')} ran this command. Below it is the scenario, resolved: saved as a TOML"
        " file, it gives the same numbers on any number of ranks and threads."
    )
    if {"wall_s", "ranks", "threads"} <= facts.keys():
        wall, ranks, threads = (float(str(facts[key])) for key in ("wall_s", "ranks", "threads"))
        where = f"{counted(ranks, 'rank')} of {counted(threads, 'thread')}"
        text += f" The job that wrote the file took {formatting.duration(wall)} on {where}."
    title = f"To repeat {source.folder}" if several else "To repeat it"
    command = str(facts.get("run_command") or facts.get("command", ""))
    return Section(f"repeat-{index}", title, text, command=command, listing=source.scenario)
