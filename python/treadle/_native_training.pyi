"""The types of `_native.autograd`, `.nn`, `.optim` and `.distributed`, whose functions take arguments by position."""

from collections.abc import Callable

from numpy.typing import DTypeLike

from treadle import _native
from treadle._tensor import Tensor

class AutogradFunctions:
    call_with_rule: Callable[..., list[Tensor]]
    recompute: Callable[..., list[Tensor]]
    stop_gradient: Callable[..., Tensor]
    value_and_grad: Callable[..., list[Tensor]]

class NnFunctions:
    class Autocast:
        def __init__(self, dtype: DTypeLike | None, /) -> None: ...
        def end(self) -> None: ...

    new_attention: Callable[..., dict[str, Tensor]]
    new_batch_norm: Callable[..., dict[str, Tensor]]
    new_conv: Callable[..., dict[str, Tensor]]
    new_conv_transpose: Callable[..., dict[str, Tensor]]
    new_embedding: Callable[..., dict[str, Tensor]]
    new_linear: Callable[..., dict[str, Tensor]]
    new_norm: Callable[..., dict[str, Tensor]]
    new_recurrent: Callable[..., dict[str, Tensor]]

    load_checkpoint: Callable[..., None]
    recurrent: Callable[..., list[Tensor]]
    save_checkpoint: Callable[..., None]

    def __getattr__(self, name: str) -> Callable[..., Tensor]: ...

class OptimFunctions:
    class Options:
        learning_rate: float
        clip_value: float | None
        clip_norm: float | None
        no_decay: set[str]
        data_parallel: bool
        def scale_loss(self, initial: float, growth_interval: int, /) -> None: ...
        def follow(self, schedule: Callable[[list[Tensor]], list[Tensor]], /) -> None: ...

    class Optimizer: ...

    adagrad: Callable[..., Optimizer]
    adam: Callable[..., Optimizer]
    adamw: Callable[..., Optimizer]
    lamb: Callable[..., Optimizer]
    rmsprop: Callable[..., Optimizer]
    sgd: Callable[..., Optimizer]
    state: Callable[..., dict[str, Tensor]]

    def __getattr__(self, name: str) -> Callable[..., Tensor]: ...

class DistributedFunctions:
    def rank(self) -> int: ...
    def size(self) -> int: ...
    def local_rank(self) -> int: ...
    def local_device(self, name: str, /) -> _native.Device: ...
    def barrier(self) -> None: ...
    def __getattr__(self, name: str) -> Callable[..., Tensor]: ...
