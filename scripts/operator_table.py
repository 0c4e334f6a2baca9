"""Writes docs/operators.md from the test results in tests/onnx/results, after recording those of any DEVICE."""

import argparse
import json
import os
import re
import shutil
import subprocess
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
PAGE = ROOT / "docs/operators.md"
RESULTS = ROOT / "tests/onnx/results"
BACKENDS = ("cpu", "cuda", "vulkan", "webgpu")
LACKS_FLOAT64 = "The device has no float64."


@dataclass
class Results:
    product: str
    cases: int
    failures: dict[str, str]
    """The message of each case that did not pass."""


def standard_suites() -> Path:
    if folder := os.environ.get("TREADLE_ONNX_TEST_DATA"):
        return Path(folder)
    import onnx

    return Path(onnx.__file__).parent / "backend/test/data"


def find_cases() -> dict[str, Path]:
    """By their suite and name."""
    models = [*standard_suites().glob("*/*/model.onnx"), *(ROOT / "tests/onnx").glob("cases/runtime-*/model.onnx")]
    return dict(sorted((f"{model.parent.parent.name}/{model.parent.name}", model.parent) for model in models))


def treadle(*arguments: str | Path) -> Any:
    program = shutil.which("treadle", path=f"{ROOT}/build/bin{os.pathsep}{os.environ['PATH']}") or "treadle"
    process = subprocess.run([program, *arguments, "--json"], capture_output=True, text=True, check=False)
    if not process.stdout:
        raise SystemExit(f"treadle ended with status {process.returncode}: {process.stderr}")
    return json.loads(process.stdout)


def record(device: str, jobs: int, only: str, earlier: Results | None) -> Results:
    """The cases whose names do not match `only` keep their earlier results."""
    everything = find_cases()
    cases = {case: path for case, path in everything.items() if earlier is None or re.search(only, case)}
    jobs = min(jobs, len(cases))
    folders = list(cases.values())
    with ThreadPoolExecutor(jobs) as pool:
        reports = list(pool.map(lambda job: treadle("check", "--device", device, *folders[job::jobs]), range(jobs)))
    outcomes = {Path(result["directory"]): result for report in reports for result in report["results"]}
    failures = {case: outcomes[path]["message"] for case, path in cases.items() if outcomes[path]["status"] != "passed"}
    product = next(each["product"] for each in treadle("devices") if each["name"] == reports[0]["device"])
    kept = {case: message for case, message in earlier.failures.items() if case not in cases} if earlier else {}
    return Results(product, len(everything), dict(sorted((kept | failures).items())))


def read_results() -> dict[str, Results]:
    files = {backend: RESULTS / f"{backend}.json" for backend in BACKENDS}
    return {backend: Results(**json.loads(file.read_text())) for backend, file in files.items() if file.exists()}


def listed_reason(case: str) -> str | None:
    lines = (ROOT / "tests/onnx/unsupported.tsv").read_text().splitlines()
    rows = (line.split("\t") for line in lines if not line.startswith("#"))
    return next((reason for pattern, reason in rows if fnmatchcase(case.partition("/")[2], pattern)), None)


def known_reason(case: str, message: str) -> str | None:
    return listed_reason(case) or (LACKS_FLOAT64 if "float64" in message or "f64" in message else None)


def cases_by_operator(cases: dict[str, Path]) -> dict[str, list[str]]:
    import onnx

    found: dict[str, list[str]] = defaultdict(list, {s.name: [] for s in onnx.defs.get_all_schemas() if not s.domain})
    for case, folder in cases.items():
        if "_expanded" not in case:
            nodes = onnx.load(folder / "model.onnx").graph.node
            for name in {f"{node.domain}:{node.op_type}".removeprefix(":") for node in nodes}:
                found[name].append(case)
    return dict(sorted(found.items(), key=lambda item: (":" in item[0], item[0].lower())))


def table(header: list[str], rows: list[list[str]]) -> str:
    def line(cells: list[str]) -> str:
        return "| " + " | ".join(" ".join(cell.replace("|", r"\|").split()) for cell in cells) + " |"

    return "\n".join(map(line, [header, ["---"] * len(header), *rows]))


def render(results: dict[str, Results]) -> str:
    cases = find_cases()
    devices = [f"`{backend}`" for backend in results]

    def counts(title: str, chosen: list[str]) -> list[str]:
        passed = [sum(case not in each.failures for case in chosen) for each in results.values()]
        return [title, str(len(chosen)), *(str(n) if n == len(chosen) else f"**{n}**" for n in passed)]

    suites = sorted({case.partition("/")[0] for case in cases})
    by_suite = [counts(f"`{suite}`", [case for case in cases if case.startswith(f"{suite}/")]) for suite in suites]
    by_operator = [counts(f"`{name}`", chosen) for name, chosen in cases_by_operator(cases).items()]
    failing: dict[tuple[str, str], list[str]] = defaultdict(list)
    for backend, each in results.items():
        for case, message in each.failures.items():
            failing[case, known_reason(case, message) or message].append(f"`{backend}`")
    failures = [
        [f"`{case}`", "all" if where == devices else ", ".join(where), reason]
        for (case, reason), where in sorted(failing.items())
    ]
    return f"""# Operators by device

`python scripts/operator_table.py DEVICE...` runs the test directories of onnx 1.22.0 on those devices, and writes this
page. The suite `cases` is `tests/onnx/cases/runtime-*`, whose expected values come from ONNX Runtime.

{table(["Device", "Run on"], [[f"`{backend}`", each.product] for backend, each in results.items()])}

## Cases that pass

{table(["Suite", "Cases", *devices], by_suite)}

## By operator

A case counts for each operator in its main graph. Those that spell out an operator's function (`_expanded`) are left
out here. An operator with no case is implemented too.

{table(["Operator", "Cases", *devices], by_operator)}

## Cases that fail

{table(["Case", "Devices", "Reason"], failures)}
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("devices", nargs="*", metavar="DEVICE")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="processes to run the cases in")
    parser.add_argument("--only", default="", metavar="REGEX", help="run only these cases again")
    parser.add_argument("--output", type=Path, help="only record, into this folder")
    options = parser.parse_args()
    for device in options.devices:
        backend = device.split(",")[0].split(":")[0]
        text = json.dumps(asdict(record(device, options.jobs, options.only, read_results().get(backend))), indent=1)
        ((options.output or RESULTS) / f"{backend}.json").write_text(text + "\n")
    if not options.output:
        PAGE.write_text(render(read_results()))


if __name__ == "__main__":
    main()
