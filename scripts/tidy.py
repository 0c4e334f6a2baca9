"""Runs clang-tidy on the files that have changed since they last passed, in any checkout on this machine."""

import hashlib
import json
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from includes import ROOT, all_includes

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


def run(build: Path, files: list[Path]) -> bool:
    passes = Passes()
    commands = json.loads((build / "compile_commands.json").read_text())
    paths = (Path(command["file"]).resolve() for command in commands)
    compiled = [path.relative_to(ROOT) for path in paths if path.is_relative_to(ROOT)]
    sources = sources_to_check([file for file in files if not passes.record_of(file).exists()], compiled)
    print(f"clang-tidy: {len(sources)} changed sources", flush=True)

    def check(source: Path) -> bool:
        # Taken first, so that an edit made while clang-tidy runs is not recorded as passing.
        records = [passes.record_of(file) for file in (source, *all_includes(source))]
        # The build's warning flags are GCC's, and the build itself enforces them.
        result = subprocess.run(
            [CLANG_TIDY, "-p", build, "--quiet", "--extra-arg=-w", source], cwd=ROOT, capture_output=True, text=True
        )
        if result.returncode:
            print(result.stdout or result.stderr, end="", flush=True)
            return False
        for record in records:
            record.touch()
        return True

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return all(list(pool.map(check, sources)))
