"""When and how pending work is run."""

import functools
import weakref
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any, Generic, ParamSpec, TypeVar

import numpy as np

from treadle._array.arguments import native
from treadle._errors import InvalidArgument
from treadle._fork import claim_process
from treadle._tensor import Tensor, as_tensor

__all__ = ["compile", "eval", "inspect"]

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")

MOST_TRACES = 64


def flatten(tree: Any, tensors: list[Tensor]) -> Any:
    """Moves the tensors in nested tuples, lists and dictionaries to `tensors`, and describes what is left."""
    if isinstance(tree, Tensor | np.ndarray):
        tensors.append(tree if isinstance(tree, Tensor) else as_tensor(tree))
        return Tensor, None
    if isinstance(tree, tuple | list):
        return type(tree), tuple([flatten(item, tensors) for item in tree])
    if isinstance(tree, dict):
        return dict, tuple([(key, flatten(item, tensors)) for key, item in tree.items()])
    # 1 equals 1.0, and 0.0 equals -0.0, but a function may tell them apart.
    return None, (tree, type(tree), repr(tree) if isinstance(tree, float | complex | np.inexact) else None)


def unflatten(structure: Any, tensors: Iterator[Tensor]) -> Any:
    kind, content = structure
    if kind is Tensor:
        return next(tensors)
    if kind is None:
        return content[0]
    if kind is dict:
        return {key: unflatten(item, tensors) for key, item in content}
    return sequence_of(kind, [unflatten(item, tensors) for item in content])


def sequence_of(kind: Any, items: list[Any]) -> Any:
    """A list, a tuple or a named tuple."""
    return kind(*items) if hasattr(kind, "_fields") else kind(items)


def tensors_in(trees: Sequence[Any]) -> list[Tensor]:
    tensors: list[Tensor] = []
    for tree in trees:
        if isinstance(tree, Tensor):
            tensors.append(tree)
        else:
            flatten(tree, tensors)
    return tensors


def eval(*tensors: Any) -> None:
    """Queues whatever these still need, as one plan, and does not wait. They may be nested in containers."""
    claim_process()
    native.eval(tensors_in(tensors))


def inspect(*tensors: Any) -> str:
    """The kernels that `eval` would launch, for people to read."""
    claim_process()
    return native.inspect(tensors_in(tensors))


class Trace:
    """A function compiled for arguments of one structure, and the structure of its result."""

    def __init__(self, function: Callable[..., Any], structure: Any) -> None:
        self.function = function
        self.result: Any = None
        # Python's collector cannot see through the native object, so that must not keep the function alive.
        trace = weakref.proxy(self)

        def body(tensors: list[Tensor]) -> list[Tensor]:
            positional, named = unflatten(structure, iter(tensors))
            results: list[Tensor] = []
            trace.result = flatten(trace.function(*positional, **named), results)
            return results

        self.run = native.compile(body)


class Compiled(Generic[Parameters, Result]):
    def __init__(self, function: Callable[Parameters, Result]) -> None:
        functools.update_wrapper(self, function, updated=())
        self._function = function
        self._traces: dict[Hashable, Trace] = {}

    def __get__(self, instance: object, owner: type | None = None) -> Callable[..., Result]:
        return self if instance is None else functools.partial(self.__call__, instance)  # type: ignore[arg-type]

    def __call__(self, *positional: Parameters.args, **named: Parameters.kwargs) -> Result:
        claim_process()
        tensors: list[Tensor] = []
        structure = flatten((positional, named), tensors)
        key = structure, tuple([(tensor._handle.dtype(), *tensor._handle.shape()) for tensor in tensors])
        try:
            trace = self._traces.get(key)
        except TypeError as error:
            raise InvalidArgument(f"arguments of a compiled function must be tensors or hashable: {error}") from None
        if trace is None:
            if len(self._traces) == MOST_TRACES:
                self._traces.clear()
            trace = self._traces[key] = Trace(self._function, structure)
        results = trace.run(tensors)
        result: Result = unflatten(trace.result, iter(results))
        return result


def compile(function: Callable[Parameters, Result], /) -> Callable[Parameters, Result]:
    """Traces `function` once for each set of types, shapes and other arguments, and from then on replays it.

    Tensors may be in tuples, lists and dictionaries. The function may also use and assign to tensors that it is not
    given: each call reads and writes those anew. All else that it does happens only while it is traced.
    """
    return Compiled(function)
