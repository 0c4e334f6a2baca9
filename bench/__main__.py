"""Times Treadle against its peers. A ratio above 1 means that Treadle is faster."""

import argparse
import os
import re
import sys
from pathlib import Path

from bench import pages, report, workers
from bench.case import Perturbation
from bench.suites import DEVICE_SUITES, SUITES
from bench.trial import Result, Settings

RESULTS = Path(__file__).parent / "results"


def create_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    add = parser.add_argument
    add("suites", nargs="*", metavar="SUITE", help=f"{', '.join(SUITES)}; by default those that run on cuda")
    add("--device", help="Treadle's device: by default cuda, or the one that the suite is named after")
    add("--filter", default="", metavar="REGEX", help="run only the cases whose names match")
    add("--perturb", type=int, metavar="SEED", help="draw neighbouring and odd shapes")
    add("--peers", choices=("all", "eager", "none"), default="all", help="eager leaves out torch.compile")
    add("--candidates", nargs="?", const="", metavar="REGEX", help="also time each [matching] FAMILY=VARIANT#N")
    add("--variant", action="append", default=[], metavar="FAMILY=NAME", help="force a kernel variant")
    add("--inspect", action="store_true", help="print each case's plan")
    add("--profile", action="store_true", help="print the time of each of Treadle's kernels, on cuda")
    add("--jobs", type=int, default=max(1, (os.cpu_count() or 1) // 2), help="processes that prepare cases")
    add("--output", type=Path, metavar="DIR", help="where SUITE.jsonl goes; a whole run defaults to bench/results")
    return parser


def main() -> int:
    parser = create_parser()
    options = parser.parse_args()
    suites = options.suites or [suite for suite in SUITES if suite not in DEVICE_SUITES]
    if unknown := set(suites) - set(SUITES):
        parser.error(f"there is no suite {', '.join(unknown)}; choose from {', '.join(SUITES)}")
    own_device = next((suite for suite in suites if suite in DEVICE_SUITES), None)
    if own_device and len(suites) > 1:
        parser.error(f"the {own_device} suite runs alone")
    if not all("=" in text for text in options.variant):
        parser.error("--variant takes FAMILY=NAME")
    cases = [
        (suite, case)
        for suite in suites
        for case in SUITES[suite](Perturbation(options.perturb))
        if re.search(options.filter, case.name)
    ]
    if not cases:
        parser.error(f"no case matches '{options.filter}'")

    settings = Settings(
        device=options.device or own_device or "cuda",
        peers="eager" if "cpu" in suites and options.peers == "all" else options.peers,
        candidates=options.candidates,
        forced=dict(text.split("=", 1) for text in options.variant),
        inspect=options.inspect,
        profile=options.profile,
    )
    is_whole = options.peers == "all" and options.perturb is None
    is_whole = is_whole and not (options.filter or options.variant or options.device)
    folder = options.output or (RESULTS if is_whole else None)

    results: dict[str, list[Result]] = {}
    print(report.HEADING, flush=True)
    for result in workers.measure(cases, settings, max(1, min(options.jobs, len(cases)))):
        results.setdefault(result.suite, []).append(result)
        report.print_result(result)
        sys.stdout.flush()
        if folder:
            report.write_rows(folder / f"{result.suite}.jsonl", results[result.suite])
    for suite, rows in results.items():
        report.print_score(suite, rows)
    if folder == RESULTS:
        pages.update(pages.ROOT)
    everything = [result for rows in results.values() for result in rows]
    return 1 if any(each.failure for result in everything for each in (result.ours, *result.candidates.values())) else 0


if __name__ == "__main__":
    sys.exit(main())
