"""Draws every case's ratio, a suite a line, as SVG."""

import math
from collections.abc import Sequence
from html import escape

from bench.scores import Score

WIDTH, LEFT, RIGHT, TOP, LINE, BOTTOM = 760, 190, 690, 64, 30, 52
STYLE = """
text { font: 13px system-ui, sans-serif; fill: #1f2328; dominant-baseline: middle }
.title, .score { font-weight: 600 }
.note { fill: #656d76; font-size: 12px }
line { stroke: #d8dee4 }
.level, .mean { stroke: #1f2328 }
.mean { stroke-width: 3 }
.win { fill: #0969da }
.loss { fill: #e16f24 }
circle { fill-opacity: 0.6 }
rect { fill: #fff }
@media (prefers-color-scheme: dark) {
  text { fill: #e6edf3 }
  .note { fill: #8d96a0 }
  line { stroke: #30363d }
  .level, .mean { stroke: #e6edf3 }
  .win { fill: #4493f8 }
  rect { fill: #0d1117 }
}
"""


class Axis:
    """Logarithmic, between powers of two that hold every ratio and both sides of 1."""

    def __init__(self, ratios: Sequence[float]) -> None:
        self.lowest = min(math.floor(math.log2(min(ratios))), -1)
        self.highest = max(math.ceil(math.log2(max(ratios))), 1)

    def place(self, ratio: float) -> str:
        return f"{LEFT + (RIGHT - LEFT) * (math.log2(ratio) - self.lowest) / (self.highest - self.lowest):.1f}"

    def ticks(self) -> list[float]:
        step = math.ceil((self.highest - self.lowest) / 10)
        return [2.0**power for power in range(self.lowest, self.highest + 1) if power % step == 0]


def text(x: float | str, y: float, words: str, kind: str = "", anchor: str = "start") -> str:
    return f'<text x="{x}" y="{y}" class="{kind}" text-anchor="{anchor}">{escape(words)}</text>'


def upright(x: str, top: float, bottom: float, kind: str) -> str:
    return f'<line x1="{x}" x2="{x}" y1="{top}" y2="{bottom}" class="{kind}"/>'


def draw_score(score: Score, axis: Axis, y: int) -> list[str]:
    dots = [
        f'<circle cx="{axis.place(row.ratio)}" cy="{y}" r="4.5" class="{"win" if row.ratio >= 1 else "loss"}">'
        f"<title>{escape(f'{row.case}: {row.ratio:.2f}')}</title></circle>"
        for row in score.rows
        if row.ratio
    ]
    return [
        text(LEFT - 16, y, score.name, anchor="end"),
        *dots,
        upright(axis.place(score.mean), y - 10, y + 10, "mean"),
        text(WIDTH - 16, y, f"{score.mean:.2f}", "score", "end"),
    ]


def draw(scores: Sequence[Score]) -> str:
    axis = Axis([ratio for score in scores for ratio in score.ratios])
    floor = TOP + LINE * len(scores)
    devices = sorted({row.gpu for score in scores for row in score.rows if row.gpu})
    shapes = [
        f"<style>{STYLE}</style>",
        '<rect width="100%" height="100%" rx="6"/>',
        text(16, 22, "The fastest peer's time over Treadle's: above 1, Treadle is faster", "title"),
        text(16, 42, "A dot is a case. The bar, and the number on the right, are the geometric mean.", "note"),
        text(16, floor + BOTTOM - 14, "; ".join(devices), "note"),
    ]
    for tick in axis.ticks():
        shapes.append(upright(axis.place(tick), TOP, floor, "level" if tick == 1 else ""))
        shapes.append(
            text(axis.place(tick), floor + 12, f"{tick:g}" if tick >= 1 else f"1/{1 / tick:g}", "note", "middle")
        )
    for index, score in enumerate(scores):
        shapes += draw_score(score, axis, TOP + LINE * index + LINE // 2)
    height = floor + BOTTOM
    start = f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" width="{WIDTH}" height="{height}">'
    return "\n".join([start, *shapes, "</svg>\n"])
