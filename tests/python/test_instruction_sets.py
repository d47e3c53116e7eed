"""Targets such as cpu:x86-64. tests/processors has the op table on each instruction set."""

import ctypes
import platform
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

import sdfuse

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="the targets are x86-64's")
needs_no_avx512 = pytest.mark.skipif(
    "avx512f" in Path("/proc/cpuinfo").read_text(), reason="this processor can run every level"
)


def compiled_library(g, path, target):
    x = g.placeholder("x", "float32", [16])
    g.outputs = [g.math.exp(x)]
    g.save(path / "model.mlir")
    command = ["sdfuse", "compile", "model.mlir", "--target", target, "--to", "libmodel.so"]
    subprocess.run(command, cwd=path, check=True)
    library = ctypes.CDLL(path / "libmodel.so")
    library.model_error.restype = ctypes.c_char_p
    return library


@pytest.mark.parametrize(
    ("level", "widest", "has_fma"),
    [("", "xmm", False), ("-v2", "xmm", False), ("-v3", "ymm", True), ("-v4", "zmm", True)],
)
def test_each_level_uses_its_own_instructions(g, level, widest, has_fma):
    x = g.placeholder("x", "float32", [64, 64])
    assembly = g.lower([g.math.exp(x @ x)], target=f"cpu:x86-64{level}", stage="asm")
    assert max(re.findall(r"%([xyz]mm)", assembly)) == widest
    assert ("vfmadd" in assembly) == has_fma


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_baseline_code_calls_no_library(g, dtype):
    x = g.placeholder("x", dtype, [64, 64])
    results = [g.op(name, [x])[0] for name in ("exp", "floor", "ceil", "rint")]
    assembly = g.lower([*results, x @ x], target="cpu:x86-64", stage="asm")
    # The runtime is reached through a table.
    assert {callee[0] for callee in re.findall(r"callq\s+(\S+)", assembly)} == {"*"}
    assert "@PLT" not in assembly
    assert set(re.findall(r"(\w+)@GOTPCREL", assembly)) == set()


def test_other_names_are_refused(g):
    x = g.placeholder("x", "float32", [2])
    with pytest.raises(sdfuse.Error, match="no instruction set 'avx2'; the choices are armv8-a, x"):
        g.compile([-x], target="cpu:avx2")
    with pytest.raises(sdfuse.Error, match="'cpu:armv8-a' is for aarch64, but this machine is x86"):
        g.lower([-x], target="cpu:armv8-a", stage="asm")


@needs_no_avx512
@pytest.mark.parametrize("shape", [[2], None])
def test_code_that_cannot_run_here_is_refused(g, shape):
    x = g.placeholder("x", "float32", shape)
    with pytest.raises(sdfuse.Error, match=r"cannot run code for x86-64-v4: it lacks avx512"):
        g.compile([-x], target="cpu:x86-64-v4")


def test_a_library_for_the_baseline_runs(g, tmp_path):
    x, y = np.linspace(-3, 3, 16, dtype="f4"), np.empty(16, "f4")
    assert compiled_library(g, tmp_path, "cpu:x86-64").model_run(x.ctypes, y.ctypes) == 0
    np.testing.assert_allclose(y, np.exp(x), rtol=1e-6)


@needs_no_avx512
def test_a_library_for_another_machine_fails_with_a_message(g, tmp_path):
    library, x = compiled_library(g, tmp_path, "cpu:x86-64-v4"), np.zeros(16, "f4")
    assert library.model_run(x.ctypes, x.copy().ctypes) != 0
    assert b"compiled for a processor with avx512" in library.model_error()
