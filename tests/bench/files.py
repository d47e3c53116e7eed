"""Times loading, saving and `sdfuse run` as files grow, and real models through both interfaces.

    PATH=build/bin:$PATH PYTHONPATH=build/python python tests/bench/files.py

Each figure is the best of a few runs of a new process, so it includes the start of that process.
The files are in the page cache, and the compiled code is in the disk cache unless a row says so.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import sdfuse

WIDTH = 500
MODELS = Path(__file__).parents[3] / "shared/samediff-files/training"

Command = Sequence[str | Path]


@dataclass
class Cost:
    seconds: float
    cpu_seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.3f} s ({self.cpu_seconds:.3f} s CPU), {self.megabytes:.0f} MB"


# A child's peak memory starts at its parent's, so a small process stands in between.
MEASURE = """import os, subprocess, sys, time
start = time.perf_counter()
child = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL)
_, status, usage = os.wait4(child.pid, 0)
print(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
sys.exit(status != 0)"""


def measure(command: Command, runs: int, cached: bool = True) -> Cost:
    environment = {**os.environ, **({} if cached else {"SDFUSE_NO_CACHE": "1"})}
    outputs = [
        subprocess.check_output([sys.executable, "-Sc", MEASURE, *command], env=environment)
        for _ in range(runs + cached)
    ]
    return Cost(*np.min([list(map(float, output.split())) for output in outputs], axis=0))


def python(statement: str) -> Command:
    return [sys.executable, "-c", f"import numpy as np, sdfuse; {statement}"]


def save_model(path: str, megabytes: int) -> None:
    """Ten layers' worth of weights, whatever the size."""
    g = sdfuse.Graph()
    x = g.placeholder("x", "float32", [-1, WIDTH])
    shape = (WIDTH, max(1, megabytes * 10**5 // (4 * WIDTH)))
    parts = [x @ g.var(f"w{i}", sdfuse.init.normal(shape, 0, 1, seed=i)) for i in range(10)]
    g.outputs = g.op("reduce_sum", [sum(parts[1:], parts[0])], iargs=[1])[0].rename("y")
    g.save(path)


def save_chain(path: str, ops: int) -> None:
    g = sdfuse.Graph()
    x = g.placeholder("x", "float32", [-1, WIDTH])
    for _ in range(ops):
        x = x + x
    g.save(path)


def save_input(path: str, megabytes: int) -> None:
    bytes_each = 9 if path.endswith(".csv") else 4
    xs = sdfuse.init.uniform(
        (max(1, megabytes * 10**6 // (bytes_each * WIDTH)), WIDTH), 0, 1, seed=0
    )
    if path.endswith(".csv"):
        np.savetxt(path, xs, "%.6f", ",")
    elif path.endswith(".npz"):
        np.savez(path, x=xs)
    else:
        np.save(path, xs)


def growth(runs: int) -> None:
    def row(what: str, command: Callable[[int], Command]) -> None:
        costs = (measure(command(size), runs) for size in sizes)
        print(f"| {what} |", " | ".join(map(str, costs)), "|", flush=True)

    def rows_for_models(extension: str) -> None:
        for size in sizes:
            save_model(f"{size}{extension}", size)
            save_chain(f"chain{size}{extension}", size * 1000)
        row(f"`inspect`, {extension}", lambda size: ["sdfuse", "inspect", f"{size}{extension}"])
        row(
            f"`inspect`, {extension} with 1000 ops for each MB",
            lambda size: ["sdfuse", "inspect", f"chain{size}{extension}"],
        )
        row(
            f"load and save in Python, {extension}",
            lambda size: python(f"sdfuse.load('{size}{extension}').save('copy{extension}')"),
        )
        row(
            f"`run` of a model, {extension}",
            lambda size: ["sdfuse", "run", f"{size}{extension}", "0.npy", "-o", "y"],
        )

    def row_for_inputs(extension: str) -> None:
        for size in sizes:
            save_input(f"{size}{extension}", size)
        row(
            f"`run` on an input, {extension}",
            lambda size: ["sdfuse", "run", "0.mlir", f"{size}{extension}"],
        )

    sizes = [0, 10, 100]
    print("| Weights or input | Next to nothing | 10 MB | 100 MB |\n|---|---|---|---|")
    save_input("0.npy", 0)
    for extension in [".fb", ".mlir"]:
        rows_for_models(extension)
    for extension in [".npy", ".npz", ".csv"]:
        row_for_inputs(extension)


def real_models(runs: int) -> None:
    print("\n| Model | Job | The command | Python |\n|---|---|---|---|")
    rows = 10_000
    labels = np.eye(10, dtype="float32")[np.arange(rows) % 10]
    np.save("images.npy", sdfuse.init.uniform((rows, 784), 0, 1, seed=0))
    np.save("image.npy", np.load("images.npy")[:1])
    np.save("labels.npy", labels)
    for name in ["mlp_mnist.fb", "lenet_mnist.fb"]:
        model = MODELS / name
        load = f"g = sdfuse.load({str(model)!r})"
        for job, file, cached in [
            ("one image, compiled afresh", "image.npy", False),
            ("one image", "image.npy", True),
            (f"{rows} images", "images.npy", True),
        ]:
            command: Command = ["sdfuse", "run", model, file, "-o", "out", "--to", "out.npy"]
            script = f"{load}; np.save('out.npy', g.compile('out')(np.load('{file}'))[0])"
            costs = (measure(each, runs, cached) for each in [command, python(script)])
            print(f"| `{name}` | {job} |", " | ".join(map(str, costs)), "|", flush=True)
        command = ["sdfuse", "train", model, "images.npy", "labels.npy", "--quiet", "--to", "t.fb"]
        fit = "g.trainer().fit(np.load('images.npy'), np.load('labels.npy'), progress=False)"
        costs = (
            measure(each, runs) for each in [command, python(f"{load}; {fit}; g.save('t.fb')")]
        )
        print(f"| `{name}` | an epoch of them |", " | ".join(map(str, costs)), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--only", choices=["growth", "models"])
    options = parser.parse_args()
    for name in ["PATH", "PYTHONPATH"]:
        folders = os.environ.get(name, "").split(os.pathsep)
        os.environ[name] = os.pathsep.join(map(os.path.abspath, folders))
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        if options.only != "models":
            growth(options.runs)
        if options.only != "growth":
            real_models(options.runs)


if __name__ == "__main__":
    main()
