"""Values that decide shapes may be computed from constants and from other shapes."""

import numpy as np
import pytest

import sdfuse

# Either side of every number that the formulas compare a length with.
LENGTHS = [0, 1, 2, 3, 7, 8, 9, 64, 99, 100, 101, 130]


def op(g, name, *inputs, **arguments):
    return g.op(name, list(inputs), **arguments)[0]


def scaled(g, n):
    return op(g, "cast", op(g, "cast", n, dargs=["float32"]) * 2.0, dargs=["int64"])


# Each is an end for `table[:end]`, from the length `n` of another array.
ENDS = {
    "itself": (lambda g, n: n, lambda n: n),
    "linear": (lambda g, n: n * 3 - 4, lambda n: n * 3 - 4),
    "negated": (lambda g, n: -n, lambda n: -n),
    "square": (lambda g, n: n * n, lambda n: n * n),
    "truncated": (lambda g, n: (n - 8) / 3, lambda n: int((n - 8) / 3)),
    "floored": (lambda g, n: op(g, "floordiv", n - 8, 3), lambda n: (n - 8) // 3),
    "modulo": (lambda g, n: op(g, "floormod", n, 7), lambda n: n % 7),
    "least": (lambda g, n: op(g, "minimum", n, 100), lambda n: min(n, 100)),
    "unbounded": (lambda g, n: op(g, "minimum", n, 2**63 - 1), lambda n: n),
    "distance": (lambda g, n: op(g, "abs", n - 100), lambda n: abs(n - 100)),
    "chosen": (
        lambda g, n: op(g, "select", op(g, "equals", n, 8), n + 5, n),
        lambda n: 13 if n == 8 else n,
    ),
    "through floats": (scaled, lambda n: 2 * n),
}


@pytest.mark.parametrize("name", ENDS)
def test_a_computed_bound_is_right_at_every_length(name):
    build, expected = ENDS[name]
    g = sdfuse.Graph()
    x = g.placeholder("x", "float32", [-1])
    table = np.arange(120, dtype=np.float32)
    end = op(g, "stack", build(g, op(g, "size", x)))
    f = g.compile([op(g, "strided_slice", g.constant("table", table), [0], end, [1])])
    for n in LENGTHS:
        np.testing.assert_array_equal(f(np.zeros(n, np.float32))[0], table[: expected(n)])


def test_tiling_and_slicing_by_another_array_s_shape():
    g = sdfuse.Graph()
    x, y = g.placeholder("x", "float32", [-1, -1]), g.placeholder("y", "float32", [2, 3])
    shape = op(g, "shape_of", x)
    f = g.compile([op(g, "slice", op(g, "tile", y, shape), shape - 1, shape)])
    small = np.arange(6, dtype=np.float32).reshape(2, 3)
    for m, n in [(1, 1), (3, 2), (4, 7)]:
        expected = np.tile(small, (m, n))[m - 1 : 2 * m - 1, n - 1 : 2 * n - 1]
        np.testing.assert_array_equal(f(np.zeros((m, n), np.float32), small)[0], expected)


def test_a_long_chain_overflows_no_stack():
    g = sdfuse.Graph()
    x = g.placeholder("x", "float32", [-1, 4])
    shape = op(g, "shape_of", x)
    for _ in range(20_000):
        shape = op(g, "identity", shape)
    assert list(op(g, "reshape", x, shape).shape) == [-1, 4]


def test_an_extent_that_must_be_even_need_not_be_zero():
    g = sdfuse.Graph()
    x = g.placeholder("x", "float32", [-1])
    f = g.compile([op(g, "reshape", x, [2, -1]) + 1])
    np.testing.assert_array_equal(f(np.float32([0, 1, 2, 3]))[0], [[1, 2], [3, 4]])


def test_a_fill_a_broadcast_and_a_split_follow_a_dynamic_shape(g):
    x = g.placeholder("x", "float32", [-1, 3])
    shape = g.shape(x)
    twos = g.fill(shape, "int32", 2)
    rows = g.broadcast_to(np.float32([1, 2, 3]), shape)
    first, others = g.split_v(x, shape * [1, 0] + [-1, 1], 2)
    f = g.compile([twos, rows, first, others])
    for length in (1, 4, 9):
        xs = np.arange(3 * length, dtype=np.float32).reshape(length, 3)
        expected = np.full(xs.shape, 2, np.int32), np.tile(np.float32([1, 2, 3]), (length, 1))
        for got, want in zip(f(xs), (*expected, xs[:-1], xs[-1:]), strict=True):
            np.testing.assert_array_equal(got, want, strict=True)
