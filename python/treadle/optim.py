"""Optimisers, with PyTorch's formulas and defaults. All their state is on the device, so a step can be compiled."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from types import MappingProxyType
from typing import TYPE_CHECKING, ParamSpec, TypeAlias, TypedDict, Unpack

from treadle import _native
from treadle._array.arguments import ArrayLike
from treadle._errors import InvalidArgument
from treadle._fork import claim_process
from treadle._tensor import Tensor
from treadle.nn import Module

if TYPE_CHECKING:
    from treadle._native_training import OptimFunctions

__all__ = [
    "LAMB", "SGD", "AdaGrad", "Adam", "AdamW", "LossScaling", "Optimizer", "Options", "RMSProp", "cosine_decay",
    "linear_decay", "step_decay",
]  # fmt: skip

Arguments = ParamSpec("Arguments")
Trained: TypeAlias = Module | Mapping[str, Tensor]
Schedule: TypeAlias = Callable[[Tensor], Tensor]


def linear_decay(steps: int, warmup: int = 0, last: float = 0.0) -> Schedule:
    """Rises evenly to 1 in the first `warmup` steps, and then falls until it is `last` after all the `steps`."""
    return lambda step: _native.optim.linear_decay(step, steps, warmup, last)


def cosine_decay(steps: int, warmup: int = 0, last: float = 0.0) -> Schedule:
    """As `linear_decay`, but it falls along half a cosine."""
    return lambda step: _native.optim.cosine_decay(step, steps, warmup, last)


def step_decay(every: int, factor: float) -> Schedule:
    """Multiplies by `factor` after every so many steps."""
    return lambda step: _native.optim.step_decay(step, every, factor)


@dataclass(frozen=True)
class LossScaling:
    """For float16. A step whose gradients overflow is skipped, and halves the scale; enough good ones double it."""

    initial: float = 65536.0
    growth_interval: int = 2000


class Options(TypedDict, total=False):
    schedule: Schedule | None
    """A factor for the learning rate, from the number of steps taken. Both are arrays of rank 0."""
    clip_value: float | None
    clip_norm: float | None
    """A bound on the length of all the gradients together, which applies after that on each element."""
    no_decay: Iterable[str]
    """The parameters that weight decay leaves alone."""
    loss_scaling: LossScaling | None
    data_parallel: bool
    """Starts from rank 0's parameters, and averages the gradients of all ranks."""


def _native_options(lr: float, options: Options) -> "OptimFunctions.Options":
    if unknown := options.keys() - Options.__annotations__.keys():
        raise TypeError(f"there is no optimiser option {min(unknown)}")
    native = _native.optim.Options()
    native.learning_rate, native.no_decay = float(lr), set(options.get("no_decay", ()))
    native.clip_value, native.clip_norm = options.get("clip_value"), options.get("clip_norm")
    native.data_parallel = options.get("data_parallel", False)
    if scaling := options.get("loss_scaling"):
        native.scale_loss(scaling.initial, scaling.growth_interval)
    if schedule := options.get("schedule"):
        native.follow(lambda step: [schedule(step[0])])
    return native


class Optimizer:
    """Changes a module's parameters, or named float32 or float64 arrays on one device."""

    def __init__(
        self,
        make: "Callable[..., OptimFunctions.Optimizer]",
        trained: Trained,
        lr: float,
        options: Options,
        *settings: float,
    ) -> None:
        claim_process()
        if not isinstance(trained, Module | Mapping):
            raise InvalidArgument(f"an optimiser takes a module or named arrays, got {type(trained).__name__}")
        parameters = trained.parameters() if isinstance(trained, Module) else dict(trained)
        self._handle = make(parameters, _native_options(lr, options), *settings)

    def minimize(
        self, loss: Callable[Arguments, Tensor], /, *positional: Arguments.args, **named: Arguments.kwargs
    ) -> Tensor:
        """Calls `loss`, which uses the parameters, and takes a step down its gradient. Gives the loss from before."""
        claim_process()
        return _native.optim.minimize(self._handle, lambda _: [loss(*positional, **named)])

    def scaled(self, loss: Tensor) -> Tensor:
        """What to differentiate for `step`: `loss` times the loss scale, if there is one."""
        return _native.optim.scaled(self._handle, loss)

    def step(self, gradients: Mapping[str, ArrayLike]) -> Tensor:
        """Takes the gradients of the `scaled` loss, and gives their length before clipping."""
        claim_process()
        return _native.optim.step(self._handle, dict(gradients))

    def state(self) -> Mapping[str, Tensor]:
        """For a checkpoint; the parameters are no part of it. `state()["learning_rate"][...] = x` sets the rate."""
        return MappingProxyType(_native.optim.state(self._handle))


class SGD(Optimizer):
    def __init__(
        self,
        trained: Trained,
        lr: float = 1e-3,
        momentum: float = 0.0,
        *,
        nesterov: bool = False,
        weight_decay: float = 0.0,
        **options: Unpack[Options],
    ) -> None:
        super().__init__(_native.optim.sgd, trained, lr, options, momentum, nesterov, weight_decay)


class Adam(Optimizer):
    def __init__(
        self,
        trained: Trained,
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0.0,
        **options: Unpack[Options],
    ) -> None:
        super().__init__(_native.optim.adam, trained, lr, options, betas[0], betas[1], eps, weight_decay)


class AdamW(Optimizer):
    """The decay acts on the weights, and not through their gradients."""

    def __init__(
        self,
        trained: Trained,
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0.01,
        **options: Unpack[Options],
    ) -> None:
        super().__init__(_native.optim.adamw, trained, lr, options, betas[0], betas[1], eps, weight_decay)


class LAMB(Optimizer):
    """AdamW, with each array's step made as long as the array, times the learning rate."""

    def __init__(
        self,
        trained: Trained,
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-6,
        weight_decay: float = 0.0,
        **options: Unpack[Options],
    ) -> None:
        super().__init__(_native.optim.lamb, trained, lr, options, betas[0], betas[1], eps, weight_decay)


class AdaGrad(Optimizer):
    def __init__(
        self,
        trained: Trained,
        lr: float = 1e-2,
        *,
        eps: float = 1e-10,
        weight_decay: float = 0.0,
        **options: Unpack[Options],
    ) -> None:
        super().__init__(_native.optim.adagrad, trained, lr, options, eps, weight_decay)


class RMSProp(Optimizer):
    def __init__(
        self,
        trained: Trained,
        lr: float = 1e-2,
        alpha: float = 0.99,
        eps: float = 1e-8,
        weight_decay: float = 0.0,
        momentum: float = 0.0,
        **options: Unpack[Options],
    ) -> None:
        super().__init__(_native.optim.rmsprop, trained, lr, options, alpha, eps, momentum, weight_decay)
