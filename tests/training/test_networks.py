import gc
import os

import numpy as np
import pytest

import treadle
from tests.training import cases
from tests.training.networks import NETWORKS, Course


def skip_if_slow(device):
    if device.info.is_software and not os.environ.get("TREADLE_TEST_FULL"):
        pytest.skip("on a software driver, whole networks need a full run")


@pytest.mark.parametrize("name", NETWORKS)
def test_losses_follow_pytorch(device, pytorch, name):
    skip_if_slow(device)
    course = Course(name, device)
    np.testing.assert_allclose(course.losses(), pytorch[name], rtol=1e-4)
    course.model.eval()
    assert float(course.loss(*course.batch(cases.STEPS))) == pytest.approx(pytorch[f"{name} evaluated"], rel=1e-4)


@pytest.mark.parametrize("name", NETWORKS)
@pytest.mark.parametrize("precision", ["bfloat16", "float16"])
def test_mixed_precision_stays_near(device, pytorch, name, precision):
    if device.info.is_software:
        pytest.skip("mixed precision is not run on software drivers")
    scaling = treadle.optim.LossScaling(1024) if precision == "float16" else None
    course = Course(name, device, getattr(treadle, precision), loss_scaling=scaling)
    np.testing.assert_allclose(course.losses(), pytorch[name], rtol=5e-3 if scaling else 4e-2)
    assert {parameter.dtype for parameter in course.model.parameters().values()} == {treadle.float32}


def test_steps_need_no_compiling(cpu, pytorch):
    course = Course("transformer", cpu)
    losses = [float(course.optimizer.minimize(course.loss, *course.batch(step))) for step in range(2)]
    compiled = cpu.statistics().kernels_compiled
    losses += [float(course.optimizer.minimize(course.loss, *course.batch(step))) for step in range(2, 5)]
    np.testing.assert_allclose(losses, pytorch["transformer"][:5], rtol=1e-5)
    assert cpu.statistics().kernels_compiled == compiled


@pytest.mark.parametrize(("name", "precision"), [("cnn", None), ("transformer", treadle.bfloat16)])
def test_steps_replay_in_flat_memory(device, name, precision):
    skip_if_slow(device)
    course, steps = Course(name, device, precision), 100 if device.info.is_software else 1000
    # Memory that other tests free would move the batches.
    gc.collect()
    course.losses(range(20))
    before = device.statistics()
    course.losses(range(steps))
    after = device.statistics()
    assert after.bytes_in_use + after.bytes_cached <= before.bytes_in_use + before.bytes_cached
    assert after.replays - before.replays == steps
