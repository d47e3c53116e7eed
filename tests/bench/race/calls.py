"""The time of a call, on each engine in turn."""

import math
import subprocess
import sys
from collections.abc import Container, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray

from .cases import CORE, FAMILIES, Case, Kind, NotApplicableError, Row
from .engines import PEERS, VARIANTS, Engine
from .report import (
    BFLOAT16_TOLERANCE,
    TOLERANCE,
    fault_in,
    print_header,
    print_row,
    print_summary,
    three_digits,
)

Results = Sequence[NDArray[Any]]


def least_bytes(case: Case, results: Results) -> int:
    """What any engine must read and write."""
    inputs = case.inputs.values()
    element_bytes = max((array.itemsize for array in inputs if array.dtype.kind == "f"), default=4)
    # A step reads and writes each parameter and its two states.
    passes = 6 if case.kind is Kind.TRAINING else 1
    moved = passes * sum(array.nbytes for array in case.parameters.values()) - case.unread_bytes
    moved += sum(array.nbytes for array in inputs)
    moved += sum(element_bytes * result.size for result in results)
    return moved // 2 if case.in_bfloat16 else moved


class Machine:
    def __init__(self, program: str) -> None:
        self._program = program
        self.peak_flops = self._measure("flops")

    def _measure(self, *arguments: object) -> float:
        return float(subprocess.check_output([self._program, *map(str, arguments)]))

    def least_seconds(self, case: Case, results: Results) -> float:
        """The least bytes over the bandwidth at that size, or the flops over the FMA peak."""
        moved = least_bytes(case, results)
        return max(moved / self._measure("bandwidth", moved), case.flops / self.peak_flops)


@dataclass
class Outcome:
    seconds: dict[str, float] = field(default_factory=dict)
    """Of the engines whose results are right."""
    faults: dict[str, str] = field(default_factory=dict)
    compile_seconds: float | None = None

    def over_sdfuse(self, engines: Sequence[str]) -> float | None:
        """The time of the fastest of `engines`."""
        times = [self.seconds[name] for name in engines if name in self.seconds]
        return min(times) / self.seconds["sdfuse"] if times and "sdfuse" in self.seconds else None

    def cell(self, engine: str) -> str:
        if engine in self.seconds:
            return three_digits(self.seconds[engine] * 1e6)
        return self.faults.get(engine, "")


def race(
    case: Case, expected: Results, engines: Sequence[Engine], rounds: int, seconds: float
) -> Outcome:
    outcome, runners = Outcome(), []
    tolerance = BFLOAT16_TOLERANCE if case.in_bfloat16 else TOLERANCE
    for engine in engines:
        try:
            first = engine.load(case)
        except NotApplicableError:
            continue
        except Exception as error:
            print(f"{engine.name} failed: {error}", file=sys.stderr)
            outcome.faults[engine.name] = "failed"
            continue
        if fault := fault_in(first.results, expected, tolerance):
            outcome.faults[engine.name] = fault
        else:
            runners.append(engine)
        if engine.name == "sdfuse":
            outcome.compile_seconds = first.seconds
    for engine in runners * rounds:
        best = outcome.seconds.get(engine.name, math.inf)
        outcome.seconds[engine.name] = min(best, engine.time_round(seconds))
    return outcome


def print_summaries(rows: Sequence[Row], outcomes: Sequence[Outcome]) -> None:
    def summarize(title: str, engines: Sequence[str], families: Container[str]) -> None:
        chosen = [each for row, each in zip(rows, outcomes, strict=True) if row.family in families]
        print_summary(title, [ratio for each in chosen if (ratio := each.over_sdfuse(engines))])

    summarize("The ratio of the core families", PEERS, CORE)
    summarize("The same without softmax_xent", PEERS, set(CORE) - {"softmax_xent"})
    summarize("The ratio of the other families", PEERS, FAMILIES.keys() - set(CORE))
    for name in VARIANTS:
        summarize(f"The time of `{name}` over sdfuse's", [name], FAMILIES)


def time_calls(
    rows: Sequence[Row], names: Sequence[str], machine: Machine, rounds: int, seconds: float
) -> bool:
    """Prints the table, and returns whether sdfuse's results were all right."""
    print(f"Microseconds per call. The FMA peak is {machine.peak_flops / 1e9:.0f} GFLOP/s.\n")
    print_header("Row", "Shape", *names, "Limit", "Ratio", "Compile (ms)")
    outcomes = []
    with ExitStack() as stack:
        reference, *engines = (
            stack.enter_context(closing(Engine(name))) for name in ["float64", *names]
        )
        for row in rows:
            case = row.draw()
            expected = reference.load(case).results
            outcomes.append(outcome := race(case, expected, engines, rounds, seconds))
            ratio = outcome.over_sdfuse(PEERS)
            print_row(
                *row.labels,
                *map(outcome.cell, names),
                three_digits(machine.least_seconds(case, expected) * 1e6),
                f"{ratio:.2f}" if ratio else "",
                f"{outcome.compile_seconds * 1e3:.0f}" if outcome.compile_seconds else "",
            )
    print_summaries(rows, outcomes)
    return all(name in PEERS for outcome in outcomes for name in outcome.faults)
