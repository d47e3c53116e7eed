"""The package as pip installs it, which is how tools/test runs the Python tests."""

import importlib.metadata
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import sdfuse

JOB = Path(__file__).with_name("job.py")
PACKAGE = Path(sdfuse.__file__).parent.resolve()
[LIBRARY] = PACKAGE.glob("libsdfuse.so*")
[MODULE] = PACKAGE.glob("_core.*.so")
EXECUTABLES = "sdfuse", "sdfuse-opt"

# Debian 12 has these wherever it has python3.
WITH_PYTHON = {"libbz2", "libc", "libcrypto", "libgcc_s", "libm", "libstdc++", "libz"}


def output(*command):
    return subprocess.check_output(command, text=True)


@pytest.mark.parametrize("binary", [MODULE, *EXECUTABLES], ids=["module", *EXECUTABLES])
def test_loads_only_what_it_brings_or_python_has(binary):
    listing = output("ldd", shutil.which(binary) or binary)
    found = dict(re.findall(r"(\S+)\.so\S* => (\S+)", listing))
    foreign = {name for name, path in found.items() if Path(path).resolve().parent != PACKAGE}
    assert "libsdfuse" in found
    assert foreign <= WITH_PYTHON


@pytest.mark.parametrize(
    "binary", [LIBRARY, MODULE, *EXECUTABLES], ids=lambda path: Path(path).name
)
def test_is_stripped_and_looks_for_libraries_only_beside_itself(binary):
    listing = output("readelf", "--wide", "--sections", "--dynamic", shutil.which(binary) or binary)
    [folders] = re.findall(r"Library r\w*path: \[(.*)\]", listing)
    assert all(folder.startswith("$ORIGIN") for folder in folders.split(":"))
    assert ".symtab" not in listing


def test_the_library_exports_only_its_api():
    names = output("nm", "--dynamic", "--defined-only", "--demangle", "-j", LIBRARY).splitlines()
    assert "sdfuse_version" in names
    ours = re.compile(r"((typeinfo|typeinfo name|vtable) for )?sdfuse(::|_)")
    assert [name for name in names if not ours.match(name) or re.search("llvm|mlir", name)] == []


def test_everything_shows_one_version():
    assert sdfuse.__version__ == importlib.metadata.version("sdfuse")
    for name in EXECUTABLES:
        assert output(name, "--version").splitlines()[0] == f"{name} {sdfuse.__version__}"
    changelog = (Path(__file__).parents[2] / "CHANGELOG.md").read_text()
    assert f"\n## {sdfuse.__version__}" in changelog


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("LICENSE", "LLVM Exceptions"),
        ("NOTICE", "The sdfuse authors"),
        ("third-party/ConvertUTF.txt", "Unicode, Inc."),
        ("third-party/common-licenses/LGPL-2.1", "LESSER GENERAL PUBLIC LICENSE"),
        ("third-party/libprotobuf.txt", "Google"),
        ("third-party/nanobind.txt", "Redistributions in binary form"),
        ("third-party/robin_map.txt", "Permission is hereby granted"),
    ],
)
def test_has_the_terms(name, words):
    assert words in importlib.metadata.distribution("sdfuse").read_text(f"licenses/{name}")


def test_the_job_runs_beside_another_llvm_and_other_protobufs(tmp_path):
    script = f"""import ctypes, runpy
ctypes.CDLL("libLLVM.so.22.1", ctypes.RTLD_GLOBAL)
import onnx, onnxruntime, torch, jax, sdfuse
assert jax.jit(jax.numpy.abs)(-1) == 1
runpy.run_path({str(JOB)!r}, run_name="__main__")

model = onnx.parser.parse_model('''<ir_version: 10, opset_import: ["": 21]>
    negate (float[1] x) => (float[1] y) {{ y = Neg(x) }}''')
onnx.save(model, "negate.onnx")
assert sdfuse.load("negate.onnx").compile()(torch.ones(1)) == (-1,)
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
