"""What a report is made of. A table's cells hold both the text for the page and the numbers for its CSV file."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import pandas as pd
from matplotlib.figure import Figure

from lightcone import formatting
from lightcone.formatting import ONE, Unit
from lightcone.summary import Summary


@dataclass(frozen=True)
class Cell:
    text: str
    data: Mapping[str, object]  # by CSV column, in base units and with all digits
    is_number: bool = True


def words(column: str, text: object) -> Cell:
    return Cell(str(text), {column: str(text)}, is_number=False)


def number(column: str, value: float, show: Callable[[float], str] = formatting.quantity) -> Cell:
    return Cell(show(value), {column: value})


def amount(column: str, value: float, unit: Unit, half_width: float = 0) -> Cell:
    return Cell(formatting.quantity(value, unit, half_width), {column: value})


def estimate(title: str, column: str, values: Summary, unit: Unit = ONE) -> dict[str, Cell]:
    """Two cells: the mean under `title`, and its interval."""
    return {
        title: Cell(formatting.mean(values, unit), {column: values.mean}),
        "95% interval": Cell(formatting.interval(values, unit), _ends(column, values)),
    }


def change(column: str, values: Summary) -> Cell:
    text = formatting.change(values.mean, values.half_width)
    if values.half_width > 0:
        text += " " + formatting.margin(values.half_width)
    return Cell(text, {column: values.mean} | _ends(column, values))


def _ends(column: str, values: Summary) -> dict[str, object]:
    return {f"{column}_low": values.low, f"{column}_high": values.high}


class Table:
    def __init__(self, rows: Iterable[Mapping[str, Cell]]) -> None:
        """Each row has the same titles."""
        self.rows = list(rows)

    def __bool__(self) -> bool:
        return bool(self.rows)

    def to_csv(self) -> bytes:
        rows = [{key: _inert(value) for cell in row.values() for key, value in cell.data.items()} for row in self.rows]
        text: str = pd.DataFrame(rows, dtype=object).rename(columns=_inert).to_csv(index=False, lineterminator="\r\n")
        return text.encode("utf-8-sig", errors="replace")  # the mark tells a spreadsheet the encoding


def _inert(value: object) -> object:
    """Text that a spreadsheet shows as text, and never runs as a formula."""
    return f"'{value}" if isinstance(value, str) and value.startswith(tuple("=+-@\t\r")) else value


@dataclass(frozen=True)
class Section:
    name: str  # of its files, and its anchor
    title: str
    text: str
    figures: Sequence[Figure] = ()
    table: Table | None = None
    items: Sequence[str] = ()
    command: str = ""
    listing: str = ""


@dataclass(frozen=True)
class Chapter:
    name: str
    title: str
    sections: Sequence[Section]
    answer: Sequence[str] = ()  # sentences
    facts: Mapping[str, str] = field(default_factory=dict)
