"""Sparse matrices on the host."""

import numpy as np
import pytest
import scipy.sparse

from tests.support.arrays import random_array


def untidy(rng, lengths, columns, dtype):
    """With rows of these lengths, whose columns repeat and are in no order."""
    offsets = np.concatenate([[0], np.cumsum(lengths)])
    arrays = random_array(rng, offsets[-1], dtype), rng.integers(0, columns, offsets[-1]), offsets
    return scipy.sparse.csr_array(arrays, (len(lengths), columns))


def finite_elements(name):
    return scipy.sparse.csr_array(pytest.importorskip("pyamg.gallery").load_example(name)["A"])


def laplacian(side, dtype="float64"):
    line = scipy.sparse.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(side, side))
    return scipy.sparse.csr_array(scipy.sparse.kronsum(line, line)).astype(dtype)
