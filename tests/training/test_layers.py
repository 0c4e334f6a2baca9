import copy

import numpy as np
import pytest
import scipy.special

import treadle
from tests.training import cases
from tests.training.networks import Transformer, with_first_weights
from treadle import nn


@pytest.fixture
def rng(cpu):
    return treadle.random.Generator(0, device=cpu)


@pytest.mark.parametrize("name", cases.FUNCTIONS)
def test_functions_match_pytorch(sampled_device, pytorch, name):
    shapes, function, _ = cases.FUNCTIONS[name]
    inputs = [
        treadle.asarray(cases.seeded(f"input {i}", shape).astype(np.float32), device=sampled_device)
        for i, shape in enumerate(shapes)
    ]
    np.testing.assert_allclose(function(*inputs).numpy(), pytorch[name], rtol=1e-5, atol=1e-5)
    gradients = treadle.grad(lambda x: treadle.sin(function(*x)).sum())(inputs)
    np.testing.assert_allclose(
        treadle.concat(gradients, axis=None).numpy(), pytorch[f"{name} gradients"], rtol=1e-4, atol=2e-5
    )


@pytest.mark.parametrize(("dtype", "rounding"), [(np.float32, 1e-5), (np.float16, 1e-3)])
def test_cross_entropy_of_a_large_vocabulary(sampled_device, dtype, rounding):
    logits, labels = cases.seeded("logits", (3, 17000), 9).astype(dtype), np.array([16999, -100, 3000])
    logits[2, :2100] = -np.inf
    logs = scipy.special.log_softmax(logits.astype(np.float64), axis=1)
    expected = 0.5 * (np.exp(logs) - (np.arange(17000) == labels[:, None])) * (labels[:, None] >= 0)
    x = treadle.asarray(logits, device=sampled_device)
    loss, gradient = treadle.value_and_grad(nn.cross_entropy)(x, labels)
    for each in loss, nn.cross_entropy(x, labels):
        assert float(each) == pytest.approx(-(logs[0, 16999] + logs[2, 3000]) / 2, rel=1e-6)
    np.testing.assert_allclose(gradient.numpy(), expected, rtol=rounding, atol=np.finfo(dtype).smallest_subnormal)


def test_narrow_gelu_and_its_derivatives(sampled_device):
    def derivatives(x):
        slope = treadle.grad(lambda x: nn.gelu(x, "tanh").sum())
        return treadle.stack([nn.gelu(x, "tanh"), slope(x), treadle.grad(lambda x: slope(x).sum())(x)]).numpy()

    x = np.float16([-100, *np.linspace(-6, 6, 97), 100])
    expected = derivatives(treadle.asarray(x.astype(np.float64), device="cpu"))
    actual = derivatives(treadle.asarray(x, device=sampled_device))
    np.testing.assert_allclose(actual[:2], expected[:2], rtol=1e-3, atol=1e-6)
    # Where the gate is all but 1, its 2 ulp count 250-fold.
    np.testing.assert_allclose(actual[2], expected[2], rtol=1e-3, atol=250 * 2**-23)


@pytest.mark.parametrize("name", cases.RECURRENCES)
def test_recurrences_match_pytorch(rng, pytorch, name):
    layer = with_first_weights(getattr(nn, name)(3, 5, **cases.RECURRENCES[name], rng=rng, dtype=np.float64))
    outputs, state = layer(cases.seeded("x", (4, 2, 3)))
    np.testing.assert_allclose(outputs.numpy(), pytorch[name], atol=1e-12)
    np.testing.assert_allclose(treadle.stack(tuple(state)).numpy(), pytorch[f"{name} state"], atol=1e-12)


def test_a_recurrence_goes_on_from_its_state(rng):
    layer, x = nn.LSTM(3, 5, 2, rng=rng), rng.normal(size=(6, 2, 3), dtype=np.float32)
    assert treadle.allclose(layer(x[4:], layer(x[:4])[1])[0], layer(x)[0][4:], atol=1e-6)


def test_first_weights(rng):
    for layer, bound in (nn.Linear(100, 50, rng=rng), 0.1), (nn.Conv2d(8, 90, 5, groups=2, rng=rng), 0.1):
        weight = layer.weight.numpy()
        assert 0.99 * bound < abs(weight).max() <= bound
        assert weight.std() == pytest.approx(bound / 3**0.5, rel=0.03)
    assert nn.Embedding(100, 50, rng=rng).weight.numpy().std() == pytest.approx(1, rel=0.03)
    assert nn.ConvTranspose2d(4, 6, (3, 2), groups=2, rng=rng).weight.shape == (4, 3, 3, 2)


def test_modules_name_each_tensor_once(rng):
    model = nn.Module()
    model.layers = [nn.Linear(2, 2, bias=False, rng=rng), {"norm": nn.BatchNorm(2, rng=rng)}, nn.Dropout(rng=rng)]
    model.tied, model.itself = model.layers[0].weight, model
    assert list(model.parameters()) == ["layers.0.weight", "layers.1.norm.bias", "layers.1.norm.weight"]
    assert model.state().keys() - model.parameters().keys() == {
        "layers.1.norm.running_mean", "layers.1.norm.running_var", "layers.2.generator",
    }  # fmt: skip
    assert not model.eval().layers[1]["norm"].training


def test_dropout_draws_anew_and_passes_its_mask_back(rng):
    layer, x = nn.Dropout(0.25, rng=rng), treadle.ones(4000, dtype=np.float32, device="cpu")
    step = treadle.compile(treadle.grad(lambda x: ((y := treadle.recompute(layer)(x)).sum(), y), has_aux=True))
    (gradient, first), (_, second) = step(x), step(x)
    assert treadle.array_equal(gradient, first)
    assert set(first.tolist()) == {0, np.float32(4 / 3)}
    assert float(((first == 0) & (second == 0)).mean()) == pytest.approx(1 / 16, abs=0.015)
    assert treadle.array_equal(layer.eval()(x), x)


def test_autocast(rng):
    model, tokens = Transformer(rng=rng), cases.batch("transformer", 0)[0]
    with nn.autocast(treadle.bfloat16):
        narrow = model(tokens)
        with nn.autocast(None):
            assert model(tokens).dtype == np.float32
        assert nn.cross_entropy(narrow, tokens).dtype == np.float32
    assert narrow.dtype == treadle.bfloat16
    assert 1e-4 < float(abs(narrow - model(tokens)).max() / abs(narrow).max()) < 2e-2


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda x, rng: nn.Linear(5, 2, rng=rng)(x), r"linear: an input of shape \[2, 3, 4\] does not fit"),
        (lambda x, rng: nn.Conv1d(3, 4, 1, groups=2, rng=rng), "do not split into 2 groups"),
        (lambda x, rng: nn.Conv1d(3, 4, 1, stride=0, rng=rng)(x), "must be positive"),
        (lambda x, rng: nn.MultiheadAttention(4, 3, rng=rng), "do not split into 3 heads"),
        (lambda x, rng: nn.max_pool(x, (2, 2), 1), r"the window \[2, 2\] does not fit"),
        (lambda x, rng: nn.GRU(4, 2, rng=rng)(x, x), "an initial state must have shape"),
        (lambda x, rng: nn.mse_loss(x, x[0]), "the target's shape"),
        (lambda x, rng: nn.cross_entropy(x, np.zeros((2, 4), int)), "the labels"),
        (lambda x, rng: nn.dropout(x, 1.5, rng), "from 0 to 1"),
        (lambda x, rng: nn.autocast(np.int8).__enter__(), "float16 or bfloat16"),
        (lambda x, rng: nn.cross_entropy(x[0], np.array([0, 4, 1])).item(), "out of range"),
        (lambda x, rng: nn.cross_entropy(x[0], np.array([0, -1, 1])).item(), "out of range"),
    ],
)
def test_mistakes(rng, mistake, message):
    with pytest.raises(treadle.InvalidArgument, match=message):
        mistake(rng.normal(size=(2, 3, 4), dtype=np.float32), rng)


def test_a_deep_copy_has_parameters_of_its_own_and_shares_its_generators(cpu):
    rng = treadle.random.Generator(0, device=cpu)
    block = nn.Sequential(nn.Linear(2, 2, rng=rng), nn.Dropout(0.5, rng=rng))
    both = nn.Sequential(block, copy.deepcopy(block))
    parameters = both.parameters()
    assert set(parameters) == {"0.0.weight", "0.0.bias", "1.0.weight", "1.0.bias"}
    parameters["1.0.bias"][...] += 1
    assert treadle.allclose(parameters["1.0.bias"], parameters["0.0.bias"] + 1)
    assert len(both.state()) == len(parameters) + 1


def test_a_sequential_module_may_have_other_members(cpu):
    model = nn.Sequential(nn.Linear(1, 1, rng=treadle.random.Generator(0, device=cpu)))
    model.scale, model.other = nn.Parameter(treadle.ones(1, device=cpu)), nn.Module()
    assert set(model.parameters()) == {"0.weight", "0.bias", "scale"}
    assert not model.eval().other.training


def test_a_compiled_function_follows_autocast(cpu):
    layer = treadle.compile(nn.Linear(2, 2, rng=treadle.random.Generator(0, device=cpu)))
    x = treadle.ones(2, dtype=np.float32, device=cpu)
    for dtype in (None, treadle.bfloat16, treadle.float16, None):
        with nn.autocast(dtype):
            assert layer(x).dtype == (np.float32 if dtype is None else dtype)
