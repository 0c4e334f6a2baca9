"""Attention as exporters spell it out, and what only looks like it, against ONNX Runtime."""

import numpy as np
import pytest

import treadle
from tests.support.models import parse, run_in_onnx_runtime

SCORES = "turned = Transpose<perm = [0, 1, 3, 2]>(k)  scores = MatMul(q, turned)"


def check(device, nodes, inputs, is_fused):
    types = {"float32": "float", "bool": "bool"}
    declared = ", ".join(f"{types[x.dtype.name]}{list(x.shape)} {name}" for name, x in inputs.items())
    file = parse(f"g ({declared}) => (float[a, b, c, d] y) {{ {SCORES} {nodes} y = MatMul(weights, v) }}")
    model, expected = treadle.Model(file, device), run_in_onnx_runtime(file, inputs)["y"]
    np.testing.assert_allclose(model.run(inputs)["y"].numpy(), expected, atol=1e-5, equal_nan=False)
    assert ("attention" in model.inspect(inputs)) == is_fused


def operands(queries=(2, 2), keys=(2, 2), values=(2, 2)):
    rng = np.random.default_rng(0)
    stacks = {"q": queries, "k": keys, "v": values}
    return {name: rng.standard_normal((*stack, 6, 8), np.float32) for name, stack in stacks.items()}


@pytest.mark.parametrize("fill", [-3e38, -1e9, -2.0])
def test_a_mask_that_fills_hides_a_nan(device, fill):
    inputs = operands() | {"seen": np.arange(6) < 5}
    inputs["k"][..., 5, :] = np.nan
    nodes = f"fill = Constant<value_float = {fill:e}>()  masked = Where(seen, scores, fill)  weights = Softmax(masked)"
    check(device, nodes, inputs, is_fused=True)


@pytest.mark.parametrize(
    "stacks",
    [[(1, 1), (1, 1), (1, 1)], [(2, 3), (1, 1), (1, 1)], [(2, 3), (1, 1), (2, 3)], [(1, 3), (1, 3), (1, 1)]],
    ids=str,
)
def test_one_matrix_of_keys_or_values_for_all_heads(device, stacks):
    check(device, "weights = Softmax(scores)", operands(*stacks), is_fused=True)


def test_a_bias_for_positions_and_one_for_padding(device):
    inputs = operands() | {"near": np.eye(6, dtype=np.float32), "padding": np.float32([0, 0, 0, 0, 0, -3e38])}
    nodes = "placed = Add(near, scores)  masked = Add(placed, padding)  weights = Softmax(masked)"
    check(device, nodes, inputs, is_fused=True)


def test_sums_that_spread_along_another_axis_are_no_softmax(cpu):
    nodes = """last = Constant<value_ints = [-1]>()  greatest = ReduceMax(scores, last)  below = Sub(scores, greatest)
        powers = Exp(below)  sums = ReduceSum<keepdims = 0>(powers, last)  shares = Reciprocal(sums)
        weights = Mul(powers, shares)"""
    check(cpu, nodes, operands((1, 6), (1, 6), (1, 6)), is_fused=False)


def test_a_rounding_of_the_weights_is_kept(cpu):
    nodes = "exact = Softmax(scores)  half = Cast<to = 16>(exact)  weights = Cast<to = 1>(half)"
    check(cpu, nodes, operands(), is_fused=False)
