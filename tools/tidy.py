"""Runs clang-tidy on each source file, unless it has passed with the same inputs before."""

import argparse
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

TIDY = "clang-tidy-22"
ROOT = Path(__file__).resolve().parent.parent


def output_of(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True)


@cache
def digest(path: Path) -> bytes:
    return hashlib.sha256(path.read_bytes()).digest()


def files_read(build: Path) -> dict[Path, list[Path]]:
    """For each source of the last build: itself, and every header that it included."""
    by_source = {}
    for record in output_of("ninja", "-C", build, "-t", "deps").strip().split("\n\n"):
        files = {Path(os.path.normpath(build / line.strip())) for line in record.splitlines()[1:]}
        for source in files:
            if source.suffix in (".c", ".cpp"):
                by_source[source] = sorted(files)
    return by_source


def check(unit: dict[str, str], passed: Path) -> bool:
    # Each file is read with its own includes alone, which is also quicker for clang-tidy.
    flags = shlex.split(re.sub(r" -include-pch \S+", "", unit["command"]))[1:]
    flags.remove(unit["file"])
    run = subprocess.run(
        [TIDY, "--quiet", unit["file"], "--", *flags],
        cwd=unit["directory"],
        capture_output=True,
        text=True,
    )
    if run.returncode == 0:
        passed.touch()
    else:
        print(run.stdout + run.stderr, flush=True)
    return run.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a directory that Ninja has built in full")
    parser.add_argument("cache", type=Path, help="where to remember what has passed")
    parser.add_argument("only", type=Path, nargs="*", help="the sources to check, if not all")
    options = parser.parse_args()
    build = options.build.resolve()
    options.cache.mkdir(parents=True, exist_ok=True)

    inputs = files_read(build)
    version = output_of(TIDY, "--version")
    only = {source.resolve() for source in options.only}
    checks = []
    for unit in json.loads((build / "compile_commands.json").read_text()):
        source = Path(unit["file"])
        if not source.is_relative_to(ROOT) or source.is_relative_to(build):
            continue
        if only and source not in only:
            continue
        # The key leaves out where the clone is, so that all clones share it.
        key = hashlib.sha256((version + unit["command"].replace(str(ROOT), "")).encode())
        for path in ROOT / ".clang-tidy", *inputs[source]:
            key.update(digest(path))
        checks.append((unit, options.cache / key.hexdigest()))

    due = [(unit, mark) for unit, mark in checks if not mark.exists()]
    print(f"clang-tidy: checking {len(due)} of {len(checks)} files", flush=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(lambda pair: check(*pair), due))
    return int(not all(results))


if __name__ == "__main__":
    sys.exit(main())
