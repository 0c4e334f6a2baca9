import numpy as np
import pytest

import treadle
from tests.training import cases
from treadle import optim


def first_weights(device, dtype=np.float32):
    return treadle.asarray(cases.seeded("bowl", (3, 4)).astype(dtype), device=device, copy=True)


@pytest.mark.parametrize("name", cases.OPTIMIZERS)
def test_optimizers_match_pytorch(sampled_device, pytorch, name):
    weights, (method, settings) = first_weights(sampled_device), cases.OPTIMIZERS[name]
    optimizer = getattr(optim, method)({"weights": weights}, **settings)
    for _ in range(cases.STEPS):
        optimizer.minimize(cases.bowl, weights)
    np.testing.assert_allclose(weights.numpy(), pytorch[name], atol=1e-5)


def test_lamb(cpu):
    weights = first_weights(cpu, np.float64)
    expected, mean, square = weights.numpy(), 0, 0
    optimizer = optim.LAMB({"weights": weights}, 0.1, weight_decay=0.2)
    for step in range(1, 5):
        gradient = cases.seeded(f"gradient {step}", (3, 4))
        assert float(optimizer.step({"weights": gradient})) == pytest.approx(np.linalg.norm(gradient))
        mean, square = 0.9 * mean + 0.1 * gradient, 0.999 * square + 0.001 * gradient**2
        direction = mean / (1 - 0.9**step) / ((square / (1 - 0.999**step)) ** 0.5 + 1e-6) + 0.2 * expected
        expected -= 0.1 * direction * np.linalg.norm(expected) / np.linalg.norm(direction)
    np.testing.assert_allclose(weights.numpy(), expected, rtol=1e-12)


@pytest.mark.parametrize(
    ("schedule", "factors"),
    [
        (optim.linear_decay(6, 2, 0.2), [0.5, 1, 1, 0.8, 0.6, 0.4, 0.2, 0.2]),
        (optim.cosine_decay(3), [1, 0.75, 0.25, 0, 0]),
        (optim.step_decay(2, 0.5), [1, 1, 0.5, 0.5, 0.25]),
        (lambda step: 1 / (step + 1), [1, 1 / 2, 1 / 3]),
    ],
)
def test_schedules_advance_in_a_compiled_step(cpu, schedule, factors):
    position = treadle.zeros((), device=cpu)
    optimizer = optim.SGD({"position": position}, 2.0, schedule=schedule)
    step = treadle.compile(lambda: optimizer.minimize(lambda: -position))
    positions = [-float(step()) for _ in range(len(factors) + 1)]
    np.testing.assert_allclose(np.diff(positions) / 2, factors, atol=1e-12)


def test_the_rate_can_be_assigned_and_decay_can_be_left_out(cpu):
    weights = {name: treadle.ones(2, device=cpu) for name in "ab"}
    optimizer = optim.SGD(weights, 0.5, weight_decay=1, no_decay=["b"])
    step = treadle.compile(lambda: optimizer.step({name: 0 * weight for name, weight in weights.items()}))
    step()
    optimizer.state()["learning_rate"][...] = 0.25
    step()
    assert [weight.tolist() for weight in weights.values()] == [[0.375] * 2, [1] * 2]


def test_loss_scaling_skips_overflows_and_grows_again(sampled_device):
    weight = treadle.ones((1, 1), dtype=np.float32, device=sampled_device)
    optimizer = optim.SGD({"weight": weight}, 2**-4, loss_scaling=optim.LossScaling(2**17, 2))

    @treadle.compile
    def step():
        with treadle.nn.autocast(np.float16):
            optimizer.minimize(lambda: treadle.nn.linear(treadle.ones_like(weight), weight).astype(np.float32).sum())

    seen = [(step(), weight.item() * 16, np.log2(optimizer.state()["loss_scale"].item()))[1:] for _ in range(6)]
    assert seen == [(16, 16), (16, 15), (15, 15), (14, 16), (14, 15), (13, 15)]
    assert optimizer.state()["step"].item() == 3


def test_training_goes_on_after_many_overflows(cpu):
    weight = treadle.ones(1, dtype=np.float32, device=cpu)
    optimizer = optim.SGD({"weight": weight}, 0.25, loss_scaling=optim.LossScaling(1))
    for _ in range(160):
        optimizer.step({"weight": np.float32([np.inf])})
    optimizer.minimize(weight.sum)
    assert weight.item() == 0.75


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda w: optim.Adam({}), "needs a parameter"),
        (lambda w: optim.Adam([w]), "a module or named arrays"),
        (lambda w: optim.Adam({"w": w.astype(np.float16)}), "w must be float32 or float64"),
        (lambda w: optim.Adam({"w": w.T}), "no view"),
        (lambda w: optim.Adam({"v": w, "w": w}), "w is among the parameters twice"),
        (lambda w: optim.Adam({"w": w}, betas=(1, 0.9)), "below 1"),
        (lambda w: optim.Adam({"w": w}, no_decay=["bias"]), "no_decay names bias"),
        (lambda w: optim.Adam({"w": w}).step({}), "no gradient for w"),
        (lambda w: optim.Adam({"w": w}).step({"w": w[0]}), r"must have shape \[3, 4\]"),
    ],
)
def test_mistakes(cpu, mistake, message):
    with pytest.raises(treadle.InvalidArgument, match=message):
        mistake(first_weights(cpu))


def test_a_gradient_may_be_another_parameter_and_the_rate_be_assigned(cpu):
    a, b = treadle.asarray([1.0, 2], device=cpu), treadle.asarray([10.0, 20], device=cpu)
    optimizer = optim.SGD({"a": a, "b": b}, 0.5)
    with pytest.raises(TypeError):
        optimizer.state()["learning_rate"] = 1.0
    optimizer.state()["learning_rate"][...] = 1.0
    optimizer.step({"a": b, "b": a})
    assert (a.tolist(), b.tolist()) == ([-9, -18], [9, 18])
