"""Races sdfuse against its peers, and prints a Markdown table of microseconds per call."""

import argparse
import math
import re
import statistics
import subprocess
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .cases import FAMILIES, Case, Kind
from .engines import BUILDERS, Engine

TOLERANCE = 1e-5
"""Of each result's relative L2 error."""

RIVALS = [name for name in BUILDERS if name != "float64"]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="tools/race", description=__doc__)
    add = parser.add_argument
    add(
        "rows",
        nargs="*",
        help="a family, or a family and any shape, as hinge:100x37 (default: all)",
    )
    add("--engines", nargs="+", choices=RIVALS, default=RIVALS)
    add("--awkward", action="store_true", help="draw odd shapes near the rows' own")
    add("--seed", type=int, help="of the awkward shapes (default: a fresh one)")
    add("--rounds", type=int, default=3)
    add("--seconds", type=float, default=0.3, help="the length of one round")
    add("--quick", action="store_true", help="one round of sdfuse alone")
    add("--limits", required=True, help="the path of the machine-limits program")
    options = parser.parse_args()
    for row in options.rows:
        if not re.fullmatch(rf"({'|'.join(FAMILIES)})(:\d+(x\d+)*)?", row):
            parser.error(f"there is no row '{row}'; the families are {', '.join(FAMILIES)}")
    if options.quick:
        options.engines, options.rounds = ["sdfuse"], 1
    return options


def chosen_rows(rows: Sequence[str]) -> Iterator[tuple[str, tuple[int, ...]]]:
    for row in rows or FAMILIES:
        family, _, shape = row.partition(":")
        shapes = [tuple(map(int, shape.split("x")))] if shape else FAMILIES[family].shapes
        yield from ((family, each) for each in shapes)


def awkward(shape: Sequence[int], random: np.random.Generator) -> tuple[int, ...]:
    return tuple(n if n < 3 else round(n * random.uniform(0.7, 1.2)) | 1 for n in shape)


def worst_error(results: Sequence[NDArray[Any]], expected: Sequence[NDArray[Any]]) -> float:
    if [result.shape for result in results] != [wanted.shape for wanted in expected]:
        return math.inf
    errors = [
        np.linalg.norm(result - wanted) / np.linalg.norm(wanted)
        for result, wanted in zip(results, expected, strict=True)
    ]
    return float(np.max(errors))


def measure_machine(program: str, *arguments: object) -> float:
    return float(subprocess.check_output([program, *map(str, arguments)]))


def least_seconds(case: Case, expected: Sequence[NDArray[Any]], program: str, peak: float) -> float:
    """The case's least bytes over the bandwidth at that size, or its flops over the FMA peak."""
    parameters = sum(array.nbytes for array in case.parameters.values())
    # A step reads and writes each parameter and its two states.
    moved = parameters * (6 if case.kind is Kind.TRAINING else 1) - case.unread_bytes
    moved += sum(array.nbytes for array in case.inputs.values())
    moved += sum(4 * result.size for result in expected)
    return max(moved / measure_machine(program, "bandwidth", moved), case.flops / peak)


@dataclass
class Outcome:
    seconds: dict[str, float] = field(default_factory=dict)
    """Of the engines whose results are right."""
    faults: dict[str, str] = field(default_factory=dict)
    compile_seconds: float | None = None

    @property
    def ratio(self) -> float | None:
        peers = [seconds for name, seconds in self.seconds.items() if name != "sdfuse"]
        return min(peers) / self.seconds["sdfuse"] if peers and "sdfuse" in self.seconds else None

    def cell(self, engine: str) -> str:
        if engine in self.seconds:
            return microseconds(self.seconds[engine])
        return self.faults.get(engine, "")


def race(
    case: Case,
    expected: Sequence[NDArray[Any]],
    engines: Sequence[Engine],
    options: argparse.Namespace,
) -> Outcome:
    outcome = Outcome()
    runners = [engine for engine in engines if engine.takes_part(case)]
    for engine in runners:
        try:
            first = engine.load(case)
        except Exception as error:
            print(f"{engine.name} failed: {error}", file=sys.stderr)
            outcome.faults[engine.name] = "failed"
            continue
        if not (relative := worst_error(first.results, expected)) < TOLERANCE:
            outcome.faults[engine.name] = f"off by {relative:.0e}"
        if engine.name == "sdfuse":
            outcome.compile_seconds = first.seconds
    for _ in range(options.rounds):
        for engine in runners:
            if engine.name not in outcome.faults:
                best = outcome.seconds.get(engine.name, math.inf)
                outcome.seconds[engine.name] = min(best, engine.time_round(options.seconds))
    return outcome


def microseconds(seconds: float) -> str:
    return np.format_float_positional(seconds * 1e6, precision=3, fractional=False, trim="-")


def print_row(*cells: str) -> None:
    widths = 16, 16, *[13] * (len(cells) - 2)
    print("|", " | ".join(map(str.ljust, cells, widths)), "|", flush=True)


def main() -> int:
    options = parse_arguments()
    rows = list(chosen_rows(options.rows))
    if options.awkward:
        seed = np.random.default_rng().integers(10**6) if options.seed is None else options.seed
        print(f"Awkward shapes of seed {seed}.")
        random = np.random.default_rng(seed)
        rows = [(family, awkward(shape, random)) for family, shape in rows]
    peak = measure_machine(options.limits, "flops")
    print(f"Microseconds per call. The FMA peak is {peak / 1e9:.0f} GFLOP/s.\n")

    reference, engines = Engine("float64"), [Engine(name) for name in options.engines]
    header = "Row", "Shape", *options.engines, "Limit", "Ratio", "Compile (ms)"
    print_row(*header)
    print_row(*["---"] * len(header))
    outcomes = []
    for family, shape in rows:
        case = FAMILIES[family].draw(np.random.default_rng(0), *shape)
        expected = reference.load(case).results
        outcomes.append(outcome := race(case, expected, engines, options))
        print_row(
            family,
            "x".join(map(str, shape)),
            *map(outcome.cell, options.engines),
            microseconds(least_seconds(case, expected, options.limits, peak)),
            f"{outcome.ratio:.2f}" if outcome.ratio else "",
            f"{outcome.compile_seconds * 1e3:.0f}" if outcome.compile_seconds else "",
        )
    for engine in reference, *engines:
        engine.close()
    if ratios := [outcome.ratio for outcome in outcomes if outcome.ratio]:
        print(
            f"\nThe fastest peer's time over sdfuse's, in {len(ratios)} rows: "
            f"geometric mean {statistics.geometric_mean(ratios):.2f}, least {min(ratios):.2f}."
        )
    return int(any("sdfuse" in outcome.faults for outcome in outcomes))


if __name__ == "__main__":
    sys.exit(main())
