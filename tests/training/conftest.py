import numpy as np
import pytest

from tests.support.arrays import generator_for
from tests.training import cases


@pytest.fixture(scope="session")
def pytorch():
    return np.load(cases.DATA / "pytorch.npz")


@pytest.fixture
def sampled_device(request, device):
    generator_for(request, device)
    return device
