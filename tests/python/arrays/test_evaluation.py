"""Errors at the call, fusion, reuse of plans, bounded backlogs, and `compile`."""

import gc
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import treadle
from tests.support.arrays import assert_matches, random_array, widened


def launches(*tensors):
    return treadle.inspect(*tensors).count("launch ")


def kernels_made(device):
    statistics = device.statistics()
    return statistics.kernels_compiled + statistics.kernels_read_from_cache


MISTAKES = {
    r"add: the shapes \[2, 3\] and \[2\] do not broadcast": lambda x: x + x[:, 0],
    r"matmul: cannot multiply the shapes \[2, 3\] and \[2, 3\]": lambda x: x @ x,
    "takes integers or booleans, got float32": lambda x: x & x,
    "less: expected real numbers, got complex64": lambda x: x * 1j < x,
    "cannot cast complex64 to float32": lambda x: x.__setitem__(0, x[0] * 1j),
    "cannot write float32 to an array of int8": lambda x: x.astype("int8").__iadd__(x),
    "300 does not fit in int8": lambda x: x.astype("int8") + 300,
    r"cannot assign the shape \[2, 3\] to the shape \[3\]": lambda x: x[0].__iadd__(x),
    r"cannot reshape \[2, 3\] to \[4, -1\]": lambda x: x.reshape(4, -1),
    "without a copy": lambda x: treadle.reshape(x.T, 6, copy=False),
    "axis 2 is out of range": lambda x: x.sum(axis=2),
    "index 3 is out of range for axis 1": lambda x: x[0, [0, 3]],
    "index -3 is out of range for axis 0": lambda x: x[np.int32([-3])],
    "index 6 is out of range for axis 0": lambda x: treadle.take(x, np.uint8([6])),
    "index 4 is out of range for axis 1": lambda x: treadle.take_along_axis(x, [[4]]),
    r"a mask of shape \[3\]": lambda x: x[x[0] > 0],
    "repeats elements": lambda x: treadle.broadcast_to(x, (2, 2, 3)).fill(0),
    "add: the tensors are on different devices": lambda x: x + x.to("cpu,threads=1"),
    "assign: the tensors are on different devices": lambda x: x.fill(x.to("cpu,threads=1")),
    "does not suit the shape": lambda x: treadle.einsum("ijk->i", x),
    "only a tensor of one element": bool,
}


@pytest.mark.parametrize("message", MISTAKES)
def test_a_mistake_raises_at_its_call_and_runs_nothing(cpu, message):
    x = treadle.asarray(np.ones((2, 3), np.float32), device=cpu)
    before = kernels_made(cpu)
    with pytest.raises(treadle.InvalidArgument, match=message):
        MISTAKES[message](x)
    assert kernels_made(cpu) == before


def test_float64_is_kept_or_refused(device):
    if device.capabilities()["float64"] == "yes":
        assert treadle.asarray([0.1], device=device).item() == 0.1
        return
    with pytest.raises(treadle.Unsupported, match="has no float64; cast to float32"):
        treadle.asarray(np.ones(3), device=device)
    assert treadle.asarray(np.ones(3), "float32", device=device).tolist() == [1, 1, 1]
    assert (treadle.arange(3, device=device) / 2).dtype == treadle.asarray([0.1], device=device).dtype == "float32"


def test_ten_steps_are_one_kernel(device):
    def formula(xp, x, y):
        product = x * y
        shifted = product + 1.5
        return xp.sqrt(abs(xp.tanh(shifted) * x - y / 3)) + xp.maximum(x, y)

    a, b = (random_array(np.random.default_rng(seed), 1000, "float32") for seed in (1, 2))
    result = formula(treadle, treadle.asarray(a, device=device), treadle.asarray(b, device=device))
    assert launches(result) == 1
    assert_matches(result, formula(np, widened(a), widened(b)), ulps=64, scale=1)
    assert launches(result) == 0


def test_a_product_fuses_with_its_epilogue_and_is_not_repeated(cpu):
    x = treadle.asarray(np.eye(64, dtype=np.float32), device=cpu)
    hidden = treadle.relu(x @ x.T + x[0])
    assert "matmul add max" in treadle.inspect(hidden)
    assert float(hidden.sum()) == 128
    assert launches(hidden) == 0


def test_other_numbers_sizes_and_offsets_compile_nothing(cpu):
    def run(size, number):
        x = treadle.asarray(np.arange(7 * size, dtype=np.float32).reshape(7, size), device=cpu)
        assert (x[size % 6 + 1] * number).tolist() == (x.numpy()[size % 6 + 1] * np.float32(number)).tolist()

    run(1001, 0.3)
    before = kernels_made(cpu)
    for size in range(1003, 1023, 2):
        run(size, size / 7)
    assert kernels_made(cpu) == before


def test_a_long_loop_keeps_a_short_backlog_and_few_kernels(cpu):
    position, speed = treadle.ones(64, device=cpu), treadle.zeros(64, device=cpu)
    expected = 1.0, 0.0
    before = kernels_made(cpu)
    for _ in range(5000):
        speed -= position * 0.01
        position = position + speed * 0.01
        expected = expected[0] + (expected[1] - expected[0] * 0.01) * 0.01, expected[1] - expected[0] * 0.01
    assert kernels_made(cpu) - before < 40
    assert treadle.inspect(position).count("multiply") < 100
    assert (position[0].item(), speed[0].item()) == expected


def test_a_loop_does_not_keep_its_inputs_alive(cpu):
    block = np.ones(1 << 22, np.float32)
    before = cpu.statistics().bytes_in_use
    total = 0
    for _ in range(20):
        total = total + treadle.asarray(block, device=cpu)
        assert cpu.statistics().bytes_in_use - before <= 7 * block.nbytes
    assert total[-1].item() == 20


def test_a_chain_of_stencils_does_not_multiply(device, rng):
    def relax(u):
        u[0] = 1
        for _ in range(30):
            u[1:-1, 1:-1] = 0.25 * (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:])
        return u

    assert_matches(relax(treadle.zeros((20, 21), "float32", device=device)), relax(np.zeros((20, 21))), 16, scale=1)


def test_threads_share_pending_work(cpu):
    common = treadle.arange(100, device=cpu) * 3

    def work(factor):
        return [int((common * factor + turn).sum()) for turn in range(50)]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(8))) == [[14850 * i + 100 * turn for turn in range(50)] for i in range(8)]


def test_a_recording_replays_array_work(cpu):
    x = treadle.ones(4, device=cpu) * 2
    earlier = x + 1
    recording = cpu.record(lambda: (x * x).sum())
    x[1] = 3
    recording.replay()
    first = recording.result + 0
    x[...] = 1
    recording.replay()
    assert (float(first), float(recording.result), earlier.tolist()) == (21, 4, [3] * 4)


def test_compile_traces_once_for_each_signature(device, rng):
    traced = []

    @treadle.compile
    def step(state, *, gain):
        traced.append(gain)
        return {"mean": state["z"].mean() * gain, "both": [state["z"] * 1j, state["z"].shape]}

    for size, gain in [(5, 2), (5, 2), (6, 2), (5, 3), (5, 2)]:
        z = random_array(rng, size, "complex64")
        result = step({"z": treadle.asarray(z, device=device)}, gain=gain)
        assert_matches(result["mean"], widened(z).mean() * gain, ulps=8, scale=1)
        assert_matches(result["both"][0], z * 1j)
        assert result["both"][1] == (size,)
    assert traced == [2, 2, 3]


def test_a_compiled_function_reads_and_assigns_what_it_captured(device, rng):
    weights = treadle.zeros(4, "float32", device=device)
    target = treadle.ones(4, "float32", device=device)
    tail = weights[2:]

    @treadle.compile
    def step(calls):
        calls[0] += 1
        weights[...] += 0.5 * (target - weights)
        return weights.sum()

    calls = treadle.zeros(3, "int32", device=device)
    assert [float(step(calls)) for _ in range(2)] == [2, 3]
    target *= 0
    assert (float(step(calls)), tail.tolist(), calls.tolist()) == (1.5, [0.375] * 2, [3, 0, 0])


def test_a_compiled_assignment_takes_no_second_array():
    device = treadle.Device("cpu,threads=7")
    x = treadle.ones(1 << 18, dtype=np.float32, device=device)
    double = treadle.compile(lambda: treadle.copyto(x, 2 * x))
    for _ in range(3):
        double()
    assert device.statistics().peak_bytes_in_use < 1.5 * x.nbytes
    assert float(x[-1]) == 8


@pytest.mark.parametrize(
    "update",
    [lambda x: 2 * x + 1, lambda x: x + x.T, lambda x: x[::-1] + 1, lambda x: x - x.sum(0), lambda x: x @ x / 64],
)
def test_a_compiled_assignment_spares_what_holds_the_old_value(device, update):
    expected = np.arange(40 * 40, dtype=np.float32).reshape(40, 40) % 3
    x = treadle.asarray(expected, device=device, copy=True)

    @treadle.compile
    def step(other):
        x[...] = update(x)
        return other + x

    for holder in "nothing", "a copy", "a pending result", "NumPy", "itself", "a view":
        old, expected = expected, update(expected)
        apart = treadle.asarray(old, device=device, copy=True)
        kept = {"a copy": x.copy, "a pending result": lambda: x + 0, "NumPy": x.numpy}.get(holder, apart.copy)()
        other = x if holder == "itself" else x[...] if holder == "a view" else apart
        np.testing.assert_allclose(step(other).numpy(), old + expected, rtol=1e-5)
        np.testing.assert_allclose(x.numpy(), expected, rtol=1e-5)
        np.testing.assert_allclose(kept if holder == "NumPy" else kept.numpy(), old, rtol=1e-5)


def test_a_compiled_function_cannot_read_its_inputs(cpu):
    x = treadle.ones(3, device=cpu)
    with pytest.raises(treadle.InvalidArgument, match="no elements while the function is traced"):
        treadle.compile(lambda x: x if x.sum() > 0 else -x)(x)
    assert treadle.compile(lambda x: treadle.compile(treadle.negative)(x) * 2)(x).tolist() == [-2] * 3


def test_a_compiled_method_can_be_collected(cpu):
    class Layer:
        def __init__(self):
            self.weight = treadle.ones(3, device=cpu)
            self.run = treadle.compile(self.forward)

        def forward(self, x):
            return x @ self.weight

    layer = Layer()
    assert float(layer.run(layer.weight)) == 3
    watcher = weakref.ref(layer)
    del layer
    gc.collect()
    assert watcher() is None


def test_equal_numbers_of_other_types_are_traced_apart(cpu):
    scaled, x = treadle.compile(lambda x, factor: x * factor), treadle.asarray(np.int8([100]), device=cpu)
    assert [scaled(x, factor).item() for factor in (np.int8(2), np.int64(2), 2, 2.0)] == [-56, 200, -56, 200]


def test_an_empty_mask_can_be_assigned_through_in_a_trace(cpu):
    @treadle.compile
    def capped(x):
        x[x > 1] = 1
        return x

    assert capped(treadle.zeros((0, 3), device=cpu)).shape == (0, 3)
