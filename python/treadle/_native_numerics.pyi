"""The types of `_native.fft`, `.linalg`, `.primitives` and `.random`, whose functions take arguments by position."""

from collections.abc import Callable

from treadle import _native
from treadle._tensor import Tensor

class FftFunctions:
    def next_fast_len(self, n: int, /) -> int: ...
    def __getattr__(self, name: str) -> Callable[..., Tensor]: ...

class LinalgFunctions:
    eigh: Callable[..., list[Tensor]]
    is_tracing: Callable[[], bool]
    lstsq: Callable[..., list[Tensor]]
    lu_factor: Callable[..., list[Tensor]]
    qr: Callable[..., list[Tensor]]
    randomized_svd: Callable[..., list[Tensor]]
    slogdet: Callable[..., list[Tensor]]
    solve_refined: Callable[..., tuple[Tensor, int | None]]
    svd: Callable[..., list[Tensor]]

    def __getattr__(self, name: str) -> Callable[..., Tensor]: ...

class PrimitiveFunctions:
    even_histogram: Callable[..., list[Tensor]]
    partition: Callable[..., list[Tensor]]
    run_lengths: Callable[..., list[Tensor]]
    sort_pairs: Callable[..., list[Tensor]]
    top_k: Callable[..., list[Tensor]]

    def __getattr__(self, name: str) -> Callable[..., Tensor]: ...

class RandomFunctions:
    class Generator:
        def __init__(self, seed: int, device: _native.Device, engine: int, /) -> None: ...
        def position(self) -> int: ...

    class Sobol:
        def __init__(self, dimensions: int, seed: int | None, device: _native.Device, /) -> None: ...

    advance: Callable[..., None]
    advance_sobol: Callable[..., None]

    def __getattr__(self, name: str) -> Callable[..., Tensor]: ...
