"""Carries the models to a machine with no network, without their weights.

    python -m tests.models.seeded pack ARCHIVE      # here: the graphs and inputs, in a few megabytes
    python -m tests.models.seeded unpack ARCHIVE FOLDER   # there: a folder for TREADLE_TEST_MODELS

Each large tensor is drawn again from a seed, with the mean, the bounds and at most the spread that it had.
"""

import argparse
import json
import math
import zipfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

import onnx
from onnx import helper, numpy_helper
from tests.models.files import EXPORTED, PUBLISHED, Missing, find

MOST_KEPT = 64
DRAWN_TYPES = {onnx.TensorProto.FLOAT, onnx.TensorProto.FLOAT16, onnx.TensorProto.INT8, onnx.TensorProto.UINT8}


def graphs_in(graph: onnx.GraphProto) -> Iterator[onnx.GraphProto]:
    yield graph
    for node in graph.node:
        for attribute in node.attribute:
            if attribute.HasField("g"):
                yield from graphs_in(attribute.g)


def weights_of(model: onnx.ModelProto) -> Iterator[onnx.TensorProto]:
    for graph in graphs_in(model.graph):
        constants = (attribute.t for node in graph.node for attribute in node.attribute if attribute.HasField("t"))
        for tensor in (*graph.initializer, *constants):
            if tensor.data_type in DRAWN_TYPES and np.prod(tensor.dims) > MOST_KEPT:
                yield tensor


def without_weights(model: onnx.ModelProto) -> bytes:
    for tensor in weights_of(model):
        array = numpy_helper.to_array(tensor).astype(np.float32, copy=False)
        tensor.doc_string = json.dumps([float(each) for each in (array.mean(), array.std(), array.min(), array.max())])
        for field in "raw_data", "float_data", "int32_data":
            tensor.ClearField(field)
    for graph in graphs_in(model.graph):
        for node in graph.node:
            node.ClearField("metadata_props")
    return bytes(model.SerializeToString())


def with_seeded_weights(model: onnx.ModelProto) -> bytes:
    random = np.random.default_rng(0)
    for tensor in weights_of(model):
        mean, spread, lowest, highest = json.loads(tensor.doc_string)
        if len(tensor.dims) > 2:
            # Trained filters have large weights that cancel out; random ones as large would overflow.
            spread = min(spread, math.prod(tensor.dims[1:]) ** -0.5)
        array = np.clip(mean + spread * random.standard_normal(tuple(tensor.dims), np.float32), lowest, highest)
        tensor.raw_data = array.astype(helper.tensor_dtype_to_np_dtype(tensor.data_type)).tobytes()
    return bytes(model.SerializeToString())


def pack(archive: Path) -> None:
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_LZMA) as packed:
        for name in (*PUBLISHED, *EXPORTED):
            try:
                path = find(name)
            except Missing as reason:
                print(f"left out: {reason}")
            else:
                packed.writestr(name, without_weights(onnx.load(path)) if name.endswith(".onnx") else path.read_bytes())


def unpack(archive: Path, folder: Path) -> None:
    def write(name: str) -> None:
        content = packed.read(name)
        if name.endswith(".onnx"):
            content = with_seeded_weights(onnx.load_from_string(content))
        (folder / Path(name).name).write_bytes(content)

    folder.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(archive) as packed, ThreadPoolExecutor() as pool:
        list(pool.map(write, packed.namelist()))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("action", choices=["pack", "unpack"])
    parser.add_argument("archive", type=Path)
    parser.add_argument("folder", type=Path, nargs="?", default=Path())
    options = parser.parse_args()
    if options.action == "pack":
        pack(options.archive)
    else:
        unpack(options.archive, options.folder)
