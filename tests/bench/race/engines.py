"""Runs each engine in a process of its own, since idle thread pools spin."""

import importlib
import multiprocessing
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from itertools import repeat
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from .cases import Case, Kind, NotApplicableError
from .pretrained import Inputs
from .report import resident_bytes

T = TypeVar("T")

BUILDERS = {
    "sdfuse": ("on_sdfuse", "build"),
    "dynamic": ("on_sdfuse_variants", "build_dynamic"),
    "primitives": ("on_sdfuse_variants", "build_primitives"),
    "exec_op": ("on_sdfuse_variants", "build_exec_op"),
    "torch.compile": ("on_torch", "build_compiled"),
    "eager": ("on_torch", "build_eager"),
    "cublas": ("on_torch", "build_cublas"),
    "jax": ("on_jax", "build"),
    "ort": ("on_onnx_runtime", "build"),
    "float64": ("on_torch", "build_reference"),
}
"""For each engine, the module and the function that turn a case into a call."""

VARIANTS = "dynamic", "primitives", "exec_op"
PEERS = "torch.compile", "eager", "jax", "ort"
GPU_PEERS = "torch.compile", "jax", "cublas"

PEERS_MALLOC = {
    "MALLOC_MMAP_MAX_": "0",
    "MALLOC_TRIM_THRESHOLD_": str(16 << 30),
    "MALLOC_ARENA_MAX": "1",
}
"""Keeps the peers' large results from faulting in fresh pages."""

WARM_UP_SECONDS = 0.1
"""Lets the threads of the engine before fall asleep, and this one's caches fill."""

SAMPLE_SECONDS = {"cpu": 2e-4, "cuda": 5e-3}
"""Shorter calls are timed in batches of this length, which hides the cost of the clock, and that of
waiting for a GPU at the end."""


@dataclass
class FirstCall:
    results: list[NDArray[Any]]
    seconds: float
    """To build, compile and run."""


_call: Callable[[], Any]
"""In an engine's process: the case that it has loaded."""
_target = "cpu"
_wait: Callable[[Any], object] = id
"""Takes the results of a call, and returns once they have been computed."""


def _load(engine: str, case: Case) -> FirstCall:
    global _call, _target, _wait
    name, function = BUILDERS[engine]
    module = importlib.import_module(f".{name}", __package__)
    _target = case.target
    _wait = module.wait_for_gpu if _target == "cuda" else id
    start = time.perf_counter()
    _call = getattr(module, function)(case)
    if engine == "jax":
        # So far it has only copied the arrays.
        start = time.perf_counter()
    results = _call()
    seconds = time.perf_counter() - start
    if case.kind is Kind.TRAINING:
        # The second loss shows whether the first step was right.
        results = results, _call()
    listed = results if isinstance(results, tuple | list) else [results]
    fetch = getattr(module, "fetch", np.asarray)
    return FirstCall([fetch(result) for result in listed], seconds)


def _load_file(engine: str, path: Path, inputs: Inputs) -> FirstCall:
    global _call
    module = importlib.import_module(f".{BUILDERS[engine][0]}", __package__)
    start = time.perf_counter()
    _call = module.load_file(path, inputs)
    results = [np.asarray(result) for result in _call()]
    return FirstCall(results, time.perf_counter() - start)


def _peak_memory(case: Case) -> float | None:
    from .on_sdfuse import peak_memory

    return peak_memory(case)


def _samples(seconds: float, calls: int) -> list[float]:
    call, samples = _call, list[float]()
    deadline = time.perf_counter() + seconds
    while (start := time.perf_counter()) < deadline or len(samples) < 3:
        for _ in repeat(None, calls - 1):
            call()
        _wait(call())
        samples.append((time.perf_counter() - start) / calls)
    return samples


def _time_round(seconds: float) -> float:
    estimate = min(_samples(WARM_UP_SECONDS, 1))
    return statistics.median(_samples(seconds, max(1, round(SAMPLE_SECONDS[_target] / estimate))))


def serve(descriptor: int) -> None:
    """An engine's process: runs each function that it is sent, until it is sent None."""
    connection = Connection(descriptor)
    while request := connection.recv():
        function, arguments = request
        try:
            connection.send(function(*arguments))
        except NotApplicableError as error:
            connection.send(error)
        except Exception as error:
            # The other side may not have the library that defines its class.
            connection.send(RuntimeError(f"{type(error).__name__}: {error}"))


class Engine:
    def __init__(self, name: str, cache: str | None = None, python: str = sys.executable) -> None:
        """sdfuse has no disk cache, unless it gets a directory for one.

        `python` may be of another version than this one, which `multiprocessing` does not allow.
        """
        self.name = name
        self._python = python
        self._environment = {"XDG_CACHE_HOME": cache} if cache else {"SDFUSE_NO_CACHE": "1"}
        if name in PEERS:
            self._environment = PEERS_MALLOC
        self._start()

    def _start(self) -> None:
        self._connection, theirs = multiprocessing.Pipe()
        program = (
            f"import sys; sys.path.append(sys.argv[1]); import {__name__} as engines; "
            "engines.serve(int(sys.argv[2]))"
        )
        with theirs:
            self._process = subprocess.Popen(
                [self._python, "-c", program, Path(__file__).parents[1], str(theirs.fileno())],
                env=os.environ | self._environment,
                pass_fds=[theirs.fileno()],
            )

    def _ask(self, function: Callable[..., T], *arguments: object) -> T:
        try:
            self._connection.send((function, arguments))
            answer: T | Exception = self._connection.recv()
        except (EOFError, OSError):
            # A crash spoils only its own row.
            status = self._process.wait()
            self._start()
            raise RuntimeError(f"its process ended with status {status}") from None
        if isinstance(answer, Exception):
            raise answer
        return answer

    def close(self) -> None:
        with suppress(OSError):
            self._connection.send(None)
        self._process.wait()

    def peak_memory(self, case: Case) -> float | None:
        return self._ask(_peak_memory, case)

    def load(self, case: Case) -> FirstCall:
        return self._ask(_load, self.name, case)

    def load_file(self, path: Path, inputs: Inputs) -> FirstCall:
        return self._ask(_load_file, self.name, path, inputs)

    def peak_resident_bytes(self) -> int:
        return self._ask(resident_bytes, "VmHWM")

    def time_round(self, seconds: float) -> float:
        """The median time of a call of the loaded case."""
        return self._ask(_time_round, seconds)
