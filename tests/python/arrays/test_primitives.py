import numpy as np
import pytest

import treadle
from tests.support.arrays import require_type
from treadle import primitives


@pytest.fixture
def placed(device, rng):
    return lambda x: treadle.asarray(x, device=device)


def assert_all_equal(actual, expected):
    for ours, theirs in zip(actual, expected, strict=True):
        np.testing.assert_array_equal(np.asarray(ours), theirs)


def test_scans_restart_at_heads(placed):
    x, heads = placed([3, 1, 4, 1, 5, 9]), placed([False, False, True, False, False, True])
    assert_all_equal(
        [
            primitives.scan(x, "min"),
            primitives.scan(x, heads=heads),
            primitives.scan(x, "product", exclusive=True, heads=heads),
            primitives.segmented_reduce(x, placed([0, 2, 2, 6]), "product"),
        ],
        [[3, 1, 1, 1, 1, 1], [3, 4, 4, 5, 10, 9], [1, 3, 1, 4, 4, 1], [3, 1, 180]],
    )


def test_pairs_and_top_k_match_a_stable_sort(placed, rng):
    keys, values = rng.integers(-9, 9, (300, 3)).astype(np.int16), rng.random((300, 3), np.float32)
    order = np.argsort(-keys, axis=0, kind="stable")
    expected = [np.take_along_axis(x, order, 0) for x in (keys, values)]
    assert_all_equal(primitives.sort_pairs(placed(keys), placed(values), axis=0, descending=True), expected)
    assert_all_equal(primitives.top_k(placed(keys), 5, axis=0), [expected[0][:5], order[:5]])


@pytest.mark.parametrize("size", [0, 1000, 100_003])
def test_selection_matches_numpy(placed, rng, size):
    x = rng.integers(0, 3, size)
    assert_all_equal([primitives.select(placed(x), placed(x > 0))], [x[x > 0]])
    assert_all_equal(primitives.partition(placed(x), placed(x > 0)), [np.r_[x[x > 0], x[x == 0]], np.sum(x > 0)])
    starts = np.flatnonzero(np.diff(x, prepend=-1))
    assert_all_equal(primitives.run_lengths(placed(x)), [x[starts], np.diff(starts, append=size)])


def test_histograms_match_numpy_on_the_edges_too(device, placed, rng):
    require_type(device, "float64")
    edges = np.linspace(-1, 2, 31)
    below = np.nextafter(edges, -9)
    if device.backend in ("vulkan", "webgpu"):
        # Their drivers may read a subnormal as zero, so the nearest normal number stands below that edge.
        below[edges == 0] = -np.finfo(float).tiny
    x = np.r_[rng.standard_normal(3000), edges, below, np.nan, np.inf]
    assert_all_equal(primitives.histogram(placed(x), 30, (-1, 2)), np.histogram(x, 30, (-1, 2)))
    assert_all_equal(primitives.histogram(placed(x), edges[[0, 3, 20]]), np.histogram(x, edges[[0, 3, 20]]))
    assert_all_equal(primitives.histogram(placed(x[:3000])), np.histogram(x[:3000]))
    assert_all_equal([primitives.bincount(placed([4, 0, 4]))], [[1, 0, 0, 0, 2]])


def test_a_long_histogram_counts_between_its_own_edges(placed, rng):
    x = np.r_[rng.standard_normal(300_001), np.nan, -np.inf, 3].astype(np.float32)
    counts, edges = primitives.histogram(placed(x), 100, (-3, 3))
    assert_all_equal([counts], np.histogram(x, np.asarray(edges))[:1])


def test_bad_arguments_raise_at_the_call(cpu):
    x = treadle.asarray([1.0, 2.0], device=cpu)
    for call, message in (
        (lambda: primitives.top_k(x, 3), "out of range"),
        (lambda: primitives.select(x, [True]), "shape"),
        (lambda: primitives.sort_pairs(x, [1]), "shape"),
        (lambda: primitives.bincount(x, 3), "integers"),
        (lambda: primitives.histogram(x, 3, (1, 0)), "range"),
        (lambda: primitives.histogram(x, x.to("cpu,threads=1")), "different devices"),
    ):
        with pytest.raises(treadle.Error, match=message):
            call()


def test_negative_counts_and_falling_edges_are_refused(cpu):
    x = treadle.asarray([-1, 1, 2], device=cpu)
    with pytest.raises(treadle.InvalidArgument, match="negative"):
        primitives.bincount(x)
    with pytest.raises(treadle.InvalidArgument, match="ascend"):
        primitives.histogram(x, [3, 1, 2])
