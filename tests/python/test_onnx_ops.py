"""Forms of the ops that ONNX's node tests lack: against ONNX Runtime, with dynamic extents, and
with gradients against finite differences."""

import numpy as np
import onnxruntime
import pytest
from numpy.testing import assert_allclose
from onnx_text import load, parse, run

import sdfuse

RANDOM = np.random.default_rng(0)


def weights(*shape):
    return RANDOM.standard_normal(shape, np.float32)


def ints(*values):
    return np.array(values, np.int64)


# Each computes `y` from `x`, which is [N, 4, H, W]: its nodes, its initializers and its opset.
CASES = {
    "grouped convolution": (
        "y = Conv<group = 2, pads = [2, 0, 1, 1], strides = [2, 1], dilations = [1, 2]>(x, w, b)",
        {"w": weights(6, 2, 3, 2), "b": weights(6)},
    ),
    "depthwise convolution": (
        'y = Conv<group = 4, auto_pad = "SAME_LOWER", strides = [2, 3]>(x, w)',
        {"w": weights(4, 1, 4, 4)},
    ),
    "transposed convolution": (
        "y = ConvTranspose<group = 2, strides = [2, 3], pads = [1, 0, 0, 2],"
        "output_padding = [1, 0], dilations = [2, 1]>(x, w, b)",
        {"w": weights(4, 3, 2, 3), "b": weights(6)},
    ),
    "overhanging maxima": (
        "y = MaxPool<kernel_shape = [3, 2], strides = [2, 3], pads = [1, 1, 1, 1],"
        "ceil_mode = 1>(x)",
    ),
    "positions of maxima": (
        "m, i = MaxPool<kernel_shape = [2, 2], strides = [2, 1], storage_order = 1>(x)"
        "f = CastLike(i, x) y = Add(m, f)",
    ),
    "overhanging means": (
        "y = AveragePool<kernel_shape = [3, 3], strides = [2, 2], pads = [1, 0, 0, 1],"
        "ceil_mode = 1>(x)",
    ),
    "doubling": ('y = Resize<mode = "linear">(x, , s)', {"s": np.float32([1, 1, 2, 0.5])}),
    "fractional scale": (
        'y = Resize<mode = "cubic">(x, , s)',
        {"s": np.float32([1, 1, 1.5, 2.25])},
    ),
    "size from a shape": (
        "s = Shape(x) t = Add(s, more)"
        'y = Resize<mode = "linear", coordinate_transformation_mode = "align_corners">(x, , , t)',
        {"more": ints(0, 0, 3, -1)},
    ),
    "size through floats": (
        "s = Shape(x) f = Cast<to = 1>(s) m = Mul(f, by) d = Floor(m) t = Cast<to = 7>(d)"
        'y = Resize<mode = "linear">(x, , , t)',
        {"by": np.float32([1, 1, 1.5, 2])},
    ),
    "padding to a multiple": (
        "s = Shape<start = 2>(x) n = Neg(s) r = Mod(n, four) p = Concat<axis = 0>(none, r)"
        'y = Pad<mode = "edge">(x, p, , axes)',
        {"four": ints(4), "none": ints(0, 0), "axes": ints(2, 3)},
    ),
    "reflection with a crop": (
        'y = Pad<mode = "reflect">(x, p)',
        {"p": ints(0, 0, 2, -1, 0, 1, 0, 2)},
    ),
    "backward slice": (
        "y = Slice(x, from, to, axes, by)",
        {"from": ints(-2, -6), "to": ints(0, -99), "axes": ints(2, 3), "by": ints(-2, -1)},
    ),
    "uneven split": ("a, y, c = Split<axis = 3, num_outputs = 3>(x)",),
    "expansion with open extents": (
        "s = Shape(x) t = Mul(s, signs) ones = ConstantOfShape<value = int64[1] {1}>(four)"
        "minus = Neg(ones) open = Less(t, ones) u = Where(open, ones, t)"
        "m = ReduceMax(x, last) y = Expand(m, u)",
        {"signs": ints(1, -1, 1, 1), "four": ints(4), "last": ints(3)},
    ),
    "positions": (
        "s = Shape(x) w = Gather(s, last) r = Range(zero, w, one) f = CastLike(r, x) y = Mul(x, f)",
        {"last": np.int64(-1), "zero": np.int64(0), "one": np.int64(1)},
    ),
    "few largest": ("y, i = TopK<axis = 2>(x, k)", {"k": ints(3)}),
    "many smallest": ("f = Flatten(x) y, i = TopK<largest = 0>(f, k)", {"k": ints(40)}),
    "three factors": (
        'y = Einsum<equation = "...chw,cd,ee->wd...">(x, a, b)',
        {"a": weights(4, 5), "b": weights(3, 3)},
    ),
    "causal attention": ("y = Attention<is_causal = 1>(x, x, x)",),
    "group norm": (
        "y = GroupNormalization<num_groups = 2>(x, g, b)",
        {"g": weights(4), "b": weights(4)},
    ),
    "peepholes in both directions": (
        "m = ReduceMean<keepdims = 0>(x, last) t = Transpose<perm = [2, 0, 1]>(m)"
        'y = LSTM<hidden_size = 3, direction = "bidirectional">(t, w, r, b, , , , p)',
        {"last": ints(3), "w": weights(2, 12, 4), "r": weights(2, 12, 3)}
        | {"b": weights(2, 24), "p": weights(2, 9)},
    ),
    "softmax of opset 11": ("s = Softmax<axis = 2>(x) y = Mul(s, x)", {}, 11),
    "axes of opset 11": (
        "m = ReduceSum<axes = [1]>(x) s = Squeeze<axes = [1]>(m) y = Unsqueeze<axes = [-1, 0]>(s)",
        {},
        11,
    ),
    "hyperbolic": ("a = Sinh(x) b = Asinh(x) c = Cosh(x) d = Atan(x) y = Sum(a, b, c, d)",),
}


def model_of(body, initializers=None, opset=23):
    return parse(f"(float[N, 4, H, W] x) => (float[] y) {{ {body} }}", opset, initializers)


@pytest.mark.parametrize("name", CASES)
def test_values_and_gradients(name):
    model = model_of(*CASES[name])
    session = onnxruntime.InferenceSession(model.SerializeToString())
    g = load(model)
    [y] = g.outputs
    function = g.compile([g.math.sin(y), y], gradients=["x"])
    random = np.random.default_rng(1)
    for shape in (2, 4, 7, 8), (1, 4, 6, 5):
        # Far enough apart that a small step changes no order.
        size = np.prod(shape)
        x = (random.permutation(size).reshape(shape) / size * 4 - 2).astype(np.float32)
        _, ours, gradient = map(np.asarray, function(x))
        assert_allclose(ours, session.run(None, {"x": x})[0], rtol=1e-4, atol=1e-5, strict=True)

        step = (random.choice([-1, 1], shape) / size).astype(np.float32)
        above, below = (
            np.sin(np.float64(session.run(None, {"x": x + d})[0])) for d in (step, -step)
        )
        slope = np.sum(above - below) / 2
        assert np.sum(gradient * step) == pytest.approx(
            slope, abs=0.01 * float(np.linalg.norm(gradient * step))
        )


@pytest.mark.parametrize("name", CASES)
def test_saved_for_nd4j(name, tmp_path):
    model = model_of(*CASES[name])
    x = np.random.default_rng(2).standard_normal((2, 4, 7, 8), np.float32)
    # A file holds no op that waits for the extents.
    for extent, size in zip(model.graph.input[0].type.tensor_type.shape.dim, x.shape, strict=True):
        extent.dim_value = size
    load(model).save(tmp_path / "model.fb")
    [ours] = sdfuse.load(tmp_path / "model.fb").compile("y")(x)
    [theirs] = onnxruntime.InferenceSession(model.SerializeToString()).run(None, {"x": x})
    assert_allclose(ours, theirs, rtol=1e-4, atol=1e-5, strict=True)


@pytest.mark.parametrize(
    ("op", "reference"),
    [
        *{"Tan": np.tan, "Asin": np.arcsin, "Acos": np.arccos, "Atan": np.arctan}.items(),
        *{"Sinh": np.sinh, "Cosh": np.cosh, "Asinh": np.arcsinh, "Acosh": np.arccosh}.items(),
        ("Atanh", np.arctanh),
    ],
)
def test_trigonometry_over_the_whole_range(op, reference):
    sizes = [0, *np.logspace(-30, 38, 500), 0.9999999, 1, 1.0000001, 89.2, np.inf, np.nan]
    x = np.float32([*sizes, *np.negative(sizes)])
    with np.errstate(all="ignore"):
        expected = np.float32(reference(np.float64(x)))
    assert_allclose(
        run(parse(f"(float[N] x) => (float[N] y) {{ y = {op}(x) }}"), x)[0], expected, 1e-6
    )


def test_integer_powers_are_exact():
    model = parse("(int64[N] x, int64[N] e) => (int64[N] y) { y = Pow(x, e) }")
    [y] = run(model, ints(3, -2, -1, -1, 5, 0, 0), ints(39, 63, 101, -4, -1, 0, 64))
    assert y.tolist() == [3**39, -(2**63), -1, 1, 0, 1, 0]


@pytest.mark.parametrize(
    ("body", "indices", "message"),
    [
        ("y = Gather(x, i)", [3, 0], "Gather: an index is out of range"),
        ("y = GatherElements(x, i)", [-4, 0], "GatherElements: an index is out of range"),
        ("u = Cast<to = 1>(i) y = ScatterElements(x, i, u)", [2, -1], "two updates go to one"),
    ],
)
def test_bad_indices_fail_the_call(body, indices, message):
    with pytest.raises(sdfuse.Error, match=message):
        run(
            parse(f"(float[3] x, int64[2] i) => (float[] y) {{ {body} }}"),
            weights(3),
            ints(*indices),
        )
