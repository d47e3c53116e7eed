"""Checking results, and printing tables."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

TOLERANCE = 1e-5
"""Of each result's relative L2 error."""
BFLOAT16_TOLERANCE = 2**-8


def fault_in(
    results: Sequence[NDArray[Any]], expected: Sequence[NDArray[Any]], tolerance: float = TOLERANCE
) -> str | None:
    worst = math.inf
    if [result.shape for result in results] == [wanted.shape for wanted in expected]:
        pairs = zip(results, expected, strict=True)
        errors = [np.linalg.norm(got - wanted) / np.linalg.norm(wanted) for got, wanted in pairs]
        worst = float(np.max(errors))
    return None if worst < tolerance else f"off by {worst:.0e}"


def resident_bytes(field: str) -> int:
    """This process's `VmRSS` or `VmHWM`; see proc(5)."""
    return 1024 * int(Path("/proc/self/status").read_text().split(f"{field}:")[1].split()[0])


def three_digits(number: float) -> str:
    return np.format_float_positional(number, precision=3, fractional=False, trim="-")


def print_row(*cells: str) -> None:
    widths = 18, 16, *[13] * (len(cells) - 2)
    print("|", " | ".join(map(str.ljust, cells, widths)), "|", flush=True)


def print_header(*titles: str) -> None:
    print_row(*titles)
    print_row(*["---"] * len(titles))


def print_summary(what: str, ratios: Sequence[float]) -> None:
    if ratios:
        print(
            f"\n{what}, in {len(ratios)} rows: geometric mean {np.exp(np.log(ratios).mean()):.2f}, "
            f"from {min(ratios):.2f} to {max(ratios):.2f}."
        )
