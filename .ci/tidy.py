"""Runs clang-tidy in parallel, skipping translation units that were clean with the same content. See .ci/lint."""

import argparse
import hashlib
import json
import re
import shlex
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TIDY = "clang-tidy-22"
CLANG = "clang++-22"


@dataclass
class Unit:
    """A source file and the flags it is compiled with."""

    source: Path
    directory: Path
    flags: list[str]

    @cached_property
    def inputs(self) -> list[Path]:
        """The source and every header it includes, system headers too; empty if it cannot be preprocessed."""
        rule = self.run(CLANG, "-M", *self.flags, str(self.source))
        if rule.returncode != 0:
            return []
        names = re.findall(r"(?:\\.|[^\s\\])+", rule.stdout)[1:]
        return [(self.directory / re.sub(r"\\(.)", r"\1", name).replace("$$", "$")).resolve() for name in names]

    def run(self, *command: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(command, cwd=self.directory, capture_output=True, errors="replace", check=False)

    def fingerprint(self, tool_version: str) -> str:
        """A hash of all that the verdict depends on, leaving out where the checkout is."""
        folders = {folder for path in self.inputs if path.is_relative_to(ROOT) for folder in path.parents}
        configs = sorted(folder / ".clang-tidy" for folder in folders if folder.is_relative_to(ROOT))
        files = [Path(__file__).resolve(), *filter(Path.exists, configs), *self.inputs]
        contents = [f"{path} {hashlib.sha256(path.read_bytes()).hexdigest()}" for path in files]
        text = "\n".join([tool_version, *self.flags, *contents])
        return hashlib.sha256(text.replace(str(ROOT), "<root>").encode()).hexdigest()


def read_units(extra_flags: list[str]) -> list[Unit]:
    units = []
    for entry in json.loads((ROOT / "build/compile_commands.json").read_text()):
        command = shlex.split(entry["command"])  # COMPILER FLAGS... -o OBJECT -c SOURCE
        flags = command[1 : command.index("-o")]
        units.append(Unit(Path(entry["file"]).resolve(), Path(entry["directory"]), flags + extra_flags))
    return units


def choose(files: list[Path], units: list[Unit]) -> tuple[list[Unit], list[Path]]:
    """The units that cover the files, and the files that none does. A header is checked where it is included."""
    chosen = [unit for unit in units if unit.source in files]
    orphans = []
    for file in files:
        if any(unit.source == file for unit in chosen):
            continue
        includer = next((unit for unit in chosen + units if file in unit.inputs), None)
        if includer is None:
            orphans.append(file)
        elif includer not in chosen:
            chosen.append(includer)
    return chosen, orphans


def check(unit: Unit, cache: Path, tool_version: str) -> str:
    """Returns "cached", "clean" or "failed"."""
    fingerprint = unit.fingerprint(tool_version)
    if (cache / fingerprint).exists():
        return "cached"

    start = time.monotonic()
    result = unit.run(TIDY, "--quiet", str(unit.source), "--", *unit.flags)
    # A malformed .clang-tidy is reported, but leaves the exit status at 0.
    clean = result.returncode == 0 and "Error parsing" not in result.stderr
    findings = "" if clean else result.stdout + result.stderr
    print(f"{time.monotonic() - start:5.1f} s  {unit.source.relative_to(ROOT)}\n{findings}", end="", flush=True)

    # The verdict holds only if no file was edited meanwhile.
    if clean and unit.inputs and unit.fingerprint(tool_version) == fingerprint:
        (cache / fingerprint).touch()
    return "clean" if clean else "failed"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cache", type=Path, required=True)
    parser.add_argument("--jobs", type=int, required=True)
    parser.add_argument("files", type=Path, nargs="+")
    args = parser.parse_args()

    args.cache.mkdir(parents=True, exist_ok=True)
    version = subprocess.check_output([TIDY, "--version"], text=True)
    units = read_units(["-Wno-unknown-warning-option"])
    chosen, orphans = choose([file.resolve() for file in args.files], units)
    with ThreadPoolExecutor(args.jobs) as pool:
        verdicts = list(pool.map(lambda unit: check(unit, args.cache, version), chosen))

    for file in orphans:
        print(f"{file}: nothing in build/compile_commands.json compiles or includes it; add it to the build")
    print("clang-tidy:", ", ".join(f"{verdicts.count(kind)} {kind}" for kind in ("cached", "clean", "failed")))
    return 1 if orphans or "failed" in verdicts else 0


if __name__ == "__main__":
    sys.exit(main())
