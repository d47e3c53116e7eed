"""The time to a first result, each in a new process, and the memory that the call takes."""

import tempfile
from collections.abc import Sequence
from contextlib import closing

from .cases import Row
from .engines import Engine, FirstCall
from .report import fault_in, print_header, print_row, print_summary, three_digits


def first_call(name: str, row: Row, cache: str | None = None) -> FirstCall:
    with closing(Engine(name, cache)) as engine:
        return engine.load(row.draw())


def time_first_results(rows: Sequence[Row]) -> bool:
    """Prints the table, and returns whether sdfuse's results were all right."""
    print("Milliseconds from building a graph to its first result. The peak is the memory of the")
    print("call's arrays and all that it adds, over that of its inputs, results and arena.\n")
    print_header("Row", "Shape", "sdfuse", "From disk", "jax", "Peak")
    over_jax, over_cold, seconds, is_right = [], [], {}, True
    for row in rows:
        with tempfile.TemporaryDirectory() as cache:
            cold, warm = (first_call("sdfuse", row, cache) for _ in range(2))
            with closing(Engine("sdfuse", cache)) as engine:
                peak = engine.peak_memory(row.draw())
        jax = first_call("jax", row)
        fault = fault_in(cold.results, jax.results) or fault_in(warm.results, cold.results)
        is_right &= not fault
        times = (three_digits(call.seconds * 1e3) for call in (cold, warm, jax))
        print_row(*row.labels, *times, fault or (f"{peak:.2f}" if peak else ""))
        over_jax.append(cold.seconds / jax.seconds)
        over_cold.append(warm.seconds / cold.seconds)
        seconds[row] = cold.seconds
    print_summary("sdfuse's time over JAX's", over_jax)
    print_summary("The time from disk over that with nothing cached", over_cold)
    if (short := seconds.get(Row("chain", (100,)))) and (
        long := seconds.get(Row("chain", (1000,)))
    ):
        print(f"\n1000 ops take {long / short:.1f} times as long as 100.")
    return is_right
