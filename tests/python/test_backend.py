"""`treadle.backend` under ONNX's own test runner: every test in a full run, and otherwise one of each kind of value."""

import unittest
import warnings
from fnmatch import fnmatch
from pathlib import Path

import numpy as np
import onnx.backend.test
import pytest

import onnx
import treadle.backend
from tests.support.models import IS_FULL_RUN

SAMPLE = """
    abs add_uint8 cast_FLOAT_to_BFLOAT16 cast_FLOAT_to_FLOAT8E4M3FN cast_INT4_to_FLOAT cast_FLOAT_to_UINT2 constant
    clip_default_min identity_opt identity_sequence if_opt loop13_seq optional_has_element_empty_optional_input
    scan9_sum single_relu_model Conv1d operator_addconstant
"""
UNSUPPORTED = [
    line.split("\t")[0] for line in (Path(__file__).parents[1] / "onnx/unsupported.tsv").read_text().splitlines()
]


def test_the_runner_passes():
    with warnings.catch_warnings(action="ignore"):
        cases = onnx.backend.test.BackendTest(treadle.backend.Backend, __name__).test_cases
    # These download their weights, or take minutes. tests/onnx runs the same graphs.
    del cases["OnnxBackendRealModelTest"]
    tests = {
        name.removesuffix("_cpu"): case(name) for case in cases.values() for name in dir(case) if name.endswith("_cpu")
    }
    # The runner cannot compare a sequence of scalars, even with itself. tests/onnx runs this case too.
    del tests["test_loop16_seq_none"]
    supported = [name for name in tests if not any(fnmatch(name, pattern) for pattern in UNSUPPORTED)]
    chosen = supported if IS_FULL_RUN else [f"test_{name}" for name in SAMPLE.split()]
    result = unittest.TestSuite(tests[name] for name in sorted(chosen)).run(unittest.TestResult())
    assert {test.id(): trace.splitlines()[-1] for test, trace in result.errors + result.failures} == {}
    assert result.testsRun == len(chosen) and not result.skipped


def test_runs_a_single_node():
    node = onnx.helper.make_node("Clip", ["x", "", "high"], ["y"])
    (y,) = treadle.backend.run_node(node, [np.arange(4, dtype=np.float32), np.float32(2)])
    np.testing.assert_array_equal(y, [0, 1, 2, 2])
    assert not treadle.backend.supports_device("abacus")
    with pytest.raises(treadle.InvalidArgument, match="abacus"):
        treadle.backend.run_node(node, [y, y[0]], "abacus")
