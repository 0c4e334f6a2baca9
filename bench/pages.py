"""Redraws the chart, and rewrites the tables in the docs, from bench/results."""

import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from bench import chart
from bench.scores import Row, Score, read_results, scores_of

ROOT = Path(__file__).parents[1]
MARKED = re.compile(r"^<!-- bench:(?P<name>\S+) -->\n.*?^<!-- /bench -->$", re.MULTILINE | re.DOTALL)


def plain(words: str) -> str:
    """As Markdown that shows just these words, on one line."""
    return re.sub(r"([\\`*_\[\]<>|&~$])", r"\\\1", " ".join(words.split()))


def table(heading: Sequence[str], alignments: str, rows: Iterable[Sequence[str]]) -> str:
    rule = ["---:" if alignment == ">" else "---" for alignment in alignments]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (heading, rule, *rows))


def microseconds(time: float | None) -> str:
    return "-" if not time else f"{time:,.0f}" if time >= 100 else f"{time:.1f}" if time >= 10 else f"{time:.2f}"


def suite_table(rows: Sequence[Row]) -> str:
    cells = [
        (
            plain(row.case),
            "failed" if row.failure else microseconds(row.ours_us),
            microseconds(row.peer_us),
            f"{row.ratio:.2f}" if row.ratio else "-",
            plain(row.peer or "none ran"),
        )
        for row in rows
    ]
    devices = plain(", ".join(sorted({row.gpu for row in rows if row.gpu})))
    return f"On {devices}:\n\n" + table(("Case", "Treadle, µs", "Peer, µs", "Ratio", "Fastest peer"), "<>>><", cells)


def summary_table(scores: Sequence[Score]) -> str:
    cells = [
        (
            plain(score.name),
            f"{len(score.ratios)} of {len(score.rows)}",
            *(f"{ratio:.2f}" for ratio in (score.mean, min(score.ratios), max(score.ratios))),
        )
        for score in scores
    ]
    return table(("Suite", "Cases with a ratio", "Geometric mean", "Lowest", "Highest"), "<>>>>", cells)


def marked(name: str, content: str) -> str:
    return f"<!-- bench:{name} -->\n{content}\n<!-- /bench -->"


def fill(page: str, tables: Mapping[str, str]) -> str:
    return MARKED.sub(lambda found: marked(found["name"], tables.get(found["name"], "Not measured.")), page)


def update(root: Path) -> None:
    results = read_results(root / "bench/results")
    scores = [score for suite, rows in results.items() for score in scores_of(suite, rows)]
    if not scores:
        sys.exit("bench/results has no case with a ratio; run ./dev bench first")
    (root / "docs/performance.svg").write_text(chart.draw(scores), "utf-8")
    tables = {suite: suite_table(rows) for suite, rows in results.items()} | {"summary": summary_table(scores)}

    readme, performance = root / "README.md", root / "docs/performance.md"
    readme.write_text(fill(readme.read_text("utf-8"), tables), "utf-8")
    page = performance.read_text("utf-8") if performance.exists() else "# Performance\n"
    # No result may go unshown.
    for suite in sorted(results.keys() - {found["name"] for found in MARKED.finditer(page)}):
        page += f"\n## {plain(suite)}\n\n{marked(suite, '')}\n"
    performance.write_text(fill(page, tables), "utf-8")


if __name__ == "__main__":
    update(ROOT)
