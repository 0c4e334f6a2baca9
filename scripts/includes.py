"""Reads which of the project's files include which."""

import re
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
INCLUDE = re.compile(r'^#include ["<]([^">]+)[">]', re.MULTILINE)


@cache
def direct_includes(file: Path) -> tuple[Path, ...]:
    """Paths are relative to the root. Headers from outside the project are left out."""
    folders = (Path("include"), Path("src"), Path("tests"), file.parent)
    names = INCLUDE.findall((ROOT / file).read_text())
    found = (next((folder / name for folder in folders if (ROOT / folder / name).is_file()), None) for name in names)
    return tuple((ROOT / path).resolve().relative_to(ROOT) for path in found if path)


def all_includes(file: Path) -> set[Path]:
    seen: set[Path] = set()
    pending = [file]
    while pending:
        for header in direct_includes(pending.pop()):
            if header not in seen:
                seen.add(header)
                pending.append(header)
    return seen
