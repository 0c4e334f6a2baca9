"""Small graphs of what the large models showed to matter."""

import numpy as np

import treadle
from tests.support.models import parse, run_in_onnx_runtime


def test_an_exported_phase_is_pi_where_the_first_bin_is_negative(device: treadle.Device) -> None:
    """`above` is how the exported `atan2` chooses between pi and -pi."""
    model = parse("""
        g (float[1, n, 1] x) => (bool[1, m] above, float[1, m, 11, 2] bins)
        <int64 step = {5}, int64 length = {20}, int64 zero = {0}, int64 one = {1}, float nothing = {0.0}> {
            bins = STFT(x, step, "", length)
            first = Gather<axis = 2>(bins, zero)
            imaginary = Gather<axis = 2>(first, one)
            above = Greater(imaginary, nothing)
        }""")
    inputs = {"x": np.random.default_rng(0).normal(-1, 0.01, (1, 60, 1)).astype(np.float32)}
    actual, expected = treadle.Model(model, device).run(inputs), run_in_onnx_runtime(model, inputs)
    assert actual["above"].numpy().all() and expected["above"].all()
    np.testing.assert_allclose(actual["bins"].numpy(), expected["bins"], atol=1e-4)
