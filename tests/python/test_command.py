"""The `sdfuse` command, run as a user runs it."""

import csv
import ctypes
import io
import json
import os
import resource
import signal
import subprocess
import zipfile
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import sdfuse

MOON = Path(__file__).parents[3] / "shared/samediff-files/training/mlp_moon"
needs_moon = pytest.mark.skipif(not MOON.exists(), reason="../shared is missing")

W = np.array([[1, -2, 0.5], [3, 0.25, -1]], np.float32)
XS = np.array([[0.5, -1.25], [2, 3.5], [-0.75, 1000.5]], np.float32)
CLASSES = np.array([2, 0, 1])
ODD_NAME = '=a "b", */ \\ ??/\n\x1b[0m<ü>/../c'


def command(*arguments, **options):
    return subprocess.run(["sdfuse", *map(str, arguments)], capture_output=True, **options)


def output(*arguments, **options):
    run = command(*arguments, **options)
    assert run.returncode == 0, run.stderr
    return run.stdout.decode()


def error(*arguments, **options):
    run = command(*arguments, **options)
    assert (run.returncode > 0, run.stdout) == (True, b"")
    return run.stderr.decode()


def table(text):
    return np.loadtxt(io.StringIO(text), np.float32, delimiter=",", skiprows=1, ndmin=2)


def classifier():
    g = sdfuse.Graph()
    x, y = g.placeholder("x", "float32", [-1, 2]), g.placeholder("y", "float32", [-1, 3])
    out = (x @ g.var("w", W)).rename("out")
    g.outputs, g.features, g.labels = out, x, y
    g.losses = g.op("reduce_mean", [(out - y) ** 2])[0].rename("loss")
    return g


@pytest.fixture(autouse=True)
def folder(tmp_path, tmp_path_factory, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("SDFUSE_VERIFY")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.getbasetemp()))
    classifier().save("model.mlir")
    np.save("x.npy", XS)
    np.savez("data.npz", x=XS / 1000, y=CLASSES)


def test_help_version_and_mistakes():
    assert output("--version").startswith("sdfuse 0.")
    for name in ["inspect", "run", "train", "bench", "explain", "lower", "compile"]:
        assert name in output("--help")
        assert f"Examples:\n  sdfuse {name} " in output(name, "--help")
    assert "--fast" in error("run", "model.mlir", "--fast")
    assert "cannot load 'absent.fb': No such file" in error("inspect", "absent.fb")
    assert "the input 'x' (float32[-1, 2]) is missing" in error("run", "model.mlir")
    assert "no input 'z'; its inputs are 'x', 'y'" in error("run", "model.mlir", "z=x.npy")
    assert "did you mean 'out'" in error("run", "model.mlir", "x.npy", "-o", "oot")


def test_inspect_lists_a_model_and_what_cannot_run():
    report = json.loads(output("inspect", "model.mlir", "--json"))
    assert report["inputs"][0] == {
        "name": "x",
        "dtype": "float32",
        "shape": [-1, 2],
        "has_default": False,
    }
    assert [each["name"] for each in report["outputs"] + report["variables"]] == ["out", "w"]
    assert (report["ops"][0]["op"], report["unsupported"]) == ("matmul", [])
    assert "  out = matmul(x, w)\n" in output("inspect", "model.mlir")

    Path("odd.mlir").write_text(
        'func.func @f() { %a = sd.deferred "other" "loop"() {} : () -> none\n return }'
    )
    assert "cannot run:\n  the other op 'loop', for 'a'" in output("inspect", "odd.mlir")
    assert "the other op 'loop'" in error("run", "odd.mlir", "-o", "a")


def test_run_writes_each_format():
    text = output("run", "model.mlir", "-", input=Path("x.npy").read_bytes())
    assert text.startswith("out[0],out[1],out[2]\n")
    assert_array_equal(table(text), XS @ W)
    output("run", "model.mlir", "x=x.npy", "--to", "out.npy")
    assert_array_equal(np.load("out.npy"), XS @ W, strict=True)
    output("run", "model.mlir", "x.npy", "--to", "out.csv")
    assert Path("out.csv").read_text() == text

    output("run", "model.mlir", "data.npz", "--gradient", "w", "--to", "out.npz")
    residual = XS / 1000 @ W - np.eye(3)[CLASSES]
    with np.load("out.npz") as results:
        assert_allclose(results["loss"], (residual**2).mean(), rtol=1e-6)
        assert_allclose(results["w-grad"], XS.T / 1000 @ residual * 2 / 9, rtol=1e-5)
    assert "use .npz" in error("run", "model.mlir", "data.npz", "-g", "w", "--to", "out.npy")


@pytest.mark.parametrize("dtype", ["?", "i1", ">i2", "u4", "u8", ">i8", "f2", ">f4", "f8"])
def test_any_npy_of_numbers_is_converted(dtype):
    xs = np.asfortranarray(np.array([[1, 0], [2, 100], [0, 1]]).astype(dtype))
    np.savez_compressed("x.npz", xs)
    assert_array_equal(table(output("run", "model.mlir", "x.npz")), xs.astype("f4") @ W)


def test_a_faulty_array_is_refused(g):
    g.outputs = -g.placeholder("n", "int32")
    g.save("integers.mlir")
    assert "x.npy: element 0 is 0.5, which is no int32" in error("run", "integers.mlir", "x.npy")
    np.save("text.npy", ["a"])
    assert "its dtype '<U1' is none of" in error("run", "model.mlir", "text.npy")
    np.save("wide.npy", XS.T)
    assert "must have shape [-1, 2] but has [2, 3]" in error("run", "model.mlir", "wide.npy")
    for name in ["x.npy", "data.npz"]:
        whole = Path(name).read_bytes()
        for length in [7, 9, 60, len(whole) - 1]:
            Path("cut").write_bytes(whole[:length])
            assert error("run", "model.mlir", "cut").startswith("sdfuse: cut: ")
    Path("bad.npz").write_bytes(whole.replace((XS / 1000).tobytes(), XS.tobytes()))
    assert "CRC error" in error("run", "model.mlir", "bad.npz")


@pytest.mark.parametrize(
    ("dtype", "largest", "beyond"), [("float16", 65519, 65520), ("bfloat16", 3.39e38, 3.4e38)]
)
def test_a_number_beyond_a_16_bit_float_is_refused(g, dtype, largest, beyond):
    g.outputs = -g.placeholder("x", dtype, [-1])
    g.save("narrow.mlir")
    np.save("x.npy", [largest, np.inf])
    assert_allclose(table(output("run", "narrow.mlir", "x.npy")), [[-largest], [-np.inf]], 1e-3)
    np.save("x.npy", [1, -beyond])
    Path("x.csv").write_text(f"1\n{beyond}\n")
    assert f"which is no {dtype}" in error("run", "narrow.mlir", "x.npy")
    assert f"row 2, column 1: '{beyond}' is no {dtype}" in error("run", "narrow.mlir", "x.csv")


CLEAN = "0.5,-1.25\n2,3.5\n-0.75,1000.5\n"


@pytest.mark.parametrize(
    ("text", "flags"),
    [
        (CLEAN.rstrip(), []),
        (CLEAN.replace(",", "\t"), []),
        (CLEAN.replace(",", "   "), []),
        (CLEAN.replace(",", ", "), []),
        (CLEAN.replace("\n", "\r"), []),
        (CLEAN.replace("-", "\N{MINUS SIGN}"), []),
        (CLEAN.replace(",", ";").replace(".", ","), []),
        ("\ufeffSamples, May\r\n\r\nfirst;second\r\n" + CLEAN.replace(",", ";") + ";\r\n", []),
        (CLEAN.replace(",", "\t").encode("utf-16"), []),
        ("Größe,Höhe\n".encode("latin-1") + CLEAN.encode(), []),
        ('"a\nb",c\n"0,5","-1,25"\n\n2,"3,5"\n"-0,75","1000,5"\n', []),
        (",,\n," + CLEAN.replace("\n", ",\n,"), []),
        (",a,b\n0,0.5,-1.25\n1,+2,3.5\n2,-7.5e-1,1000.5\n", []),
        ("0,5;-1,25\n2;3,5\n-0,75;1.000,5\n", ["--decimal", ","]),
        ("x[1],x[0]\n-1.25,0.5\n3.5,2\n1000.5,-0.75\n", []),
        ("Run,7\n" + CLEAN, ["--skip-rows", "1"]),
        ("id,b,a\np,-1.25,0.5\nq,3.5,2\nr,1000.5,-0.75\n", ["--columns", "x=a,2"]),
        ("0.5,7,-1.25\n2,7,3.5\n-0.75,7,1000.5\n", ["--label-column", "2"]),
    ],
)
def test_a_csv_as_people_save_it_gives_the_same_result(text, flags):
    Path("x.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    assert_array_equal(table(output("run", "model.mlir", "x.csv", *flags)), XS @ W)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\n\n1,2\n3,x\n", "row 4, column 2: 'x' is not a number"),
        ("1,O.5\n3,4\n", "row 1, column 2: 'O.5' is not a number"),
        ("NA,NA\n3,4\n", "row 1, column 1: 'NA' is not a number"),
        (",2\n3,4\n", "row 1, column 1: the cell is empty"),
        ("1,2\nThe end\n", "row 2, column 1: 'The end' stands alone"),
        ("1,2\n3\n", "row 2, column 2: the cell is empty"),
        ("1,2\n3,4,5\n", "row 2, column 3: '5' is in a column that is empty in row 1"),
        ("1,1e50\n", "row 1, column 2: '1e50' is no float32"),
        ("1,2,3\n", "row 1 has 3 columns for the inputs, but 'x' takes 2"),
        ("1,234;2\n", "row 1, column 1: '1,234' may have a decimal comma or may group thousands"),
        ("1,5;2.5\n", "row 1, column 1: '1,5' has a comma, and row 1, column 2: '2.5' has a point"),
        ("0,1\n0.5,2\n", "row 1 counts from 0, so it may be a header"),
        ('1,2\n"3,4\n5,6\n', "row 2: a quote is never closed"),
        ("a,b\n", "it has no row of numbers"),
    ],
)
def test_a_faulty_or_ambiguous_csv_names_the_place(text, message):
    Path("x.csv").write_text(text)
    assert f"x.csv: {message}" in error("run", "model.mlir", "x.csv")


def test_a_header_routes_columns_to_the_inputs_that_it_names(g):
    g.outputs = g.placeholder("a", "int64", [-1]) - g.placeholder("b", "int64", [-1])
    g.save("minus.mlir")
    Path("x.csv").write_text(f"b,a\n1,{2**62 + 3}\n")
    assert output("run", "minus.mlir", "x.csv") == f"subtract\n{2**62 + 2}\n"


def test_names_stay_text(g):
    g.outputs = (-g.placeholder(ODD_NAME, "float32", [-1, 2])).rename(ODD_NAME + "2")
    g.save("odd.mlir")
    assert json.loads(output("inspect", "odd.mlir", "--json"))["inputs"][0]["name"] == ODD_NAME
    header, *rows = csv.reader(io.StringIO(output("run", "odd.mlir", f"{ODD_NAME}=x.npy")))
    assert (len(header), len(rows)) == (2, 3)
    assert header[0].startswith('\'=a "b", */')
    output("run", "odd.mlir", "x.npy", "--to", "out.npz")
    assert "/" not in zipfile.ZipFile("out.npz").namelist()[0]
    assert '=a \\"b\\", */ \\\\ ' in output("explain", "odd.mlir", "--graphviz")
    assert "\x1b" not in output("inspect", "odd.mlir") + output("explain", "odd.mlir")
    output("compile", "odd.mlir", "--to", "lib1 %$'odd.so")
    subprocess.run(
        ["cc", "-std=c99", "-Wall", "-Werror", "-fsyntax-only", "1 %$'odd.h"], check=True
    )


def test_explain_lower_and_bench():
    assert "kernel 0: product" in output("explain", "model.mlir")
    assert " us\n" in output("explain", "model.mlir", "x.npy")
    assert "sd.matmul" in output("lower", "model.mlir", "--stage", "graph")
    assert "define " in output("lower", "model.mlir", "-g", "w", "--stage", "llvm-ir")
    assert "the stages are graph, " in error("lower", "model.mlir", "--stage", "last")
    times = json.loads(output("bench", "model.mlir", "-g", "w", "--seconds", "0", "--json"))
    ratio = times["unfused"]["call_seconds"] / times["fused"]["call_seconds"]
    assert times["speedup"] == pytest.approx(ratio, rel=1e-4)
    assert "x: float32[5, 2]" in output("bench", "model.mlir", "--batch-size", 5, "--seconds", 0)


def test_training_by_flags_is_that_of_the_api_and_resumes():
    flags = ["data.npz", "--batch-size", "2", "--no-shuffle"]
    setup = ["--updater", "adam", "--learning-rate", "0.1", "--l2", "0.01"]
    output("train", "model.mlir", *flags, *setup, "--to", "half.mlir")
    run = command("train", "half.mlir", *flags, "--epochs", "2", "--to", "half.mlir")

    g = classifier()
    history = g.trainer(updater=sdfuse.Adam(0.1), l2=0.01).fit(
        XS / 1000, np.eye(3, dtype="f4")[CLASSES], epochs=3, batch_size=2, shuffle=False
    )
    assert_array_equal(sdfuse.load("half.mlir").value("w"), g.value("w"))
    assert_allclose(table(run.stdout.decode()).T, [[2, 3], history.epoch_losses[1:]], rtol=1e-5)
    assert b"epoch 2/2" in run.stderr


def test_training_that_cannot_end_well_saves_nothing():
    train = ["train", "model.mlir", "data.npz", "--to"]
    assert "give --updater" in error(*train, "out.mlir")
    assert "'absent/out.mlir': No such" in error(*train, "absent/out.mlir", "--updater", "sgd")
    g = classifier()
    g.set_default("y", [[0, 0, 1]])
    g.save("model.mlir")
    unlabelled = ["train", "model.mlir", "x.npy", "--updater", "sgd", "--to", "out.mlir"]
    assert "the input 'y' (float32[-1, 3]) is missing" in error(*unlabelled)
    steep = ["--updater", "sgd", "--learning-rate", "1e30", "--epochs", "9"]
    assert "so nothing was saved" in error(*train, "out.mlir", *steep)
    last_step = ["--updater", "sgd", "--learning-rate", "1e39", "--steps", "1"]
    assert "'w' is no longer finite, so nothing" in error(*train, "out.mlir", *last_step)
    assert "which is a folder" in error(*train, ".", "--updater", "sgd")
    assert sorted(map(str, Path().iterdir())) == ["data.npz", "model.mlir", "x.npy"]


def test_an_interrupt_saves_what_was_trained():
    flags = ["--updater", "sgd", "--epochs", "1000000000", "--to", "out.mlir"]
    with subprocess.Popen(
        ["sdfuse", "train", "model.mlir", "data.npz", *flags],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
    ) as process:
        process.stderr.readline()
        process.send_signal(signal.SIGINT)
        assert b"interrupted; saved out.mlir" in process.stderr.read()
    assert sdfuse.load("out.mlir").trainer().iteration > 0


def test_a_full_disk_is_reported_and_leaves_the_old_model():
    def fill():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    old = Path("model.mlir").read_bytes()
    train = ["train", "model.mlir", "data.npz", "--updater", "sgd", "--to", "model.mlir"]
    assert "cannot save 'model.mlir': File too large" in error(*train, preexec_fn=fill)
    for name in ["out.npy", "out.npz"]:
        assert "too large" in error("run", "model.mlir", "x.npy", "--to", name, preexec_fn=fill)
    assert Path("model.mlir").read_bytes() == old
    assert sorted(map(str, Path().iterdir())) == ["data.npz", "model.mlir", "x.npy"]
    with open("/dev/full", "w") as full:
        run = subprocess.run(["sdfuse", "run", "model.mlir", "x.npy"], stdout=full, stderr=-1)
    assert (run.returncode, run.stderr) == (1, b"sdfuse: cannot write to standard output\n")


def test_a_kill_during_a_save_leaves_a_whole_model():
    g = classifier()
    g.constant("ballast", np.zeros(4_000_000, "f4"))
    g.save("model.mlir")
    train = ["train", "model.mlir", "data.npz", "--updater", "sgd", "--to", "model.mlir"]
    with subprocess.Popen(["sdfuse", *train], stderr=subprocess.PIPE) as process:
        # The save follows the only epoch's line.
        process.stderr.readline()
        while process.poll() is None and not any(Path().glob(".sdfuse-*")):
            pass
        process.kill()
    assert sdfuse.load("model.mlir").value("ballast").size == 4_000_000


C_PROGRAM = r"""
#include "model.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int linesWith(const char *file, const char *word) {
  char line[4096];
  int count = 0;
  for (FILE *stream = fopen(file, "r"); fgets(line, sizeof line, stream);)
    count += strstr(line, word) != NULL;
  return count;
}

int main(void) {
  enum { rows = 4096 };
  static float x[rows * 64], scale[rows], out[rows * 96];
  for (int i = 0; i < rows * 64; ++i)
    x[i] = i % 17 - 8, scale[i / 64] = i / 64 % 3;
  int64_t shape[2];
  model_set_threads(2);
  if (model_shapes(rows, rows, shape) || model_run(x, rows, scale, rows, out))
    return puts(model_error());
  fwrite(out, sizeof *out, shape[0] * shape[1], fopen("out.bin", "w"));
  int failed = model_run(x, 2, scale, 3, out);
  printf("%d %s\n", failed, model_error());
  printf("%d\n", linesWith("/proc/self/maps", "LLVM") + linesWith("/proc/self/maps", "MLIR") +
                     linesWith("/proc/self/maps", "libsdfuse"));
  printf("%d\n", !linesWith("/proc/self/status", "Threads:\t1\n"));
  return 0;
}
"""


def test_a_c_program_runs_a_compiled_model_without_llvm(g):
    w = np.sin(np.arange(64 * 96, dtype="f4")).reshape(64, 96) / 8
    x, scale = g.placeholder("x", "float32", [-1, 64]), g.placeholder("scale", "float32", [-1, 1])
    g.outputs = g.op("tanh", [x @ g.var("w", w)])[0] * scale
    g.save("model.mlir")
    output("compile", "model.mlir", "--to", "libmodel.so")
    Path("main.c").write_text(C_PROGRAM)
    subprocess.run(["cc", "main.c", "-L.", "-lmodel", "-Wl,-rpath,$ORIGIN"], check=True)
    mismatch, libraries, has_threads = subprocess.check_output(["./a.out"], text=True).splitlines()

    xs = (np.arange(4096 * 64) % 17 - 8).reshape(-1, 64)
    expected = np.tanh(xs @ w) * (np.arange(4096) % 3)[:, None]
    assert_allclose(np.fromfile("out.bin", "f4").reshape(-1, 96), expected, atol=1e-5)
    assert mismatch.startswith("1 the extents do not fit")
    assert libraries == "0"
    assert has_threads == str(int(len(os.sched_getaffinity(0)) > 1))


def test_steps_show_as_the_epochs_that_they_need():
    train = ["train", "model.mlir", "data.npz", "--to", "trained.mlir", "--updater"]
    run = command(*train, "sgd", "--batch-size", "2", "--steps", "5", text=True)
    assert "epoch 3/3" in run.stderr
    assert sdfuse.load("trained.mlir").trainer().iteration == 5
    assert "adadelta has no learning rate" in error(*train, "adadelta", "--learning-rate", "1")


def test_compile_replaces_only_its_own_header():
    for _ in range(2):
        output("compile", "model.mlir", "--to", "libmodel.so")
    Path("mine.h").write_text("int mine;\n")
    assert "'mine.h' was not written by" in error("compile", "model.mlir", "--to", "libmine.so")
    assert Path("mine.h").read_text() == "int mine;\n"
    assert not Path("libmine.so").exists()


def test_compile_fixes_what_decides_a_shape_from_examples(g):
    x, axis = g.placeholder("x", "float32"), g.placeholder("axis", "int64", [])
    g.outputs = g.op("reduce_sum", [x, axis])
    g.save("sum.mlir")
    assert "an example of it is needed" in error("compile", "sum.mlir", "--to", "libsum.so")
    output("compile", "sum.mlir", "x.npy", "axis=-", "--to", "libsum.so", input=b"1")
    sums = np.empty(3, "f4")
    extents = map(ctypes.c_int64, XS.shape)
    assert ctypes.CDLL(Path("libsum.so").absolute()).sum_run(XS.ctypes, *extents, sums.ctypes) == 0
    assert_array_equal(sums, XS.sum(1))


@needs_moon
def test_the_moons_model_trains_from_its_csv_as_in_nd4j():
    expected = json.loads((MOON / "upstream_results.json").read_text())
    model, label = MOON.with_suffix(".fb"), ["--label-column", "1"]
    out = table(output("run", model, MOON / "eval.csv", *label, "-o", "out"))
    assert_allclose(out[0], expected["out_row0"]["values"], atol=1e-5)
    flags = ["--steps", "32", "--no-shuffle", "--to", "trained.fb"]
    output("train", model, MOON / "train.csv", *label, *flags)
    trained = sdfuse.load("trained.fb")
    assert trained.trainer().iteration == 32
    for name, array in expected["after_32_steps"].items():
        assert_allclose(trained.value(name).ravel(), array["values"], atol=1e-5)
