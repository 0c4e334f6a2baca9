"""Reverse-mode gradients. A function that is differentiated is traced, as a compiled one is."""

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, ParamSpec, TypeVar

import numpy as np

from treadle import _native
from treadle._array.arguments import ArrayLike
from treadle._array.creation import asarray
from treadle._array.dtypes import finfo, isdtype
from treadle._array.evaluation import flatten, sequence_of, tensors_in, unflatten
from treadle._errors import InvalidArgument
from treadle._fork import claim_process
from treadle._tensor import Tensor
from treadle.nn._module import Module, walk

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")


class Outcome:
    """Passes the tensors in a function's result to the native side, and puts what comes back in their places."""

    structure: Any = None

    def tensors(self, result: Any) -> list[Tensor]:
        found: list[Tensor] = []
        self.structure = flatten(result, found)
        return found

    def rebuilt(self, tensors: Iterator[Tensor]) -> Any:
        return unflatten(self.structure, tensors)


def first_floats_in(arguments: object) -> Tensor | None:
    """The first array of floats that is on a device, also within a module."""
    tensors = (part for _, part in walk(arguments, "", set()) if isinstance(part, Tensor))
    return next(
        (
            tensor
            for tensor in tensors
            if tensor.device and isdtype(tensor.dtype, ("real floating", "complex floating"))
        ),
        None,
    )


def variables_of(argument: Any, near: Tensor | None) -> tuple[Any, Any]:
    """What to pass in the place of `argument`, and the tensors to differentiate by, in the gradient's structure."""
    if isinstance(argument, Module):
        return argument, argument.parameters()
    if isinstance(argument, Tensor | np.ndarray | float | complex | np.inexact):
        device = (isinstance(argument, Tensor) and argument.device) or (None if near is None else near.device)
        # A Python number must not widen the arrays beside it, nor be rounded to a half type.
        is_single = type(argument) is float and near is not None and finfo(near.dtype).bits <= 32
        own = asarray(argument, np.float32 if is_single else None, device=device, copy=True)
        return own, own
    if isinstance(argument, dict):
        passed, variables = variables_of(list(argument.values()), near)
        return dict(zip(argument, passed, strict=True)), dict(zip(argument, variables, strict=True))
    if isinstance(argument, tuple | list):
        pairs = [variables_of(item, near) for item in argument]
        kind = type(argument)
        return sequence_of(kind, [pair[0] for pair in pairs]), sequence_of(kind, [pair[1] for pair in pairs])
    return argument, None


def value_and_grad(
    function: Callable[Parameters, Any], argnums: int | Sequence[int] = 0, *, has_aux: bool = False
) -> Callable[Parameters, tuple[Any, Any]]:
    """A function that gives what `function` does, one real number, and its gradient by the arguments at `argnums`.

    Such an argument is a float, an array or a module, or those in tuples, lists and dictionaries. Its gradient has its
    structure, with None for anything else; a module's is a dictionary like `parameters()`. With `has_aux`, the number
    is the first of a pair.
    """

    @functools.wraps(function, updated=())
    def differentiated(*positional: Parameters.args, **named: Parameters.kwargs) -> tuple[Any, Any]:
        claim_process()
        positions = [argnums] if isinstance(argnums, int) else list(argnums)
        if len(set(positions)) < len(positions) or not all(0 <= position < len(positional) for position in positions):
            raise InvalidArgument(f"grad: argnums must be distinct and from 0 to {len(positional) - 1}, got {argnums}")
        arguments: list[Any] = list(positional)
        near = first_floats_in(positional)
        variables = []
        for position in positions:
            arguments[position], own = variables_of(positional[position], near)
            if not tensors_in([own]) and not isinstance(positional[position], Module):
                raise InvalidArgument(
                    f"grad: argument {position} holds no array, but {type(positional[position]).__name__}"
                )
            variables.append(own)
        value, gradient = Outcome(), Outcome()

        def body(_: list[Tensor]) -> list[Tensor]:
            result = function(*arguments, **named)
            if has_aux and not (isinstance(result, tuple) and len(result) == 2):
                raise InvalidArgument("grad: with has_aux, the function must return a pair")
            if not isinstance(number := result[0] if has_aux else result, Tensor):
                raise InvalidArgument(f"grad: the function must return a tensor, got {type(number).__name__}")
            return value.tensors(result)

        wanted = gradient.tensors(variables[0] if isinstance(argnums, int) else tuple(variables))
        results = iter(_native.autograd.value_and_grad(body, wanted))
        return value.rebuilt(results), gradient.rebuilt(results)

    return differentiated


def grad(
    function: Callable[Parameters, Any], argnums: int | Sequence[int] = 0, *, has_aux: bool = False
) -> Callable[Parameters, Any]:
    """`value_and_grad` without the number. With `has_aux`, it gives the gradient and the rest of the pair."""
    both = value_and_grad(function, argnums, has_aux=has_aux)

    @functools.wraps(function, updated=())
    def gradient_of(*positional: Parameters.args, **named: Parameters.kwargs) -> Any:
        value, gradient = both(*positional, **named)
        return (gradient, value[1]) if has_aux else gradient

    return gradient_of


def stop_gradient(x: ArrayLike, /) -> Tensor:
    """`x`, as a constant to every differentiation."""
    return _native.autograd.stop_gradient(x)


def recompute(function: Callable[Parameters, Result], /) -> Callable[Parameters, Result]:
    """`function`, of which a backward pass keeps only the tensors that it uses, and computes the rest again."""

    @functools.wraps(function, updated=())
    def forgetful(*positional: Parameters.args, **named: Parameters.kwargs) -> Result:
        outcome = Outcome()
        results = _native.autograd.recompute(lambda _: outcome.tensors(function(*positional, **named)))
        result: Result = outcome.rebuilt(iter(results))
        return result

    return forgetful


def custom_gradient(
    function: Callable[Parameters, Result], rule: Callable[[tuple[Any, ...], Result, Result], Any], /
) -> Callable[Parameters, Result]:
    """`function`, with `rule(arguments, result, cotangent)` in the place of its own gradient.

    The rule gives a gradient for each array among the positional arguments, in their order.
    """

    @functools.wraps(function, updated=())
    def with_rule(*positional: Parameters.args, **named: Parameters.kwargs) -> Result:
        given, outcome = Outcome(), Outcome()

        def forward(tensors: list[Tensor]) -> list[Tensor]:
            return outcome.tensors(function(*given.rebuilt(iter(tensors)), **named))

        def backward(tensors: list[Tensor]) -> list[Tensor]:
            rest = iter(tensors)
            return tensors_in([rule(given.rebuilt(rest), outcome.rebuilt(rest), outcome.rebuilt(rest))])

        results = _native.autograd.call_with_rule(forward, backward, given.tensors(positional))
        result: Result = outcome.rebuilt(iter(results))
        return result

    return with_rule
