"""Fourier and cosine transforms: the array API's `fft` extension, and some of SciPy's functions.

A length `n` or `s` cuts the input or pads it with zeros. `norm` names the direction that is divided by the length.
"""

from collections.abc import Sequence
from typing import Literal, TypeAlias

from numpy.typing import DTypeLike

from treadle import _native
from treadle._array.arguments import ArrayLike, Axes, DeviceLike, choice
from treadle._array.creation import options
from treadle._tensor import Tensor

__all__ = [
    "dct", "fft", "fft2", "fftconvolve", "fftfreq", "fftn", "fftshift", "hfft", "idct", "ifft", "ifft2", "ifftn",
    "ifftshift", "ihfft", "irfft", "irfft2", "irfftn", "next_fast_len", "rfft", "rfft2", "rfftfreq", "rfftn",
]  # fmt: skip

Lengths: TypeAlias = Sequence[int] | None
Norm: TypeAlias = Literal["backward", "ortho", "forward"] | None


def _norm(norm: Norm) -> int:
    return choice("norm", norm or "backward", ("backward", "ortho", "forward"))


def fft(x: ArrayLike, /, n: int | None = None, axis: int = -1, norm: Norm = "backward") -> Tensor:
    return _native.fft.fft(x, n, axis, _norm(norm))


def ifft(x: ArrayLike, /, n: int | None = None, axis: int = -1, norm: Norm = "backward") -> Tensor:
    return _native.fft.ifft(x, n, axis, _norm(norm))


def rfft(x: ArrayLike, /, n: int | None = None, axis: int = -1, norm: Norm = "backward") -> Tensor:
    """Bins 0 to n // 2 of the transform of real points."""
    return _native.fft.rfft(x, n, axis, _norm(norm))


def irfft(x: ArrayLike, /, n: int | None = None, axis: int = -1, norm: Norm = "backward") -> Tensor:
    """By default `n` is twice the bins, less 2."""
    return _native.fft.irfft(x, n, axis, _norm(norm))


def hfft(x: ArrayLike, /, n: int | None = None, axis: int = -1, norm: Norm = "backward") -> Tensor:
    """The real spectrum of a signal with Hermitian symmetry, of which `x` is half."""
    return _native.fft.hfft(x, n, axis, _norm(norm))


def ihfft(x: ArrayLike, /, n: int | None = None, axis: int = -1, norm: Norm = "backward") -> Tensor:
    return _native.fft.ihfft(x, n, axis, _norm(norm))


def fftn(x: ArrayLike, /, s: Lengths = None, axes: Axes = None, norm: Norm = "backward") -> Tensor:
    """Over all axes by default, or over the last few if `s` is given."""
    return _native.fft.fftn(x, s, axes, _norm(norm))


def ifftn(x: ArrayLike, /, s: Lengths = None, axes: Axes = None, norm: Norm = "backward") -> Tensor:
    return _native.fft.ifftn(x, s, axes, _norm(norm))


def rfftn(x: ArrayLike, /, s: Lengths = None, axes: Axes = None, norm: Norm = "backward") -> Tensor:
    """The real transform is along the last of the axes."""
    return _native.fft.rfftn(x, s, axes, _norm(norm))


def irfftn(x: ArrayLike, /, s: Lengths = None, axes: Axes = None, norm: Norm = "backward") -> Tensor:
    return _native.fft.irfftn(x, s, axes, _norm(norm))


def fft2(x: ArrayLike, /, s: Lengths = None, axes: Axes = (-2, -1), norm: Norm = "backward") -> Tensor:
    return fftn(x, s, axes, norm)


def ifft2(x: ArrayLike, /, s: Lengths = None, axes: Axes = (-2, -1), norm: Norm = "backward") -> Tensor:
    return ifftn(x, s, axes, norm)


def rfft2(x: ArrayLike, /, s: Lengths = None, axes: Axes = (-2, -1), norm: Norm = "backward") -> Tensor:
    return rfftn(x, s, axes, norm)


def irfft2(x: ArrayLike, /, s: Lengths = None, axes: Axes = (-2, -1), norm: Norm = "backward") -> Tensor:
    return irfftn(x, s, axes, norm)


def fftfreq(n: int, /, d: float = 1.0, *, dtype: DTypeLike | None = None, device: DeviceLike = None) -> Tensor:
    return _native.fft.fftfreq(n, d, options(dtype, device))


def rfftfreq(n: int, /, d: float = 1.0, *, dtype: DTypeLike | None = None, device: DeviceLike = None) -> Tensor:
    return _native.fft.rfftfreq(n, d, options(dtype, device))


def fftshift(x: ArrayLike, /, axes: Axes = None) -> Tensor:
    return _native.fft.fftshift(x, axes)


def ifftshift(x: ArrayLike, /, axes: Axes = None) -> Tensor:
    return _native.fft.ifftshift(x, axes)


def dct(x: ArrayLike, /, type: int = 2, n: int | None = None, axis: int = -1, norm: Norm = None) -> Tensor:
    return _native.fft.dct(x, type, n, axis, _norm(norm))


def idct(x: ArrayLike, /, type: int = 2, n: int | None = None, axis: int = -1, norm: Norm = None) -> Tensor:
    return _native.fft.idct(x, type, n, axis, _norm(norm))


def fftconvolve(
    a: ArrayLike, b: ArrayLike, /, mode: Literal["full", "same", "valid"] = "full", axes: Axes = None
) -> Tensor:
    """The operands have one rank, and broadcast along the axes that are not convolved."""
    return _native.fft.fftconvolve(a, b, choice("mode", mode, ("full", "same", "valid")), axes)


def next_fast_len(n: int, /) -> int:
    """The least length from `n` on that is 1, or even with no prime factor above 5."""
    return _native.fft.next_fast_len(n)
