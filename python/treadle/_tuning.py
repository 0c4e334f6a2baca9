import os
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypedDict, Unpack

from treadle import _native
from treadle._device import Device
from treadle._errors import Cancelled, DeviceLost, Error
from treadle._fork import claim_process
from treadle._model import Model
from treadle._tensor import Tensor

Path = str | os.PathLike[str]
Configuration = Mapping[str, int]
Launch = Callable[[], Sequence[Tensor]]


@dataclass(frozen=True)
class TunedProblem:
    """The fastest kernel found for one problem on one kind of device."""

    device: str
    problem: str
    choice: str
    microseconds: float
    untuned_microseconds: float
    candidates_tried: int


@dataclass(frozen=True)
class RejectedCandidate:
    """A candidate that failed, or whose results were wrong."""

    problem: str
    candidate: str
    reason: str


@dataclass(frozen=True)
class TuningProgress:
    candidates_done: int
    candidates: int
    seconds: float


@dataclass(frozen=True)
class TuningReport:
    problems: list[TunedProblem]
    """Those with the most time first."""
    rejected: list[RejectedCandidate]
    candidates_tried: int
    candidates_left: int
    """For another search with the same file."""


class Tuning:
    """The contents of a tuning file, for any number of devices. `Tuning()` is empty."""

    def __init__(self, handle: _native.Tuning | None = None) -> None:
        self._handle = handle or _native.Tuning()

    @classmethod
    def load(cls, path: Path) -> "Tuning":
        return cls(_native.Tuning.load(os.fsencode(path)))

    @classmethod
    def parse(cls, text: str) -> "Tuning":
        return cls(_native.Tuning.parse(text))

    def problems(self) -> list[TunedProblem]:
        return [TunedProblem(*fields) for fields in self._handle.problems()]

    def merged_with(self, other: "Tuning") -> "Tuning":
        return Tuning(self._handle.merged_with(other._handle))

    def add_to(self, path: Path) -> None:
        """Merges this into a file, which is made if it is missing. Other writers may do so at the same time."""
        self._handle.add_to(os.fsencode(path))

    def use(self) -> None:
        """Makes this the process's tuning. What was compiled before is compiled again when it next runs."""
        self._handle.use()


class TuningOptions(TypedDict, total=False):
    seconds: float
    """No candidate is started after this time, but for the first. By default 60."""
    progress_bar: bool
    """On standard error; by default, if that is a terminal."""
    progress: Callable[[TuningProgress], object]
    """Called after each candidate. To stop the search, raise: what it found is kept."""


def run_search(search: "Callable[..., _native.TuningRow]", file: Path, options: TuningOptions) -> TuningReport:
    if unknown := options.keys() - TuningOptions.__annotations__:
        raise TypeError(f"there is no tuning option {', '.join(sorted(unknown))}")

    # Even with no callback, coming back to Python is what lets Ctrl-C end the search.
    def progress(done: int, total: int, seconds: float) -> None:
        if "progress" in options:
            options["progress"](TuningProgress(done, total, seconds))

    claim_process()
    progress_bar = options.get("progress_bar", sys.stderr is not None and sys.stderr.isatty())
    problems, rejected, tried, left = search(os.fsencode(file), options.get("seconds", 60), progress_bar, progress)
    return TuningReport(
        [TunedProblem(*fields) for fields in problems], [RejectedCandidate(*fields) for fields in rejected], tried, left
    )


def tune_routine(routine: Callable[[], object], file: Path, **options: Unpack[TuningOptions]) -> TuningReport:
    """Calls `routine` once, and tunes every model and array computation that it runs on this thread.

    Results are merged into `file` as they come, and what it has tried already is not tried again.
    """
    return run_search(lambda *rest: _native.tune_routine(routine, *rest), file, options)


def tune_model(model: Model, inputs: Mapping[str, Any], file: Path, **options: Unpack[TuningOptions]) -> TuningReport:
    return tune_routine(lambda: model.run(inputs), file, **options)


def tune_kernel(
    device: str | Device | None,
    problem: str,
    configurations: Sequence[Configuration],
    build: Callable[[Configuration], Launch],
    file: Path,
    **options: Unpack[TuningOptions],
) -> TuningReport:
    """Finds the fastest of `configurations` that gives the results of the first.

    `build` is called from several threads, and gives a function that queues the work and returns the device tensors
    that it writes. A configuration for which `build` raises `treadle.Error` is passed over.
    """

    def build_or_refuse(configuration: Configuration) -> Callable[[], list[_native.Tensor]] | str:
        try:
            launch = build(configuration)
        except (Cancelled, DeviceLost):
            raise
        except Error as error:
            return str(error)
        return lambda: [tensor._handle for tensor in launch()]

    kernel = (Device(device)._handle, problem, [dict(each) for each in configurations], build_or_refuse)
    return run_search(lambda *rest: _native.tune_kernel(*kernel, *rest), file, options)


def tuned_configuration(
    device: str | Device | None, problem: str, configurations: Sequence[Configuration]
) -> dict[str, int]:
    """The one of `configurations` that the process's tuning chose, or else the first."""
    return _native.tuned_configuration(Device(device)._handle, problem, [dict(each) for each in configurations])
