"""Random numbers, made on the device, under NumPy's names. A seed gives the same words on every device."""

from __future__ import annotations

import operator
import secrets
from typing import Literal, TypeAlias, get_args

import numpy as np
from numpy.typing import DTypeLike

from treadle import _native
from treadle._array.arguments import ArrayLike, DeviceLike, ShapeLike, choice, native, shape_of
from treadle._array.creation import asarray
from treadle._device import Device
from treadle._errors import InvalidArgument, Unsupported
from treadle._tensor import Tensor

__all__ = ["Generator", "Sobol", "default_rng"]

Engine: TypeAlias = Literal["philox", "xorwow", "mrg32k3a"]
Size: TypeAlias = ShapeLike | None
FloatType: TypeAlias = DTypeLike | None


def _seed(seed: int | None) -> int:
    if seed is not None and not 0 <= seed < 2**64:
        raise InvalidArgument(f"the seed must be from 0 to 2**64 - 1, got {seed}")
    return secrets.randbits(64) if seed is None else operator.index(seed)


def _shape(size: Size, *parameters: ArrayLike) -> ShapeLike:
    return np.broadcast_shapes(*map(shape_of, parameters)) if size is None else size


class Generator:
    """A stream of random words, and draws from it. With no `seed`, the system supplies one.

    With no `size`, a draw has the shape that its parameters broadcast to. Floats are float32 or float64, by default the
    widest that the device has.
    """

    def __init__(self, seed: int | None = None, *, engine: Engine = "philox", device: DeviceLike = None) -> None:
        self.seed, self.engine, self.device = _seed(seed), engine, Device(device)
        self._handle = _native.random.Generator(
            self.seed, self.device._handle, choice("engine", engine, get_args(Engine))
        )

    def __deepcopy__(self, memo: object) -> Generator:
        twin = Generator(self.seed, engine=self.engine, device=self.device)
        twin.state()[...] = self.state()
        return twin

    @property
    def position(self) -> int:
        """The steps taken so far: words, or for Philox blocks of four. Reading it waits for the device."""
        return self._handle.position()

    def state(self) -> Tensor:
        """The seed and the position, as two uint64 on the device: for checkpoints. Assigning to it moves the stream."""
        return _native.random.state(self._handle)

    def advance(self, steps: int) -> None:
        """Skips steps, in constant time. The position wraps at 2**64."""
        _native.random.advance(self._handle, operator.index(steps) % 2**64)

    def bits(self, size: Size = None) -> Tensor:
        """The next words, as uint32."""
        return _native.random.bits(self._handle, _shape(size))

    def integers(
        self,
        low: ArrayLike,
        high: ArrayLike | None = None,
        size: Size = None,
        dtype: DTypeLike = np.int64,
        endpoint: bool = False,
    ) -> Tensor:
        """From `low` up to `high`, or with no `high` from 0 up to `low`. Only with `endpoint` is the end included."""
        first, end = (0, low) if high is None else (low, high)
        first, end = (
            int(x) if isinstance(x, int | np.integer) else asarray(x, device=self.device) for x in (first, end)
        )
        if not isinstance(end, int) and end.dtype.kind in "iu" and end.dtype.itemsize < 8:
            end = end.astype(np.int64)
        drawn = _native.random.integers(
            self._handle, _shape(size, first, end), first, end if endpoint else end - 1, dtype
        )
        if endpoint or isinstance(end, int):
            return drawn
        # Taking 1 from the end may have wrapped.
        return native.where(end > first, drawn, ~(drawn * 0))

    def random(self, size: Size = None, dtype: FloatType = None) -> Tensor:
        """From 0 up to but not including 1."""
        return _native.random.random(self._handle, _shape(size), dtype)

    def uniform(
        self, low: ArrayLike = 0.0, high: ArrayLike = 1.0, size: Size = None, dtype: FloatType = None
    ) -> Tensor:
        return _native.random.uniform(self._handle, _shape(size, low, high), low, high, dtype)

    def standard_normal(self, size: Size = None, dtype: FloatType = None) -> Tensor:
        return self.normal(size=size, dtype=dtype)

    def normal(
        self, loc: ArrayLike = 0.0, scale: ArrayLike = 1.0, size: Size = None, dtype: FloatType = None
    ) -> Tensor:
        return _native.random.normal(self._handle, _shape(size, loc, scale), loc, scale, dtype)

    def lognormal(
        self, mean: ArrayLike = 0.0, sigma: ArrayLike = 1.0, size: Size = None, dtype: FloatType = None
    ) -> Tensor:
        return _native.random.lognormal(self._handle, _shape(size, mean, sigma), mean, sigma, dtype)

    def exponential(self, scale: ArrayLike = 1.0, size: Size = None, dtype: FloatType = None) -> Tensor:
        return _native.random.exponential(self._handle, _shape(size, scale), scale, dtype)

    def gamma(self, shape: ArrayLike, scale: ArrayLike = 1.0, size: Size = None, dtype: FloatType = None) -> Tensor:
        return _native.random.gamma(self._handle, _shape(size, shape, scale), shape, scale, dtype)

    def poisson(self, lam: ArrayLike = 1.0, size: Size = None) -> Tensor:
        return _native.random.poisson(self._handle, _shape(size, lam), lam)

    def binomial(self, n: ArrayLike, p: ArrayLike, size: Size = None) -> Tensor:
        return _native.random.binomial(self._handle, _shape(size, n, p), n, p)

    def categorical(self, logits: ArrayLike) -> Tensor:
        """One position along the last axis for each line, with the probabilities `softmax(logits)`."""
        return _native.random.categorical(self._handle, logits)

    def choice(self, a: ArrayLike, size: Size = None, replace: bool = True, p: ArrayLike | None = None) -> Tensor:
        """Rows of `a`, or numbers below it. The weights `p` need not add up to 1."""
        count = self._count(a)
        if p is not None and shape_of(p) != (count,):
            raise InvalidArgument(f"p must have the shape {(count,)}, got {shape_of(p)}")
        if p is not None and not replace:
            raise Unsupported("choice with weights is always with replacement")
        if p is not None:
            chosen = _native.random.choice(self._handle, _shape(size), p)
            # Bad weights give -1, which as an index must raise, and not stand for the last row.
            return self._rows(a, _native.arrays.where(chosen < 0, count, chosen)) if shape_of(a) else chosen
        if replace:
            return self._rows(a, self.integers(count, size=size))
        wanted = int(np.prod(_shape(size)))
        if not 0 <= wanted <= count:
            raise InvalidArgument(f"cannot choose {wanted} of {count} without replacement")
        return self._rows(a, self.permutation(count)[:wanted].reshape(_shape(size)))

    def permutation(self, x: ArrayLike) -> Tensor:
        """The rows of `x`, or the numbers below it, shuffled."""
        return self._rows(x, _native.random.permutation(self._handle, self._count(x)))

    @staticmethod
    def _count(population: ArrayLike) -> int:
        return shape_of(population)[0] if shape_of(population) else int(np.asarray(population))

    def _rows(self, population: ArrayLike, positions: Tensor) -> Tensor:
        return asarray(population, device=self.device)[positions] if shape_of(population) else positions


def default_rng(seed: int | None = None, *, device: DeviceLike = None) -> Generator:
    return Generator(seed, device=device)


class Sobol:
    """Sobol's low-discrepancy sequence of up to 2**32 points in `d` dimensions, with SciPy's methods."""

    def __init__(self, d: int, *, scramble: bool = True, seed: int | None = None, device: DeviceLike = None) -> None:
        self.d = d
        self._handle = _native.random.Sobol(d, _seed(seed) if scramble else None, Device(device)._handle)

    def random(self, n: int = 1, dtype: FloatType = None) -> Tensor:
        """The next `n` points, as rows of numbers from 0 up to but not including 1."""
        return _native.random.sobol_points(self._handle, n, dtype)

    def fast_forward(self, n: int) -> Sobol:
        _native.random.advance_sobol(self._handle, operator.index(n) % 2**64)
        return self
