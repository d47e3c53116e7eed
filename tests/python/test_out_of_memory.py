"""Whatever room is left, work gives its result or an error, and succeeds once there is more."""

import os
import traceback

import numpy as np
import pytest
from isolation import MIB, isolated, measures_memory, thread_count, with_memory_to_spare
from numpy.testing import assert_allclose, assert_array_equal

import sdfuse

pytestmark = measures_memory


def succeeds_with(spare, work):
    """Tries `work` with little memory, and then, if that failed, with plenty."""
    try:
        with with_memory_to_spare(spare):
            work()
        return True
    except (sdfuse.Error, MemoryError) as error:
        if isinstance(error, sdfuse.Error) and "out of memory" not in str(error):
            raise
    work()
    return False


def sweep(spares, work):
    """Each try has a child of its own, so that none finds memory that an earlier one freed."""
    outcomes = []
    for spare in spares:
        if os.fork() == 0:
            try:
                os._exit(0 if succeeds_with(spare, work) else 1)
            except BaseException:
                traceback.print_exc()
                os._exit(2)
        outcomes.append(os.waitstatus_to_exitcode(os.wait()[1]))
    assert set(outcomes) == {0, 1}, outcomes


def chain(length):
    g = sdfuse.Graph()
    y = g.placeholder("x", "float32", [-1])
    for _ in range(length):
        y = y + 1
    return g, y


@isolated
def test_building():
    sweep([0, MIB // 4, MIB, 4 * MIB, 9 * MIB, 10 * MIB, 64 * MIB], lambda: chain(5000))


def compile_and_check(layers):
    g = sdfuse.Graph()
    x = h = g.placeholder("x", "float32", [-1, 16])
    for layer in range(layers):
        h = g.nn.softmax(h @ g.var(f"w{layer}", np.ones((16 + layer, 17 + layer), np.float32)))
    total = g.sum(h)

    def work():
        value, gradient = g.compile([total], [x])(np.ones((3, 16), np.float32))
        assert_allclose(value, 3, rtol=1e-6)
        assert_allclose(gradient, 0, atol=1e-6)

    return work


@isolated
def test_compiling():
    sweep([size * MIB for size in (0, 1, 4, 12, 32, 140, 160, 1024)], compile_and_check(1))


@pytest.mark.slow
@isolated
def test_compiling_a_larger_graph():
    sweep([size * MIB for size in (*range(120, 400, 20), 2048)], compile_and_check(12))


@isolated
def test_calling():
    """Memory is needed for a copy of the input, the result, an intermediate and the threads."""
    g = sdfuse.Graph()
    x = g.placeholder("x", "float32", [-1])
    f = g.compile(x - g.max(g.cumsum(x, 0)))
    size = 4 * MIB
    ones = np.broadcast_to(np.float32(1), size)

    def work():
        [result] = f(ones)
        assert result.min() == result.max() == 1 - size

    sweep(range(0, 80 * MIB, 6 * MIB), work)


@isolated
def test_a_call_does_without_threads_that_cannot_start():
    g = sdfuse.Graph()
    f = g.compile(g.sum(g.placeholder("x", "float32", [-1])))
    ones = np.ones(MIB, np.float32)
    with with_memory_to_spare(MIB):
        assert f(ones) == (MIB,)
    assert thread_count() == 1


@isolated
def test_memory_that_is_kept_for_reuse_makes_way():
    g = sdfuse.Graph()
    f = g.compile(-g.placeholder("x", "float32", [-1]), threads=1)
    ones = np.ones(16 * MIB, np.float32)
    f(ones)
    with with_memory_to_spare(MIB):
        assert f(ones[: 8 * MIB])[0].max() == -1


@isolated
def test_a_step_that_runs_out_changes_nothing():
    def train(spare):
        g = sdfuse.Graph()
        x, w = g.placeholder("x", "float32", [-1]), g.var("w", [1.0, 2.0])
        trainer = g.trainer(g.max(g.cumsum(x, 0)) * g.sum(w * w), sdfuse.Adam(0.1))
        small, large = np.ones(4, np.float32), np.ones(16 * MIB, np.float32)
        trainer.step(small)
        if spare is not None:
            with with_memory_to_spare(spare), pytest.raises(sdfuse.Error, match="out of memory"):
                trainer.step(large)
        trainer.step(small)
        return [*g.value(w), trainer.iteration]

    assert_array_equal(train(MIB), train(None))
