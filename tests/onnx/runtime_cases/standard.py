import numpy as np

from onnx import parser
from tests.onnx.runtime_cases.writer import Fed, Node, floats, write


def strings(*values: object) -> object:
    return np.array(values, object)


def write_strings() -> None:
    words = Fed(strings(["où", "", "b c"], ["a", "b c", "a"]))
    write(
        "strings-moved",
        Node("Gather", strings("zero", "één", ""), Fed(np.array([[2, 1], [-3, 1]]))),
        Node("Transpose", Node("Concat", words, strings(["x", "yy", "zzz"]), words, axis=0)),
        Node("Where", Node("Equal", words, strings("a")), strings("first"), words),
        Node("StringConcat", Node("StringConcat", words, strings("-")), words),
    )
    grams = {"min_gram_length": 1, "max_gram_length": 2, "max_skip_count": 1, "ngram_counts": [0, 2]}
    write(
        "strings-converted",
        Node("Cast", Fed(np.array([1.5, -1e-7, 1 / 3, np.inf, -np.inf, np.nan, 1e20], np.float32)), to=8),
        Node("Cast", Fed(np.array([-(2**62) - 1, 0])), to=8),
        Node("Cast", Fed(strings("2.5", "-1E-3", "+INF", "-inf", "NaN", "7")), to=1),
        Node("Cast", Fed(strings("9007199254740993", "-4")), to=7),
        Node(
            "TfIdfVectorizer",
            words,
            mode="TF",
            pool_strings=["a", "où", "a", "a", "a", "b c"],
            ngram_indexes=[0, 1, 2, 3],
            **grams,
        ),
    )


def write_older_meanings() -> None:
    body = parser.parse_graph(
        "body (float[2] total, float[2] row) => (float[2] next, float[2] seen)"
        "{ next = Add(total, row) seen = Neg(next) }"
    )
    lengths, scanned = Fed(np.array([4, 1, 3])), (Fed(floats(3, 2)), Fed(floats(3, 4, 2)))
    write(
        "scan-opset8-lengths",
        Node("Scan", lengths, *scanned, outputs=2, body=body, num_scan_inputs=1),
        Node("Scan", lengths, *scanned, outputs=2, body=body, num_scan_inputs=1, directions=[1]),
        opset=8,
    )
    x = Fed(floats(2, 3, 4, 5))
    write(
        "opset7",
        Node("Upsample", x, scales=[1.0, 1.0, 1.5, 2.0], mode="linear"),
        Node("Upsample", x, scales=[1.0, 1.0, 2.5, 1.0]),
        Node("Pad", x, pads=[0, 0, 1, 0, 0, 0, 0, 2], value=3.0),
        Node("Slice", x, starts=[1, -3], ends=[9, -1], axes=[1, 3]),
        Node("Clip", x, min=-0.5),
        Node("Split", x, outputs=2, axis=3, split=[2, 3]),
        Node("TopK", x, outputs=2, k=2, axis=1),
        Node("Hardmax", x, axis=2),
        Node("LogSoftmax", x),
        Node("ReduceSum", x, axes=[1, 3], keepdims=0),
        Node("BatchNormalization", x, *(abs(floats(3, 4, 5)) for _ in range(4)), spatial=0),
        opset=7,
    )
    write(
        "opset10",
        Node("Resize", x, np.array([1, 1, 0.6, 1.7], np.float32)),
        Node("Resize", x, np.array([1, 1, 0.6, 1.7], np.float32), mode="linear"),
        Node("RoiAlign", x, np.array([[0.2, 0.5, 3.9, 2.2]], np.float32), np.array([1]), output_height=2),
        Node("Scatter", x, np.array([[[[3, 0]]]]), floats(1, 1, 1, 2), axis=2),
        opset=10,
    )


def write_cases() -> None:
    window = {"group": 2, "strides": [2, 3], "dilations": [3, 2], "pads": [1, 0, 2, 1]}
    write("transposed-phases", Node("ConvTranspose", Fed(floats(2, 4, 3, 4)), floats(4, 3, 3, 2), floats(6), **window))
    regions = Fed(np.array([[0, 1, 3, 13, 10], [1, -5, -3, 3, 30], [1, 40, 2, 50, 2]], np.float32))
    write("max-roi-pool", Node("MaxRoiPool", Fed(floats(2, 2, 6, 8)), regions, pooled_shape=[2, 3], spatial_scale=0.5))
    write_strings()
    write_older_meanings()
