"""Seeded shapes that are large enough for several tiles, and odd enough for every edge of one."""

import os

import numpy as np
import onnx_text
import pytest
import torch

import sdfuse

EXTENTS = [1, 2, 3, 5, 8, 10, 13, 16, 20, 31, 37, 64, 100, 257, 600, 1031, 2500]
SEEDS = range(12)
TARGET = os.environ.get("SDFUSE_TEST_TARGET", "cpu")


@pytest.fixture(autouse=True)
def guard_pages(monkeypatch):
    monkeypatch.setenv("SDFUSE_GUARD", "1")


def draw_shape(random, rank, most=600_000):
    while np.prod(shape := random.choice(EXTENTS, rank)) > most:
        pass
    return [int(extent) for extent in shape]


def draw(random, *shape):
    return random.standard_normal(shape).astype(np.float32)


def check(random, build, reference, *arrays, constants=()):
    """Some extents are dynamic. Any number of threads must give the same bits."""
    g = sdfuse.Graph()
    dynamic = {n for array in arrays for n in array.shape if n > 1 and random.random() < 0.25}
    values = [
        g.constant(f"c{i}", array)
        if i in constants
        else g.placeholder(f"x{i}", array.dtype, [-1 if n in dynamic else n for n in array.shape])
        for i, array in enumerate(arrays)
    ]
    outputs = build(g, *values)
    passed = {f"x{i}": array for i, array in enumerate(arrays) if i not in constants}
    results = g.compile(outputs, target=TARGET)(**passed)
    alone = g.compile(outputs, target=TARGET, threads=1)(**passed)
    wanted = reference(*(a.astype(np.float64) if a.dtype == np.float32 else a for a in arrays))
    for result, serial, expected in zip(results, alone, wanted, strict=True):
        assert result.shape == expected.shape
        np.testing.assert_array_equal(result, serial)
        largest = np.abs(expected).max(where=np.isfinite(expected), initial=0)
        scale = largest + np.sqrt(max(a.size for a in arrays) / expected.size)
        np.testing.assert_allclose(result, expected, rtol=0, atol=4e-6 * scale)


@pytest.fixture(params=SEEDS)
def random(request):
    return np.random.default_rng([request.param, *request.function.__name__.encode()])


def test_maps_with_reductions(random):
    shape = draw_shape(random, random.integers(1, 5))
    axes = [[a for a in range(len(shape)) if random.random() < 0.5] or [0] for _ in range(2)]
    repeated = [n if random.random() < 0.5 else 1 for n in shape]

    def build(g, x, w):
        return [y := x * w, g.sum(y, axes[0]), g.max(y, axes[1])]

    def reference(x, w):
        return [y := x * w, y.sum(tuple(axes[0])), y.max(tuple(axes[1]))]

    check(random, build, reference, draw(random, *shape), draw(random, *repeated))


def test_transposed_operands(random):
    shape = draw_shape(random, random.integers(2, 4))
    order = np.roll(range(len(shape)), 1).tolist()
    x = draw(random, *shape)
    check(
        random,
        lambda g, x, y: [g.permute(x, order) + y],
        lambda x, y: [x.transpose(order) + y],
        x,
        draw(random, *x.transpose(order).shape),
    )


def test_rows_with_gradients(random):
    shape = draw_shape(random, random.integers(2, 4))
    axis = int(random.integers(len(shape)))

    def build(g, x, gain, incoming):
        y = g.nn.softmax(x, axis)
        return [y, *g.grad(y * gain * incoming, [x, gain])]

    def reference(x, gain, incoming):
        e = np.exp(x - x.max(axis, keepdims=True))
        y, dy = e / e.sum(axis, keepdims=True), gain * incoming
        dx = y * (dy - (y * dy).sum(axis, keepdims=True))
        return [y, dx, (y * incoming).reshape(-1, shape[-1]).sum(0)]

    check(random, build, reference, *(draw(random, *s) for s in [shape, shape[-1:], shape]))


@pytest.mark.parametrize("batch", [(), (3,)])
def test_products_with_epilogues(random, batch):
    m, k, n = draw_shape(random, 3, most=60_000_000)
    turn_a, turn_b, is_constant = (bool(flag) for flag in random.integers(2, size=3))
    a = draw(random, *batch, *((k, m) if turn_a else (m, k)))
    b = draw(random, *(batch if random.random() < 0.5 else ()), *((n, k) if turn_b else (k, n)))

    def build(g, a, b, bias):
        y = g.nn.relu(g.mmul(-a, b, transpose_a=turn_a, transpose_b=turn_b) + bias)
        return [y, g.sum(y, [-2])]

    def reference(a, b, bias):
        y = np.maximum(-(a.mT if turn_a else a) @ (b.mT if turn_b else b) + bias, 0)
        return [y, y.sum(-2)]

    check(random, build, reference, a, b, draw(random, n), constants=[1] if is_constant else [])


def test_products_with_long_sums(random):
    m, n = draw_shape(random, 2, most=600)
    k = int(random.integers(2048, 20_000))
    check(
        random,
        lambda g, a, b: [g.mmul(a, b, transpose_a=True)],
        lambda a, b: [a.T @ b],
        draw(random, k, m),
        draw(random, k, n),
    )


@pytest.mark.parametrize("turn_a", [False, True])
@pytest.mark.parametrize("turn_b", [False, True])
def test_thin_products(random, turn_a, turn_b):
    m, n = random.permutation([random.integers(2, 14), random.choice(EXTENTS)])
    k = random.choice(EXTENTS[8:])
    check(
        random,
        lambda g, a, b: [g.mmul(a, b, transpose_a=turn_a, transpose_b=turn_b)],
        lambda a, b: [(a.T if turn_a else a) @ (b.T if turn_b else b)],
        draw(random, *((k, m) if turn_a else (m, k))),
        draw(random, *((n, k) if turn_b else (k, n))),
        constants=[1] if random.random() < 0.3 else [],
    )


def test_work_on_constants_alone(random):
    m, k, n = draw_shape(random, 3, most=3_000_000)

    def build(g, x, u, v):
        w = g.concat([g.nn.softmax(u, 0), v - g.mean(v)], 1)
        return [x @ w, g.concat([g.permute(x, [1, 0]), u], 1), g.sum(w, [0])]

    def reference(x, u, v):
        w = np.hstack([np.exp(u) / np.exp(u).sum(0), v - v.mean()])
        return [x @ w, np.hstack([x.T, u]), w.sum(0)]

    arrays = draw(random, m, k), draw(random, k, n), draw(random, k, n)
    check(random, build, reference, *arrays, constants=[1, 2])


def test_running_sums_and_scattered_gradients(random):
    rows, width, lookups = draw_shape(random, 3, most=3_000_000)
    indices = random.integers(rows, size=lookups)

    def build(g, table, indices, incoming):
        [gradient] = g.grad(g.gather(table, indices) * incoming, [table])
        return [gradient, *g.op("cumsum", [incoming], [0, 0, 1])]

    def reference(table, indices, incoming):
        np.add.at(gradient := np.zeros_like(table), indices, incoming)
        return [gradient, incoming.cumsum(1)]

    check(
        random, build, reference, draw(random, rows, width), indices, draw(random, lookups, width)
    )


@pytest.mark.parametrize("columns", [10, 48, 1031])
@pytest.mark.parametrize("offset", [0, 1])
def test_results_that_bypass_the_cache(columns, offset):
    random = np.random.default_rng(columns)
    x, w = draw(random, 5_000_000 // columns, columns), draw(random, 5_000_000 // columns, 1)
    g = sdfuse.Graph()
    y = g.placeholder("x", "float32", [-1, columns]) * g.placeholder("w", "float32", [-1, 1])
    f = g.compile([y, g.sum(y)])
    out = np.zeros(x.size + 2, np.float32)
    outputs = [out[offset : offset + x.size].reshape(x.shape), np.zeros((), np.float32)]
    f.call_into(outputs, x, w)
    np.testing.assert_array_equal(outputs[0], x * w)
    assert outputs[1] == f(x, w)[1]
    assert not out[:offset].any()
    assert not out[offset + x.size :].any()


@pytest.mark.parametrize("nhwc", [False, True])
def test_windows(random, nhwc):
    batch, c, filters = (int(n) for n in random.choice([1, 3, 5, 16, 40, 150], 3))
    image = [int(n) for n in random.integers(9, 40, 2)]
    kernel, strides, padding, dilation = random.integers(
        [1, 1, 0, 1], [6, 3, 3, 3], (2, 4)
    ).T.tolist()
    x, w = draw(random, min(batch, 3), c, *image), draw(random, filters, c, *kernel)
    order = [0, 2, 3, 1] if nhwc else [0, 1, 2, 3]

    def build(g, x, w):
        y = g.cnn.conv2d(x, w, None, *kernel, *strides, *padding, *dilation, False, nhwc, 1)
        return [y, g.cnn.max_pooling2d(x, *kernel, *strides, nhwc=nhwc)]

    def reference(x, w):
        x = torch.tensor(x.transpose(np.argsort(order)))
        y = torch.conv2d(x, torch.tensor(w), None, strides, padding, dilation)
        return [z.numpy().transpose(order) for z in (y, torch.max_pool2d(x, kernel, strides))]

    constants = [1] if random.random() < 0.5 else []
    check(random, build, reference, x.transpose(order).copy(), w, constants=constants)


def test_constant_filters_over_padding(random):
    """Rows of padding are skipped, but an infinite weight still makes NaN of them."""
    c, filters = (int(n) for n in random.choice([33, 64, 300], 2))
    kernel, strides, padding, dilation = random.integers(
        [2, 1, 1, 1], [5, 3, 6, 3], (2, 4)
    ).T.tolist()
    x = draw(random, 2, *random.integers(7, 15, 2), c)
    w = draw(random, *kernel, c, filters) / np.float32(c)

    def build(g, x, w):
        return [g.cnn.conv2d(x, w, None, *kernel, *strides, *padding, *dilation, False, True, 0)]

    def reference(x, w):
        x = np.pad(x, [(0, 0), *((p, p) for p in padding), (0, 0)])
        x, w = torch.tensor(x).permute(0, 3, 1, 2), torch.tensor(w).permute(3, 2, 0, 1)
        return [torch.conv2d(x, w, None, strides, 0, dilation).permute(0, 2, 3, 1).numpy()]

    check(random, build, reference, x, w, constants=[1])
    w[0, 0, -1, -1] = np.inf
    check(random, build, reference, x, w, constants=[1])


@pytest.mark.parametrize("nhwc", [False, True])
def test_the_gradient_of_an_image(random, nhwc):
    c, filters = (int(n) for n in random.choice([16, 21], 2))
    kernel, dilation = random.integers(1, [5, 3], (2, 2)).T.tolist()
    padding = [
        (k - 1) * d // 2 + int(random.integers(2)) for k, d in zip(kernel, dilation, strict=True)
    ]
    x, w = draw(random, 2, c, 11, 14), draw(random, filters, c, *kernel) / np.float32(c)
    order = [0, 2, 3, 1] if nhwc else [0, 1, 2, 3]

    def build(g, x, w):
        y = g.cnn.conv2d(x, w, None, *kernel, 1, 1, *padding, *dilation, False, nhwc, 1)
        return g.grad(y * y, [x])

    def reference(x, w):
        x = torch.tensor(x.transpose(np.argsort(order)), requires_grad=True)
        torch.conv2d(x, torch.tensor(w), None, 1, padding, dilation).square().sum().backward()
        return [x.grad.numpy().transpose(order)]

    check(random, build, reference, x.transpose(order).copy(), w)


def test_convolutions_with_many_channels(random):
    """Channels that come first are moved last inside the function, gradients included."""
    batch, side = int(random.integers(1, 4)), int(random.integers(7, 15))
    c0, c1, c2 = (int(n) for n in random.choice([3, 16, 21, 40], 3))
    stride = int(random.integers(1, 3))
    arrays = [
        draw(random, *shape) / np.sqrt(np.prod(shape[1:]), dtype=np.float32)
        for shape in [(batch, c0, side, side + 2), (c1, c0, 3, 3), (c2, 2 * c1, 3, 2), (c1,)]
    ]

    def build(g, x, w1, w2, b):
        h = g.cnn.conv2d(x, w1, b, 3, 3, stride, stride, 1, 1, weights_layout=1)
        h = g.concat([g.cnn.avg_pooling2d(h, 3, 3, 1, 1, 1, 1, count_padding=True), h * h], 1)
        y = g.cnn.conv2d(h, w2, None, 3, 2, weights_layout=1)
        return [y, g.sum(h, [0, 2]), *g.grad(y * y, [x, w1, w2, b])]

    def reference(*arrays):
        x, w1, w2, b = leaves = [torch.tensor(a, requires_grad=True) for a in arrays]
        h = torch.conv2d(x, w1, b, stride, 1)
        h = torch.cat([torch.nn.functional.avg_pool2d(h, 3, 1, 1), h * h], 1)
        y = torch.conv2d(h, w2)
        results = [y, h.sum([0, 2]), *torch.autograd.grad((y * y).sum(), leaves)]
        return [result.detach().numpy() for result in results]

    check(random, build, reference, *arrays)


@pytest.mark.parametrize("groups", [4, 20])
def test_grouped_convolutions(groups):
    """With 20 each channel has one filter, which makes a reduction and no product."""
    random = np.random.default_rng(groups)
    shapes = {"x": (2, 16, 9, 11), "u": (20, 16, 1, 1), "w": (20, 20 // groups, 3, 5)}
    arrays = {name: draw(random, *shape) for name, shape in shapes.items()}
    inputs = ",".join(f"float{list(shape)} {name}" for name, shape in shapes.items())
    nodes = f"h = Conv(x, u) y = Conv<group={groups}, pads=[1, 2, 1, 2]>(h, w)"
    g = onnx_text.load(onnx_text.parse(f"({inputs}) => (float[] y) {{ {nodes} }}"))
    results = g.compile([g["y"] * g["y"]], list(shapes))(**arrays)

    x, u, w = leaves = [torch.tensor(a, dtype=float, requires_grad=True) for a in arrays.values()]
    y = torch.conv2d(torch.conv2d(x, u), w, None, 1, [1, 2], 1, groups).square()
    for result, wanted in zip(results, [y, *torch.autograd.grad(y.sum(), leaves)], strict=True):
        wanted = wanted.detach().numpy()
        np.testing.assert_allclose(result, wanted, rtol=0, atol=4e-6 * np.abs(wanted).max())
