"""Losses are float32, or float64 for float64. A prediction and its target have one shape, unless said otherwise."""

from typing import Literal, TypeAlias, get_args

from treadle._array.arguments import ArrayLike, choice
from treadle._tensor import Tensor
from treadle.nn._functions import OptionalArray, native

Reduction: TypeAlias = Literal["mean", "sum", "none"]


def reduction_number(reduction: Reduction) -> int:
    return choice("reduction", reduction, get_args(Reduction))


def cross_entropy(
    logits: ArrayLike,
    target: ArrayLike,
    weight: OptionalArray = None,
    *,
    ignore_index: int = -100,
    reduction: Reduction = "mean",
    label_smoothing: float = 0.0,
) -> Tensor:
    """The classes are the last axis. `target` holds their probabilities, or labels and lacks that axis."""
    return native.cross_entropy(logits, target, (reduction_number(reduction), weight, ignore_index, label_smoothing))


def nll_loss(
    log_probabilities: ArrayLike,
    target: ArrayLike,
    weight: OptionalArray = None,
    *,
    ignore_index: int = -100,
    reduction: Reduction = "mean",
) -> Tensor:
    """`cross_entropy`, after the `log_softmax`."""
    return native.nll_loss(log_probabilities, target, (reduction_number(reduction), weight, ignore_index, 0.0))


def binary_cross_entropy_with_logits(logits: ArrayLike, target: ArrayLike, *, reduction: Reduction = "mean") -> Tensor:
    return native.binary_cross_entropy_with_logits(logits, target, reduction_number(reduction))


def kl_div(log_probabilities: ArrayLike, target: ArrayLike, *, reduction: Reduction = "mean") -> Tensor:
    """`target` holds probabilities. A mean is over all but the last axis, and so is that of the divergences."""
    return native.kl_div(log_probabilities, target, reduction_number(reduction))


def mse_loss(x: ArrayLike, target: ArrayLike, *, reduction: Reduction = "mean") -> Tensor:
    return native.mse_loss(x, target, reduction_number(reduction))


def l1_loss(x: ArrayLike, target: ArrayLike, *, reduction: Reduction = "mean") -> Tensor:
    return native.l1_loss(x, target, reduction_number(reduction))


def huber_loss(x: ArrayLike, target: ArrayLike, *, reduction: Reduction = "mean", delta: float = 1.0) -> Tensor:
    return native.huber_loss(x, target, reduction_number(reduction), delta)
