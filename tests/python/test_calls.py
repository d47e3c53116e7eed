import array
import sys
import threading

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import sdfuse
from sdfuse import Error


@pytest.fixture(scope="module")
def difference():
    g = sdfuse.Graph()
    return g.compile(g.placeholder("in", "float32", [-1]) - g.placeholder("y", "float32", [-1]))


def floats(*values):
    return np.array(values, np.float32)


def test_inputs_go_by_position_or_by_name(difference):
    x, y = floats(5), floats(3)
    assert [each.name for each in difference.inputs] == ["in", "y"]
    for results in difference(x, y), difference(x, y=y), difference(**{"y": y, "in": x}):
        assert type(results) is tuple
        assert_array_equal(results, [[2]])
    for positional, named in ([x], {}), ([x], {"in": x}), ([x, y, y], {}), ([x, None], {}):
        with pytest.raises(Error, match=r"takes 2 inputs \(in, y\)"):
            difference(*positional, **named)


@pytest.mark.parametrize(
    "given",
    [
        [1, 2, 3],
        floats(3, 0, 2, 0, 1)[::-2],
        floats(1, 2, 3).astype(">f4"),
        np.frombuffer(b"." + floats(1, 2, 3).tobytes(), np.float32, offset=1),
        array.array("f", [1, 2, 3]),
    ],
)
def test_any_layout_is_read_right(difference, given):
    assert_array_equal(difference(given, np.broadcast_to(np.float32(1), 3))[0], [0, 1, 2])


def test_an_array_is_never_cast(difference):
    with pytest.raises(Error, match="the input 'y' must be float32 but is float64"):
        difference(floats(1), np.ones(1))


def test_numbers_convert_only_without_loss(g):
    f = g.compile(g.placeholder("n", "int32", []) + 1)
    assert f(2) == f(np.int64(2)) == (3,)
    for wrong in 0.5, 2**40, np.int64(2**40), "2":
        with pytest.raises(Error, match="the input 'n': "):
            f(wrong)


@pytest.mark.parametrize(("dtype", "wrong"), [("uint8", [np.int64(300)]), ("bool", [2])])
def test_a_list_converts_only_without_loss(g, dtype, wrong):
    f = g.compile(g.cast_to(g.placeholder("n", dtype, [1]), "int64"))
    assert f([np.int64(1)]) == f([True]) == ([1],)
    with pytest.raises(Error, match="the input 'n': "):
        f(wrong)


def test_an_array_is_not_taken_for_the_list_of_its_rows(difference):
    rows = np.ones((1, 3), np.float32)
    for mistake in (
        lambda: sdfuse.exec_op("neg", rows),
        lambda: sdfuse.result_types("neg", rows),
        lambda: sdfuse.exec_op("neg", [rows[0]], out=rows),
        lambda: difference.call_into(rows, rows[0], rows[0]),
    ):
        with pytest.raises(Error, match=r"must be a list, not a single .*ndarray"):
            mistake()


@pytest.mark.parametrize(
    "dtype",
    ["bool", "uint8", "int32", "int64", "float16", ml_dtypes.bfloat16, "float32", "float64"],
)
def test_each_dtype_passes_in_and_out(dtype):
    x = np.arange(6).reshape(2, 3).astype(dtype)
    [result] = sdfuse.exec_op("transpose", [x])
    assert result.dtype == x.dtype
    assert_array_equal(result, x.T)


@pytest.mark.parametrize("size", [0, 3, 10**4, 10**6])
def test_no_later_call_overwrites_a_result(difference, size):
    zeros = np.zeros(size, np.float32)
    results = [difference(zeros + value, zeros)[0] for value in range(4)]
    for value, result in enumerate(results):
        assert type(result) is np.ndarray
        assert result.flags.writeable
        assert_array_equal(result, zeros + value)


def test_a_call_leaks_no_reference(difference):
    x = floats(1)
    before = sys.getrefcount(x)
    [result] = difference(x, x)
    with pytest.raises(Error):
        difference(x, floats(1, 2).astype(int))
    assert (sys.getrefcount(x), sys.getrefcount(result)) == (before, 2)


def test_results_go_into_the_callers_arrays(difference):
    x, matrix = floats(5, 7), np.zeros((2, 2), np.float32)
    difference.call_into([matrix[:, 1]], x, y=floats(1, 2))
    assert_array_equal(matrix, [[0, 4], [0, 5]])
    assert sdfuse.exec_op("neg", [x], out=[x])[0] is x
    assert_array_equal(x, [-5, -7])
    x.flags.writeable = False
    for wrong in x, [0.0, 0.0]:
        with pytest.raises(Error, match="must be a writable array"):
            difference.call_into([wrong], x, x)


def test_exec_op_runs_a_bp_op():
    p, w, y = floats(0.5, -2, 1, 0.25), floats(1, 2, 1, 0), floats(1, 1, 1, 0)
    dp, dw, dy = sdfuse.exec_op("hinge_loss_grad", [p, w, y], iargs=[3])
    expected = [-1 / 3, -2 / 3, 0, 0], [1 / 6, 1, 0, 5 / 12], [-1 / 3, 8 / 3, 0, 0]
    assert_allclose([dp, dw, dy], expected, rtol=1e-6)


def test_a_long_call_lets_other_threads_run(difference):
    x = np.ones(10**6, np.float32)
    go, has_run = threading.Event(), threading.Event()
    other = threading.Thread(target=lambda: go.wait() and has_run.set())
    interval = sys.getswitchinterval()
    # With this, only a call that releases the GIL lets the other thread go on.
    sys.setswitchinterval(1000)
    try:
        other.start()
        go.set()
        assert any(difference(x, x) and has_run.is_set() for _ in range(5000))
    finally:
        sys.setswitchinterval(interval)
        other.join()


def test_explain_lists_and_times_the_kernels(difference):
    [kernel] = difference.explain().kernels
    assert (kernel.kind, kernel.ops, kernel.bytes_read) == ("map", ["subtract"], None)
    explanation = difference.explain(floats(1, 2), y=floats(3, 4))
    assert explanation.kernels[0].seconds > 0
    assert "reads 16 bytes, writes 8 bytes" in str(explanation)
    assert explanation.graphviz().startswith("digraph")


def test_packed_weights_follow_their_variable():
    random = np.random.default_rng(0)
    x, first, second = (random.standard_normal(s, np.float32) for s in [(9, 40), *[(40, 70)] * 2])
    g = sdfuse.Graph()
    w = g.var("w", first)
    y = g.placeholder("x", "float32", [-1, 40]) @ (w * g.sum(w * w))
    f = g.compile([y])
    trainer = g.trainer(g.mean(y), sdfuse.Sgd(0.1))
    for change in [lambda: None, lambda: g.assign(w, second), lambda: trainer.step(x)]:
        change()
        now = g.value(w).astype(np.float64)
        wanted = x @ now * (now * now).sum()
        np.testing.assert_allclose(f(x)[0], wanted, atol=1e-5 * np.abs(wanted).max())
