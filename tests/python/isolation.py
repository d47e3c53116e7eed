"""Tests that need a process of their own."""

import contextlib
import ctypes
import functools
import os
import resource
import subprocess
import sys
from pathlib import Path

import pytest

MIB = 1 << 20

# A sanitizer maps terabytes, holds freed memory back and takes several times as long.
SANITIZED = hasattr(ctypes.CDLL(None), "__sanitizer_print_stack_trace")
measures_memory = pytest.mark.skipif(SANITIZED, reason="a sanitizer has its own allocator")


def isolated(test):
    """Runs the test in a new interpreter, where sdfuse neither verifies nor caches its code."""

    @functools.wraps(test)
    def run(**parameters):
        script = (
            f"import sys; sys.path.insert(0, {str(Path(__file__).parent)!r})\n"
            f"from {test.__module__} import {test.__name__} as test\n"
            f"test.__wrapped__(**{parameters!r})"
        )
        environment = os.environ | {"SDFUSE_NO_CACHE": "1", "OPENBLAS_NUM_THREADS": "1"}
        environment.pop("SDFUSE_VERIFY", None)
        subprocess.run([sys.executable, "-c", script], env=environment, check=True, timeout=3600)

    return run


def memory_in_use(kind):
    """In bytes. `kind` is VmSize or VmRSS."""
    fields = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    return int(fields[kind].split()[0]) << 10


def thread_count():
    return len(os.listdir("/proc/self/task"))


@contextlib.contextmanager
def capped(limit, value):
    before = resource.getrlimit(limit)
    resource.setrlimit(limit, before if SANITIZED else (value, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(limit, before)


def with_memory_to_spare(size):
    return capped(resource.RLIMIT_AS, memory_in_use("VmSize") + size)


def with_seconds_to_spare(seconds):
    """Of processor time. The process is killed when they run out."""
    return capped(resource.RLIMIT_CPU, int(sum(os.times()[:2])) + seconds)
