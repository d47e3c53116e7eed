"""`load` and `save`, and the .mlir format."""

import os
import re
import resource
import signal
import subprocess
import sys
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import sdfuse
from sdfuse import Error

ROOT = Path(__file__).parents[2]
VERSION_1 = ROOT / "tests/files/version1.mlir"
XS = np.sin(np.arange(60, dtype="float32")).reshape(6, 10)
YS = np.cos(np.arange(48, dtype="float32")).reshape(6, 8)


def network():
    g = sdfuse.Graph()
    y, x = g.placeholder("y", "float32", [-1, 8]), g.placeholder("x", "float32", [-1, 10])
    w = g.var("w", np.cos(np.arange(80, dtype="float32")).reshape(10, 8))
    out = g.nn.linear(x, w, g.var("b", np.zeros(8, "float32"))).rename("out")
    error = g.nn.dropout(out, 0.75) - y
    g.outputs, g.features, g.labels = out, x, y
    g.losses = [g.op("reduce_mean", [error * error])[0], g.op("l2_loss", [w])[0] * 0.01]
    return g


def reloaded(g, tmp_path):
    g.save(tmp_path / "graph.mlir")
    return sdfuse.load(tmp_path / "graph.mlir")


def names(values):
    return [value.name for value in values]


def test_a_graph_comes_back_whole(tmp_path):
    g = network()
    g.grad(g.losses[0], "w")[0].rename("slope")
    loaded = reloaded(g, tmp_path)
    for listed in ["placeholders", "variables", "outputs", "losses", "features", "labels"]:
        assert names(getattr(loaded, listed)) == names(getattr(g, listed))
    assert [(op.op, op.results) for op in loaded.ops] == [(op.op, op.results) for op in g.ops]
    assert_array_equal(loaded.compile()(XS), g.compile()(XS))
    assert_array_equal(loaded.compile("slope")(YS, XS), g.compile("slope")(YS, XS))
    loaded.save(tmp_path / "again.mlir")
    assert (tmp_path / "again.mlir").read_text() == (tmp_path / "graph.mlir").read_text()


@pytest.mark.parametrize("size", [0, 3, 200])
def test_arrays_of_every_dtype_keep_their_bits(g, tmp_path, size):
    random = np.random.default_rng(size)
    arrays = {"bool": random.integers(2, size=size).astype(bool)}
    for dtype in map(np.dtype, ["u1", "i4", "i8", "f2", ml_dtypes.bfloat16, "f4", "f8"]):
        arrays[dtype.name] = np.frombuffer(random.bytes(size * dtype.itemsize), dtype)
    for name, array in arrays.items():
        g.var(name, array)
        g.constant(f"fixed {name}", array)
        g.set_default(g.placeholder(f"given {name}", array.dtype), array)
    loaded = reloaded(g, tmp_path)
    for name, array in arrays.items():
        for prefix in ["", "fixed ", "given "]:
            value = loaded.value(prefix + name)
            assert (value.dtype, value.tobytes()) == (array.dtype, array.tobytes())


def test_names_stay_text(g, tmp_path):
    name = 'a "b"\\ {-# \n%0 ü // ' + "(" * 200
    g.outputs = (-g.placeholder(name, "float32", [])).rename(name + "}")
    f = reloaded(g, tmp_path).compile()
    assert names([*f.inputs, *f.results]) == [name, name + "}"]


def test_deferred_ops_are_saved_as_they_wait(g, tmp_path):
    x, axis = g.placeholder("x", "float64"), g.placeholder("axis", "int64", [])
    [y] = g.op("reduce_sum", [g.nn.dropout(x, 0.5) * 0.1 + 3, axis], bargs=[True])
    g.outputs = [y, *g.grad(y, x)]
    xs = XS.astype("float64")
    for found, expected in zip(
        reloaded(g, tmp_path).compile()(xs, 1), g.compile()(xs, 1), strict=True
    ):
        assert_array_equal(found, expected, strict=True)


def test_shape_arithmetic_still_folds_away_after_loading(g, tmp_path):
    x = g.placeholder("x", "float32", [-1, -1, 6])
    [first] = g.op("slice", g.op("shape_of", [x]), iargs=[0, 2])
    g.outputs = g.op("reshape", [x, g.op("concat", [first, [2, 3]], iargs=[0])[0]])
    loaded = reloaded(g, tmp_path)
    assert not any(op.is_deferred for op in loaded.ops)
    assert loaded.compile()(XS.reshape(2, 5, 6))[0].shape == (2, 5, 2, 3)


def test_training_resumes_exactly(tmp_path):
    def start(g):
        rate = sdfuse.Schedule.cosine(0.1, 10).with_warmup(4)
        return g.trainer(updater=sdfuse.Adam(rate), weight_decay=0.1, clip_norm=0.5)

    whole, half = network(), network()
    start(whole).fit(XS, YS, epochs=2, batch_size=2, progress=False)
    start(half).fit(XS, YS, batch_size=2, progress=False)
    for resume in [sdfuse.Graph.trainer, start]:
        resumed = reloaded(half, tmp_path)
        trainer = resume(resumed)
        assert (trainer.iteration, trainer.epoch, names(trainer.inputs)) == (3, 1, ["x", "y"])
        trainer.fit(XS, YS, batch_size=2, progress=False)
        assert_array_equal(resumed.value("w"), whole.value("w"))
    assert half.trainer().iteration == 3
    assert reloaded(half, tmp_path).trainer(restart=True).iteration == 0
    assert reloaded(half, tmp_path).trainer(updater=sdfuse.Sgd()).iteration == 0
    assert start(half).iteration == 0


def test_a_rate_that_is_a_function_must_be_given_again(tmp_path):
    g = network()
    g.trainer(updater=sdfuse.Adam(lambda i: 0.1)).step(XS, YS)
    loaded = reloaded(g, tmp_path)
    with pytest.raises(Error, match=r"the learning rate was a function.*give the updater again"):
        loaded.trainer()
    assert loaded.trainer(updater=sdfuse.Adam(lambda i: 0.1)).iteration == 1


def test_what_a_graph_does_not_name_must_be_given(g):
    (g.var("w", [1.0]) * 2).rename("twice")
    with pytest.raises(Error, match="has no default; it ends in 'twice'"):
        g.compile()
    with pytest.raises(Error, match="no training configuration, so it needs an updater"):
        g.trainer("twice")
    with pytest.raises(Error, match="names no loss"):
        g.trainer(updater=sdfuse.Sgd())


def test_a_file_of_version_1_keeps_its_meaning():
    g = sdfuse.load(VERSION_1)
    w, b = g.value("w"), g.value("b")
    assert_allclose(w, np.cos(np.arange(80)).reshape(10, 8), atol=0.2)
    out, scaled = g.compile()(XS)
    assert_allclose(out, XS @ w + b, atol=1e-5)
    assert_allclose(scaled, [[1.5], [3.5]])
    trainer = g.trainer()
    assert (trainer.iteration, trainer.epoch) == (3, 1)
    trainer.step(XS, YS)
    # What the graph that wrote the file went on to.
    assert_allclose(g.value("b")[:4], [0.0278212, 0.0701828, -0.0936726, -0.0276062], atol=1e-6)


def test_a_function_written_by_hand_loads_with_the_names_in_its_text():
    g = sdfuse.load((ROOT / "docs/examples/hinge.mlir").read_bytes())
    assert (names(g.placeholders), names(g.outputs)) == (["p", "w", "y"], ["loss", "dp"])
    zeros = np.zeros((256, 1024), "float32")
    loss, dp = g.compile()(zeros, np.ones((256, 1), "float32"), zeros)
    assert loss == 1
    assert_allclose(dp, 1 / zeros.size)


def test_what_cannot_run_is_named_at_once_and_only_where_it_is_needed():
    g = sdfuse.load(b"""
        func.func @f(%x: tensor<2xf32>) {
          %a = sd.deferred "other" "first"(%x) {} : (tensor<2xf32>) -> none
          %b = sd.deferred "other" "second"(%a) {} : (none) -> tensor<*xf32>
          %c = sd.neg %x : (tensor<2xf32>) -> tensor<2xf32>
          return
        }""")
    assert [op.missing for op in g.ops] == ["the other op 'first'", "the other op 'second'", ""]
    assert_array_equal(g.compile("c")([1, 2])[0], [-1, -2])
    with pytest.raises(Error, match=r"op 'first' \(for 'a'\); the other op 'second' \(for 'b'\)"):
        g.compile(g["b"] + 1)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("format = 1", "format = 2", "format version 2, but this release reads only up to"),
        ("sd.xw_plus_b", "sd.xw_plus_c", r"line \d+: custom op 'sd.xw_plus_c' is unknown"),
        ("tensor<?x10xf32>", "tensor<?x11xf32>", r"line \d+: xw_plus_b: .* has 11 along axis 1"),
        ("keep_probability", "keep", "requires attribute 'keep_probability'"),
        ('"0x01000000', '"0x0100000000', "the resource 'array0' has 321 bytes, but its type needs"),
        ('name = "w"', 'name = "x"', "already has a value named 'x'"),
        ('labels = ["y"]', 'labels = ["z"]', "no value named 'z'"),
        ('"variable"', '"weights"', "its kind is 'weights'"),
        ('"cosine"', '"sine"', "there is no schedule 'sine'"),
        ("iteration = 3", "iteration = -3", "'iteration' is no count"),
        ("iteration = 3 : i64", "iteration = " + "[" * 100_000, "nested more than 128 deep"),
        ("tensor<?x8xf32>", "tensor<" + "1x" * 33 + "f32>", "rank 33 is beyond the limit of 32"),
        ("tensor<?x8xf32>", "tensor<9999999x9999999xf32>", r"beyond the limit of \d+ elements"),
    ],
    ids=lambda text: text[:24],
)
def test_a_damaged_file_gets_a_clear_error(old, new, message):
    text = VERSION_1.read_text()
    assert old in text
    with pytest.raises(Error, match=message):
        sdfuse.load(text.replace(old, new).encode())


def test_a_file_that_is_cut_short_or_lacks_a_word_never_crashes():
    text = VERSION_1.read_bytes().rstrip()
    for length in range(0, len(text), 13):
        with pytest.raises(Error, match="cannot load"):
            sdfuse.load(text[:length])
    refused = 0
    for word in re.finditer(rb"[%\w.]+,?", text):
        try:
            sdfuse.load(text[: word.start()] + text[word.end() :])
        except Error:
            refused += 1
    assert refused > 100


def test_bytes_that_are_not_utf8_get_our_error():
    with pytest.raises(Error, match="the name 'w\ufffd' is not UTF-8"):
        sdfuse.load(b'func.func @f(%x: tensor<f32> {sdfuse.name = "w\xff"}) { return }')


def test_what_is_no_model_is_refused(g, tmp_path):
    (tmp_path / "notes.mlir").write_text("Dear reader")
    (tmp_path / "huge").touch()
    os.truncate(tmp_path / "huge", 2**36 + 1)
    for name, message in [
        ("notes.mlir", "none of the formats"),
        ("absent", "cannot load '.*absent': No such file"),
        (".", "Is a directory"),
        ("huge", "beyond the limit"),
    ]:
        with pytest.raises(Error, match=message):
            sdfuse.load(tmp_path / name)
    (tmp_path / "huge").unlink()
    with pytest.raises(Error, match=r"its extension must be one of .*\.mlir"):
        g.save(tmp_path / "graph.txt")
    with pytest.raises(Error, match=r"cannot save .*No such file or directory"):
        g.save(tmp_path / "absent" / "graph.mlir")


def test_a_save_follows_a_link_and_keeps_the_permissions(tmp_path):
    real, link = tmp_path / "real.mlir", tmp_path / "link.mlir"
    real.touch(0o600)
    link.symlink_to(real)
    network().save(link)
    assert link.is_symlink()
    assert real.stat().st_mode & 0o777 == 0o600
    assert names(sdfuse.load(real).variables) == ["w", "b"]


@pytest.mark.parametrize("on_signal", ["SIG_IGN", "SIG_DFL"], ids=["full disk", "killed"])
def test_a_save_that_fails_halfway_leaves_the_old_file(tmp_path, on_signal):
    """A write past the limit on a file's size fails as on a full disk, or else kills the writer."""
    path = tmp_path / "graph.mlir"
    path.write_text("old")
    program = f"""if True:
        import resource, signal, sys, sdfuse
        signal.signal(signal.SIGXFSZ, signal.{on_signal})
        resource.setrlimit({resource.RLIMIT_CORE}, (0, 0))
        resource.setrlimit({resource.RLIMIT_FSIZE}, (1000, 1000))
        sdfuse.load(sys.argv[1]).save(sys.argv[2])"""
    run = subprocess.run([sys.executable, "-c", program, VERSION_1, path], capture_output=True)
    assert path.read_text() == "old"
    if on_signal == "SIG_DFL":
        assert run.returncode == -signal.SIGXFSZ
    else:
        assert re.search(rb"Error: cannot save .*: File too large", run.stderr)
        assert list(tmp_path.iterdir()) == [path]
