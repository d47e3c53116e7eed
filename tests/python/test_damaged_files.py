"""Files that are damaged, or made to be expensive. The command reads each under a cap on memory and
processor time, which a reader that believed the file would exceed."""

import io
import resource
import struct
import subprocess
import zipfile
from itertools import pairwise

import numpy as np
import onnx
import pytest
from isolation import SANITIZED
from onnx import TensorProto, helper
from onnx.helper import make_node
from onnx_text import load, parse

import sdfuse


def cap():
    if SANITIZED:
        return
    resource.setrlimit(resource.RLIMIT_DATA, (768 << 20,) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (10, 10))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def read(contents, *arguments):
    """Runs the command with a file of `contents` as its last argument."""
    if isinstance(contents, onnx.ModelProto):
        contents = contents.SerializeToString()
    with open("file", "wb") as file:
        file.write(contents.encode() if isinstance(contents, str) else contents)
    command = ["sdfuse", *(arguments or ["inspect"]), "file"]
    return subprocess.run(command, capture_output=True, preexec_fn=cap, errors="replace")


def refusal(contents, *arguments):
    run = read(contents, *arguments)
    assert run.returncode == 1, run.stderr[:1000]
    return run.stderr[:1000]


def cases(table):
    """From each case's name to a function that makes its file, and to a part of its error."""
    return pytest.mark.parametrize(("make", "message"), table.values(), ids=table.keys())


def function(body="", arguments="", attributes=""):
    return f"func.func @f({arguments}) attributes {{{attributes}}} {{\n{body}\nreturn\n}}"


def doubling_aliases(count):
    lines = [f"!t{n + 1} = (!t{n}, !t{n}) -> f32\n" for n in range(count)]
    return "!t0 = f32\n" + "".join(lines) + function(arguments=f"%x: !t{count}")


DEEP = "[" * 200_000
NESTED = "nested more than 128 deep"


@cases(
    {
        "brackets after resources": (
            lambda: "module {} {-# #-}" + function(attributes=f"a = {DEEP}"),
            NESTED,
        ),
        "brackets after a comment that CR ends": (
            lambda: function(attributes=f"a = // note\r{DEEP}"),
            NESTED,
        ),
        "nesting through aliases": (
            lambda: "#a0 = 1\n" + "".join(f"#a{n + 1} = [#a{n}]\n" for n in range(200_000)),
            NESTED,
        ),
        "aliases that double": (lambda: doubling_aliases(40), "its aliases expand to more than"),
        "a long affine expression": (
            lambda: function(attributes="a = affine_map<(d) -> (" + "-" * 500_000 + "d)>"),
            "an affine map has more than 4096 tokens",
        ),
        "a long number": (
            lambda: function(attributes="a = " + "9" * 2_000_000),
            "line 1: a word or a number has more than 4096 characters",
        ),
        "wide integers": (
            lambda: function(attributes="a = array<i16777208: " + "1, " * 1000 + "1>"),
            "no use for the type 'i16777208'",
        ),
        "a vast number of a result": (
            lambda: function("%y = sd.neg %x#1073741824 : (tensor<f32>) -> tensor<f32>"),
            "line 2: the numbers of its results expand to more than",
        ),
        "another dialect": (
            lambda: function("llvm.unreachable"),
            "line 2: 'llvm.unreachable' cannot be part of a graph",
        ),
        "a sparse constant": (
            lambda: function("%c = sd.constant sparse<[[0]], [1.0]> : tensor<2xf32>"),
            "no use for 'sparse<...>'",
        ),
        "a vast constant": (
            lambda: function("%c = sd.constant dense<1.0> : tensor<2000000000xf32>"),
            "line 2: its arrays expand to more than",
        ),
        "a vast default": (
            lambda: function(
                arguments="%x: tensor<*xf64> {sdfuse.contents = dense<1.0> : tensor<999999999xf64>}"
            ),
            "argument 0: its arrays expand to more than",
        ),
        "a vast value of an ONNX op": (
            lambda: function(
                '%c = sd.onnx {op_type = "Constant", opset = 23, options = {value = '
                "dense<1> : tensor<999999999xi64>}} : () -> tensor<999999999xi64>"
            ),
            "the number of elements of value is 999999999",
        ),
        "a long name that is almost right": (
            lambda: function(
                arguments=f'%x: tensor<f32> {{sdfuse.name = "{"a" * 500_000}"}}',
                attributes=f'sdfuse.losses = ["{"a" * 500_000}b"]',
            ),
            "no value named 'aaa",
        ),
    }
)
def test_mlir(make, message):
    assert message in refusal(make())


def test_mlir_may_have_aliases_locations_and_any_key():
    g = sdfuse.load(b"""
        #map = affine_map<()[s0] -> (s0)>
        !row = tensor<?xf32, #map>
        #ones = dense<1.0> : tensor<2xf32>
        #place = loc("f.py":1:2)
        func.func @f(%x: !row {sdfuse.contents = #ones, a.i16000 = 1, llvm.noalias}) -> !row {
          %y = "sd.neg"(%x) : (!row) -> !row loc(fused[#place, "name"(#place)]) // [[ "
          return %y : !row
        }""")
    assert np.asarray(g.compile()()[0]).tolist() == [-1, -1]


def model(*nodes, shape=("n",), **initializers):
    result = parse("(float[] x) => (float[] y) {}", initializers=initializers)
    result.graph.input[0].CopyFrom(helper.make_tensor_value_info("x", TensorProto.FLOAT, shape))
    result.graph.node.extend(nodes)
    return result


def doubling_functions(count, innermost):
    def call(level, x, y):
        return make_node(f"F{level}", [x], [y], domain="local")

    bodies = [[innermost]] + [[call(n, "x", "t"), call(n, "t", "y")] for n in range(count)]
    result = model(call(count, "x", "y"))
    for level, body in enumerate(bodies):
        result.functions.append(helper.make_function("local", f"F{level}", ["x"], ["y"], body, []))
    return result


@cases(
    {
        "functions that double": (
            lambda: doubling_functions(60, make_node("Softmax", ["x"], ["y"])),
            "with its functions inlined, it has more than 1048576 nodes",
        ),
        "functions that repeat a long attribute": (
            lambda: doubling_functions(17, make_node("Other", ["x"], ["y"], s="a" * 10**6)),
            "its functions expand to more than",
        ),
        "a vast scale of an empty axis": (
            lambda: model(make_node("Resize", ["x", "", "s"], ["y"]), shape=[0], s=[1e30]),
            "a scale is out of range",
        ),
        "many axes": (
            lambda: model(make_node("ReduceSum", ["x"], ["y"], axes=[0] * 500_000)),
            "axis 0 is named twice",
        ),
        "many absent inputs": (
            lambda: model(make_node("Clip", [""] * 400_000 + ["x"] * 60_000, ["y"])),
            "takes at most 3 inputs but got 460000",
        ),
    }
)
def test_onnx(make, message):
    assert message in refusal(make())


def chain(length, link, **options):
    """`link(x, y)` gives the nodes that make the next value of the last."""
    names = ["x", *(f"v{number}" for number in range(1, length)), "y"]
    return model(*(node for pair in pairwise(names) for node in link(*pair)), **options)


def pool(x, y, stride):
    return make_node("MaxPool", [x], [y], kernel_shape=[1], strides=[stride])


def two_pools_joined(x, y):
    parts = [f"{y}/2", f"{y}/3"]
    return [pool(x, parts[0], 2), pool(x, parts[1], 3), make_node("Concat", parts, [y], axis=2)]


def square(x, y):
    product = make_node("Einsum", [x, x], [f"{y}/2"], equation="i,j->ij")
    return [product, make_node("Reshape", [f"{y}/2", "flat"], [y])]


def deciding(first):
    def link(x, y):
        shape = make_node("Identity", [first if x == "x" else x], [y])
        return [shape, make_node("Expand", ["w", y], [f"{y}/e"]), make_node("Det", [x], [f"{y}/d"])]

    return link


SLOW_SHAPES = {
    "extents that double": lambda: chain(60, two_pools_joined, shape=(1, 1, "n")),
    "extents that are squared": lambda: chain(60, square, flat=[-1]),
    "a long chain of quotients": lambda: chain(
        10_000, lambda x, y: [pool(x, y, 2)], shape=(1, 1, "n")
    ),
    "a product of many sums": lambda: model(
        make_node("Pad", ["x", "pads"], ["t"]),
        make_node("Flatten", ["t"], ["y"], axis=0),
        shape=["n"] * 32,
        pads=[1] * 64,
    ),
    "shapes from a chain of constants": lambda: chain(5000, deciding("s"), w=1.0, s=[2]),
    "shapes from a chain after an input": lambda: chain(5000, deciding("x"), w=1.0, shape=[1]),
}


@pytest.mark.parametrize("make", SLOW_SHAPES.values(), ids=SLOW_SHAPES.keys())
def test_shapes_take_linear_time(make):
    run = read(make())
    assert run.returncode == 0, run.stderr


def test_extents_with_too_many_terms_wait_for_the_call():
    g = load(chain(12, two_pools_joined, shape=(1, 1, "n")))
    assert g.ops[-1].is_deferred
    x = expected = np.arange(50, dtype="float32").reshape(1, 1, 50)
    for _ in range(12):
        expected = np.concatenate([expected[..., ::2], expected[..., ::3]], axis=2)
    assert np.array_equal(g.compile()(x)[0], expected)


def test_onnx_tensors_that_share_their_external_data(folder):
    size = 8 << 20
    (folder / "data").write_bytes(bytes(size))
    shared = model(make_node("Neg", ["x"], ["y"]))
    for number in range(100_000):
        tensor = shared.graph.initializer.add(name=f"w{number}", dims=[size], data_type=2)
        tensor.data_location = TensorProto.EXTERNAL
        tensor.external_data.add(key="location", value="data")
    assert "expand to more than" in refusal(shared)


def test_text_that_is_not_utf8_is_no_other_exception():
    file = model(make_node("Mystery", ["x"], ["y"])).SerializeToString()
    with pytest.raises(sdfuse.Error, match="is not UTF-8"):
        sdfuse.load(file.replace(b"Mystery", b"Myst\xffry"))


def npy(array):
    stream = io.BytesIO()
    np.save(stream, array)
    return stream.getvalue()


def npz_that_claims(size):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("x.npy", npy(np.ones((1, 2), "float32")))
    file = bytearray(stream.getvalue())
    for signature, offset in (b"PK\3\4", 22), (b"PK\1\2", 24):
        struct.pack_into("<I", file, file.index(signature) + offset, size)
    return file


@pytest.fixture
def run_on(g):
    g.outputs = -g.placeholder("x", "float16", [-1, 2])
    g.save("model.mlir")
    return "run", "model.mlir"


@cases(
    {
        "an order that is neither": (
            lambda: npy(np.ones((2, 2)).T).replace(b"True", b"Tru5"),
            "the fortran_order in its header is neither True nor False",
        ),
        "two byte orders": (
            lambda: npy(np.ones((2, 2))).replace(b"'<f8', ", b"'<>f8',"),
            "its dtype '<>f8' is none of",
        ),
        "a vast shape": (
            lambda: npy(np.ones((2, 2))).replace(b"(2, 2), }" + b" " * 9, b"(9999999999, 2), }"),
            "it is cut short",
        ),
        "a vast entry": (lambda: npz_that_claims(4 * 10**9), "more than the file can hold"),
        "an entry that is longer than it claims": (
            lambda: npz_that_claims(135),
            "does not have the 135 bytes that it claims",
        ),
    }
)
def test_arrays(run_on, make, message):
    assert message in refusal(make(), *run_on)


@pytest.mark.parametrize("row", ["{},\n", ",{}\n"])
def test_a_comma_beside_an_empty_cell_is_no_decimal_mark(g, row):
    g.outputs = [g.placeholder("x", "float32", [-1, 1])]
    g.save("model.mlir")
    read("".join(map(row.format, [0.5, 2, 3])), "run", "--to", "out.npy", "model.mlir")
    assert np.load("out.npy").tolist() == [[0.5], [2], [3]]


def test_short_rows_below_a_wide_one(run_on):
    text = "1,2" + "," * 300_000 + "3\n" + "1,2\n" * 300_000
    run = read(text, *run_on, "--columns", "x=1-2", "--to", "out.npy")
    assert run.returncode == 0
    assert np.load("out.npy").shape == (300_001, 2)
