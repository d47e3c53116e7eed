"""Measures how building, differentiating, compiling and calling grow with the size of a graph.

Each form of graph is run at a usual size and at ten times that, in a process of its own. The
table has the processor time and the memory of the larger, and their ratios to the smaller's.
"""

import argparse
import os
import resource
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import TypeVar

import numpy as np

import sdfuse
from sdfuse import Graph, Value

T = TypeVar("T")
WIDTH = 8


def weights(g: Graph, name: str, *shape: int) -> Value:
    return g.var(name, np.full(shape, 0.1, np.float32))


def chain(g: Graph, x: Value, size: int) -> list[Value]:
    for _ in range(size):
        x = g.math.abs(x) - 0.5
    return [x]


def diamonds(g: Graph, x: Value, size: int) -> list[Value]:
    for _ in range(size):
        x = (x + 1) * (x - 1)
    return [x]


def views(g: Graph, x: Value, size: int) -> list[Value]:
    for _ in range(size):
        x = g.reshape(g.transpose(x), [WIDTH, -1])
    return [x]


def fan_out(g: Graph, x: Value, size: int) -> list[Value]:
    total = g.sum(x)
    for index in range(size):
        total = total + g.sum(g.math.abs(x - index))
    return [total]


def fan_in(g: Graph, x: Value, size: int) -> list[Value]:
    return [g.math.abs(g.op("concat", [x * (index + 2) for index in range(size)], iargs=[1])[0])]


def results(g: Graph, x: Value, size: int) -> list[Value]:
    return [x * (index + 2) for index in range(size)]


def inputs(g: Graph, x: Value, size: int) -> list[Value]:
    for index in range(size):
        x = x * g.placeholder(f"x{index}", "float32", [-1, WIDTH])
    return [x]


def variables(g: Graph, x: Value, size: int) -> list[Value]:
    for index in range(size):
        x = x * weights(g, f"w{index}", WIDTH)
    return [x]


def layers(g: Graph, x: Value, size: int) -> list[Value]:
    for index in range(size):
        w, b = weights(g, f"w{index}", WIDTH, WIDTH), weights(g, f"b{index}", WIDTH)
        x = x + g.nn.relu_layer(x, w, b)
    return [x]


# With the usual size of each.
FORMS = {
    form.__name__: (form, size)
    for form, size in {
        chain: 200,
        diamonds: 100,
        views: 100,
        fan_out: 100,
        fan_in: 100,
        results: 100,
        inputs: 50,
        variables: 50,
        layers: 20,
    }.items()
}


def measure(name: str, size: int) -> dict[str, float]:
    """A graph with variables is trained with Adam. Any other gives the gradient of its input."""
    figures: dict[str, float] = {}

    def timed(phase: str, work: Callable[[], T], repeats: int = 1) -> T:
        start = time.process_time()
        for _ in range(repeats):
            result = work()
        figures[phase] = (time.process_time() - start) / repeats * 1e3
        return result

    def peak() -> float:
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024

    sdfuse.exec_op("reduce_sum", [np.ones(100, np.float32)])
    before = peak()
    g = Graph()
    x = g.placeholder("x", "float32", [-1, WIDTH])
    outputs = timed("build, ms", lambda: FORMS[name][0](g, x, size))
    timed("differentiate, ms", lambda: g.lower(outputs, g.variables or [x], stage="gradients"))
    call: Callable[..., object] = timed(
        "compile, ms",
        lambda: (
            g.trainer(outputs[0], sdfuse.Adam(), threads=1).step
            if g.variables
            else g.compile(outputs, [x], threads=1)
        ),
    )
    feed = {each.name: np.ones((4, WIDTH), np.float32) for each in reversed(g.placeholders)}
    timed("call, ms", lambda: call(**feed), repeats=50)
    figures["memory, MiB"] = peak() - before
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("forms", nargs="*", default=list(FORMS), help=", ".join(FORMS))
    parser.add_argument("--scale", type=float, default=1, help="multiplies the usual sizes")
    arguments = parser.parse_args()
    os.environ["SDFUSE_NO_CACHE"] = "1"
    for index, name in enumerate(arguments.forms):
        size = round(FORMS[name][1] * arguments.scale)
        with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
            small, large = pool.map(measure, [name] * 2, [size, 10 * size])
        if index == 0:
            print("| form | size |", " | ".join(large), "|\n" + "|---" * (len(large) + 2) + "|")
        cells = (f"{large[key]:.4g} ({large[key] / max(small[key], 1e-9):.1f}x)" for key in large)
        print(f"| `{name}` | {10 * size} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
