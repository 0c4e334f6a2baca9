"""What layers compute. Images and signals are [batch, channel, space...]."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Literal, TypeAlias, get_args

from numpy.typing import DTypeLike

from treadle import _native
from treadle._array.arguments import ArrayLike, choice
from treadle._tensor import Tensor
from treadle.random import Generator

native = _native.nn

PerAxis: TypeAlias = int | Sequence[int]
OptionalArray: TypeAlias = "ArrayLike | None"
Resampling: TypeAlias = Literal["nearest", "linear"]


@contextmanager
def autocast(dtype: DTypeLike | None) -> Iterator[None]:
    """This thread's linear layers, convolutions, attention and recurrences round their float32 operands to `dtype`.

    That is float16 or bfloat16, or None to leave them alone. Norms and losses sum in float32.
    """
    scope = native.Autocast(dtype)
    try:
        yield
    finally:
        scope.end()


def linear(x: ArrayLike, weight: ArrayLike, bias: OptionalArray = None) -> Tensor:
    """`weight` is [output, input]."""
    return native.linear(x, weight, bias)


def embedding(indices: ArrayLike, weight: ArrayLike) -> Tensor:
    return native.embedding(indices, weight)


def conv(
    x: ArrayLike,
    weight: ArrayLike,
    bias: OptionalArray = None,
    stride: PerAxis = 1,
    padding: PerAxis = 0,
    dilation: PerAxis = 1,
    groups: int = 1,
) -> Tensor:
    """`weight` is [output, input in its group, window...]."""
    return native.conv(x, weight, bias, (stride, padding, dilation, groups, 0))


def conv_transpose(
    x: ArrayLike,
    weight: ArrayLike,
    bias: OptionalArray = None,
    stride: PerAxis = 1,
    padding: PerAxis = 0,
    output_padding: PerAxis = 0,
    groups: int = 1,
    dilation: PerAxis = 1,
) -> Tensor:
    """`weight` is [input, output in its group, window...]."""
    return native.conv_transpose(x, weight, bias, (stride, padding, dilation, groups, output_padding))


def max_pool(
    x: ArrayLike,
    kernel_size: PerAxis,
    stride: PerAxis | None = None,
    padding: PerAxis = 0,
    dilation: PerAxis = 1,
    ceil_mode: bool = False,
) -> Tensor:
    return native.max_pool(x, kernel_size, (stride, padding, dilation, ceil_mode, False))


def avg_pool(
    x: ArrayLike,
    kernel_size: PerAxis,
    stride: PerAxis | None = None,
    padding: PerAxis = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
) -> Tensor:
    return native.avg_pool(x, kernel_size, (stride, padding, 1, ceil_mode, count_include_pad))


def resize(x: ArrayLike, size: PerAxis, mode: Resampling = "nearest", align_corners: bool = False) -> Tensor:
    return native.resize(x, size, choice("mode", mode, get_args(Resampling)), align_corners)


def layer_norm(
    x: ArrayLike, weight: OptionalArray = None, bias: OptionalArray = None, eps: float = 1e-5, axes: int = 1
) -> Tensor:
    """Over the last `axes` axes."""
    return native.layer_norm(x, weight, bias, eps, axes)


def rms_norm(x: ArrayLike, weight: OptionalArray = None, eps: float = 1e-6, axes: int = 1) -> Tensor:
    """Over the last `axes` axes."""
    return native.rms_norm(x, weight, eps, axes)


def group_norm(
    x: ArrayLike, num_groups: int, weight: OptionalArray = None, bias: OptionalArray = None, eps: float = 1e-5
) -> Tensor:
    """With a group for each channel, it is the instance norm."""
    return native.group_norm(x, num_groups, weight, bias, eps)


def batch_norm(
    x: ArrayLike,
    running_mean: Tensor,
    running_var: Tensor,
    weight: OptionalArray = None,
    bias: OptionalArray = None,
    training: bool = False,
    momentum: float = 0.1,
    eps: float = 1e-5,
) -> Tensor:
    """In training it goes by the batch's own statistics, and moves the running ones `momentum` of the way to them."""
    return native.batch_norm(x, running_mean, running_var, weight, bias, training, momentum, eps)


def dropout(x: ArrayLike, p: float, rng: Generator) -> Tensor:
    """Zeroes each element with the probability `p`, and scales the rest to make up for it."""
    return native.dropout(x, p, rng._handle)


def gelu(x: ArrayLike, approximate: Literal["none", "tanh"] = "none") -> Tensor:
    return native.gelu(x, choice("approximate", approximate, ("none", "tanh")))


def silu(x: ArrayLike) -> Tensor:
    return native.silu(x)


def softplus(x: ArrayLike) -> Tensor:
    return native.softplus(x)


def leaky_relu(x: ArrayLike, negative_slope: float = 0.01) -> Tensor:
    return native.leaky_relu(x, negative_slope)


def log_softmax(x: ArrayLike, axis: int = -1) -> Tensor:
    return native.log_softmax(x, axis)


def attention(
    queries: ArrayLike,
    keys: ArrayLike,
    values: ArrayLike,
    mask: OptionalArray = None,
    *,
    causal: bool = False,
    scale: float | None = None,
) -> Tensor:
    """Each is [..., head, token, feature]; a head of keys and values may serve several neighbouring heads of queries.

    `mask` holds booleans for the keys that are seen, or floats to add to the scores. If it is `causal`, the last query
    sees every key, and each before it one fewer. A query that sees no key gives zeros.
    """
    return native.attention(queries, keys, values, (mask, causal, scale))
