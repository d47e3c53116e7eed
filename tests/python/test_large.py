"""Tensors of more than 2^31 elements. Most of each is zero, in pages that are never written."""

import math
import mmap

import numpy as np
import pytest

import sdfuse

pytestmark = pytest.mark.slow

ROWS, COLUMNS = 2**15 + 3, 2**16 + 5
COUNT = ROWS * COLUMNS
# The first and the last element, and those on either side of the largest int32.
MARKS = {0: 1, 2**31 - 1: 2, 2**31: 3, COUNT - 1: 4}
MATRIX_MARKS = {divmod(position, COLUMNS): value for position, value in MARKS.items()}


def sparse(shape, marks, dtype=np.uint8):
    """Unlike NumPy's zeros, these take no huge page for each mark."""
    memory = mmap.mmap(-1, math.prod(shape) * np.dtype(dtype).itemsize, flags=mmap.MAP_PRIVATE)
    array = np.frombuffer(memory, dtype).reshape(shape)
    for index, value in marks.items():
        array[index] = value
    return array


def assert_sparse(array, shape, marks):
    assert array.shape == shape
    assert {index: array[index] for index in marks} == marks
    assert np.count_nonzero(array.view(f"u{array.itemsize}")) == len(marks)


@pytest.fixture(scope="module")
def vector():
    return sparse((COUNT,), MARKS)


@pytest.fixture(scope="module")
def matrix(vector):
    return vector.reshape(ROWS, COLUMNS)


@pytest.fixture(params=["static", "dynamic"])
def run(request, g):
    """Compiles `build` of a placeholder for each array, and calls it on the arrays."""

    def run(build, *arrays):
        inputs = [
            g.placeholder(f"x{i}", x.dtype, x.shape if request.param == "static" else [-1] * x.ndim)
            for i, x in enumerate(arrays)
        ]
        return g.compile([build(*inputs)])(*arrays)[0]

    return run


def test_elementwise(run, vector):
    assert_sparse(
        run(lambda x: x * x + x, vector), (COUNT,), {i: v * v + v for i, v in MARKS.items()}
    )


def test_two_bytes_to_an_element(run):
    halves = sparse((COUNT,), MARKS, np.float16)
    assert_sparse(run(lambda x: x * 0.5, halves), (COUNT,), {i: v / 2 for i, v in MARKS.items()})


def test_broadcast(g, run):
    rows, columns = {0: 1, ROWS - 1: 2}, {0: 3, COLUMNS - 1: 5}
    product = run(
        lambda a, b: g.expand_dims(a, 1) * b, sparse((ROWS,), rows), sparse((COLUMNS,), columns)
    )
    wanted = {(i, j): a * b for i, a in rows.items() for j, b in columns.items()}
    assert_sparse(product, (ROWS, COLUMNS), wanted)


@pytest.mark.parametrize("axis", [0, 1])
def test_sum_along_an_axis(g, run, matrix, axis):
    wanted = np.zeros(matrix.shape[1 - axis], np.uint8)
    for index, value in MATRIX_MARKS.items():
        wanted[index[1 - axis]] += value
    np.testing.assert_array_equal(run(lambda x: g.sum(x, [axis]), matrix), wanted)


def test_mean_divides_by_the_whole_count(g, run, vector):
    mean = run(lambda x: g.mean(g.cast_to(x, "float32")), vector)
    assert mean == pytest.approx(sum(MARKS.values()) / COUNT, rel=1e-6, abs=0)


def test_rows_of_three(g, run):
    """There are more rows than an int32 can count, and more elements than a uint32 can."""
    rows = sparse((COUNT, 3), {(i, i % 3): value for i, value in MARKS.items()})
    assert_sparse(run(lambda x: g.max(x, [1]), rows), (COUNT,), MARKS)


def test_argmax(g, run, matrix):
    assert run(g.argmax, matrix) == COUNT - 1


@pytest.mark.parametrize("reverse", [False, True])
def test_cumsum(g, run, vector, reverse):
    sums = run(lambda x: g.cumsum(x, reverse=reverse), vector)
    # From one mark to the next the sum stays the same.
    marks = sorted((COUNT - 1 - i if reverse else i, value) for i, value in MARKS.items())
    ends = [start for start, _ in marks[1:]] + [COUNT]
    total = 0
    for (start, value), end in zip(marks, ends, strict=True):
        total += value
        stretch = sums[COUNT - end : COUNT - start] if reverse else sums[start:end]
        assert stretch.min() == stretch.max() == total


def test_gather_by_large_indices(g, run, vector):
    indices = np.array([*MARKS, 1] * 7)
    np.testing.assert_array_equal(run(g.gather, vector, indices), vector[indices])


@pytest.mark.parametrize("axis", [0, 1])
def test_gather_by_int32_indices(g, run, matrix, axis):
    indices = np.array([index[axis] for index in MATRIX_MARKS] * 3, np.int32)
    gathered = run(lambda x, i: g.gather(x, i, axis), matrix, indices)
    np.testing.assert_array_equal(gathered, matrix.take(indices, axis))


def test_an_index_past_the_end_is_refused(g, run, vector):
    with pytest.raises(sdfuse.Error, match="gather"):
        run(g.gather, vector, np.array([COUNT]))


def test_scatter(g, run, vector):
    indices, updates = np.array([2**31, COUNT - 2, 2**31]), np.array([10, 20, 30], np.uint8)
    wanted = MARKS | {2**31: MARKS[2**31] + 40, COUNT - 2: 20}
    assert_sparse(run(g.scatter_add, vector, indices, updates), (COUNT,), wanted)


def test_transpose(g, run, matrix):
    wanted = {(j, i): value for (i, j), value in MATRIX_MARKS.items()}
    assert_sparse(run(g.transpose, matrix), (COLUMNS, ROWS), wanted)


def test_concatenation(g, run, vector):
    head, tail = np.array([7, 0, 8], np.uint8), np.array([9], np.uint8)
    wanted = {0: 7, 2: 8, COUNT + 3: 9} | {i + 3: value for i, value in MARKS.items()}
    assert_sparse(run(lambda *parts: g.concat(parts), head, vector, tail), (COUNT + 4,), wanted)


def test_padding(g, run, matrix):
    wanted = {(i + 1, j + 2): value for (i, j), value in MATRIX_MARKS.items()}
    padded = run(lambda x: g.nn.pad(x, [[1, 0], [2, 1]]), matrix)
    assert_sparse(padded, (ROWS + 1, COLUMNS + 3), wanted)


@pytest.mark.parametrize("transposed", [False, True])
def test_product_with_a_large_operand(g, run, transposed):
    shape = (COLUMNS, ROWS) if transposed else (ROWS, COLUMNS)
    weights = np.arange(shape[1] * 2, dtype=np.float32).reshape(-1, 2) % 251
    wanted = np.zeros((shape[0], 2), np.float32)
    for index, value in MATRIX_MARKS.items():
        row, term = index[::-1] if transposed else index
        wanted[row] += value * weights[term]
    large = sparse((ROWS, COLUMNS), MATRIX_MARKS, np.float32)
    product = run(lambda a, b: g.mmul(a, b, transpose_a=transposed), large, weights)
    np.testing.assert_array_equal(product, wanted)


def test_product_with_a_large_result(g, run):
    a = sparse((ROWS, 2), {(0, 0): 1, (ROWS - 1, 1): 2}, np.float32)
    b = sparse((2, COLUMNS), {(0, 1): 3, (1, COLUMNS - 1): 5}, np.float32)
    product = run(lambda a, b: g.cast_to(a @ b, "uint8"), a, b)
    assert_sparse(product, (ROWS, COLUMNS), {(0, 1): 3, (ROWS - 1, COLUMNS - 1): 10})


def test_dropout_does_not_repeat_its_mask(g, run, vector):
    kept = run(lambda x: g.nn.dropout(g.cast_to(x, "float32") + 1, 0.5, seed=1) > 0, vector)
    tail = kept[2**31 :]
    head = kept[: tail.size]
    # The standard deviation of each is under a thousandth.
    assert [head.mean(), tail.mean(), (head == tail).mean()] == pytest.approx([0.5] * 3, abs=0.005)
    [small] = sdfuse.exec_op("dropout", [np.ones(head.size, np.float32)], iargs=[1], targs=[0.5])
    np.testing.assert_array_equal(head, small > 0)


def test_a_strided_input(matrix):
    [flipped] = sdfuse.exec_op("identity", [matrix[::-1]])
    wanted = {(ROWS - 1 - i, j): value for (i, j), value in MATRIX_MARKS.items()}
    assert_sparse(flipped, (ROWS, COLUMNS), wanted)
