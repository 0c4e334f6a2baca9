import numpy as np

from tests.onnx.runtime_cases.writer import Fed, Node, floats, int32, scales, unsigned, write


def write_cases() -> None:
    x = Fed(floats(2, 3, 4))
    write(
        "gelu",
        Node("ms:Gelu", x),
        Node("ms:BiasGelu", x, floats(4)),
        Node("ms:FastGelu", x, floats(4)),
        Node("ms:QuickGelu", x),
    )
    tokens, mask = Fed(int32([1, 4, 2], [0, 3, 3])), Fed(int32([1, 1, 1], [1, 1, 0]))
    shapes = (5, 4), (3, 4), (2, 4), (4,), (4,)
    parameters = [*(scales() for _ in shapes), *(np.uint8(120 + i) for i in range(len(shapes)))]
    write(
        "norms",
        Node("ms:SkipLayerNormalization", x, Fed(floats(2, 3, 4)), floats(4), floats(4), floats(4)),
        Node("ms:SkipSimplifiedLayerNormalization", x, floats(2, 3, 4), floats(4), epsilon=0.01),
        Node("ms:EmbedLayerNormalization", tokens, mask, *(floats(*shape) for shape in shapes), mask, outputs=2),
        Node(
            "ms:QEmbedLayerNormalization",
            tokens,
            mask,
            *(unsigned(*shape) for shape in shapes),
            mask,
            *parameters,
            outputs=2,
        ),
        Node("SimplifiedLayerNormalization", x, floats(4)),
    )
    image = Fed(floats(1, 2, 4, 4))
    write(
        "products",
        Node("ms:FusedMatMul", x, floats(2, 5, 4), transB=1, alpha=0.5),
        Node("ms:FusedMatMul", x, floats(2, 3, 5), transA=1, transBatchA=1, transBatchB=1),
        Node(
            "ms:FusedGemm",
            Fed(floats(3, 4)),
            floats(5, 4),
            floats(5),
            transB=1,
            activation="LeakyRelu",
            activation_alpha=0.3,
        ),
        Node("ms:FusedConv", image, floats(3, 2, 3, 3), activation="Clip", activation_params=[0.0, 2.0]),
    )
