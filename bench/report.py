"""Turns results into a table and JSON rows."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

from bench.scores import parse_row, scores_of
from bench.trial import Measurement, Result

HEADING = f"{'case':46}{'Treadle us':>11}{'peer us':>11}{'ratio':>7}{'error':>9}{'TFLOP/s':>9}{'TB/s':>6}  peer"


def times_of(measurements: Mapping[str, Measurement]) -> dict[str, float]:
    """Fastest first."""
    times = {name: each.microseconds for name, each in measurements.items() if each.microseconds}
    return {name: round(times[name], 3) for name in sorted(times, key=times.__getitem__)}


def fastest_peer(result: Result) -> tuple[str | None, float | None]:
    return next(iter(times_of(result.peers).items()), (None, None))


def ratio(result: Result) -> float | None:
    _, theirs = fastest_peer(result)
    return theirs / result.ours.microseconds if theirs and result.ours.microseconds else None


def cell(value: float | None, width: int, style: str) -> str:
    return (format(value, style) if value else "-").rjust(width)


def print_result(result: Result) -> None:
    peer, theirs = fastest_peer(result)
    ours = result.ours.microseconds
    cells = (
        cell(ours, 11, ",.2f"),
        cell(theirs, 11, ",.2f"),
        cell(ratio(result), 7, ".2f"),
        cell(result.ours.error, 9, ".1e"),
        cell(ours and result.flops / ours / 1e6, 9, ".2f"),
        cell(ours and result.bytes / ours / 1e6, 6, ".2f"),
    )
    print(f"{result.case:46}{''.join(cells)}  {peer or ''}")
    for name, microseconds in times_of(result.candidates).items():
        print(f"{cell(microseconds, 57, ',.2f')}  {name}")
    for line in result.profile:
        print(f"    {line}")
    for name, measurement in {"Treadle": result.ours, **result.candidates, **result.peers}.items():
        if measurement.peak_bytes:
            print(
                f"{cell(measurement.microseconds, 57, ',.2f')}  {name}, {measurement.peak_bytes / 1e9:.2f} GB at most"
            )
        if measurement.failure:
            print(f"    {name} failed: {measurement.failure[:400]}")


def print_score(suite: str, results: Sequence[Result]) -> None:
    for score in scores_of(suite, [parse_row(json.dumps(row(result))) for result in results]):
        cases = f"{len(score.ratios)} of {len(score.rows)} cases"
        print(f"{score.name}: geometric mean {score.mean:.2f}, lowest {min(score.ratios):.2f}, over {cases}")


def row(result: Result) -> dict[str, object]:
    peer, theirs = fastest_peer(result)
    ours = result.ours
    required = {
        "suite": result.suite,
        "case": result.case,
        "gpu": result.gpu,
        "ours_us": ours.microseconds and round(ours.microseconds, 3),
        "peer": peer,
        "peer_us": theirs,
        "rel_error": ours.error and float(f"{ours.error:.2e}"),
    }
    extra: dict[str, object] = {
        "peers_us": times_of(result.peers),
        "candidates_us": times_of(result.candidates),
        "failure": ours.failure,
    }
    everyone = {"Treadle": ours, **result.peers}
    extra["peak_bytes"] = {name: each.peak_bytes for name, each in everyone.items() if each.peak_bytes}
    return required | {key: value for key, value in extra.items() if value}


def write_rows(path: Path, results: Sequence[Result]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(row(result)) + "\n" for result in results))
