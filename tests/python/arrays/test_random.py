import copy
import math
import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import treadle
from tests.support.arrays import require_type
from treadle.random import Generator, Sobol

DRAWS = 100_000


def skip_where_slow(device):
    if device.info.is_software and not os.environ.get("TREADLE_TEST_FULL"):
        pytest.skip("too slow to compile")


@pytest.mark.parametrize(
    ("engine", "seed", "words"),
    [
        # Random123's known answer for a zero counter and key.
        ("philox", 0, [0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8]),
        # This seed gives the state in Marsaglia's paper.
        ("xorwow", 0xF7DCEFDDAAD26B49, [246875399, 3690007200, 1264581005, 3906711041]),
        # L'Ecuyer's 0.1270111220, 0.3185275654 and 0.3091860156, times his modulus plus 1.
        ("mrg32k3a", 0, [545508589, 1368065410, 1327943761]),
    ],
)
def test_engines_match_published_words_and_skip_ahead(device, engine, seed, words):
    if engine != "philox":
        skip_where_slow(device)
    stream = np.asarray(Generator(seed, engine=engine, device=device).bits(3000))
    assert stream[: len(words)].tolist() == words

    words_a_step = 4 if engine == "philox" else 1
    skipping = Generator(seed, engine=engine, device=device)
    skipping.advance(700)
    assert np.array_equal(np.asarray(skipping.bits(3000))[:100], stream[700 * words_a_step :][:100])
    # One side steps across the carry that the other jumps.
    skipping.advance(2**56 - 100 - skipping.position)
    across = np.asarray(skipping.bits(3000))
    skipping.advance(2**64 + 2**56 - skipping.position)
    assert np.array_equal(np.asarray(skipping.bits(3000))[:100], across[100 * words_a_step :][:100])


@pytest.mark.parametrize("engine", ["philox", "xorwow", "mrg32k3a"])
def test_a_seed_gives_the_same_integers_on_every_device(device, engine):
    skip_where_slow(device)

    def draws(home):
        rng = Generator(2**63 + 11, engine=engine, device=home)
        return [
            rng.integers(-5, 2**40, 1001),
            rng.random(1001, dtype=treadle.float32),
            rng.permutation(100),
            Sobol(3, seed=7, device=home).random(50, dtype=treadle.float32),
        ]

    for ours, theirs in zip(draws(device), draws("cpu,threads=1"), strict=True):
        assert np.array_equal(ours, theirs)


def assert_follows(samples, cdf):
    """Kolmogorov and Smirnov's test, at a level of 1e-4."""
    ordered = np.sort(np.asarray(samples, dtype=float).ravel())
    places = np.arange(0, ordered.size, 50)
    distance = max(abs(cdf(ordered[place]) - (place + 0.5) / ordered.size) for place in places)
    assert distance < 2.23 / math.sqrt(ordered.size)


def assert_counts_follow(samples, log_mass):
    """Pearson's test, over the counts that are expected often enough."""
    values, seen = np.unique(np.asarray(samples), return_counts=True)
    expected = np.array([math.exp(log_mass(int(value))) for value in values]) * seen.sum()
    is_common = expected > 10
    assert seen[is_common].sum() > 0.95 * seen.sum()
    freedom = is_common.sum()
    assert ((seen - expected) ** 2 / expected)[is_common].sum() < freedom + 5 * math.sqrt(2 * freedom)


def normal_cdf(x):
    return math.erfc(-x / math.sqrt(2)) / 2


def poisson_mass(rate):
    return lambda k: k * math.log(rate) - rate - math.lgamma(k + 1)


def binomial_mass(n, p):
    return lambda k: poisson_mass(n * p)(k) + poisson_mass(n * (1 - p))(n - k) - poisson_mass(n)(n)


@pytest.mark.parametrize("engine", ["philox", "xorwow", "mrg32k3a"])
@pytest.mark.parametrize("dtype", [treadle.float32, treadle.float64])
def test_continuous_distributions(device, engine, dtype):
    skip_where_slow(device)
    require_type(device, dtype)
    rng = Generator(1, engine=engine, device=device)
    assert_follows(rng.uniform(-1, 3, DRAWS, dtype=dtype), lambda x: (x + 1) / 4)
    normals = np.asarray(rng.standard_normal((DRAWS // 2, 2), dtype=dtype))
    assert_follows(normals, normal_cdf)
    assert_follows(normals.sum(1), lambda x: normal_cdf(x / math.sqrt(2)))
    if engine == "philox":
        assert_follows(rng.lognormal(1, 0.5, DRAWS + 1, dtype=dtype), lambda x: normal_cdf((math.log(x) - 1) / 0.5))
        assert_follows(rng.exponential(2, DRAWS, dtype=dtype), lambda x: -math.expm1(-x / 2))
        assert_follows(rng.gamma(0.5, 1, DRAWS, dtype=dtype), lambda x: math.erf(math.sqrt(x)))
        assert_follows(rng.gamma(3, 1, DRAWS, dtype=dtype), lambda x: 1 - math.exp(-x) * (1 + x + x * x / 2))


def test_float32_normals_are_those_of_their_words(device):
    words = np.asarray(Generator(8, device=device).bits((DRAWS, 2)))
    uniform = np.float32(words[:, 0]).astype(float) * 2.0**-32 + 2.0**-33
    radii = np.sqrt(-2 * np.log(np.float32(uniform).astype(float)))
    pairs = np.asarray(Generator(8, device=device).standard_normal((DRAWS, 2), dtype=treadle.float32))
    np.testing.assert_allclose(np.hypot(*pairs.T.astype(float)), radii, rtol=0, atol=2e-6)


def test_counts(device):
    skip_where_slow(device)
    rng = Generator(2, device=device)
    rates = np.array([[0.003], [4.0], [10.0], [77.5], [5000.0]], np.float32)
    for rate, row in zip(rates[:, 0].tolist(), np.asarray(rng.poisson(rates, (5, DRAWS))), strict=True):
        assert_counts_follow(row, poisson_mass(rate))
    trials, chances = np.array([[7], [10**9], [21], [900]]), np.array([[0.75], [2**-28], [0.5], [0.9]], np.float32)
    rows = np.asarray(rng.binomial(trials, chances, (4, DRAWS)))
    for n, p, row in zip(trials[:, 0].tolist(), chances[:, 0].tolist(), rows, strict=True):
        assert_counts_follow(row, binomial_mass(n, p))


def test_integers_and_choices(device):
    skip_where_slow(device)
    rng = Generator(3, device=device)
    assert_counts_follow(rng.integers(-128, 128, DRAWS, dtype=treadle.int8), lambda k: -math.log(256))
    assert_follows(rng.integers(3 * 2**62, size=DRAWS, dtype=treadle.uint64), lambda x: x / (3 * 2**62))
    weights = np.array([0.5, 0, 0.125, 0.375], np.float32)
    logits = np.broadcast_to(np.log(weights, where=weights > 0, out=np.full_like(weights, -np.inf)), (DRAWS, 4))
    for samples in (rng.choice(4, DRAWS, p=weights), rng.categorical(logits)):
        assert_counts_follow(samples, lambda k: math.log(weights[k]))
    order = np.asarray(rng.permutation(2000))
    assert np.array_equal(np.sort(order), np.arange(2000))
    assert abs(np.corrcoef(order, np.arange(2000))[0, 1]) < 0.1


def test_edges_of_the_domains(cpu):
    rng = Generator(4, device=cpu)
    assert np.asarray(rng.poisson(np.array([0, -1, np.nan]))).tolist() == [0, -1, -1]
    assert np.asarray(rng.binomial(np.array([5, 5, 0, 5]), np.array([0, 1, 0.5, 2]))).tolist() == [0, 5, 0, -1]
    np.testing.assert_array_equal(np.asarray(rng.gamma(np.array([0.0, -1]))), [0, np.nan])
    assert np.asarray(rng.normal(size=(0, 3))).shape == (0, 3)
    assert np.asarray(rng.choice(2, 1, p=[1, -1])).tolist() == [-1]
    with pytest.raises(treadle.Error, match="out of range"):
        rng.choice([5, 6], 1, p=[0, 0]).numpy()
    for call in (
        lambda: rng.normal(0, -1),
        lambda: rng.integers(3, 3),
        lambda: rng.uniform(0, np.inf),
        lambda: rng.normal(np.zeros(3), 1, 4),
    ):
        with pytest.raises(treadle.Error):
            call()


def test_draws_fuse_and_are_fresh_in_each_compiled_call(cpu):
    rng, twin = Generator(5, device=cpu), Generator(5, device=cpu)
    x = treadle.ones(64, device=cpu)
    noisy = treadle.compile(lambda x: x + rng.normal(size=64))
    for _ in range(3):
        expected = x + twin.normal(size=64)
        assert treadle.inspect(expected).count("launch ") == 1
        assert np.array_equal(noisy(x), expected)


def test_threads_never_draw_the_same_words(cpu):
    rng = Generator(6, device=cpu)
    with ThreadPoolExecutor(4) as pool:
        drawn = np.concatenate(list(pool.map(lambda _: np.asarray(rng.bits(8)), range(100))))
    assert np.array_equal(np.sort(drawn), np.sort(np.asarray(Generator(6, device=cpu).bits(800))))


def test_sobol_points_match_joe_and_kuo(cpu):
    sobol = Sobol(37, scramble=False, device=cpu)
    assert (np.asarray(sobol.random(5))[:, :3] * 8).tolist() == [[0, 0, 0], [4, 4, 4], [6, 2, 2], [2, 6, 6], [3, 3, 5]]
    sobol.fast_forward(123_456 - 5)
    assert (np.asarray(sobol.random(1))[0, ::4] * 2**17).tolist() == [
        3473,
        22175,
        92597,
        72349,
        74883,
        15479,
        97665,
        96131,
        34485,
        24727,
    ]


def test_scrambled_sobol_points_fill_every_stratum(cpu):
    points = np.asarray(Sobol(60, seed=1, device=cpu).random(256))
    assert np.array_equal(np.sort((points * 256).astype(int), axis=0), np.tile(np.arange(256)[:, None], 60))
    assert len({(int(x * 16), int(y * 16)) for x, y in points[:, :2]}) == 256
    assert_follows(points * 256 % 1, lambda x: x)


def test_an_empty_range_of_integers(device):
    generator = treadle.random.Generator(0, device=device)
    with pytest.raises(treadle.InvalidArgument, match="empty"):
        generator.integers(0, np.int64(0), 3)
    assert generator.integers([5, 2, 2], [2, 2, 3]).tolist() == [-1, -1, 2]
    assert generator.integers([5, 2], [2, 2], endpoint=True).tolist() == [-1, 2]
    assert generator.integers(-1, np.uint8([0, 0])).tolist() == [-1, -1]
    assert generator.integers(-129, np.int8([-128])).tolist() == [-129]
    assert generator.integers(0, np.uint32([0, 1])).tolist() == [-1, 0]


@pytest.mark.parametrize("logit", [1e8, -1e9])
def test_equal_logits_are_equally_likely_however_large(device, logit):
    chosen = treadle.random.Generator(0, device=device).categorical(np.full((20000, 2), logit, np.float32))
    assert chosen.numpy().mean() == pytest.approx(0.5, abs=0.015)


@pytest.mark.parametrize("engine", ["philox", "xorwow", "mrg32k3a"])
def test_a_deep_copy_goes_on_from_the_same_place(cpu, engine):
    generator = treadle.random.Generator(3, engine=engine, device=cpu)
    generator.bits(9)
    assert copy.deepcopy(generator).bits(5).tolist() == generator.bits(5).tolist()


def test_arrays_as_parameters_are_taken_and_checked(device):
    generator = treadle.random.Generator(0, device=device)
    drawn = generator.uniform(np.float32([0, 10]), np.float32([1, 12]), (500, 2)).numpy()
    np.testing.assert_allclose([drawn.min(0), drawn.max(0)], [[0, 10], [1, 12]], atol=0.05)
    assert generator.integers([5, 5], [6, 300], dtype=np.int8).tolist() == [5, -1]
    logits = np.float32([[0, np.nan, 1], [-np.inf] * 3, [-np.inf, 0, -np.inf], [0, 0, np.inf]])
    assert generator.categorical(logits).tolist() == [-1, -1, 1, 2]
    with pytest.raises(treadle.InvalidArgument, match="wider"):
        generator.uniform(-3e38, 3e38, dtype=np.float32)
    with pytest.raises(treadle.InvalidArgument, match="cannot choose"):
        generator.choice(5, -1, replace=False)
