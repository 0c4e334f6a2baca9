"""Drives the image models with a photograph, at several sizes."""

from collections.abc import Iterator

import numpy as np

from tests.models.files import find
from tests.models.sessions import Open
from tests.support.models import Array


def photograph(height: int, width: int) -> Array:
    """Channels first, from 0 to 1."""
    pixels = np.load(find("photograph.npz"))["pixels"]
    rows, columns = np.arange(height) * pixels.shape[0] // height, np.arange(width) * pixels.shape[1] // width
    return np.ascontiguousarray(pixels[rows][:, columns].transpose(2, 0, 1) / np.float32(255))


def vit(open_model: Open) -> Iterator[Array]:
    run, pixels = open_model("vit.onnx"), 2 * photograph(224, 224) - 1
    yield from run({"pixels": pixels[None]})
    yield from run({"pixels": np.stack([pixels[:, ::-1], pixels[:, :, ::-1]])})


def detr(open_model: Open) -> Iterator[Array]:
    run = open_model("detr.onnx")
    for size in (200, 300), (217, 331), (256, 160):
        yield from run({"pixels": (photograph(*size)[None] - 0.45) / 0.225})


def faster_rcnn(open_model: Open) -> Iterator[Array]:
    """Boxes, labels and scores. The model resizes the image, and suppresses overlapping boxes twice."""
    run = open_model("faster_rcnn.onnx")
    for size in (300, 451), (240, 377), (411, 300):
        boxes, labels, scores = run({"image": photograph(*size)})
        # Rounding may swap boxes whose scores are all but equal.
        order = np.lexsort((boxes @ [1, 2, 3, 4], labels))
        yield from (boxes[order], labels[order], scores[order])
