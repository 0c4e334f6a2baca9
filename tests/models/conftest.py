from collections.abc import Generator

import pytest

from tests.models.files import Missing


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call() -> Generator[None, None, None]:
    """A model that is not to be had skips its test."""
    try:
        yield
    except Missing as reason:
        pytest.skip(str(reason))
