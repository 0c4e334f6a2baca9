import json
from pathlib import Path
from xml.etree import ElementTree

import pytest

from bench import pages

ODD_NAME = "a|b <c> & \\1"
ROWS: dict[str, list[tuple[str, int | None, str, int]]] = {
    "gemm": [(ODD_NAME, 10, "cuBLAS", 40), ("small", 2000, "cuBLAS", 500), ("wrong", None, "cuBLAS", 3)],
    "webgpu": [("add", 4, "ONNX Runtime", 8), ("pool", 4, "Treadle on cuda", 1)],
}


def test_pages_follow_the_results(tmp_path: Path) -> None:
    for folder in ("bench/results", "docs"):
        (tmp_path / folder).mkdir(parents=True)
    for suite, rows in ROWS.items():
        lines = [
            {"case": case, "gpu": "Card", "ours_us": ours, "peer": peer, "peer_us": theirs, "failure": not ours}
            for case, ours, peer, theirs in rows
        ]
        (tmp_path / f"bench/results/{suite}.jsonl").write_text("\n".join(map(json.dumps, lines)))
    readme, performance = tmp_path / "README.md", tmp_path / "docs/performance.md"
    readme.write_text("<!-- bench:summary -->\n<!-- /bench -->\n")
    performance.write_text("Before\n<!-- bench:gemm -->\nstale\n<!-- /bench -->\nAfter\n")

    pages.update(tmp_path)
    page = performance.read_text("utf-8")
    assert page.startswith("Before\n") and "<!-- /bench -->\nAfter\n\n## webgpu\n" in page and "stale" not in page
    assert r"| a\|b \<c\> \& \\1 | 10.0 | 40.0 | 4.00 | cuBLAS |" in page
    assert "| small | 2,000 | 500 | 0.25 | cuBLAS |\n| wrong | failed | 3.00 | - | cuBLAS |" in page
    assert "| gemm | 2 of 3 | 1.00 | 0.25 | 4.00 |\n| webgpu | 1 of 1 | 2.00 |" in readme.read_text()
    pages.update(tmp_path)
    assert performance.read_text("utf-8") == page

    svg = ElementTree.parse(tmp_path / "docs/performance.svg")
    dots = {dot[0].text: float(dot.attrib["cx"]) for dot in svg.findall("{*}circle")}
    (level,) = (float(line.attrib["x1"]) for line in svg.findall("{*}line[@class='level']"))
    assert len(dots) == 4 and dots["small: 0.25"] == dots["pool: 0.25"] < level
    assert dots[f"{ODD_NAME}: 4.00"] - level == pytest.approx(2 * (dots["add: 2.00"] - level))
