"""An index or a label out of range is an error that names the op, in a gradient too."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from onnx_text import load, parse

import sdfuse
from sdfuse import Error

ROWS, COUNT = 5, 19
SPARSE = "sparse_softmax_cross_entropy_loss_with_logits"

# Each indexes the ROWS rows of `x` with COUNT indices.
OPS = {
    "gather": lambda g, x, i: g.gather(x, i),
    "gather_nd": lambda g, x, i: g.op("gather_nd", [x, g.reshape(i, [COUNT, 1])])[0],
    "scatter_add": lambda g, x, i: g.op("scatter_add", [x, i, np.ones((COUNT, 1), "f")])[0],
    "scatter_nd_update": lambda g, x, i: g.op(
        "scatter_nd_update", [x, g.reshape(i, [COUNT, 1]), np.ones((COUNT, 1), "f")]
    )[0],
    SPARSE: lambda g, x, i: g.op(SPARSE, [i, np.ones((COUNT, 1), "f") * g.transpose(x)])[0],
    SPARSE + "_grad": lambda g, x, i: g.op(
        SPARSE + "_grad", [i, np.ones((COUNT, 1), "f") * g.transpose(x)]
    )[0],
}

COLUMN = "s = Constant<value_ints = [-1, 1]>() c = Reshape(i, s) "
UPDATES = "u = CastLike(c, x) "
SCORES = "t = Transpose(x) u = CastLike(c, x) p = Add(t, u) "
ONNX_NODES = {
    "Gather": "y = Gather(x, i)",
    "GatherElements": COLUMN + "y = GatherElements(x, c)",
    "GatherND": COLUMN + "y = GatherND(x, c)",
    "ScatterElements": COLUMN + UPDATES + 'y = ScatterElements<reduction = "add">(x, c, u)',
    "ScatterND": COLUMN + UPDATES + 'y = ScatterND<reduction = "add">(x, c, u)',
    "NegativeLogLikelihoodLoss": COLUMN + SCORES + "y = NegativeLogLikelihoodLoss(p, i)",
    "SoftmaxCrossEntropyLoss": COLUMN + SCORES + "y = SoftmaxCrossEntropyLoss(p, i)",
}


def check(f, name, dtype, lowest=0):
    """The wrong index takes the first place, one in a whole vector, and the last."""
    x, right = np.ones((ROWS, 1), np.float32), (np.arange(COUNT) % ROWS).astype(dtype)
    expected = f(x, right)
    limits = np.iinfo(dtype)
    # 2**32 + 1 would be in range if it were narrowed.
    for wrong in {ROWS, lowest - 1, 2**32 + 1, limits.min, limits.max} - {0}:
        for place in (0, 9, COUNT - 1) if limits.min <= wrong <= limits.max else ():
            indices = right.copy()
            indices[place] = wrong
            with pytest.raises(Error, match=rf"\b{name}(_grad)?\b.*(out of range|not one of)"):
                f(x, indices)
    assert_array_equal(f(x, right)[0], expected[0])


@pytest.mark.parametrize("dtype", ["uint8", "int32", "int64"])
@pytest.mark.parametrize("name", OPS)
def test_an_op_and_its_gradient(g, name, dtype):
    x, indices = g.placeholder("x", "float32", [-1, 1]), g.placeholder("i", dtype, [COUNT])
    y = OPS[name](g, x, indices)
    check(g.compile(y), name, dtype)
    check(g.compile(g.grad(y, [x])), name, dtype)


@pytest.mark.parametrize("dtype", ["int32", "int64"])
@pytest.mark.parametrize("name", ONNX_NODES)
def test_an_onnx_node_and_its_gradient(name, dtype):
    g = load(parse(f"(float[N, 1] x, {dtype}[{COUNT}] i) => (float y) {{ {ONNX_NODES[name]} }}"))
    lowest = 0 if name.endswith("Loss") else -ROWS
    check(g.compile(), name, dtype, lowest)
    check(g.compile(g.grad("y", ["x"])), name, dtype, lowest)


def test_no_index_is_in_range_of_an_empty_axis(g):
    f = g.compile(g.gather(g.placeholder("x", "float32", [-1]), g.placeholder("i", "int64", [-1])))
    nothing = np.zeros(0, np.float32)
    assert f(nothing, [])[0].shape == (0,)
    with pytest.raises(Error, match="gather: an index is out of range"):
        f(nothing, [0])


def test_constant_indices_are_checked_too():
    with pytest.raises(Error, match="gather: an index is out of range"):
        sdfuse.exec_op("gather", [np.ones(3, np.float32)], iargs=[0, 1, 3])


def test_an_index_is_checked_even_if_it_selects_nothing():
    with pytest.raises(Error, match="gather: an index is out of range"):
        sdfuse.exec_op("gather", [np.ones((3, 0), np.float32), [3]])


@pytest.mark.parametrize("dtype", ["uint8", "int32", "int64"])
def test_onehot_marks_no_class_for_an_index_out_of_range(dtype):
    indices = np.array([1, 3, np.iinfo(dtype).max, np.iinfo(dtype).min or 200], dtype)
    [marks] = sdfuse.exec_op("onehot", [indices], iargs=[-1, 3])
    assert_array_equal(marks, [[0, 1, 0], [0, 0, 0], [0, 0, 0], [0, 0, 0]])


@pytest.mark.parametrize("fuse", [True, False])
def test_a_step_with_a_bad_label_changes_nothing(fuse):
    def train(*batches):
        g = sdfuse.Graph()
        rows, labels = g.placeholder("rows", "int64", [-1]), g.placeholder("labels", "int32", [-1])
        table, early = g.var("table", np.eye(4, dtype="f")), g.var("early", [1.0, 2.0])
        # Nothing but the checks keeps the update of `early` from running first.
        loss = g.sum(early * early) + g.sum(g.op(SPARSE, [labels, g.gather(table, rows)])[0])
        trainer = g.trainer(loss, sdfuse.Adam(0.1), fuse=fuse)
        for batch in batches:
            if batch is not good:
                with pytest.raises(Error, match=f"gather|{SPARSE}"):
                    trainer.step(*batch)
            else:
                trainer.step(*batch)
        return [*g.value(table).flat, *g.value(early), trainer.iteration]

    good = [0, 3], [1, 2]
    assert train(good, ([0, 4], [1, 2]), ([0, 3], [1, -1]), good) == train(good, good)
