"""Each of the GPU's schedules, and each of their edges, against the CPU.

Which schedule a shape gets depends on the number of multiprocessors, so CTest runs this on a large
emulated device, and on one so small that these shapes keep it busy.
"""

from functools import partial

import ml_dtypes
import numpy as np
import pytest

import sdfuse

# Of the largest magnitude in a result. A 16-bit result may round the other way.
TOLERANCES = {"float64": 1e-12, "float32": 2e-5, "float16": 2e-3, "bfloat16": 1.6e-2}


@pytest.fixture(params=["static", "dynamic_batch", "dynamic"])
def extents(request):
    return request.param


def draw(shapes, dtype):
    """An entry of `shapes` may be an array already."""
    random = np.random.default_rng(0)
    element = ml_dtypes.bfloat16 if dtype == "bfloat16" else np.dtype(dtype)

    def numbers(shape):
        return (
            random.standard_normal(shape)
            if dtype in TOLERANCES
            else random.integers(99, size=shape)
        )

    return [
        shape if isinstance(shape, np.ndarray) else np.asarray(numbers(shape)).astype(element)
        for shape in shapes
    ]


def check(build, *shapes, extents="static", dtype="float32", tolerance=None, **options):
    arrays = draw(shapes, dtype)
    dynamic = {
        "static": set(),
        "dynamic_batch": set(arrays[0].shape[:1]),
        "dynamic": set(arrays[0].shape),
    }[extents] - {1}
    g = sdfuse.Graph()
    values = [
        g.placeholder(f"x{i}", array.dtype, [-1 if n in dynamic else n for n in array.shape])
        for i, array in enumerate(arrays)
    ]
    outputs = build(g, *values)
    on_gpu, on_cpu = g.compile(outputs, target="cuda", **options), g.compile(outputs)
    passed = [arrays[int(value.name[1:])] for value in on_cpu.inputs]
    for result, expected in zip(on_gpu(*passed), on_cpu(*passed), strict=True):
        result, expected = np.asarray(result), np.asarray(expected)
        if expected.dtype.name not in TOLERANCES:
            np.testing.assert_array_equal(result, expected, strict=True)
            continue
        bound = tolerance or TOLERANCES[expected.dtype.name]
        result, expected = result.astype(np.float64), expected.astype(np.float64)
        largest = max(1, np.abs(expected[np.isfinite(expected)]).max(initial=0))
        np.testing.assert_allclose(result, expected, rtol=0, atol=bound * largest, strict=True)


def with_gradients(function):
    """The last value weighs the result, and the others get gradients."""

    def build(g, *values):
        y = function(g, *values[:-1])
        floats = [value for value in values[:-1] if value.dtype != np.int64]
        return [y, *g.grad(y * values[-1], floats)]

    return build


def indices(limit, *shape):
    """A few rows come up often."""
    return (np.random.default_rng(1).random(shape) ** 3 * limit).astype(np.int64)


@pytest.mark.parametrize(
    ("x", "y"),
    [
        ((5,), ()),
        ((37, 10), (37, 1)),
        ((300, 256), (256,)),
        ((3, 7, 33, 6), (7, 1, 6)),
    ],
    ids=str,
)
def test_maps(x, y, extents):
    check(lambda g, x, y: [g.math.tanh(x) * y, x > y], x, y, extents=extents)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float64", "uint8", "int64"])
def test_types_in_vectors_and_shuffles(dtype):
    check(
        lambda g, x, y: [z := x + y, g.max(z, [1]), g.sum(z, [0])], (70, 520), (520,), dtype=dtype
    )


@pytest.mark.parametrize(
    ("shape", "order"), [((68, 132), (1, 0)), ((33, 5), (1, 0)), ((2, 3, 9, 20), (0, 2, 3, 1))]
)
def test_transpositions(shape, order, extents):
    turned = tuple(shape[axis] for axis in order)
    check(lambda g, x, y: [g.permute(x, order) + y], shape, turned, extents=extents)


@pytest.mark.parametrize(
    ("shape", "axes"),
    [
        ((40_001,), [[0]]),
        ((3, 20_000), [[1]]),
        ((700, 10), [[1]]),
        ((300, 48), [[0]]),
        ((2500, 12), [[0], [0, 1]]),
        ((130, 300), [[0], [1]]),
        ((6, 5, 14, 14), [[0, 2, 3]]),
        ((9, 11, 13, 4), [[0, 2], [1, 2], [3]]),
        ((0, 7), [[0], [1], [0, 1]]),
    ],
    ids=str,
)
def test_reductions(shape, axes, extents):
    def build(g, x):
        return [g.sum(y, each) for each in axes for y in (x, x * x)]

    check(build, shape, extents=extents)


def test_a_long_sum_is_added_in_float64():
    x = np.full(300_000, 0.1, np.float32)
    g = sdfuse.Graph()
    [total] = g.compile(g.sum(g.placeholder("x", "float32", [-1])), target="cuda")(x)
    np.testing.assert_allclose(total, x.sum(dtype=np.float64), rtol=2e-7)


def test_nan_and_infinity_reach_the_result():
    x = draw([(5, 3000)], "float32")[0]
    x[0, 2999], x[1, 1024], x[2, 7] = np.nan, np.inf, -np.inf
    check(lambda g, x: [g.max(x, [1]), g.min(x, [1]), g.sum(x, [1]), g.cumsum(x, axes=1)], x)


@pytest.mark.parametrize(
    ("shape", "axis"),
    [
        ((70, 3), 1),
        ((33, 100), 1),
        ((9, 1031), 1),
        ((2, 12_000), 1),
        ((2, 20_001), 1),
        ((2, 30_001), 1),
        ((9, 21, 40), 1),
        ((8, 300, 5), 1),
    ],
    ids=str,
)
def test_softmax(shape, axis, extents):
    check(with_gradients(lambda g, x: g.nn.softmax(x, axis)), shape, shape, extents=extents)


@pytest.mark.parametrize("shape", [(300, 10), (90, 768), (9, 6000)], ids=str)
def test_rows_with_column_sums(shape, extents):
    normalize = with_gradients(lambda g, *values: g.nn.layer_norm_eps(*values))
    check(normalize, shape, shape[1:], shape[1:], shape, extents=extents)


def test_rows_whose_stages_have_different_layouts(extents):
    def build(g, x):
        e = g.math.exp(x - g.max(x, [2], True))
        y = e / g.sum(e, [1, 2], True)
        return [y, g.sum(y, [1]), g.sum(y, [2])]

    check(build, (19, 12, 40), extents=extents)


@pytest.mark.parametrize(
    ("shape", "axis"),
    [((3, 5), 1), ((40, 700), 1), ((40_003,), 0), ((3000, 3), 0), ((4, 19, 200), 1)],
    ids=str,
)
@pytest.mark.parametrize("dtype", ["float32", "int64"])
def test_scans(shape, axis, dtype, extents):
    check(lambda g, x: [g.cumsum(x, axes=axis)], shape, dtype=dtype, extents=extents)


@pytest.mark.parametrize(
    ("table", "axis", "lookups"),
    [
        ((50, 8), 0, 5),
        ((300, 132), 0, 200),
        ((5,), 0, 3000),
        ((9, 3), 0, 1100),
        ((3, 40, 2), 1, 70),
    ],
    ids=str,
)
def test_gradients_of_lookups(table, axis, lookups, extents):
    rows = (*table[:axis], lookups, *table[axis + 1 :])
    look_up = with_gradients(lambda g, at, x: g.gather(x, at, axis))
    check(look_up, indices(table[axis], lookups), table, rows, extents=extents)


@pytest.mark.parametrize("nhwc", [False, True])
@pytest.mark.parametrize(
    ("kernel", "stride", "dilation"), [(2, 2, 1), (3, 2, 1), (3, 1, 1), (2, 3, 1), (3, 2, 2)]
)
def test_pooling(kernel, stride, dilation, nhwc):
    def build(g, x):
        window = kernel, kernel, stride, stride, 0, 0, dilation, dilation, True
        y = g.cnn.max_pooling2d(x, *window, nhwc=nhwc) * g.cnn.avg_pooling2d(x, *window, nhwc=nhwc)
        return [y, *g.grad(y, [x])]

    check(build, (3, 8, 11, 12), extents="dynamic_batch" if nhwc else "static")


def test_gradients_of_strided_slices(extents):
    take = with_gradients(lambda g, x: g.strided_slice(x, [1, 30], [18, 2], [3, -4]))
    check(take, (20, 33), (6, 7), extents=extents)


def multiply(g, a, b, bias, turned):
    z = g.mmul(a, b, transpose_a=turned[0], transpose_b=turned[1])
    return [g.nn.relu(z + bias)]


@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16"])
@pytest.mark.parametrize("turned", [(False, False), (True, True)], ids=["plain", "turned"])
@pytest.mark.parametrize(
    ("m", "k", "n"), [(136, 168, 200), (70, 33, 21), (5, 6, 10), (24, 2200, 16), (1, 300, 40)]
)
def test_products(m, k, n, turned, dtype):
    a, b = (k, m) if turned[0] else (m, k), (n, k) if turned[1] else (k, n)
    extents = "dynamic_batch" if k % 3 == 0 and turned[0] else "static"
    check(partial(multiply, turned=turned), a, b, (n,), dtype=dtype, extents=extents)


@pytest.mark.parametrize("turned", [(False, False), (True, True)], ids=["plain", "turned"])
@pytest.mark.parametrize(("dtype", "n"), [("bfloat16", 264), ("float16", 56)])
def test_the_largest_tiles_go_round_their_slots(dtype, n, turned):
    m, k = 248, 392
    a, b = (k, m) if turned[0] else (m, k), (n, k) if turned[1] else (k, n)
    check(partial(multiply, turned=turned), a, b, (n,), dtype=dtype)


@pytest.mark.parametrize("rows", [0, 100, 140, 9000])
def test_a_dynamic_product_picks_its_tiles_in_each_call(rows):
    build = partial(multiply, turned=(False, False))
    check(build, (rows, 8), (8, 40), (40,), dtype="bfloat16", extents="dynamic_batch")


@pytest.mark.parametrize("dtype", ["float64", "int32", "uint8"])
def test_products_of_other_types(dtype):
    check(lambda g, a, b: [a @ b], (3, 70, 20), (3, 20, 36), dtype=dtype)


@pytest.mark.parametrize("dtype", ["float32", "float16"])
def test_an_empty_sum_of_products(dtype):
    check(lambda g, a, b: [a @ b], (40, 0), (0, 24), dtype=dtype, extents="dynamic")


@pytest.mark.parametrize("turned", [(False, False), (True, True)], ids=["plain", "turned"])
def test_tf32_rounds_only_the_operands(turned):
    a, b, bias = draw([(132, 132), (132, 132), (132,)], "float32")
    build = partial(multiply, turned=turned)
    check(build, a, b, bias, tf32=True, tolerance=2e-3)
    exact = [x.astype(np.float16).astype(np.float32) for x in (a, b)]
    check(build, *exact, bias, tf32=True)


EPILOGUES = {
    "column_sums": lambda g, z: [z, g.sum(z * z, [0, 1])],
    "row_sums": lambda g, z: [g.sum(z * z, [2])],
    "sums_within_the_rows": lambda g, z: [g.sum(z * z, [1])],
    "softmax": lambda g, z: [g.nn.softmax(z)],
    "softmax_and_column_sums": lambda g, z: [y := g.nn.softmax(z), g.sum(y * z, [0, 1])],
}


@pytest.mark.parametrize("epilogue", EPILOGUES)
@pytest.mark.parametrize("columns", [10, 100])
def test_epilogues_that_reduce(epilogue, columns, extents):
    def build(g, a, b):
        return EPILOGUES[epilogue](g, -a @ b)

    check(build, (3, 50, 20), (20, columns), extents=extents)


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
@pytest.mark.parametrize(("nhwc", "stride"), [(True, 1), (True, 2), (False, 1)])
def test_convolutions(nhwc, stride, dtype):
    def convolve(g, x, w):
        return g.cnn.conv2d(x, w, stride_h=stride, stride_w=stride, same=True, nhwc=nhwc)

    side = 10 // stride
    x, y = ((4, 10, 10, 8), (4, side, side, 16)) if nhwc else ((4, 8, 10, 10), (4, 16, side, side))
    check(with_gradients(convolve), x, (3, 3, 8, 16), y, dtype=dtype, extents="dynamic_batch")


@pytest.mark.parametrize("shape", [(7,), (33, 10), (9, 1031)], ids=str)
def test_variables_are_updated_in_place(shape):
    [initial, x] = draw([shape, shape], "float32")
    trained = []
    for target in "cuda", "cpu":
        g = sdfuse.Graph()
        y = g.nn.softmax(g.var("w", initial)) * g.placeholder("x", "float32", shape)
        trainer = g.trainer(g.sum(y * y), sdfuse.Sgd(0.5), target=target)
        for _ in range(2):
            trainer.step(x)
        trained.append(g.value("w"))
    np.testing.assert_allclose(*trained, rtol=0, atol=1e-5)
    assert not np.array_equal(trained[0], initial)
