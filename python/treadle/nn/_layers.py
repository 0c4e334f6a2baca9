"""Layers, with PyTorch's layouts, names of weights and initial distributions."""

from collections.abc import Callable, Sequence
from typing import ClassVar, Literal, TypedDict, Unpack

import numpy as np
from numpy.typing import DTypeLike

from treadle._array.arguments import ArrayLike, choice
from treadle._errors import InvalidArgument
from treadle._tensor import Tensor
from treadle.nn._functions import OptionalArray, PerAxis, dropout, native
from treadle.nn._module import Module, Parameter
from treadle.random import Generator


class Init(TypedDict, total=False):
    rng: Generator
    """The weights are drawn from it, on its device. By default it is an unseeded one on the default device."""
    dtype: DTypeLike


class Layer(Module):
    weight: Tensor
    bias: Tensor | None = None

    def _draw(self, new: Callable[..., dict[str, Tensor]], init: Init, *settings: object) -> None:
        if unknown := init.keys() - Init.__annotations__.keys():
            raise TypeError(f"{type(self).__name__} has no argument {min(unknown)}")
        rng = init.get("rng") or Generator()
        for name, tensor in new((rng._handle, init.get("dtype", np.float32)), *settings).items():
            part, _, leaf = name.rpartition(".")
            owner = vars(self).setdefault(part, Module()) if part else self
            setattr(owner, leaf, tensor if leaf.startswith("running_") else Parameter(tensor))


class Linear(Layer):
    def __init__(self, in_features: int, out_features: int, bias: bool = True, **init: Unpack[Init]) -> None:
        self._draw(native.new_linear, init, in_features, out_features, bias)

    def forward(self, x: ArrayLike) -> Tensor:
        return native.linear(x, self.weight, self.bias)


class Embedding(Layer):
    def __init__(self, num_embeddings: int, embedding_dim: int, **init: Unpack[Init]) -> None:
        self._draw(native.new_embedding, init, num_embeddings, embedding_dim)

    def forward(self, indices: ArrayLike) -> Tensor:
        return native.embedding(indices, self.weight)


def window_of(kernel_size: PerAxis, axes: int) -> Sequence[int]:
    window = kernel_size if isinstance(kernel_size, Sequence) else [kernel_size] * axes
    if len(window) != axes:
        raise InvalidArgument(f"kernel_size must have {axes} sizes, got {kernel_size}")
    return window


class Conv(Layer):
    axes: ClassVar[int]

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: PerAxis,
        stride: PerAxis = 1,
        padding: PerAxis = 0,
        dilation: PerAxis = 1,
        groups: int = 1,
        bias: bool = True,
        **init: Unpack[Init],
    ) -> None:
        self._options = stride, padding, dilation, groups, 0
        self._draw(
            native.new_conv, init, in_channels, out_channels, window_of(kernel_size, self.axes), self._options, bias
        )

    def forward(self, x: ArrayLike) -> Tensor:
        return native.conv(x, self.weight, self.bias, self._options)


class Conv1d(Conv):
    axes = 1


class Conv2d(Conv):
    axes = 2


class Conv3d(Conv):
    axes = 3


class ConvTranspose(Layer):
    axes: ClassVar[int]

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: PerAxis,
        stride: PerAxis = 1,
        padding: PerAxis = 0,
        output_padding: PerAxis = 0,
        groups: int = 1,
        bias: bool = True,
        dilation: PerAxis = 1,
        **init: Unpack[Init],
    ) -> None:
        self._options = stride, padding, dilation, groups, output_padding
        window = window_of(kernel_size, self.axes)
        self._draw(native.new_conv_transpose, init, in_channels, out_channels, window, self._options, bias)

    def forward(self, x: ArrayLike) -> Tensor:
        return native.conv_transpose(x, self.weight, self.bias, self._options)


class ConvTranspose1d(ConvTranspose):
    axes = 1


class ConvTranspose2d(ConvTranspose):
    axes = 2


class ConvTranspose3d(ConvTranspose):
    axes = 3


class LayerNorm(Layer):
    def __init__(self, shape: PerAxis, eps: float = 1e-5, *, bias: bool = True, **init: Unpack[Init]) -> None:
        self.eps = eps
        self._draw(native.new_norm, init, shape, eps, bias)

    def forward(self, x: ArrayLike) -> Tensor:
        return native.layer_norm(x, self.weight, self.bias, self.eps, self.weight.ndim)


class RMSNorm(Layer):
    def __init__(self, shape: PerAxis, eps: float = 1e-6, **init: Unpack[Init]) -> None:
        self.eps = eps
        self._draw(native.new_norm, init, shape, eps, False)

    def forward(self, x: ArrayLike) -> Tensor:
        return native.rms_norm(x, self.weight, self.eps, self.weight.ndim)


class GroupNorm(Layer):
    def __init__(self, num_groups: int, num_channels: int, eps: float = 1e-5, **init: Unpack[Init]) -> None:
        self.num_groups, self.eps = num_groups, eps
        self._draw(native.new_norm, init, num_channels, eps, True)

    def forward(self, x: ArrayLike) -> Tensor:
        return native.group_norm(x, self.num_groups, self.weight, self.bias, self.eps)


class BatchNorm(Layer):
    """For any number of spatial axes."""

    running_mean: Tensor
    running_var: Tensor

    def __init__(self, num_features: int, eps: float = 1e-5, momentum: float = 0.1, **init: Unpack[Init]) -> None:
        self.eps, self.momentum = eps, momentum
        self._draw(native.new_batch_norm, init, num_features)

    def forward(self, x: ArrayLike) -> Tensor:
        running = self.running_mean, self.running_var
        return native.batch_norm(x, *running, self.weight, self.bias, self.training, self.momentum, self.eps)


class Dropout(Module):
    """The generator is part of its state."""

    def __init__(self, p: float = 0.5, *, rng: Generator | None = None) -> None:
        self.p, self.generator = p, rng or Generator()

    def forward(self, x: ArrayLike) -> Tensor:
        return dropout(x, self.p if self.training else 0.0, self.generator)


class MultiheadAttention(Layer):
    def __init__(self, embed_dim: int, num_heads: int, *, bias: bool = True, **init: Unpack[Init]) -> None:
        self.num_heads = num_heads
        self._draw(native.new_attention, init, embed_dim, num_heads, bias)

    def forward(
        self, x: ArrayLike, context: OptionalArray = None, *, mask: OptionalArray = None, causal: bool = False
    ) -> Tensor:
        """From `x` to `context`, or else to itself. Both are [..., token, feature]; the rest is as for `attention`."""
        return native.multihead_attention(x, context, self.state(), self.num_heads, (mask, causal, None))


class Recurrent(Layer):
    """Takes [step, batch, feature], and perhaps a first state of [layer * direction, batch, unit].

    Gives the last layer's output at each step, and the last state. An LSTM's state is a pair: hidden and cell.
    """

    _cell: int

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        *,
        bias: bool = True,
        batch_first: bool = False,
        bidirectional: bool = False,
        **init: Unpack[Init],
    ) -> None:
        self._options = num_layers, bidirectional, batch_first
        self._draw(native.new_recurrent, init, self._cell, input_size, hidden_size, self._options, bias)

    def _run(self, x: ArrayLike, initial: Sequence[ArrayLike]) -> list[Tensor]:
        return native.recurrent(self._cell, x, self.state(), initial, self._options)


class OneState(Recurrent):
    def forward(self, x: ArrayLike, state: OptionalArray = None) -> tuple[Tensor, Tensor]:
        outputs, hidden = self._run(x, [] if state is None else [state])
        return outputs, hidden


class RNN(OneState):
    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        nonlinearity: Literal["tanh", "relu"] = "tanh",
        *,
        bias: bool = True,
        batch_first: bool = False,
        bidirectional: bool = False,
        **init: Unpack[Init],
    ) -> None:
        self._cell = choice("nonlinearity", nonlinearity, ("tanh", "relu"))
        super().__init__(
            input_size, hidden_size, num_layers, bias=bias, batch_first=batch_first, bidirectional=bidirectional, **init
        )


class GRU(OneState):
    _cell = 2


class LSTM(Recurrent):
    _cell = 3

    def forward(
        self, x: ArrayLike, state: tuple[ArrayLike, ArrayLike] | None = None
    ) -> tuple[Tensor, tuple[Tensor, Tensor]]:
        outputs, hidden, cell = self._run(x, state or ())
        return outputs, (hidden, cell)
