"""Prepares, checks and times one case."""

import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal

import torch

import treadle
from bench.case import ArrayProgram, Function, Problem
from bench.profile import profile_of
from bench.timing import Replay, replay_of_arrays, replay_of_model, replay_of_peer

# Several times any card's L2 cache.
ROTATED_BYTES = 200e6


@dataclass(frozen=True)
class Settings:
    device: str
    peers: Literal["all", "eager", "none"]
    # Also time each configuration of the variants whose FAMILY=NAME matches this; none if it is None.
    candidates: str | None
    forced: dict[str, str]
    inspect: bool
    profile: bool


@dataclass
class Measurement:
    microseconds: float | None = None
    error: float | None = None
    failure: str | None = None
    peak_bytes: int | None = None


@dataclass
class Result:
    suite: str
    case: str
    gpu: str = ""
    ours: Measurement = field(default_factory=Measurement)
    peers: dict[str, Measurement] = field(default_factory=dict)
    candidates: dict[str, Measurement] = field(default_factory=dict)
    flops: int = 0
    bytes: int = 0
    profile: list[str] = field(default_factory=list)


@contextmanager
def noting_failure(measurement: Measurement) -> Iterator[None]:
    """One side's failure must not cost the other measurements."""
    try:
        yield
    except Exception as error:
        measurement.failure = f"{type(error).__name__}: {error}"


def check(measurement: Measurement, actual: torch.Tensor, expected: torch.Tensor, tolerance: float) -> None:
    if actual.shape != expected.shape:
        raise ValueError(f"the shape is {tuple(actual.shape)}, not {tuple(expected.shape)}")
    measurement.error = float((actual.to(expected) - expected).norm() / expected.norm())
    if not measurement.error <= tolerance:
        raise ValueError(f"wrong by {measurement.error:.1e}, where {tolerance:.0e} is allowed")


def as_tuple(outputs: Any) -> tuple[Any, ...]:
    return tuple(outputs) if isinstance(outputs, tuple | list) else (outputs,)


def in_torch(output: treadle.Tensor, device: treadle.Device) -> torch.Tensor:
    return torch.from_dlpack(output if device.backend == "cuda" else output.to_host())


class Trial:
    """Creating one compiles and checks every contestant. Only `time` needs the machine to itself."""

    def __init__(self, problem: Problem, device: treadle.Device, settings: Settings, result: Result) -> None:
        self.problem, self.device, self.result = problem, device, result
        self.inputs = self.problem.draw_inputs()
        with torch.backends.cudnn.flags(enabled=True, benchmark=False, allow_tf32=False):
            self.expected = self.problem.reference(*self.inputs)
        self.models: list[tuple[Measurement, treadle.Model]] = []
        self.peers: list[tuple[Measurement, Function]] = []
        self.program: Function | None = None

        with noting_failure(result.ours):
            if isinstance(self.problem.model, ArrayProgram):
                self.add_program(self.problem.model)
            else:
                model = self.add_model(result.ours, settings.forced, device)
                if settings.inspect:
                    print(f"{result.case}\n{model.inspect(self.feed(model, self.inputs))}", file=sys.stderr)
                if settings.candidates is not None:
                    self.add_candidates(model, settings.candidates, settings.forced)
        if settings.peers != "none":
            for name, function in self.problem.peers.items():
                self.add_peer(name, function)
            if baseline := self.problem.baseline:
                measurement = result.peers[f"Treadle {baseline.label}"] = Measurement()
                with noting_failure(measurement):
                    where = treadle.Device(baseline.device) if baseline.device else device
                    self.add_model(measurement, {}, where, baseline.problem)
        if settings.peers == "all" and self.problem.compilable:
            self.add_peer("PyTorch compiled", torch.compile(self.problem.compilable, dynamic=False))

    def feed(self, model: treadle.Model, inputs: list[torch.Tensor]) -> dict[str, treadle.Tensor]:
        shares_memory = model.device.backend == inputs[0].device.type
        return {
            info.name: treadle.as_tensor(tensor if shares_memory else tensor.cpu(), model.device)
            for info, tensor in zip(model.inputs, inputs, strict=True)
        }

    def is_right(self, measurement: Measurement, compute: Callable[[], Any]) -> bool:
        with noting_failure(measurement):
            outputs = as_tuple(compute())
            check(measurement, self.problem.summary(*outputs), self.expected, self.problem.tolerance)
            self.result.bytes = sum(tensor.nbytes for tensor in (*outputs, *self.inputs))
        return measurement.failure is None

    def arrays(self, inputs: list[torch.Tensor]) -> list[treadle.Tensor]:
        """In Treadle's own memory: work on shared memory is queued call by call, and so does not fuse."""
        return [treadle.asarray(tensor.cpu().numpy(), device=self.device, copy=True) for tensor in inputs]

    def add_program(self, program: ArrayProgram) -> None:
        bound: Function = partial(program.function, *program.constants(self.device))
        function: Function = bound if program.waits else treadle.compile(bound)

        def queue(*inputs: treadle.Tensor) -> tuple[treadle.Tensor, ...]:
            outputs = as_tuple(function(*inputs))
            treadle.eval(*outputs)
            return outputs

        if self.is_right(
            self.result.ours, lambda: [in_torch(y, self.device) for y in queue(*self.arrays(self.inputs))]
        ):
            self.program = queue

    def add_model(
        self, measurement: Measurement, variants: dict[str, str], device: treadle.Device, form: Problem | None = None
    ) -> treadle.Model:
        problem = form or self.problem
        assert isinstance(problem.model, bytes)
        model = treadle.Model(
            problem.model, device, precision=problem.precision, dimensions=problem.dimensions, variants=variants
        )

        def compute() -> torch.Tensor:
            (output,) = model.run(self.feed(model, self.inputs)).values()
            return in_torch(output, device)

        if self.is_right(measurement, compute):
            self.models.append((measurement, model))
        return model

    def add_candidates(self, model: treadle.Model, pattern: str, forced: dict[str, str]) -> None:
        def choices_of(model: treadle.Model) -> list[treadle.KernelChoice]:
            return [choice for step in model.steps(self.feed(model, self.inputs)) for choice in step.choices]

        offered = {(choice.family, variant) for choice in choices_of(model) for variant in choice.applicable}
        for family, variant in sorted(pair for pair in offered if re.search(pattern, "=".join(pair))):
            # Only a plan that uses the variant knows how many configurations it has.
            index, configurations = 0, 1
            while index < configurations:
                name, measurement = f"{family}={variant}#{index}", Measurement()
                with noting_failure(measurement):
                    choices = choices_of(
                        self.add_model(measurement, forced | {family: f"{variant}#{index}"}, self.device)
                    )
                    used = [choice for choice in choices if (choice.family, choice.variant) == (family, variant)]
                    configurations = max(choice.configurations for choice in used)
                    name += f" {used[0].configuration}"
                self.result.candidates[name] = measurement
                index += 1

    def add_peer(self, name: str, function: Function) -> None:
        measurement = self.result.peers[name] = Measurement()
        if self.is_right(measurement, lambda: function(*self.inputs)):
            self.peers.append((measurement, function))

    def time(self, profiles: bool) -> None:
        ours: Replay | None = None
        self.result.flops = self.problem.flops
        sets = min(int(ROTATED_BYTES / max(self.result.bytes, 1)) + 1, self.problem.most_input_sets)
        input_sets = [self.problem.draw_inputs() for _ in range(sets)]
        waits = isinstance(self.problem.model, ArrayProgram) and self.problem.model.waits
        if self.program:
            with noting_failure(self.result.ours):
                ours = replay_of_arrays(self.program, list(map(self.arrays, input_sets)), waits)
                self.result.ours.microseconds = ours.microseconds_a_call()
        for measurement, model in self.models:
            with noting_failure(measurement):
                feeds = [self.feed(model, inputs) for inputs in input_sets]
                replay = replay_of_model(model, feeds, self.problem.submits_each_call)
                measurement.microseconds = replay.microseconds_a_call()
                ours = replay if measurement is self.result.ours else ours
        for measurement, function in self.peers:
            with noting_failure(measurement):
                measurement.microseconds = replay_of_peer(function, input_sets, waits).microseconds_a_call()
        if profiles and ours:
            self.result.profile = profile_of(partial(ours.seconds, 1))
