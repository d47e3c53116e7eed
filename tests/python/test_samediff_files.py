"""Files that ND4J saved, with the values that it computed. They are not part of the project."""

import json
import re
from pathlib import Path

import numpy as np
import pytest

import sdfuse

FILES = Path(__file__).parents[3] / "shared" / "samediff-files"
pytestmark = pytest.mark.skipif(not FILES.exists(), reason=f"{FILES} is missing")

PATHS = sorted(str(path.relative_to(FILES)) for path in FILES.glob("*/*.fb"))
REFUSED = {
    "cond_true|simpleif": "'merge'",
    "while": "'exit'",
    "tensor_array": "'tensorarrayv3'",
    "lstm": "'lstmLayer'",
}


def array(entry):
    return np.reshape(entry["values"], entry["shape"])


def pattern(g, path):
    [x], [label] = g.features, g.labels
    batch, scale = (3, 1e4) if "cnn3d" in path else (2, 100)
    shape = (batch, *x.shape[1:])
    return {
        x.name: (37 * np.arange(np.prod(shape)) % 101 / scale).reshape(shape),
        label.name: np.eye(batch, label.shape[1]),
    }


def check(g, path):
    cases = json.loads((FILES / "expected.json").read_text()).get(path, [])
    refusal = next((op for names, op in REFUSED.items() if re.search(names, path)), None)
    if refusal:
        for output in [case["output"] for case in cases] or g.outputs:
            with pytest.raises(sdfuse.Error, match=refusal):
                g.compile(output)
        return
    assert cases or "moon" in path
    for case in cases:
        f = g.compile(case["output"])
        given = pattern(g, path) if case["inputs"] == "pattern" else {}
        [got] = f(**{i.name: given[i.name].astype(i.dtype) for i in f.inputs if i.name in given})
        assert got.shape == tuple(case["shape"])
        np.testing.assert_allclose(got, array(case), rtol=1e-5, atol=1e-5)


def test_all_files_are_there():
    assert len(PATHS) == 27


@pytest.mark.parametrize("path", PATHS)
def test_a_file_gives_its_values_also_when_saved_again(path, tmp_path):
    g = sdfuse.load(FILES / path)
    check(g, path)
    g.save(tmp_path / "again.fb")
    again = sdfuse.load(tmp_path / "again.fb")
    check(again, path)
    assert {name for op in again.ops for name in op.results} >= {
        name for op in g.ops for name in op.results
    }


def test_an_assertion_is_no_output():
    [result] = sdfuse.load(FILES / "imported/assert_type_rank2_int64.fb").compile()()
    np.testing.assert_array_equal(result, np.ones((2, 2), np.int64), strict=True)


def moon(name):
    rows = np.loadtxt(FILES / "training/mlp_moon" / name, delimiter=",", dtype=np.float32)
    return rows[:, 1:], np.eye(2, dtype=np.float32)[rows[:, 0].astype(int)]


@pytest.fixture
def nd4j():
    return json.loads((FILES / "training/mlp_moon/upstream_results.json").read_text())


def test_the_moon_model_has_nd4js_output_and_gradients(nd4j):
    g = sdfuse.load(FILES / "training/mlp_moon.fb")
    x, y = moon("eval.csv")
    np.testing.assert_allclose(g.compile("out")(x[:1])[0], array(nd4j["out_row0"]), atol=1e-5)
    _, *gradients = g.compile("loss", list(nd4j["gradients"]))(**{"in": x[:5], "label": y[:5]})
    for got, want in zip(gradients, nd4j["gradients"].values(), strict=True):
        np.testing.assert_allclose(got, array(want), atol=1e-5)


@pytest.mark.parametrize("saved_at", [None, 16])
def test_the_moon_model_trains_as_in_nd4j(nd4j, saved_at, tmp_path):
    g = sdfuse.load(FILES / "training/mlp_moon.fb")
    x, y = moon("train.csv")
    trainer = g.trainer()
    for step in range(32):
        if step == saved_at:
            g.save(tmp_path / "half.fb")
            g = sdfuse.load(tmp_path / "half.fb")
            trainer = g.trainer()
        trainer.step(x[32 * step :][:32], y[32 * step :][:32])
    assert trainer.iteration == 32
    for name, want in nd4j["after_32_steps"].items():
        np.testing.assert_allclose(g.value(name), array(want), atol=1e-5)


def test_adam_goes_on_from_the_saved_state():
    path = "training/mnist_adam_trained.fb"
    moves = []
    for restart in (False, True):
        g = sdfuse.load(FILES / path)
        before = g.value(g.variables[0])
        trainer = g.trainer(restart=restart)
        assert trainer.iteration == (0 if restart else 3750)
        trainer.step(*(values.astype(np.float32) for values in pattern(g, path).values()))
        moves.append(g.value(g.variables[0]) - before)
    assert not np.allclose(*moves, atol=1e-4)
