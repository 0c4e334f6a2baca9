"""Runs clang-tidy on the files that have changed since they last passed, in any checkout on this machine."""

import hashlib
import json
import os
import shlex
import subprocess
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from includes import INCLUDE, ROOT, all_includes

CLANG_TIDY = "clang-tidy-22"


class Passes:
    """One empty file for each content that has passed with this clang-tidy and these checks."""

    def __init__(self) -> None:
        self.folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "treadle-dev/tidy"
        self.folder.mkdir(parents=True, exist_ok=True)
        version = subprocess.check_output([CLANG_TIDY, "--version"]).splitlines()[0]
        self.settings = version + (ROOT / ".clang-tidy").read_bytes()

    def record_of(self, file: Path) -> Path:
        return self.folder / hashlib.sha256(self.settings + (ROOT / file).read_bytes()).hexdigest()


def sources_to_check(changed: list[Path], compiled: list[Path]) -> list[Path]:
    """A header is checked through one source that includes it."""
    chosen = [file for file in changed if file in compiled]
    covered = set().union(*map(all_includes, chosen))
    for header in changed:
        if header.suffix == ".h" and header not in covered:
            includers = [source for source in compiled if header in all_includes(source)]
            if includers:
                chosen.append(min(includers, key=lambda source: len(all_includes(source))))
                covered |= all_includes(chosen[-1])
    return chosen


@dataclass
class Unit:
    """What the compiler is given at once: a source, or a file that includes a batch of them."""

    file: Path
    flags: list[str]
    sources: list[Path]


def units_of(build: Path) -> Iterator[Unit]:
    for command in json.loads((build / "compile_commands.json").read_text()):
        file = Path(command["file"])
        words = shlex.split(command["command"])
        paths = map(Path, INCLUDE.findall(file.read_text())) if file.parent.name == "Unity" else [file]
        sources = [path.relative_to(ROOT) for path in map(Path.resolve, paths) if path.is_relative_to(ROOT)]
        yield Unit(file, words[1 : words.index("-o")], sources)


def parts_to_check(unit: Unit, chosen: list[Path]) -> list[Unit]:
    """A whole batch takes about as long as three of its sources."""
    sources = [source for source in unit.sources if source in chosen]
    return [unit] if len(sources) >= 3 else [Unit(source, unit.flags, [source]) for source in sources]


def run(build: Path, files: list[Path]) -> bool:
    passes = Passes()
    units = list(units_of(build))
    changed = [file for file in files if not passes.record_of(file).exists()]
    chosen = sources_to_check(changed, [source for unit in units for source in unit.sources])
    print(f"clang-tidy: {len(chosen)} changed sources", flush=True)

    def check(unit: Unit) -> bool:
        # Taken first, so that an edit made while clang-tidy runs is not recorded as passing.
        records = [passes.record_of(file) for source in unit.sources for file in (source, *all_includes(source))]
        # The build's warning flags are GCC's, and the build itself enforces them.
        command = [CLANG_TIDY, "--quiet", "--config-file=.clang-tidy", str(unit.file), "--", *unit.flags, "-w"]
        result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
        if result.returncode:
            print(result.stdout or result.stderr, end="", flush=True)
            return False
        for record in records:
            record.touch()
        return True

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return all(list(pool.map(check, [part for unit in units for part in parts_to_check(unit, chosen)])))
