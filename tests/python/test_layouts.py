"""Inputs and outputs with any strides and alignment."""

import mmap

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import sdfuse
from sdfuse import Error

DTYPES = ["uint8", "float16", "int32", "float64"]
MEMORY_BYTES = 1 << 14


@pytest.fixture(scope="module", params=DTYPES)
def select(request):
    """It moves bits, so that bytes taken from anywhere are right exactly or not at all."""
    g = sdfuse.Graph()
    x, y = (g.placeholder(name, request.param, [-1, -1, -1]) for name in "xy")
    mask = g.placeholder("mask", "bool", [-1, -1, -1])
    return g.compile([g.op("select", [mask, x, y])[0], g.permute(x, [2, 1, 0])])


def random_memory(random):
    # No float of any width or alignment in these bytes is a NaN.
    return random.integers(0, 0x7B, MEMORY_BYTES, np.uint8)


def random_view(random, memory, dtype, shape):
    """Dense or not; with strides that are negative, zero, overlapping or no multiple of a size."""
    size = np.dtype(dtype).itemsize
    unit = random.choice([1, size])
    choices = [0, unit, -unit, size, -size, *(random.integers(-40, 40, 6) * unit)]
    strides = None if random.random() < 0.3 else random.choice(choices, 3)
    offset = MEMORY_BYTES // 2 + random.integers(-20, 20) * unit
    return np.ndarray(shape, dtype, memory, offset, strides)


def overlaps_itself(array):
    starts = np.sort(
        sum(i * s for i, s in zip(np.indices(array.shape), array.strides, strict=True)), None
    )
    return (np.diff(starts) < array.itemsize).any()


def random_case(random, dtype):
    memory, shape = random_memory(random), random.integers(0, 6, 3)
    x, y = (random_view(random, memory, dtype, shape) for _ in "xy")
    mask = random.random(shape[::-1]).T < 0.5
    return memory, (x, y, mask), [np.where(mask, x, y), x.T.copy()]


def test_any_input_is_read_right(select):
    random = np.random.default_rng(0)
    for _ in range(300):
        _, inputs, expected = random_case(random, select.inputs[0].dtype)
        for result, wanted in zip(select(*inputs), expected, strict=True):
            assert_array_equal(result, wanted, strict=True)


def test_any_output_is_written_right_or_refused(select):
    """The first lies among the inputs, and the second there or in memory of its own."""
    random, dtype, written = np.random.default_rng(1), select.inputs[0].dtype, 0
    for _ in range(600):
        memory, inputs, expected = random_case(random, dtype)
        places = memory, memory if random.random() < 0.2 else random_memory(random)
        outputs = [
            random_view(random, place, dtype, wanted.shape)
            for place, wanted in zip(places, expected, strict=True)
        ]
        after = memory.copy()
        try:
            select.call_into(outputs, *inputs)
        except Error as error:
            assert "overlap" in str(error)  # noqa: PT017
            assert np.may_share_memory(*outputs) or not all(each.flags.forc for each in outputs)
        else:
            written += expected[0].size > 1
            assert not np.shares_memory(*outputs)
            for output, place, wanted in zip(outputs, places, expected, strict=True):
                assert not overlaps_itself(output)
                assert_array_equal(output, wanted)
                if place is memory and output.size:
                    offset = output.ctypes.data - memory.ctypes.data
                    np.ndarray(output.shape, dtype, after, offset, output.strides)[...] = wanted
        assert_array_equal(memory, after)
    assert written > 30


def test_any_slice_of_an_array_may_be_an_output(select):
    random, dtype = np.random.default_rng(2), select.inputs[0].dtype
    for _ in range(100):
        steps = random.choice([-3, -2, -1, 1, 2, 3], 3)
        output = np.zeros((4, 5, 7), dtype)[tuple(slice(None, None, step) for step in steps)]
        output = output.transpose(random.permutation(3))
        x = random.integers(0, 100, output.shape).astype(dtype)
        select.call_into([output, np.empty_like(x.T)], x, x, np.ones(x.shape, bool))
        assert_array_equal(output, x)


def test_an_input_is_never_written(g):
    """Its pages are mapped read-only."""
    zeros = np.frombuffer(mmap.mmap(-1, 1 << 16, prot=mmap.PROT_READ), np.float32).reshape(-1, 64)
    x, w = g.placeholder("x", "float32", [-1, 64]), g.var("w", np.ones(64, np.float32))
    assert_array_equal(g.compile(x + 1)(zeros)[0], 1)
    assert g.trainer(g.mean(x + w), sdfuse.Sgd(1)).step(zeros) == 1
    assert_array_equal(sdfuse.exec_op("exp", [zeros])[0], 1)


def test_variables_constants_and_training_data_take_any_strides(g):
    rows = np.arange(24, dtype=np.float32).reshape(4, 6)[::-1, ::2]
    w, c = g.var("w", rows), g.constant("c", np.broadcast_to(rows[0], rows.shape))
    assert_array_equal(g.compile(w + c)()[0], rows + rows[0])
    g.assign(w, rows[::-1])
    assert_array_equal(g.value(w), rows[::-1])
    x = g.placeholder("x", "float32", [-1, 3])
    trainer = g.trainer(g.sum(x) + g.var("v", 0.0), sdfuse.Sgd(0))
    history = trainer.fit(rows, batch_size=1, shuffle=False, progress=False)
    assert history.step_losses == rows.sum(axis=1).tolist()
