"""The time of a call on a GPU, with its arrays there already."""

import ctypes
import math
import sys
import time
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import replace

import sdfuse

from .calls import Outcome, least_bytes, race
from .cases import CORE, Row
from .engines import GPU_PEERS, SAMPLE_SECONDS, Engine
from .report import print_header, print_row, print_summary

RIVALS = "torch.compile", "jax"
STREAMING = "log_poisson", "hinge", "cosine", "stats", "softmax_xent"
"""The families whose large rows only the memory's bandwidth should limit."""
LARGE_BYTES = 32 << 20


class Bandwidth:
    """Times the driver's own copy from the device's memory to itself."""

    def __init__(self) -> None:
        self._driver = ctypes.CDLL("libcuda.so.1")
        device, context = ctypes.c_int(), ctypes.c_void_p()
        self._call("cuInit", 0)
        self._call("cuDeviceGet", ctypes.byref(device), 0)
        self._call("cuDevicePrimaryCtxRetain", ctypes.byref(context), device)
        self._call("cuCtxPushCurrent_v2", context)

    def _call(self, function: str, *arguments: object) -> None:
        if status := getattr(self._driver, function)(*arguments):
            raise RuntimeError(f"{function} failed with error {status}")

    def least_seconds(self, moved: int) -> float:
        """To read half of that many bytes, and write the other half."""
        size, buffers = ctypes.c_size_t(moved // 2), (ctypes.c_uint64(), ctypes.c_uint64())
        for buffer in buffers:
            self._call("cuMemAlloc_v2", ctypes.byref(buffer), size)
        best, copies = math.inf, 1
        for _ in range(6):
            start = time.perf_counter()
            for _ in range(copies):
                self._call("cuMemcpyDtoDAsync_v2", *buffers, size, None)
            self._call("cuCtxSynchronize")
            best = min(best, (time.perf_counter() - start) / copies)
            copies = math.ceil(SAMPLE_SECONDS["cuda"] / best)
        for buffer in buffers:
            self._call("cuMemFree_v2", buffer)
        return best


def time_gpu_calls(
    rows: Sequence[Row], names: Sequence[str], peers_python: str, rounds: int, seconds: float
) -> bool:
    """Prints the table, and returns whether sdfuse's results were all those of its CPU target."""
    print(f"Microseconds per call on {sdfuse.device_name()}.\n")
    print_header("Row", "Shape", *names, "Ratio", "Of bandwidth")
    bandwidth = Bandwidth()
    outcomes: dict[Row, Outcome] = {}
    large_shares = []
    with ExitStack() as stack:
        reference, *engines = (
            stack.enter_context(
                closing(Engine(name, python=peers_python if name in GPU_PEERS else sys.executable))
            )
            for name in ["sdfuse", *names]
        )
        for row in rows:
            case = row.draw()
            expected = reference.load(case).results
            on_gpu = replace(case, target="cuda")
            outcome = outcomes[row] = race(on_gpu, expected, engines, rounds, seconds)
            moved, own = least_bytes(case, expected), outcome.seconds.get("sdfuse")
            share = bandwidth.least_seconds(moved) / own if own else None
            if share and row.family in STREAMING and moved >= LARGE_BYTES:
                large_shares.append(share)
            figures = (
                f"{each:.2f}" if each else "" for each in (outcome.over_sdfuse(RIVALS), share)
            )
            print_row(*row.labels, *map(outcome.cell, names), *figures)

    def ratios(peers: Sequence[str], only_core: bool = False) -> list[float]:
        chosen = [each for row, each in outcomes.items() if row.family in CORE or not only_core]
        return [ratio for each in chosen if (ratio := each.over_sdfuse(peers))]

    print_summary("The ratio of the core families", ratios(RIVALS, only_core=True))
    print_summary("The ratio of all families", ratios(RIVALS))
    print_summary("The share of the bandwidth in large losses and statistics", large_shares)
    print_summary("The share of cuBLAS's speed", ratios(["cublas"]))
    return all("sdfuse" not in outcome.faults for outcome in outcomes.values())
