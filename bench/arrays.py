"""The cost of small array operations, and the speed of large ones: `python -m bench.arrays [DEVICE]`. Needs no peer."""

import argparse
import time
from collections.abc import Callable
from functools import partial

import treadle
from treadle import Tensor, blas


def seconds_per_call(device: treadle.Device, work: Callable[[], object], calls: int) -> float:
    """The best of five batches, each timed until the device has finished it."""
    samples = []
    for _ in range(6):
        device.synchronize()
        start = time.perf_counter()
        for _ in range(calls):
            work()
        device.synchronize()
        samples.append((time.perf_counter() - start) / calls)
    return min(samples[1:])


def evaluated(function: Callable[..., Tensor], *arguments: Tensor) -> None:
    treadle.eval(function(*arguments))


def ten_steps(x: Tensor, y: Tensor) -> Tensor:
    return treadle.sqrt(abs(treadle.tanh(x * y + 1.5) * x - y / 3)) + treadle.maximum(x, y)


def ramp(size: int, device: treadle.Device) -> Tensor:
    values = treadle.linspace(0.1, 1, size, dtype="float32", device=device)
    treadle.eval(values)
    return values


def small_operations(device: treadle.Device) -> None:
    x, y = ramp(100, device), ramp(100, device)
    compiled = treadle.compile(ten_steps)
    cases: dict[str, Callable[[], object]] = {
        "x + y, left pending": lambda: x + y,
        "eval(x + y)": lambda: treadle.eval(x + y),
        "eval(x.sum())": lambda: treadle.eval(x.sum()),
        "eval(x[1:] - x[:-1])": lambda: treadle.eval(x[1:] - x[:-1]),
        "ten steps, compiled": lambda: compiled(x, y),
    }
    for name, work in cases.items():
        print(f"{name}: {seconds_per_call(device, work, 1000) * 1e6:.1f} µs")


def streamed_bytes_per_second(device: treadle.Device, size: int) -> float:
    """The device's bandwidth, as that of negating a large vector."""
    x = ramp(size, device)
    return 2 * x.nbytes / seconds_per_call(device, partial(evaluated, treadle.negative, x), 10)


def large_expressions(device: treadle.Device, size: int, bandwidth: float) -> None:
    x, y = ramp(size, device), ramp(size, device)
    for function in (treadle.add, ten_steps):
        kernels = treadle.inspect(function(x, y)).count("launch ")
        rate = 3 * x.nbytes / seconds_per_call(device, partial(evaluated, function, x, y), 20)
        print(f"{function.__name__} of {size}: {kernels} kernel, {rate / 1e9:.0f} GB/s, {rate / bandwidth:.0%}")


def blas_routines(device: treadle.Device, n: int) -> None:
    a, b, c = (ramp(n * n, device).reshape(n, n) / n for _ in range(3))
    a += treadle.eye(n, dtype="float32", device=device)
    x, y = ramp(n, device), ramp(n, device)
    treadle.eval(a, b, c)
    cases: dict[str, Callable[[], None]] = {
        "gemm": lambda: blas.gemm("N", "T", 0.5, a, b, 0.5, c),
        "trsm": lambda: blas.trsm("L", "L", "N", "N", 1, a, c),
        "gemv": lambda: blas.gemv("N", 0.5, a, x, 0.5, y),
    }

    def queued(routine: Callable[[], None]) -> None:
        routine()
        treadle.eval(c, y)

    for name, routine in cases.items():
        print(f"s{name} of {n}: {seconds_per_call(device, partial(queued, routine), 3) * 1e3:.3f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", nargs="?")
    parser.add_argument("--side", type=int, default=8192, help="large vectors have this many elements, squared")
    options = parser.parse_args()
    device = treadle.Device(options.device)
    print(device.info.product)
    small_operations(device)
    bandwidth = streamed_bytes_per_second(device, 4 * options.side**2)
    print(f"bandwidth: {bandwidth / 1e9:.0f} GB/s")
    for size in (options.side**2, options.side**2 + 1):
        large_expressions(device, size, bandwidth)
    blas_routines(device, options.side // 2)


if __name__ == "__main__":
    main()
