"""Input past a limit is refused at once: within a cap on memory and on processor time."""

import contextlib
import operator

import numpy as np
import pytest
from isolation import MIB, isolated, with_memory_to_spare, with_seconds_to_spare
from numpy.testing import assert_array_equal

import sdfuse
from sdfuse import Error

HUGE = 2**31 - 1
TOO_MANY_ELEMENTS = f"limit of {2**40} elements"


@contextlib.contextmanager
def capped():
    with with_memory_to_spare(512 * MIB), with_seconds_to_spare(10):
        yield


@contextlib.contextmanager
def refused(message):
    with capped(), pytest.raises(Error, match=message):
        yield


def placeholders(g, *shapes):
    return [g.placeholder(f"x{len(g.placeholders)}", "float32", shape) for shape in shapes]


@isolated
def test_rank():
    g = sdfuse.Graph()
    [x] = placeholders(g, [1] * 32)
    assert g.compile(-x)(np.ones([1] * 32, np.float32))[0].item() == -1
    for attempt in [
        lambda: placeholders(g, [1] * 33),
        lambda: g.var("w", np.ones([1] * 33, np.float32)),
        lambda: g.expand_dims(x, 0),
        lambda: g.reshape(x, [1] * 60000),
        lambda: g.op("gather", [x, np.zeros([1] * 32, np.int64)]),
        lambda: sdfuse.exec_op("neg", [np.ones([1] * 33, np.float32)]),
    ]:
        with refused("beyond the limit of 32"):
            attempt()


@isolated
def test_extents_and_their_products():
    g = sdfuse.Graph()
    x, row, column = placeholders(g, [2, 2, 2], [1, 2**21], [2**21, 1])
    for attempt in [
        lambda: placeholders(g, [2**40 + 1]),
        lambda: placeholders(g, [2**32, 2**32]),
        lambda: placeholders(g, [0, 2**62, 4]),
        lambda: g.var("w", np.broadcast_to(np.float32(0), [2**30, 2**30])),
        lambda: sdfuse.init.normal([2**41], 0, 1, seed=0),
        lambda: row + column,
        lambda: column @ row,
        lambda: g.op("tile", [x], iargs=[HUGE] * 3),
        lambda: g.op("pad", [x, [[HUGE, HUGE]] * 3]),
        lambda: g.op("onehot", [row], iargs=[-1, 2**21]),
        lambda: g.op("range", [0, 2**41, 1]),
    ]:
        with refused(TOO_MANY_ELEMENTS):
            attempt()


@isolated
def test_extents_that_only_a_call_brings():
    """The last cube has 2**66 elements, which is 0 in 64 bits."""
    g = sdfuse.Graph()
    x, y, z = placeholders(g, [-1, 1, 1], [1, -1, 1], [1, 1, -1])
    cube = x * y * z
    for f in map(g.compile, [cube, g.sum(cube), g.max(g.cumsum(cube, 0))]):
        for side in 2**14, 2**22:
            ones = np.ones(side, np.float32)
            with refused(TOO_MANY_ELEMENTS):
                f(ones[:, None, None], ones[None, :, None], ones[None, None, :])


@isolated
def test_windows():
    g = sdfuse.Graph()
    for x in placeholders(g, [1, 1, 4, 4], [-1, 1, -1, -1]):
        for pool in "maxpool2d", "avgpool2d":
            with refused(TOO_MANY_ELEMENTS):
                g.compile(g.op(pool, [x], iargs=[HUGE, HUGE, 1, 1, 0, 0, 1, 1, 1]))
            with refused("kernel_h"):
                g.op(pool, [x], iargs=[2**62, 1, 1, 1, 0, 0, 1, 1, 1])


@isolated
def test_results_and_operands_of_one_op():
    g = sdfuse.Graph()
    x, long = placeholders(g, [1], [2**30])
    for attempt in [
        lambda: g.op("split", [long], iargs=[2**30, 0]),
        lambda: g.op("unstack", [long], iargs=[0]),
    ]:
        with refused("4096"):
            attempt()
    with refused("may have 65536 inputs"):
        g.op("concat", [x] * (2**16 + 1), iargs=[0])


@isolated
def test_elements_that_decide_a_shape():
    g = sdfuse.Graph()
    [x] = placeholders(g, [1])
    ones = np.ones(2**16 + 1, np.int64)
    with refused("may have 65536 of them"):
        g.op("reshape", [x, ones])
    f = g.compile(g.op("reshape", [x, g.placeholder("shape", "int64", [-1])]))
    with refused("may have 65536 of them"):
        f([1], ones)


@isolated
def test_an_empty_array_costs_nothing_however_long_its_other_axes():
    g = sdfuse.Graph()
    [x] = placeholders(g, [-1, -1])
    f = g.compile([-x, g.transpose(x), g.cumsum(x, 1), g.sum(x)], [x])
    for shape in (2**40, 0), (0, 2**40):
        with capped():
            *empty, total, gradient = f(np.zeros(shape, np.float32))
        assert ([each.size for each in empty], total, gradient.shape) == ([0] * 3, 0, shape)


@isolated
def test_a_function_of_hundreds_of_kernels_is_compiled_in_parts():
    """Extents, buffers and a failed check pass from one part to another."""
    g = sdfuse.Graph()
    [y] = placeholders(g, [-1, 4])
    rows = g.placeholder("rows", "int64", [-1])
    for step in range(200):
        y = g.reshape(g.transpose(y), [-1, 4]) + 1
        if step == 100:
            y = g.gather(y, rows)
    assert "@main.part" in g.lower([y], stage="llvm-ir")

    f = g.compile(y)
    expected = x = np.arange(20, dtype=np.float32).reshape(5, 4)
    for step in range(200):
        expected = expected.T.reshape(-1, 4) + 1
        if step == 100:
            expected = expected[[4, 0, 2]]
    assert_array_equal(f(x, [4, 0, 2])[0], expected)
    with pytest.raises(Error, match="gather: an index is out of range"):
        f(x, [5])


@isolated
def test_many_inputs_by_name_and_many_variables_of_one_shape():
    g = sdfuse.Graph()
    inputs = placeholders(g, *[[2]] * 40)
    variables = [g.var(f"w{index}", [0.0, 0.0]) for index in range(40)]
    trainer = g.trainer(sum(map(operator.mul, inputs, variables)), sdfuse.Sgd(1))
    trainer.step(**{f"x{index}": [index, 1] for index in reversed(range(40))})
    assert_array_equal([g.value(w) for w in variables], [[-index, -1] for index in range(40)])


@pytest.mark.slow
@isolated
def test_values_of_a_graph():
    """A chain as long as a graph may be is built, extended no further, used and dropped."""
    g = sdfuse.Graph()
    [x] = placeholders(g, [2])
    early = y = -x
    with with_seconds_to_spare(300):
        for _ in range(2**20 - 2):
            y = -y
    with pytest.raises(Error, match="limit of 1048576 values"):
        _ = -y
    assert_array_equal(g.compile(early)([1, 2])[0], [-1, -2])
