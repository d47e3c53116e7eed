"""What surrounds the ops in an ONNX file: inputs, functions, branches, external data, damage."""

import contextlib
import os
import re

import numpy as np
import onnx
import pytest
from numpy.testing import assert_array_equal
from onnx_text import load, parse, run

import sdfuse

X = np.arange(6, dtype=np.float32).reshape(2, 3)
W = np.linspace(-1, 1, 300, dtype=np.float32).reshape(3, 100)


def linear():
    return parse("(float[N, 3] x) => (float[N, 100] y) { y = MatMul(x, w) }", initializers={"w": W})


def test_inputs_come_in_order_even_if_unused_and_outputs_may_be_anything():
    model = parse(
        "(float[1] unused, float[2, 3] x) => (float[2, 3] y, float[2, 3] x, float[3, 100] w,"
        "float[2, 3] y) { y = Neg(x) }",
        initializers={"w": W},
    )
    for got, wanted in zip(run(model, X[0, :1], X), [-X, X, W, -X], strict=True):
        assert_array_equal(got, wanted)


def test_an_input_s_initializer_is_its_default():
    model = parse(
        "(float[3] b, float[2, 3] x) => (float[2, 3] y) { y = Add(x, b) }", initializers={"b": X[0]}
    )
    function = load(model).compile()
    assert_array_equal(function(X)[0], X + X[0])
    assert_array_equal(function(X, b=X[1])[0], X + X[1])
    model.ir_version = 3
    assert [value.name for value in load(model).constants] == ["b"]


def test_an_input_of_unknown_rank_and_one_that_decides_a_shape():
    model = parse("(float[] x, int64[K] shape) => (float[] y) { y = Reshape(x, shape) }")
    function = load(model).compile()
    for x, shape in [(X, [3, 2]), (X, [6]), (X[0], [1, -1, 1])]:
        assert_array_equal(function(x, np.array(shape))[0], x.reshape(shape), strict=True)


def test_the_constants_are_the_weights_and_can_be_trained():
    model = parse(
        "(float[N, 3] x) => (float[N, 100] y) {"
        "two = Constant<value_float = 2.0>() z = MatMul(x, w) y = Mul(z, two) }",
        initializers={"w": W},
    )
    g = load(model)
    assert [value.name for value in g.constants] == ["w"]
    g.make_trainable(g.constants)
    _, dw = g.compile(g.outputs, gradients=["w"])(X)
    assert_array_equal(dw, np.broadcast_to(2 * X.sum(axis=0)[:, None], W.shape))


def test_shape_arithmetic_leaves_no_kernel():
    model = parse(
        """(float[B, T, 6] x) => (float[B, T, 2, 3] y) {
          shape = Shape(x)
          which = Constant<value_ints = [0, -2]>()
          outer = Gather(shape, which)
          inner = Constant<value_ints = [2, 3]>()
          target = Concat<axis = 0>(outer, inner)
          z = Reshape(x, target)
          y = Relu(z) }"""
    )
    assert load(model).lower(stage="fused").count("sd.fusion") == 1


def test_functions_take_attributes_defaults_and_overloads():
    model = parse(
        """(float[2, 3] x) => (float[2, 3] y) {
          a = local.scale<by = 3.0>(x)
          b = local.scale(a)
          y = local.scale:twice<by = 5.0>(b) }
        <domain: "local", opset_import: ["": 23]>
        scale<by: float = 2.0>(x) => (y) { c = Constant<value_float: float = @by>() y = Mul(x, c) }
        <domain: "local", overload: "twice", opset_import: ["": 23, "local": 1]>
        scale<by>(x) => (y) {
          a = local.scale<by: float = @by>(x)
          y = local.scale<by: float = @by>(a) }"""
    )
    assert_array_equal(run(model, X)[0], X * 150)


def test_a_function_that_calls_itself():
    model = parse(
        """(float[1] x) => (float[1] y) { y = local.f(x) }
        <domain: "local", opset_import: ["local": 1]> f(x) => (y) { y = local.f(x) }"""
    )
    with pytest.raises(sdfuse.Error, match="nest more than 100 deep"):
        load(model)


def test_branches_are_chosen_by_an_input_or_by_a_shape(tmp_path):
    model = parse(
        """(bool c, float[N, 3] x) => (float[] y) {
          one = Constant<value_ints = [1]>()
          y = If(c) <
            then_branch = a() => (float[] r) {
              rows = Shape<end = 1>(x)
              single = Equal(rows, one)
              r = If(single) <
                then_branch = b() => (float[] s) { s = Squeeze(x) },
                else_branch = c() => (float[] s) { s = MatMul(x, w) }> },
            else_branch = d() => (float[] r) { n = Neg(x) r = Transpose(n) }> }""",
        initializers={"w": np.eye(3, 30, dtype=np.float32)},
    )
    load(model).save(tmp_path / "model.mlir")
    function = sdfuse.load(tmp_path / "model.mlir").compile()
    assert_array_equal(function(np.array(True), X[:1])[0], X[0], strict=True)
    assert_array_equal(function(np.array(True), X)[0], X @ np.eye(3, 30))
    assert_array_equal(function(np.array(False), X)[0], -X.T)


def test_a_refusal_names_all_that_is_missing():
    model = parse(
        """(float[2, 2] x, int16[2] i) => (float[] y) {
          a = Det(x)
          b = Relu<leak = 1>(a)
          c = Cast<to = 17>(b)
          d = Pad<mode = "mirror">(c, i)
          y = local.Mystery(d) }"""
    )
    with pytest.raises(sdfuse.Error) as refusal:
        load(model).compile()
    for name in "Det", "'leak' of Relu", "FLOAT8E4M3FN", "'mirror'", "INT16", "local.Mystery":
        assert name in str(refusal.value)


def test_forms_of_ops_that_we_lack_are_refused_together_and_only_when_needed():
    model = parse(
        """(float[1025, 1, 1] long, float[1, 1, 1] x, int32[1, 1] i, bool[1, 1] b,
            float[1, 1, 1, 1] q, double[1, 1, 1, 1] v)
           => (float[] y1, float[] y2, float[] y3, int32[] y4, float[] y5, uint8[] y6, bool[] y7) {
          fine = Neg(x)
          y1 = RNN(long, x, x)
          y2 = RNN<activations = ["Elu"]>(x, x, x)
          y3 = Dropout(x, half, yes)
          y4 = Gemm<alpha = 0.5>(i, i)
          y5 = Attention(q, q, v)
          y6 = QuantizeLinear(i, two)
          y7 = ScatterElements<reduction = "add">(b, i, b) }""",
        initializers={"half": np.float32(0.5), "yes": True, "two": np.int32(2)},
    )
    g = load(model)
    assert g.compile("fine")(np.ones((1, 1, 1), np.float32))[0] == -1
    with pytest.raises(sdfuse.Error) as refusal:
        g.compile()
    for name in "1025 steps", "'Elu'", "training", "alpha", "a V of", "y_scale", "of bools":
        assert name in str(refusal.value)


@pytest.mark.parametrize(
    ("condition", "named"),
    [("given", {"Det", "NonZero", "Unique"}), ("yes", {"Det", "NonZero"}), ("no", {"Unique"})],
)
def test_a_refusal_names_all_that_the_reachable_branches_lack(condition, named):
    model = parse(
        f"""(bool given, float[2, 2] x) => (float[] y) {{
          y = If({condition}) <
            then_branch = a() => (float[] r) {{ d = Det(x) r = NonZero(d) }},
            else_branch = b() => (float[] r) {{ r = Unique(x) }}> }}""",
        initializers={"yes": True, "no": False},
    )
    with pytest.raises(sdfuse.Error) as refusal:
        load(model).compile()
    assert set(re.findall(r"the op '(\w+)'", str(refusal.value))) == named


@pytest.mark.parametrize(("opset", "message"), [(6, "'Add' of opset 6"), (99, "opset 99")])
def test_an_opset_that_we_lack(opset, message):
    with pytest.raises(sdfuse.Error, match=message):
        run(parse("(float[2, 3] x) => (float[2, 3] y) { y = Add(x, x) }", opset), X)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("y = Relu(z)", "it uses 'z', which nothing before defines"),
        ("y = Relu(x) y = Neg(x)", "'y'"),
        ("y = Add(x)", "Add: needs the input B"),
        ("y = Relu(x, x)", "Relu: takes at most 1 inputs but got 2"),
        ("y, z = Relu(x)", "Relu: has 2 outputs, expected at most 1"),
        ("y = Softmax<axis = 1.0>(x)", "the attribute axis has the wrong type"),
        ("y = MatMul(x, x)", r"'y': onnx: MatMul: a \[2, 3\] has 3 along axis 1 but b"),
    ],
)
def test_an_invalid_model(body, message):
    with pytest.raises(sdfuse.Error, match=message):
        load(parse(f"(float[2, 3] x) => (float[] y) {{ {body} }}"))


def test_a_tensor_that_claims_more_than_it_holds():
    model = linear()
    model.graph.initializer[0].dims[0] = 10**9
    with pytest.raises(sdfuse.Error, match="the initializer 'w': it has 1200 bytes, but its shape"):
        load(model)


def test_a_model_that_is_cut_short_or_damaged():
    model = linear()
    model.graph.initializer[0].CopyFrom(onnx.numpy_helper.from_array(W[:, :2], "w"))
    del model.opset_import[1]
    whole = model.SerializeToString()
    for length in range(len(whole)):
        with pytest.raises(sdfuse.Error):
            sdfuse.load(whole[:length])
    random, refused = np.random.default_rng(0), 0
    for _ in range(2000):
        damaged = np.frombuffer(whole, np.uint8).copy()
        damaged[random.integers(len(whole), size=2)] = random.integers(256, size=2)
        with contextlib.suppress(sdfuse.Error):
            refused += 1
            sdfuse.load(damaged.tobytes())
            refused -= 1
    assert 1000 < refused < 2000


@pytest.mark.parametrize("name", ["model.fb", "model.mlir"])
def test_a_model_can_be_saved(tmp_path, name):
    load(linear()).save(tmp_path / name)
    assert_array_equal(sdfuse.load(tmp_path / name).compile("y")(X)[0], run(linear(), X)[0])


def mean_of_sum():
    return load(
        parse("(float[N] a, float[M] b) => (float[] y) { s = Add(a, b) y = ReduceMean(s) }")
    )


def stacked_products():
    return load(
        parse("(float[A, B, 2, 2] a, float[C, D, 2, 2] b) => (float[] y) { y = MatMul(a, b) }")
    )


def reversed_sum():
    g = sdfuse.Graph()
    total = g.placeholder("a", "float32", [-1]) + g.placeholder("b", "float32", [-1])
    g.outputs = g.op("strided_slice", [-total], iargs=[1, 0, 1, 0, 0, 0, 0, -1])
    return g


@pytest.mark.parametrize(
    ("make", "equal", "unequal"),
    [
        (mean_of_sum, (3,), [(1,), (3,)]),
        (stacked_products, (3, 2, 2, 2), [(3, 1, 2, 2), (1, 3, 2, 2)]),
        (reversed_sum, (3,), [(1,), (3,)]),
    ],
)
def test_a_samediff_file_fails_for_a_broadcast_that_it_cannot_follow(
    tmp_path, make, equal, unequal
):
    g = make()
    g.save(tmp_path / "model.fb")
    saved = sdfuse.load(tmp_path / "model.fb").compile()
    a = np.arange(np.prod(equal), dtype=np.float32).reshape(equal)
    assert_array_equal(saved(a, a + 1)[0], g.compile()(a, a + 1)[0], strict=True)
    with pytest.raises(sdfuse.Error, match="out of range"):
        saved(*(np.ones(shape, np.float32) for shape in unequal))


@pytest.fixture
def with_external_data(tmp_path):
    """Loads a model in `inside/`. Its weights are in a file both within that folder and above."""
    folder = tmp_path / "inside"
    (folder / "below").mkdir(parents=True)
    for path in folder / "below" / "w.bin", tmp_path / "w.bin":
        path.write_bytes(bytes(8) + W.tobytes())
    (folder / "link-within.bin").symlink_to("below/w.bin")
    (folder / "link-out.bin").symlink_to("../w.bin")
    (folder / "door").symlink_to("..")
    os.mkfifo(folder / "pipe")

    def load_with(location, offset=8, length=W.nbytes):
        model = linear()
        tensor = model.graph.initializer[0]
        tensor.ClearField("raw_data")
        tensor.data_location = onnx.TensorProto.EXTERNAL
        entries = {"location": location.format(tmp_path), "offset": offset, "length": length}
        for key, value in entries.items():
            tensor.external_data.add(key=key, value=str(value))
        (folder / "model.onnx").write_bytes(model.SerializeToString())
        return sdfuse.load(folder / "model.onnx")

    return load_with


@pytest.mark.parametrize("location", ["below/w.bin", "link-within.bin"])
def test_external_data_within_the_folder(with_external_data, tmp_path, location):
    assert_array_equal(with_external_data(location).value("w"), W)
    with pytest.raises(sdfuse.Error, match="must be loaded from its file"):
        sdfuse.load((tmp_path / "inside" / "model.onnx").read_bytes())


@pytest.mark.parametrize("location", ["../w.bin", "{}/w.bin", "link-out.bin", "door/w.bin"])
def test_external_data_outside_the_folder(with_external_data, location):
    with pytest.raises(sdfuse.Error, match="is not within the model's folder"):
        with_external_data(location)


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        (["absent.bin"], "is missing"),
        (["pipe"], "no regular file"),
        (["below/w.bin", 9], "ends before the 1200 bytes at offset 9"),
        (["below/w.bin", -1], "expected a number"),
        (["below/w.bin", 8, 4], "has 4 bytes, but its shape"),
    ],
)
def test_external_data_that_is_wrong(with_external_data, entries, message):
    with pytest.raises(sdfuse.Error, match=message):
        with_external_data(*entries)
