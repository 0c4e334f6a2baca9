"""Options that only change how an operator is composed, so one device checks them against ONNX Runtime."""

import numpy as np
import pytest

import treadle
from tests.onnx.runtime_cases.writer import Fed, Node, build, floats, int32, runtime_answers, scales, signed, unsigned

PROJECTION = Fed(floats(2, 3, 4)), floats(4, 12), floats(12)
TOKENS = Fed(floats(2, 3, 8))
GROUPED = Fed(floats(1, 2, 64)), Fed(floats(1, 2, 32)), Fed(floats(1, 2, 32))
CACHE = Fed(floats(1, 2, 3, 16)), Fed(floats(1, 2, 3, 16)), Fed(int32(4)), Fed(np.int32(5))
HEADS = {"num_heads": 4, "kv_num_heads": 2}
N_BITS = Fed(floats(3, 32)), unsigned(5, 2, 8), scales(10)
SIZES = {"K": 32, "N": 5, "block_size": 16}

NODES = {
    "mask for each query": Node("ms:Attention", *PROJECTION, Fed(np.tril(np.ones((2, 3, 3), np.int32))), num_heads=2),
    "mild mask": Node("ms:Attention", *PROJECTION, Fed(int32(2, 1)), num_heads=2, mask_filter_value=-1.0),
    "key padding": Node(
        "ms:MultiHeadAttention", TOKENS, TOKENS, TOKENS, None, Fed(int32([1, 0, 1], [0, 1, 1])), num_heads=2
    ),
    "grouped, not causal": Node("ms:GroupQueryAttention", *GROUPED, *CACHE, outputs=3, causal=0, **HEADS),
    "grouped weights": Node("ms:GroupQueryAttention", *GROUPED, *CACHE, outputs=4, qk_output=2, **HEADS),
    "block of each step": Node("ms:MatMulNBits", *N_BITS, None, np.arange(32, dtype=np.int32) % 2, **SIZES),
    "no rows": Node("ms:MatMulNBits", Fed(floats(0, 32)), *N_BITS[1:], **SIZES),
    "one vector": Node("ms:MatMulNBits", Fed(floats(32)), *N_BITS[1:], **SIZES),
    "vector of integers": Node("MatMulInteger", Fed(unsigned(7)), signed(7, 3), np.uint8(5)),
    "same padding": Node(
        "ConvInteger", Fed(unsigned(1, 2, 3, 4, 5)), unsigned(3, 2, 2, 2, 3), np.uint8(9), auto_pad="SAME_LOWER"
    ),
    "gather beyond the table": Node(
        "ms:GatherBlockQuantized", unsigned(3, 8), Fed(np.array([3, 1, -4])), scales(3, 1), block_size=16
    ),
    "corners at a fractional scale": Node(
        "Resize",
        Fed(floats(1, 1, 5, 7)),
        None,
        np.float32([1, 1, 1.5, 0.6]),
        mode="linear",
        coordinate_transformation_mode="align_corners",
    ),
    "sibling integer products": Node(
        "Add", *(Node("ms:DynamicQuantizeMatMul", TOKENS, signed(8, 8), scales(8)) for _ in range(2))
    ),
}


def run(node):
    model, feeds = build("case", node)
    return treadle.InferenceSession(model.SerializeToString(), device="cpu").run(None, feeds)


@pytest.mark.parametrize("name", NODES)
def test_matches_onnx_runtime(name):
    for ours, theirs in zip(run(NODES[name]), runtime_answers(*build(name, NODES[name])), strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=1e-5, strict=True)


def test_quantized_mean_matches_numpy():
    """ONNX Runtime declares QLinearReduceMean, but has no kernel for it."""
    codes = np.array([[0, 10, 50], [255, 254, 100]], np.uint8)
    node = Node(
        "ms:QLinearReduceMean",
        Fed(codes),
        np.float32(0.5),
        np.uint8(10),
        np.float32(2),
        np.uint8(3),
        axes=[1],
        keepdims=0,
    )
    (mean,) = run(node)
    assert mean.tolist() == (np.round(((codes - 10.0) * 0.5).mean(1) / 2) + 3).tolist()


def test_forms_that_only_gpu_providers_take_match_the_plain_ones():
    q, k, v = floats(3, 2, 3, 2, 4)
    plain = [Fed(x.reshape(2, 3, 8)) for x in (q, k, v)]
    (expected,) = runtime_answers(*build("plain", Node("ms:MultiHeadAttention", *plain, num_heads=2)))
    for inputs in ([Fed(np.stack([q, k, v], 3))], [plain[0], Fed(np.stack([k, v], 3))]):
        np.testing.assert_allclose(run(Node("ms:MultiHeadAttention", *inputs, num_heads=2))[0], expected, atol=1e-5)

    past = floats(2, 2, 2, 7, 2)
    options = {"outputs": 2, "num_heads": 2, "unidirectional": 1}
    y, present = runtime_answers(*build("plain", Node("ms:Attention", *PROJECTION, None, past[:, :, :, :2], **options)))
    shared = run(
        Node("ms:Attention", *PROJECTION, None, Fed(past), None, Fed(int32(2)), past_present_share_buffer=1, **options)
    )
    np.testing.assert_allclose(shared[0], y, atol=1e-5)
    np.testing.assert_allclose(shared[1], np.concatenate([present, past[:, :, :, 5:]], 3), atol=1e-5)


def test_rotation_inside_attention_matches_rotary_embedding():
    x, weights = floats(1, 3, 8), floats(8, 24) / 3
    angles = np.arange(3, dtype=np.float32)[:, None] * np.array([1, 0.01], np.float32)
    q, k, v = np.split(x @ weights, 3, axis=2)
    turned = [Node("ms:RotaryEmbedding", Fed(part), np.array([0]), np.cos(angles), np.sin(angles)) for part in (q, k)]
    (expected,) = runtime_answers(*build("plain", Node("ms:MultiHeadAttention", *turned, v, num_heads=2)))
    np.testing.assert_allclose(
        run(Node("ms:Attention", Fed(x), weights, num_heads=2, do_rotary=1))[0], expected, atol=1e-5
    )


def test_padded_queries_and_normalised_heads_match_the_plain_form():
    weights = floats(16), floats(16)

    def normalised(fed, weight):
        heads = fed.array[:, :1].reshape(1, 1, -1, 16)
        return Fed((heads / np.sqrt((heads**2).mean(-1, keepdims=True) + 1e-6) * weight).reshape(1, 1, -1))

    first = *map(normalised, GROUPED[:2], weights), GROUPED[2].array[:, :1]
    plain = Node("ms:GroupQueryAttention", *first, *CACHE[:2], int32(3), np.int32(4), outputs=3, **HEADS)
    padded = *GROUPED, *CACHE[:2], Fed(int32(3)), CACHE[3], *[None] * 7, *weights, Fed(int32(1))
    y = run(Node("ms:GroupQueryAttention", *padded, outputs=3, **HEADS))[0]
    np.testing.assert_allclose(y[:, :1], runtime_answers(*build("plain", plain))[0], atol=1e-5)


def test_scores_are_the_scaled_products():
    heads = TOKENS.array.reshape(2, 3, 2, 4).swapaxes(1, 2)
    scores = run(Node("ms:MultiHeadAttention", TOKENS, TOKENS, TOKENS, outputs=4, num_heads=2))[3]
    np.testing.assert_allclose(scores, heads @ heads.swapaxes(2, 3) / 2, atol=1e-5)


def test_an_integer_product_of_no_depth_is_zero():
    (sums,) = run(Node("MatMulInteger", Fed(unsigned(2, 0)), signed(0, 3), np.uint8(5)))
    assert sums.tolist() == [[0, 0, 0]] * 2
