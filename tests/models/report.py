"""Runs real models in Treadle and in ONNX Runtime, and prints how they compare. docs/models.md has the results.

python -m tests.models.report [--device NAME] [--repeats N] [MODEL...]
"""

import argparse
import sys
import time
from collections.abc import Callable, Mapping
from functools import cache, partial

import treadle
from tests.models.files import Missing
from tests.models.scenarios import SCENARIOS, Scenario, largest_error
from tests.models.sessions import Open, Run, open_in_onnx_runtime, open_in_treadle
from tests.support.models import Array


class Stopwatch:
    """Opens each model once, and times what the runtime does."""

    def __init__(self, open_model: Open, clock: Callable[[], float]) -> None:
        self.open_model, self.clock = cache(open_model), clock
        self.elapsed = 0.0

    def open(self, model: str | bytes) -> Run:
        def timed(inputs: Mapping[str, Array]) -> list[Array]:
            start = self.clock()
            outputs = self.open_model(model)(inputs)
            self.elapsed += self.clock() - start
            return outputs

        return timed

    def drive(self, scenario: Scenario) -> tuple[list[Array], float]:
        self.elapsed = 0.0
        return list(scenario.drive(self.open)), 1000 * self.elapsed


def report(name: str, device: treadle.Device, repeats: int) -> bool:
    """The CPU has one thread on both sides, and its times are processor times, which other programs disturb less."""
    scenario, clock = SCENARIOS[name], time.process_time if device.backend == "cpu" else time.perf_counter
    theirs = Stopwatch(partial(open_in_onnx_runtime, threads=1), clock)
    ours = Stopwatch(partial(open_in_treadle, device=device), clock)
    (expected, their_first), (actual, our_first) = theirs.drive(scenario), ours.drive(scenario)
    error = largest_error(actual, expected)
    line = f"{name:22} error {error:7.1e}   first {our_first:7.0f} ms (ONNX Runtime {their_first:5.0f})"
    if warm := [(ours.drive(scenario)[1], theirs.drive(scenario)[1]) for _ in range(repeats)]:
        our_best, their_best = map(min, zip(*warm, strict=True))
        line += f"   again {our_best:7.1f} ms (ONNX Runtime {their_best:7.1f})"
    print(line, flush=True)
    return error <= scenario.tolerance


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("models", nargs="*", default=list(SCENARIOS), help=", ".join(SCENARIOS))
    parser.add_argument("--device", default="cpu,threads=1")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    failed = False
    for name in options.models:
        try:
            failed |= not report(name, treadle.Device(options.device), options.repeats)
        except Missing as reason:
            print(f"{name:22} skipped: {reason}")
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
