import inspect

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import sdfuse
from sdfuse import Error, LossReduce


def test_a_loss_and_its_gradients_agree_with_numpy(g):
    random = np.random.default_rng(0)
    xs, w0, b0 = (random.standard_normal(shape) for shape in [(5, 4), (4, 3), 3])
    ys = random.integers(2, size=(5, 3)).astype(np.float64)
    x, y = g.placeholder("x", "float64", [-1, 4]), g.placeholder("y", np.float64, [-1, 3])
    w, b = g.var("w", w0), g.var("b", b0)
    [h] = g.op("relu_layer", [x, w, b])
    [loss] = g.op("hinge_loss", [h, None, "y"], iargs=[3])
    value, dw, db = g.compile(outputs=[loss], gradients=[w, "b"])(xs, ys)

    z, signs = xs @ w0 + b0, 2 * ys - 1
    margins = 1 - signs * np.maximum(z, 0)
    dz = -signs * (margins > 0) * (z > 0) / ys.size
    assert (y.shape, y.dtype, h.shape) == ((-1, 3), np.float64, (-1, 3))
    assert_allclose(value, np.maximum(margins, 0).mean())
    assert_allclose(dw, xs.T @ dz, atol=1e-15)
    assert_allclose(db, dz.sum(0), atol=1e-15)


@pytest.mark.parametrize(
    "formula",
    [
        lambda x: (x + 1, 1 + x, x - 1, 1 - x, x * 2, 2 * x, x / 2, 2 / x, -x, abs(-x)),
        lambda x: (x**2, 2**x, x < 2, x <= 2, x > 2, x >= 2, np.float32(2) * x),
        lambda x: (x @ x, np.eye(2, dtype="float32")[::-1] @ x, x * [0.5, 2.0]),
    ],
)
def test_operators_mean_what_numpys_do(g, formula):
    array = np.array([[1, 2], [3, 4]], np.float32)
    results = g.compile(formula(g.placeholder("x", "float32", [2, 2])))(array)
    for result, expected in zip(results, formula(array), strict=True):
        assert_allclose(result, expected, rtol=3e-7)


def test_a_value_has_no_truth(g):
    with pytest.raises(Error, match="'x' has no truth"):
        bool(g.placeholder("x", "bool", []))


def test_a_value_can_be_a_key_and_be_looked_for(g):
    x = g.placeholder("x", "bool", [])
    assert {x: 1}[x] == 1
    assert [None, "x", g.placeholder("y", "bool", []), x].index(x) == 3


def test_a_list_takes_the_dtype_of_a_value_that_is_given_by_name(g):
    g.constant("x", np.zeros(2, np.float64))
    assert_array_equal(g.compile(g.op("add", ["x", [0.1, 0.2]]))()[0], [0.1, 0.2])


def test_typed_methods_take_keywords_and_defaults(g):
    x = g.constant("x", [[0.6, 0.8], [1.0, 0.0]])
    assert g.loss.cosine_distance(x, x, axis=1).shape == ()
    assert g.loss.cosine_distance(x, x, None, LossReduce.NONE, 1).shape == (2, 1)
    assert g.sum(x, 0, keep_dims=True).shape == (1, 2)
    assert g.cast_to(x, np.int32).dtype == np.int32
    assert g.concat([x, x, x], 1).shape == (2, 6)
    mean, variance = g.math.normalize_moments(*g.math.sufficient_statistics(x, [0]))
    assert_allclose(g.compile([mean, variance])(), [[0.8, 0.4], [0.04, 0.16]], rtol=1e-5)
    with pytest.raises(Error, match="cosine_distance_loss: needs axis"):
        g.loss.cosine_distance(x, x)


def test_every_typed_method_is_documented_and_annotated(g):
    for group in g, g.math, g.nn, g.loss, g.cnn:
        for name, method in inspect.getmembers(group, inspect.ismethod):
            if not name.startswith("_"):
                assert method.__doc__, name
                assert "return" in method.__annotations__, name


def test_variables_are_copied_in_and_out(g):
    initial = np.ones(2, np.float32)
    w = g.var("w", initial)
    initial[0] = g.value(w)[1] = 9
    assert_array_equal(g.value("w"), [1, 1])
    g.assign("w", [2, 3])
    assert_array_equal(g.compile(g["w"] * 2)()[0], [4, 6])
    assert [variable.name for variable in g.variables] == ["w"]


def test_lower_shows_a_stage(g):
    x = g.placeholder("x", "float32", [-1])
    assert "sd.grad" in g.lower([x * x], [x], stage="graph")
    assert sdfuse.stage_names()[-1] == "asm"


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda g: g.op("rellu", ["x"]), "did you mean 'relu'"),
        (lambda g: g.op("reduce_sum", ["x"], iargs=[2**70]), "iargs must be 64-bit integers"),
        (lambda g: g.op("reduce_sum", ["x"], iargs=[3]), "reduce_sum: .*3"),
        (lambda g: g.op("neg", [object()]), "expected an array of real numbers"),
        (lambda g: g.placeholder("y", "complex64", []), "'complex64' is not supported"),
        (lambda g: g.op("neg", "x"), "inputs must be a list, not a single str"),
        (lambda g: g.op("neg", g["x"]), "inputs must be a list, not a single .*Value"),
        (lambda g: g.op("reduce_sum", ["x"], iargs=0), "iargs must be a list, not a single int"),
        (lambda g: g.op("cast", ["x"], dargs="int32"), "dargs must be a list, not a single str"),
        (lambda g: g.where(g["x"] == 0, 1.0, "x"), "compare 'x' with g.eq or g.neq"),
        (lambda g: np.zeros(2) != g["x"], "compare 'x' with g.eq or g.neq"),
        (lambda g: g.placeholder("y", "int32", [None, 3]), "with -1 where each call decides"),
        (lambda g: g.placeholder("y", None, []), "None is not a dtype"),
        (lambda g: g.cast_to("x", "int64") + 2**63, "is no int64"),
        (lambda g: g.sum("x", None), "iargs must be 64-bit integers but got None"),
        (lambda g: g.compile("x", None), "or its name, but got a NoneType"),
        (lambda g: g.trainer(sdfuse.Adam()), "or its name, but got a .*Adam"),
        (lambda g: g.trainer("x", sdfuse.Adam), r"expected an updater, such as sdfuse.Adam\(\)"),
        (lambda g: g.placeholder("y", 3, []), "3 is not a dtype"),
        (lambda g: g.constant("c", np.ones(2, np.int16)), "'int16' is not supported"),
        (lambda g: g.constant("c", [[1], [1, 2]]), "cannot make an array"),
        (lambda g: g.compile([]), "at least one output"),
        (lambda g: g.compile("x", threads=-1), "threads is -1"),
        (lambda g: g.value("x"), "'x' is no variable"),
    ],
)
def test_a_mistake_is_an_error_that_leaves_the_graph_usable(g, mistake, message):
    x = g.placeholder("x", "float32", [2])
    with pytest.raises(Error, match=message):
        mistake(g)
    assert (-x).name == "neg"


def test_axes_may_be_numpys(g):
    x = g.placeholder("x", "float32", [2, 3])
    assert g.sum(x, np.int64(0)).shape == g.sum(x, np.array([0])).shape == (3,)
    assert repr(g.ops[0]) == "<OpSummary 'reduce_sum': ['x'] -> ['reduce_sum']>"


def test_an_op_tells_about_itself():
    info = sdfuse.op_info("mmul")
    assert (info.name, info.onnx_name, info.num_results) == ("matmul", "MatMul", 1)
    assert "hinge_loss_grad" in sdfuse.op_names()
    [result] = sdfuse.result_types("matmul", [np.ones((2, 3)), np.ones((3, 4))])
    assert (result.dtype, result.shape) == (np.float64, (2, 4))
