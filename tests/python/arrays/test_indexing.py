import numpy as np
import pytest

import treadle
from tests.support.arrays import assert_matches, random_array, strided

MASK = np.arange(30).reshape(5, 6) % 4 == 1
KEYS = {
    "element": (1, -2, 3),
    "slices": np.s_[::-2, None, 1:100, -2:0:-3],
    "nothing": np.s_[:, 3:1],
    "ellipsis": np.s_[..., 2],
    "list": [3, 0, 0, -1],
    "empty list": np.s_[:, []],
    "neighbours": np.s_[1:, [[0], [4]], [1, 2, 5]],
    "apart": np.s_[[0, 3], :, [1, 2]],
    "integer apart": np.s_[2, ::2, [1, 2]],
    "mask": np.s_[:, MASK],
    "empty mask": np.zeros((4, 0), bool),
    "row mask": np.array([True, False, True, True]),
    "mask and list": np.s_[[0, 1], MASK[:, 1] & (np.arange(5) < 3), None],
    "true": True,
}


def random_view(rng, arrays):
    """The same view of each array, by a few random steps."""
    for _ in range(rng.integers(1, 5)):
        shape = arrays[0].shape
        step = rng.integers(4)
        if step == 0:
            order = rng.permutation(len(shape)).tolist()
            arrays = [array.transpose(order) for array in arrays]
        elif step == 1:
            factor = int(rng.choice([f for f in (1, 2, 3, 4) if arrays[0].size % f == 0]))
            wanted = [(factor, -1), (-1, factor), (*shape[:1], -1)][rng.integers(3)] if arrays[0].size else shape
            arrays = [array.reshape(wanted) for array in arrays]
        else:
            key = [
                slice(int(rng.integers(size)) if size else None, None, int(rng.choice([1, 1, 2, -1]))) for size in shape
            ]
            key = [slice(None) if rng.random() < 0.5 else part for part in key]
            if len(shape) > 1 and shape[0] and rng.random() < 0.3:
                key[0] = int(rng.integers(shape[0]))
            arrays = [array[tuple(key)] for array in arrays]
    return arrays


@pytest.mark.parametrize("dtype", ["int16", "complex64"])
@pytest.mark.parametrize("name", KEYS)
def test_reading_and_assigning(device, rng, name, dtype):
    a, key = random_array(rng, (4, 5, 6), dtype), KEYS[name]
    x = strided(rng, a, device)
    assert_matches(x[key], a[key])
    for value in (7, random_array(rng, a[key].shape, dtype), random_array(rng, (1, *a[key].shape[-1:]), dtype)[0]):
        a[key] = value
        x[key] = value
        assert_matches(x, a)


@pytest.mark.parametrize("seed", range(40))
def test_random_views_alias_as_in_numpy(device, rng, seed):
    a = random_array(rng, (4, 6, 6), ["float32", "int8", "complex64"][seed % 3])
    x = treadle.asarray(a, device=device)
    if seed % 4 == 0:
        x.address  # noqa: B018 - shared memory is assigned to in place
    views, snapshots = [], []
    for _ in range(4):
        expected, view = random_view(rng, [a, x])
        views.append((view, expected))
        snapshots.append((view * 2, expected * 2))
        expected += expected[::-1].copy()
        view += view[::-1]
    for tensor, expected in [(x, a), *views, *snapshots]:
        assert_matches(tensor, expected)


def test_an_element_is_a_copy(device, rng):
    x = treadle.arange(10, device=device)
    x[0], x[9] = x[9], x[0]
    x[3] += 10
    assert x.tolist() == [9, 1, 2, 13, 4, 5, 6, 7, 8, 0]


@pytest.mark.parametrize("least", [10, 90])
def test_what_a_mask_picks_is_a_copy(device, rng, least):
    a = np.arange(100, dtype=np.float32)
    x = treadle.asarray(a, device=device)
    picked = x[x >= least]
    picked[0] = -1
    picked *= 2
    assert_matches(picked, np.r_[-2, 2 * a[least + 1 :]])
    assert_matches(x, a)


def test_a_small_assignment_needs_no_second_array(cpu):
    x = treadle.zeros((1024, 1024), "float32", device=cpu)
    treadle.eval(x)
    before = cpu.statistics().bytes_in_use
    cpu.release_memory()
    for row in range(1, 50):
        x[row] = x[row - 1] + 1
    statistics = cpu.statistics()
    assert statistics.bytes_in_use == before and statistics.bytes_cached < x.nbytes / 10
    assert x[:51, 5].tolist() == [*range(50), 0]


def test_shared_memory_is_read_and_written_at_the_call(cpu):
    x = treadle.arange(12, dtype="float32", device=cpu).reshape(3, 4)
    earlier, twin = x + 0, x.copy()
    outside = np.from_dlpack(x.T[1::2])
    doubled = x * 2
    outside[:] = -1
    x[0] = 100
    assert outside.tolist() == [[100, -1, -1]] * 2
    assert x.tolist() == [[100] * 4, [4, -1, 6, -1], [8, -1, 10, -1]]
    for tensor in (earlier, twin, doubled / 2):
        assert_matches(tensor, np.arange(12).reshape(3, 4))


def test_a_bad_index_on_the_device_is_reported_at_the_next_read(device, rng):
    x = treadle.arange(5, device=device)
    with pytest.raises(treadle.InvalidArgument, match="out of range"):
        x[x + 1].numpy()
    assert x[x[::-1]].tolist() == [4, 3, 2, 1, 0]
