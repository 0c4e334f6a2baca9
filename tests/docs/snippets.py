"""Finds the code in the README and the docs, so that it can be run as it is printed."""

import re
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from tests.support.models import IS_FULL_RUN

ROOT = Path(__file__).parents[2]
PAGES = {page.stem: page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}


@dataclass
class Setting:
    """What a snippet takes for granted, and what must hold after it."""

    before: str = ""
    after: str = ""
    needs: str = ""
    """A back end, or "full" for what is too slow for a short run."""
    changes: dict[str, str] = field(default_factory=dict)
    """For what a test cannot have, such as minutes of tuning or the Hub's kernels."""

    def adapt(self, code):
        for old, new in self.changes.items():
            assert old in code
            code = code.replace(old, new)
        return code

    def require(self, request):
        if self.needs == "full" and not IS_FULL_RUN:
            pytest.skip("it runs with --full")
        if self.needs in ("cuda", "webgpu"):
            request.getfixturevalue(self.needs)


def snippets_in(language):
    """By names such as "onnx-2", for the second one of that page in this language."""
    pattern = re.compile(rf"^```{language}\n(.*?)^```$", re.DOTALL | re.MULTILINE)
    return {
        f"{name}-{number}": code
        for name, page in PAGES.items()
        for number, code in enumerate(pattern.findall(page.read_text()), 1)
    }
