"""Reads result files, and scores their suites."""

import json
import statistics
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Row:
    case: str
    gpu: str
    ours_us: float | None
    peer: str | None
    peer_us: float | None
    failure: str | None

    @property
    def ratio(self) -> float | None:
        return self.peer_us / self.ours_us if self.peer_us and self.ours_us else None


@dataclass(frozen=True)
class Score:
    name: str
    rows: list[Row]

    @property
    def ratios(self) -> list[float]:
        return [row.ratio for row in self.rows if row.ratio]

    @property
    def mean(self) -> float:
        return statistics.geometric_mean(self.ratios)


def parse_row(line: str) -> Row:
    fields = json.loads(line)
    return Row(*(fields.get(name) for name in ("case", "gpu", "ours_us", "peer", "peer_us", "failure")))


def read_results(folder: Path) -> dict[str, list[Row]]:
    return {
        path.stem: [parse_row(line) for line in path.read_text().splitlines() if line.strip()]
        for path in sorted(folder.glob("*.jsonl"))
    }


def scores_of(suite: str, rows: list[Row]) -> list[Score]:
    """Ratios to another of Treadle's devices mean something else, so they get a score of their own."""
    own = [row for row in rows if (row.peer or "").startswith("Treadle")]
    scores = Score(suite, [row for row in rows if row not in own]), Score(f"{suite} against Treadle", own)
    return [score for score in scores if score.ratios]
