"""Graphs that a call completes: unknown ranks, inputs that decide shapes, and defaults."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import sdfuse
from sdfuse import Error


def ramp(*shape, dtype="float32"):
    return np.arange(np.prod(shape), dtype=dtype).reshape(shape) / 7 - 1


def test_one_function_serves_every_rank(g):
    x = g.placeholder("x", "float64")
    [total] = g.op("reduce_sum", [x * x + 0.1])
    f = g.compile([total, x], gradients=[x])
    assert (x.dtype, x.shape, total.dtype, total.shape) == (np.float64, None, None, None)
    assert f.inputs[0].shape is None
    for shape in [(), (3,), (2, 3), (4, 1), (2, 0, 2)]:
        xs = ramp(*shape, dtype="float64")
        value, same, gradient = f(xs)
        assert_allclose(value, (xs * xs + 0.1).sum())
        assert_array_equal(same, xs, strict=True)
        assert_allclose(gradient, 2 * xs)


def test_an_input_of_unknown_rank_still_has_its_dtype_checked(g):
    f = g.compile(-g.placeholder("x", "float32"))
    with pytest.raises(Error, match=r"the input 'x'.*must be float32 but is float64"):
        f(np.zeros(3))


def test_inputs_and_values_computed_from_them_decide_shapes_and_axes(g):
    x, rows = g.placeholder("x", "float32", [-1, 6]), g.placeholder("rows", "int64", [1])
    axis = g.placeholder("axis", "int32", [])
    [target] = g.op("concat", [rows * 2, [-1]], iargs=[0])
    [y] = g.op("reduce_max", [g.op("reshape", [x, target])[0], axis])
    f = g.compile(y)
    assert [op.op for op in g.ops if op.is_deferred] == ["reshape", "reduce_max"]
    for batch, half, along in [(2, 1, 0), (2, 3, 1), (4, 3, 1), (2, 1, 1), (2, 1, 0)]:
        xs = ramp(batch, 6)
        assert_array_equal(f(xs, [half], along)[0], xs.reshape(2 * half, -1).max(along))
    with pytest.raises(Error, match=r"reduce_max: axis 5 is out of range"):
        f(ramp(2, 6), [1], 5)
    assert f(ramp(2, 6), [1], 0)[0].shape == (6,)


def test_a_variable_that_decides_an_axis_is_read_at_each_call(g):
    axis = g.var("axis", np.array([0]))
    f = g.compile(g.op("reduce_sum", [g.constant("c", ramp(2, 3)), axis]))
    assert f()[0].shape == (3,)
    g.assign(axis, [1])
    assert f()[0].shape == (2,)


def test_more_variants_than_the_cache_holds_from_several_threads(g):
    f = g.compile(g.op("tile", [g.constant("c", [1.0]), g.placeholder("n", "int64", [1])]))
    counts = [*range(1, 19), 1, 2]
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(lambda n: f([n])[0].size, counts)) == counts


def test_too_many_deciding_elements_are_refused(g):
    axes = g.placeholder("axes", "int64", [-1])
    f = g.compile(g.op("reduce_sum", [g.constant("c", [1.0]), axes]))
    with pytest.raises(Error, match=r"'axes' decide a shape, so it may have 65536 .* has 65537"):
        f(np.zeros(65537, np.int64))


def test_errors_that_need_no_types_are_raised_at_once(g):
    x = g.placeholder("x", "float32")
    with pytest.raises(Error, match="add: takes 2 inputs"):
        g.op("add", [x])
    with pytest.raises(Error, match="unstack: needs a count"):
        g.op("unstack", [x])
    with pytest.raises(Error, match="only floats have gradients"):
        g.grad(x, g.placeholder("i", "int32"))
    assert g.ops == []


@pytest.mark.parametrize(
    ("op", "shapes", "iargs"),
    [
        ("split", [(4, 2)], [2, 0]),
        ("split_v", [(4, 2), [1, 3]], [0]),
        ("identity_n", [(4, 2), (3,)], []),
        ("unstack", [(3, 2)], [0, 3]),
        ("hinge_loss_grad", [(3, 2), None, (3, 2)], [3]),
        ("dot_product_attention", [(1, 2, 3)] * 3, [1, 1]),
        ("sufficient_statistics", [(3, 2), [0], ()], []),
    ],
)
def test_ops_with_any_number_of_results_wait_too(g, op, shapes, iargs):
    arrays = [ramp(*shape) if isinstance(shape, tuple) else shape for shape in shapes]
    inputs = [g.placeholder("x", "float32"), *arrays[1:]]
    results = g.compile(g.op(op, inputs, iargs))(arrays[0])
    for result, expected in zip(results, sdfuse.exec_op(op, arrays, iargs), strict=True):
        assert_allclose(result, expected, rtol=1e-5, atol=1e-6)


def test_a_trainer_works_through_deferred_ops():
    def train(shape):
        g = sdfuse.Graph()
        x, w = g.placeholder("x", "float32", shape), g.var("w", ramp(3))
        hidden = g.nn.dropout(x * w, 0.5)
        trainer = g.trainer(g.op("reduce_mean", [hidden * hidden])[0], sdfuse.Adam(0.1))
        return [trainer.step(ramp(5, 3)) for _ in range(4)], g.value(w)

    (losses, w), (known_losses, known_w) = train(None), train([-1, 3])
    assert not np.array_equal(w, ramp(3))
    assert_allclose(w, known_w, rtol=1e-6)
    assert_allclose(losses, known_losses, rtol=1e-6)


def test_lower_and_explain_take_examples(g):
    y = g.placeholder("x", "float32") * 2
    assert 'sd.deferred "generic" "multiply"' in g.lower(y, stage="graph")
    with pytest.raises(Error, match="'x' decides a shape, so an example of it is needed"):
        g.lower(y)
    assert "tensor<?x?xf32" in g.lower(y, examples={"x": ramp(2, 3)})
    with pytest.raises(Error, match="explaining them needs inputs"):
        g.compile(y).explain()
    assert len(g.compile(y).explain(ramp(2, 3)).kernels) == 1


def test_a_default_stands_in_for_an_input_that_is_left_out(g):
    x, y = g.placeholder("x", "float32", [-1]), g.placeholder("y", "float32", [-1])
    g.set_default(x, [1, 2])
    f = g.compile(x - y)
    assert [each.has_default for each in f.inputs] == [True, False]
    assert_array_equal(f(y=[1, 1])[0], [0, 1])
    assert_array_equal(f(None, [2, 2])[0], [-1, 0])
    assert_array_equal(f([5], [1])[0], [4])
    for wrong in [{}, {"y": [1], "z": [1]}]:
        with pytest.raises(Error, match=r"takes 2 inputs \(x, y\)"):
            f(**wrong)
    with pytest.raises(Error, match=r"'x' is float32\[-1\], but its default is float32\[1, 1\]"):
        g.set_default(x, [[1]])


@pytest.mark.parametrize("size", [1, 8, 100])
def test_a_constant_can_be_made_trainable(g, size):
    c, x = g.constant("c", ramp(size)), g.placeholder("x", "float32", [-1])
    loss = c * x
    before = g.compile(loss)
    g.make_trainable(g.constants)
    g.trainer(loss, sdfuse.Sgd(1)).step(np.ones(size, np.float32))
    assert [each.name for each in g.variables] == ["c"]
    assert_allclose(g.value(c), ramp(size) - 1)
    # An extent of 1 has the old function compiled again.
    assert_allclose(before([2])[0], ramp(size) * 2)
