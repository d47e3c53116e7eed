"""Packs the GPU tests and the race with all that they need but the C and C++ libraries."""

import argparse
import importlib.metadata
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
MAX_BYTES = 45 << 20

TESTS = "cuda", "math", "op"
PACKAGES = "ml_dtypes", "numpy", "tqdm", "pytest", "iniconfig", "packaging", "pluggy", "pygments"
HOST_LIBRARIES = re.compile(r"lib(c|m|dl|pthread|gcc_s|stdc\+\+)\.so")
SKIPPED = shutil.ignore_patterns("__pycache__", "test", "config-*", "ensurepip", "sitecustomize.py")
USED_EXTENSIONS = "_asyncio", "_contextvars", "_ctypes.", "_json", "_multiprocessing", "_queue"
"""Python runs without its others, which would bring OpenSSL and more."""

RUN = """#!/usr/bin/env bash
# Runs the GPU tests and the race. The peers run in PEERS_PYTHON, by default the host's python3.
#
#   run [--emulate] [--no-tests] [the race's arguments]
here=$(dirname "$(realpath "$0")")
unset PYTHONHOME PYTHONPATH
exec "$here/gpu-run.sh" "$here" "$here/bin/python" "$here/tests" "$@" \\
  --peers-python "${PEERS_PYTHON:-$(command -v python3 || echo "$here/bin/python")}"
"""


def copy(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    if source.is_dir():
        shutil.copytree(source, target, ignore=SKIPPED)
    else:
        shutil.copy(source, target)


def add_python(bundle: Path) -> Path:
    """Returns the folder of its modules."""
    standard = Path(sysconfig.get_path("stdlib"))
    modules = bundle / "lib" / standard.name
    copy(Path(sys.executable), bundle / "bin/python")
    copy(standard, modules)
    for extension in (modules / "lib-dynload").iterdir():
        if not extension.name.startswith(USED_EXTENSIONS):
            extension.unlink()
    for package in PACKAGES:
        for file in importlib.metadata.files(package) or ():
            if not {"..", "__pycache__", "tests"} & set(file.parts):
                copy(Path(file.locate()), modules / file)
    return modules


def add_libraries(binary: Path, libraries: Path) -> None:
    """Copies those that it needs, and has it look there."""
    listing = subprocess.check_output(["ldd", binary], text=True)
    for name, path in re.findall(r"(\S+) => (/\S+)", listing):
        if not HOST_LIBRARIES.match(name) and not (libraries / name).exists():
            copy(Path(path), libraries / name)
    subprocess.run(["strip", binary], check=True)
    # Unlike LD_LIBRARY_PATH, this does not reach the peers' processes.
    path = f"$ORIGIN/{os.path.relpath(libraries, binary.parent)}"
    subprocess.run(["patchelf", "--force-rpath", "--set-rpath", path, binary], check=True)


def assemble(build: Path, bundle: Path) -> None:
    modules = add_python(bundle)
    copy(build / "python/sdfuse", modules / "sdfuse")
    built = "emulator/libcuda.so.1", *(f"bin/{name}-tests" for name in TESTS)
    for name in built:
        copy(build / name, bundle / name)
    extensions = *modules.glob("sdfuse/*.so"), *modules.glob("lib-dynload/*.so")
    for binary in *(bundle / name for name in built), bundle / "bin/python", *extensions:
        add_libraries(binary, bundle / "lib")
    tests = "tests/unit/cuda/test_arrays.py", "tests/unit/gpu/test_gpu_schedules.py"
    for name in "docs/gpu.md", "tests/bench/race", *tests:
        copy(ROOT / name, bundle / name)
    copy(ROOT / "tools/gpu-run.sh", bundle / "gpu-run.sh")
    (bundle / "run").write_text(RUN)
    (bundle / "run").chmod(0o755)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a build with SDFUSE_STATIC_LLVM")
    parser.add_argument("archive", type=Path)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        assemble(options.build, Path(folder) / "sdfuse-gpu")
        compress = "--use-compress-program=xz --x86 --lzma2=preset=6"
        subprocess.run(
            ["tar", compress, "-cf", options.archive, "-C", folder, "sdfuse-gpu"], check=True
        )
    size: int = options.archive.stat().st_size
    print(f"{options.archive}: {size / 2**20:.1f} MiB, of at most {MAX_BYTES >> 20}")
    return int(size > MAX_BYTES)


if __name__ == "__main__":
    sys.exit(main())
