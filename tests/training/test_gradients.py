"""The Python side of gradients, and compositions. tests/autograd checks each rule."""

import numpy as np
import pytest

import treadle
from tests.training.cases import seeded
from treadle import nn

COMPOSITIONS = {
    "einsum": lambda x: treadle.einsum("ij,kj,ii->k", x, x, x),
    "statistics": lambda x: x.std(axis=0) + treadle.median(x, axis=1) + treadle.quantile(x, 0.3) + treadle.nanmean(x),
    "rearranging": lambda x: treadle.roll(treadle.tile(x, (2, 1)), 3)[::2] * treadle.tril(treadle.flip(x)),
    "repeat": lambda x: treadle.diff(treadle.repeat(x, 2, axis=1) ** 2),
    "indices": lambda x: x[[0, 3, 3], [1, 2, 2]] + x[1:, [2, 2, 0]],
    "clip": lambda x: treadle.clip(x, -0.5, x[0, 0] + 1.5),
    "top_k": lambda x: treadle.primitives.top_k(x, 2)[0],
    "complex": lambda x: abs(treadle.exp(z := x + 1j * x.T) / (z + 3) + treadle.sqrt(z + 2)) + treadle.angle(z @ z),
    "transforms": lambda x: treadle.fft.dct(x) + treadle.fft.fftn(x).imag + treadle.fft.irfft(treadle.fft.rfft(x) ** 2),
    "norm": lambda x: treadle.linalg.vector_norm(x, axis=1),
    "blas": lambda x: treadle.outer(x[0], x[1]) + treadle.vecdot(x, x),
}


@pytest.fixture
def x(cpu):
    return treadle.asarray(seeded("x", (4, 4)), device=cpu, copy=True)


@pytest.mark.parametrize("name", COMPOSITIONS)
def test_compositions_match_finite_differences(x, name):
    loss = treadle.compile(lambda x: treadle.sin(COMPOSITIONS[name](x)).sum())
    steps = 1e-6 * np.eye(16).reshape(16, 4, 4)
    slopes = [float(loss(x + step) - loss(x - step)) / 2e-6 for step in steps]
    np.testing.assert_allclose(treadle.grad(loss)(x).numpy().ravel(), slopes, atol=1e-7)


def test_gradients_have_the_structure_of_their_arguments(x):
    def loss(tree, power, other):
        return (tree["a"] ** power * tree["rest"][0] * other).sum(), {"note": "text", "doubled": 2 * other}

    (value, extra), (of_tree, of_other) = treadle.value_and_grad(loss, (0, 2), has_aux=True)(
        {"a": x, "rest": [x, x]}, 3, x.numpy()
    )
    assert float(value) == pytest.approx(float((x**5).sum()))
    assert extra["note"] == "text" and treadle.array_equal(extra["doubled"], 2 * x)
    for gradient, factor in (of_tree["a"], 3), (of_tree["rest"][0], 1), (of_tree["rest"][1], 0), (of_other, 1):
        assert treadle.allclose(gradient, factor * x**4)


def test_gradients_nest(x):
    assert float(treadle.grad(treadle.grad(treadle.grad(lambda t: t**5)))(x[0, 0])) == pytest.approx(
        60 * float(x[0, 0]) ** 2
    )
    # The inner variable equals the outer one, but is another.
    assert float(treadle.grad(lambda a: a * treadle.grad(lambda b: a + b)(a))(x[0, 0])) == 1


def test_a_complex_gradient_holds_both_derivatives(x):
    z = x + 1j * x.T
    assert treadle.allclose(treadle.grad(lambda z: (abs(z) ** 2).sum())(z), 2 * z)


HOLOMORPHIC = "sqrt exp expm1 log log1p log2 log10 sin cos tan sinh cosh tanh asin acos atan asinh acosh atanh".split()


@pytest.mark.parametrize("name", [*HOLOMORPHIC, "first power", "exponent"])
def test_complex_gradients_on_the_axes_and_diagonals(cpu, name):
    def function(module, z):
        return getattr(module, name)(z) if name in HOLOMORPHIC else z ** (1 + 0j) if name == "first power" else 2j**z

    z = np.array([0, 0.5, 2, -0.5, -2, 0.5j, 2j, -2j, 1 + 1j, -1 + 1j, 0.3 - 0.4j])
    with np.errstate(all="ignore"):
        across, up = ((function(np, z + step) - function(np, z - step)) / 2e-6 for step in (1e-6, 1e-6j))
        is_smooth = abs(up - 1j * across) < 1e-6
    assert is_smooth.sum() >= 7
    loss = lambda z: ((w := function(treadle, z)).real + 2 * w.imag).sum()  # noqa: E731
    actual = treadle.grad(loss)(treadle.asarray(z[is_smooth], device=cpu)).numpy()
    np.testing.assert_allclose(actual, ((1 + 2j) * across.conj())[is_smooth], atol=1e-7)


def test_modules_and_floats_in_containers_have_gradients(x):
    layer = nn.Linear(4, 1, rng=treadle.random.Generator(0, device="cpu"), dtype=np.float64)
    tree = {"layer": layer, "factors": (2.0, 3), "x": x}
    gradients = treadle.grad(lambda t: t["layer"](t["x"]).sum() * t["factors"][0] * t["factors"][1])(tree)
    assert gradients["layer"]["bias"].tolist() == [24]
    assert float(gradients["factors"][0]) == pytest.approx(3 * float(layer(x).sum()))
    assert gradients["factors"][1] is None


def test_a_float_joins_the_module_beside_it(device):
    layer = nn.Linear(1, 1, rng=treadle.random.Generator(0, device=device))
    value, gradient = treadle.value_and_grad(lambda model, factor: model.bias.sum() * factor, 1)(layer, 2.0)
    assert value.dtype == gradient.dtype == np.float32 and gradient.item() == layer.bias.item()


def test_second_derivatives_at_zeros(cpu):
    def hessian(function, values):
        slope, at = treadle.grad(lambda x: function(x).sum()), treadle.asarray(values, device=cpu)
        return [treadle.grad(lambda x, i=i: slope(x)[i])(at).tolist() for i in range(len(values))]

    assert hessian(treadle.cumprod, [0.0, 0.0, 2.0]) == [[0, 3, 0], [3, 0, 0], [0, 0, 0]]
    np.testing.assert_allclose(hessian(treadle.linalg.norm, [0.0, 2.0]), [[0.5, 0], [0, 0]], atol=1e-15)


def test_the_gradient_of_a_module(x):
    layer = nn.Linear(4, 2, rng=treadle.random.Generator(0, device="cpu"), dtype=np.float64)
    gradients = treadle.grad(lambda model: model(x).sum())(layer)
    assert gradients["bias"].tolist() == [4, 4]
    assert treadle.allclose(gradients["weight"], x.sum(axis=0))


def test_stopped_and_custom_gradients(x):
    assert treadle.array_equal(treadle.grad(lambda x: (x * treadle.stop_gradient(x)).sum())(x), x)
    rounded = treadle.custom_gradient(
        lambda x, steps: treadle.round(x * steps), lambda given, y, cotangent: cotangent * given[1]
    )
    assert treadle.array_equal(rounded(x, 8), treadle.round(8 * x))
    assert treadle.array_equal(treadle.grad(lambda x: (rounded(x, 8) ** 2).sum())(x), 16 * treadle.round(8 * x))


def test_edges_give_no_nans(cpu):
    def gradient(function, values):
        return treadle.grad(lambda x: function(x).sum())(treadle.asarray(values, device=cpu)).tolist()

    assert gradient(lambda x: x**2 + x**0 + abs(x) + treadle.relu(x), [0.0]) == [0]
    assert gradient(treadle.prod, [0.0, 2.0, 3.0]) == [6, 0, 0]
    assert gradient(treadle.cumprod, [2.0, 0.0, 3.0, 0.0]) == [1, 8, 0, 0]
    assert gradient(treadle.nanvar, [1.0, np.nan, 3.0]) == [-1, 0, 1]
    assert gradient(lambda x: treadle.nanvar(x, axis=1, ddof=1)[1], [[1, np.nan], [1, 3]]) == [[0, 0], [-2, 2]]
    assert gradient(treadle.median, [1.0, 3, 3, 9]) == [0, 0.5, 0.5, 0]
    assert gradient(lambda x: treadle.quantile(x, 0.25), [3.0, 3]) == [0.75, 0.25]
    assert gradient(treadle.std, [2.0, 2.0]) == [0, 0]
    for order in (0.5, 2, 3):
        assert gradient(lambda x, p=order: treadle.linalg.norm(x, p, 1), [[0.0, 0], [0, 4]]) == [[0, 0], [0, 1]]
    assert gradient(lambda x: treadle.sign(x + 0j).real, [0.0]) == [0]
    assert gradient(treadle.max, [1.0, 1.0, 0.0]) == [0.5, 0.5, 0]
    assert gradient(lambda x: nn.softplus(x) + treadle.sigmoid(x), [-1e4, 0.0, 1e4]) == [0, 0.75, 1]
    assert gradient(lambda x: nn.cross_entropy(x, np.array(0)), [0.0, -np.inf, 0.0]) == [-0.5, 0, 0.5]
    assert gradient(lambda x: nn.attention(x, x, x, np.array([False])), [[1.0]]) == [[0]]
    assert gradient(lambda x: x @ x.T, np.zeros((2, 0))) == [[], []]


def test_recomputing_saves_memory():
    def peak_and_gradient(device, wrap):
        weight = treadle.asarray(seeded("weight", (16, 16), 0.4).astype(np.float32), device=device)

        def block(x):
            for _ in range(6):
                x = treadle.tanh(x @ weight)
            return x

        x = treadle.ones((4096, 16), dtype=np.float32, device=device)
        gradient = treadle.grad(lambda x: nn.Sequential(*[wrap(block)] * 6)(x).sum())(x).numpy()
        return device.statistics().peak_bytes_in_use, gradient

    # A device of another name has statistics of its own.
    kept, expected = peak_and_gradient(treadle.Device("cpu,threads=5"), lambda block: block)
    recomputed, actual = peak_and_gradient(treadle.Device("cpu,threads=6"), treadle.recompute)
    assert recomputed < 0.5 * kept
    np.testing.assert_array_equal(actual, expected)


@pytest.mark.parametrize(
    ("mistake", "error", "message"),
    [
        (lambda x: treadle.grad(lambda x: x)(x), treadle.InvalidArgument, "one real number"),
        (lambda x: treadle.grad(lambda x: 1.0)(x), treadle.InvalidArgument, "must return a tensor"),
        (
            lambda x: treadle.grad(treadle.sum)(x.astype(np.int32)),
            treadle.InvalidArgument,
            "only floats have gradients",
        ),
        (lambda x: treadle.grad(treadle.sum, 1)(x), treadle.InvalidArgument, "argnums"),
        (lambda x: treadle.grad(lambda x: x.sum() * float(x[0, 0]))(x), treadle.InvalidArgument, "has no elements"),
        (lambda x: treadle.grad(lambda x: treadle.linalg.cholesky(x).sum())(x), treadle.Unsupported, "has no gradient"),
        (lambda x: treadle.grad(lambda x: 1 // 0)(x), ZeroDivisionError, "zero"),
        (
            lambda x: treadle.grad(treadle.custom_gradient(treadle.sum, lambda *_: x[0]))(x),
            treadle.InvalidArgument,
            r"must have shape \[4, 4\]",
        ),
    ],
)
def test_mistakes(x, mistake, error, message):
    with pytest.raises(error, match=message):
        mistake(x)
    assert treadle.array_equal(treadle.grad(treadle.sum)(x), treadle.ones_like(x))
