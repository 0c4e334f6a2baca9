import numpy as np
import pytest

from tests.support.arrays import generator_for


@pytest.fixture
def rng(request, device):
    with np.errstate(all="ignore"):
        yield generator_for(request, device)
