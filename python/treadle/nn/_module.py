"""Modules, and how the arrays in them are found and named."""

import copy
import os
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Self

from treadle import _native
from treadle._array.arguments import ArrayLike
from treadle._array.creation import asarray
from treadle._errors import InvalidArgument
from treadle._fork import claim_process
from treadle._tensor import Tensor
from treadle.random import Generator


class Parameter(Tensor):
    """A copy of `x` that training changes, if it is in a module. Any other array in a module is a buffer."""

    __slots__ = ()

    def __init__(self, x: ArrayLike) -> None:
        super().__init__(asarray(x, copy=True)._handle)

    def __copy__(self) -> "Parameter":
        return Parameter(self)

    def __deepcopy__(self, memo: object) -> "Parameter":
        return Parameter(self)


def walk(value: object, name: str, seen: set[int]) -> Iterator[tuple[str, object]]:
    """`value`, and all that is in its modules, lists, tuples and dictionaries. Each has only its first name."""
    if id(value) in seen:
        return
    seen.add(id(value))
    yield name, value
    parts = (
        value._members()
        if isinstance(value, Module)
        else dict(enumerate(value))
        if isinstance(value, list | tuple)
        else value
    )
    if isinstance(parts, Mapping):
        for key, part in parts.items():
            yield from walk(part, f"{name}.{key}" if name else str(key), seen)


class Module:
    """Its attributes may be parameters, buffers, generators and other modules, also in lists and dictionaries.

    Calling it calls its `forward`.
    """

    training = True
    forward: Callable[..., Any]

    def __call__(self, *positional: Any, **named: Any) -> Any:
        return self.forward(*positional, **named)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """The copy shares its generators, or copied layers would drop the same elements."""
        for _, part in walk(self, "", set()):
            if isinstance(part, Generator):
                memo.setdefault(id(part), part)
        twin = memo[id(self)] = copy.copy(self)
        vars(twin).update(copy.deepcopy(vars(self), memo))
        return twin

    def _members(self) -> Mapping[str, object]:
        return vars(self)

    def parameters(self) -> dict[str, Tensor]:
        """What training changes, under names such as "layers.0.weight"."""
        return {name: value for name, value in walk(self, "", set()) if isinstance(value, Parameter)}

    def state(self) -> dict[str, Tensor]:
        """Those, the buffers and the generators' states: all that a checkpoint needs."""
        return {
            name: value if isinstance(value, Tensor) else value.state()
            for name, value in walk(self, "", set())
            if isinstance(value, Tensor | Generator)
        }

    def train(self, training: bool = True) -> Self:
        """For it and all its parts. A compiled function keeps the mode that it was traced in."""
        for _, part in list(walk(self, "", set())):
            if isinstance(part, Module):
                part.training = training
        return self

    def eval(self) -> Self:
        return self.train(False)


class Sequential(Module):
    """Applies modules and functions in turn."""

    def __init__(self, *layers: Callable[[Any], Any]) -> None:
        self.layers = layers

    def _members(self) -> Mapping[str, object]:
        others = {name: value for name, value in vars(self).items() if name != "layers"}
        return {str(position): layer for position, layer in enumerate(self.layers)} | others

    def forward(self, x: Any) -> Any:
        for layer in self.layers:
            x = layer(x)
        return x


def named_tensors(value: Any, name: str = "") -> Iterator[tuple[str, Tensor]]:
    if isinstance(value, Tensor):
        yield name, value
    elif isinstance(value, Mapping):
        for key, part in value.items():
            yield from named_tensors(part, f"{name}.{key}" if name else str(key))
    elif callable(getattr(value, "state", None)):
        yield from named_tensors(value.state(), name)
    else:
        raise InvalidArgument(f"a checkpoint cannot hold {name or 'this'}, which is of type {type(value).__name__}")


def flat_state(state: object) -> dict[str, Tensor]:
    tensors: dict[str, Tensor] = {}
    for name, tensor in named_tensors(state):
        if name in tensors:
            raise InvalidArgument(f"two tensors are named {name}")
        tensors[name] = tensor
    return tensors


def save_checkpoint(path: str | os.PathLike[str], state: object) -> None:
    """Writes a safetensors file, whole or not at all.

    `state` is a module, an optimiser, or a dictionary of those, of generators, of tensors and of dictionaries.
    """
    claim_process()
    _native.nn.save_checkpoint(os.fsencode(path), flat_state(state))


def load_checkpoint(path: str | os.PathLike[str], state: object, *, allow_extra: bool = False) -> None:
    """Assigns to each tensor of `state`; or to none, and raises `FileError`, if the file does not fit or is damaged."""
    claim_process()
    _native.nn.load_checkpoint(os.fsencode(path), flat_state(state), allow_extra)
