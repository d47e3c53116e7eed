"""Runs each engine in a process of its own, since idle thread pools spin."""

import importlib
import multiprocessing
import os
import statistics
import time
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from dataclasses import dataclass
from itertools import repeat
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
from numpy.typing import NDArray

from .cases import Case, Kind
from .pretrained import Inputs
from .report import resident_bytes

BUILDERS = {
    "sdfuse": ("on_sdfuse", "build"),
    "dynamic": ("on_sdfuse_variants", "build_dynamic"),
    "primitives": ("on_sdfuse_variants", "build_primitives"),
    "exec_op": ("on_sdfuse_variants", "build_exec_op"),
    "torch.compile": ("on_torch", "build_compiled"),
    "eager": ("on_torch", "build_eager"),
    "jax": ("on_jax", "build"),
    "ort": ("on_onnx_runtime", "build"),
    "float64": ("on_torch", "build_reference"),
}
"""For each engine, the module and the function that turn a case into a call."""

VARIANTS = "dynamic", "primitives", "exec_op"
PEERS = "torch.compile", "eager", "jax", "ort"

PEERS_MALLOC = {
    "MALLOC_MMAP_MAX_": "0",
    "MALLOC_TRIM_THRESHOLD_": str(16 << 30),
    "MALLOC_ARENA_MAX": "1",
}
"""Keeps the peers' large results from faulting in fresh pages."""

WARM_UP_SECONDS = 0.1
"""Lets the threads of the engine before fall asleep, and this one's caches fill."""

SAMPLE_SECONDS = 2e-4
"""Shorter calls are timed in batches of this length, which hides the clock's own cost."""


@dataclass
class FirstCall:
    results: list[NDArray[Any]]
    seconds: float
    """To build, compile and run."""


_call: Callable[[], Any]
"""In an engine's process: the case that it has loaded."""


def _load(engine: str, case: Case) -> FirstCall:
    global _call
    module, function = BUILDERS[engine]
    build = getattr(importlib.import_module(f".{module}", __package__), function)
    start = time.perf_counter()
    _call = build(case)
    if engine == "jax":
        # So far it has only copied the arrays.
        start = time.perf_counter()
    results = _call()
    seconds = time.perf_counter() - start
    if case.kind is Kind.TRAINING:
        # The second loss shows whether the first step was right.
        results = results, _call()
    listed = results if isinstance(results, tuple | list) else [results]
    return FirstCall([np.asarray(result) for result in listed], seconds)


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
        for _ in repeat(None, calls):
            call()
        samples.append((time.perf_counter() - start) / calls)
    return samples


def _time_round(seconds: float) -> float:
    estimate = min(_samples(WARM_UP_SECONDS, 1))
    return statistics.median(_samples(seconds, max(1, round(SAMPLE_SECONDS / estimate))))


class Engine:
    def __init__(self, name: str, cache: str | None = None) -> None:
        """sdfuse has no disk cache, unless it gets a directory for one."""
        self.name = name
        self._environment = {"XDG_CACHE_HOME": cache} if cache else {"SDFUSE_NO_CACHE": "1"}
        if name in PEERS:
            self._environment = PEERS_MALLOC
        self._start()

    def _start(self) -> None:
        self._process = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
        # The first task starts the process.
        with mock.patch.dict(os.environ, self._environment):
            self._process.submit(os.getpid).result()

    def close(self) -> None:
        self._process.shutdown()

    def peak_memory(self, case: Case) -> float | None:
        return self._process.submit(_peak_memory, case).result()

    def load(self, case: Case) -> FirstCall:
        try:
            return self._process.submit(_load, self.name, case).result()
        except BrokenExecutor:
            # A crash spoils only its own row.
            self._start()
            raise

    def load_file(self, path: Path, inputs: Inputs) -> FirstCall:
        return self._process.submit(_load_file, self.name, path, inputs).result()

    def peak_resident_bytes(self) -> int:
        return self._process.submit(resident_bytes, "VmHWM").result()

    def time_round(self, seconds: float) -> float:
        """The median time of a call of the loaded case."""
        return self._process.submit(_time_round, seconds).result()
