"""The lightcone-report command."""

import argparse
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from lightcone.errors import InputError
from lightcone.reader import read_results, results_file
from lightcone.report import render


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="lightcone-report",
        usage="%(prog)s DIR -o FILE.html",
        description="Writes the results of `lightcone run` as one self-contained HTML page.",
    )
    parser.add_argument("folders", metavar="DIR", type=Path, nargs="+", help="a run's folder, or its results.h5")
    parser.add_argument("-o", "--output", metavar="FILE.html", type=Path, required=True, help="the page to write")
    options = parser.parse_args(arguments)
    try:
        _report(options.folders, options.output)
    except InputError as error:
        print(error, file=sys.stderr)
        return 2
    return 0


def _report(folders: Sequence[Path], output: Path) -> None:
    if len(folders) > 1:
        raise InputError(folders[1], "a report on more than one folder is not built yet; give one")
    page = render(read_results(folders[0]))
    try:
        if output.exists() and not output.is_file():
            raise InputError(output, "cannot write: not a regular file; name one such as report.html")
        if output.exists() and output.samefile(results_file(folders[0])):
            raise InputError(output, "cannot write: the report would replace its own results")
        _write_whole(output, page)
    except OSError as error:
        raise InputError(output, f"cannot write: {error.strerror}") from error


def _write_whole(path: Path, text: str) -> None:
    """The file appears whole or not at all. A draft in its own folder gets the user's usual permissions."""
    with tempfile.TemporaryDirectory(prefix=".lightcone-report-", dir=path.parent) as folder:
        draft = Path(folder, "draft")
        draft.write_text(text, encoding="utf-8", errors="replace")
        draft.replace(path)
