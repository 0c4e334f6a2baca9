from typing import Any

import numpy as np

from tests.onnx.runtime_cases.writer import Fed, Node, floats, int32, scales, signed, unsigned, write


def write_attention() -> None:
    projection = Fed(floats(2, 3, 4)), floats(4, 12), floats(12)
    past = Fed(floats(2, 2, 2, 2, 2))
    write(
        "attention",
        Node("ms:Attention", *projection, Fed(int32([1, 1, 1], [1, 1, 0])), num_heads=2),
        Node("ms:Attention", *projection, Fed(int32(3, 2)), num_heads=2, unidirectional=1),
        Node("ms:Attention", *projection, Fed(int32(3, 2, 1, 0)), None, floats(1, 2, 3, 3), num_heads=2, scale=0.3),
        Node("ms:Attention", projection[0], floats(4, 14), floats(14), num_heads=2, qkv_hidden_sizes=[4, 4, 6]),
    )
    codes = Fed(unsigned(2, 3, 4)), signed(4, 12), floats(12), scales(), scales(12)
    write(
        "attention-past",
        Node(
            "ms:Attention", *projection, int32([0, 1, 1, 1, 1], [1] * 5), past, outputs=2, num_heads=2, unidirectional=1
        ),
        Node("ms:QAttention", *codes, None, np.uint8(120), np.zeros(12, np.int8), past, outputs=2, num_heads=2),
    )


def write_multi_head_attention() -> None:
    query, key, value = Fed(floats(2, 3, 8)), Fed(floats(2, 4, 8)), Fed(floats(2, 4, 6))
    past = Fed(floats(2, 2, 2, 4)), Fed(floats(2, 2, 2, 4))
    write(
        "multi-head-attention",
        Node("ms:MultiHeadAttention", query, key, value, floats(22), Fed(int32(4, 2)), floats(2, 1, 3, 4), num_heads=2),
        Node("ms:MultiHeadAttention", query, *past, num_heads=2),
        Node(
            "ms:MultiHeadAttention",
            query,
            query,
            query,
            floats(24),
            None,
            None,
            *past,
            outputs=3,
            num_heads=2,
            unidirectional=1,
        ),
    )


def write_rotary_embedding() -> None:
    x, positions = Fed(floats(2, 3, 16)), Fed(np.array([[0, 5, 2], [7, 1, 1]]))
    write(
        "rotary-embedding",
        Node("ms:RotaryEmbedding", x, positions, floats(8, 4), floats(8, 4)),
        Node("ms:RotaryEmbedding", x, Fed(np.array([4])), floats(8, 2), floats(8, 2), interleaved=1),
        Node("ms:RotaryEmbedding", x, positions, floats(8, 2), floats(8, 2), num_heads=2, rotary_embedding_dim=4),
        Node("ms:RotaryEmbedding", Fed(floats(2, 2, 3, 4)), positions, floats(8, 2), floats(8, 2)),
    )


def group_query(*inputs: Any, **attributes: Any) -> Node:
    return Node("ms:GroupQueryAttention", *inputs, outputs=3, num_heads=4, kv_num_heads=2, **attributes)


def write_group_query_attention() -> None:
    def step(batch: int, tokens: int, past: int, *lengths: int) -> list[Any]:
        new = [Fed(floats(batch, tokens, width)) for width in (64, 32, 32)]
        cache = [Fed(floats(batch, 2, past, 16)) if past else None for _ in range(2)]
        return [*new, *cache, Fed(int32(*lengths) - 1), Fed(np.int32(max(lengths)))]

    tables = floats(8, 8), floats(8, 8)
    write("group-query-prompt", group_query(*step(2, 3, 0, 3, 3), *tables, do_rotary=1))
    write("group-query-ragged-decoding", group_query(*step(2, 1, 4, 5, 3), *tables, do_rotary=1, rotary_interleaved=1))
    write("group-query-spare-room", group_query(*step(1, 2, 7, 5), local_window_size=3))
    packed = [Fed(floats(1, 2, 128)), None, None, *step(1, 2, 3, 5)[3:]]
    write(
        "group-query-options",
        group_query(*packed, *tables, np.array([[6, 2]]), floats(1, 4, 2, 5), floats(4), do_rotary=1, softcap=2.0),
        group_query(*packed, smooth_softmax=1, scale=0.5),
    )


def write_cases() -> None:
    write_attention()
    write_multi_head_attention()
    write_rotary_embedding()
    write_group_query_attention()
