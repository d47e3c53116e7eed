"""Races sdfuse against its peers, and prints a Markdown table."""

import argparse
import re
import sys
from collections.abc import Iterable, Iterator

import numpy as np

from .calls import Machine, time_calls
from .cases import FAMILIES, GPU_ONLY, RACED, SWEPT, Row
from .engines import GPU_PEERS, PEERS, VARIANTS
from .first_results import time_first_results
from .gpu import time_gpu_calls
from .onnx_files import SHAPES, time_onnx_files


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="tools/race", description=__doc__)
    add = parser.add_argument
    add("rows", nargs="*", help="a family, or a family and any shape, as hinge:100x37")
    add("--sweep", action="store_true", help="single ops of every kind, in both precisions")
    add("--awkward", action="store_true", help="draw odd shapes near the rows' own")
    add("--seed", type=int, help="of the awkward shapes (default: a fresh one)")
    add("--engines", nargs="+", choices=["sdfuse", *VARIANTS, *PEERS, "cublas"])
    add("--variants", action="store_true", help=f"sdfuse against its own {', '.join(VARIANTS)}")
    add("--quick", action="store_true", help="one round of sdfuse alone")
    add("--compile", action="store_true", help="time the first result instead of a call")
    add("--onnx", action="store_true", help="real ONNX models; a row is as minilm:4x32")
    add("--rounds", type=int, default=3)
    add("--seconds", type=float, default=0.3, help="the length of one round")
    add("--peers-python", default=sys.executable, help="the Python of the peers on a GPU")
    machine = parser.add_mutually_exclusive_group(required=True)
    machine.add_argument("--limits", help="the path of the machine-limits program")
    machine.add_argument("--gpu", action="store_true", help="race on a GPU; tools/gpu gives this")
    options = parser.parse_args()
    families = SHAPES if options.onnx else FAMILIES
    for row in options.rows:
        if not re.fullmatch(rf"({'|'.join(families)})(:\d+(x\d+)*)?", row):
            parser.error(f"there is no row '{row}'; the families are {', '.join(families)}")
    if options.gpu and (options.compile or options.variants or options.onnx):
        parser.error("--compile, --onnx and --variants race on the CPU alone")
    options.engines = options.engines or ["sdfuse", *(GPU_PEERS if options.gpu else PEERS)]
    if options.gpu and not options.sweep:
        options.rows = options.rows or RACED | GPU_ONLY
    if not options.rows and not options.onnx:
        options.rows = SWEPT if options.sweep else [*RACED, "chain"] if options.compile else RACED
    if options.quick:
        options.engines, options.rounds = ["sdfuse"], 1
    if options.variants:
        options.engines = ["sdfuse", *VARIANTS]
    return options


def chosen_rows(rows: Iterable[str]) -> Iterator[Row]:
    for row in rows:
        family, _, shape = row.partition(":")
        shapes = [tuple(map(int, shape.split("x")))] if shape else FAMILIES[family].shapes
        yield from (Row(family, each) for each in shapes)


def awkward(row: Row, random: np.random.Generator) -> Row:
    shape = (n if n < 3 else round(n * random.uniform(0.7, 1.2)) | 1 for n in row.shape)
    return Row(row.family, tuple(shape))


def main() -> bool:
    options = parse_arguments()
    if options.onnx:
        return time_onnx_files(options.rows, options.rounds, options.seconds)
    rows = list(chosen_rows(options.rows))
    if options.awkward:
        seed = np.random.default_rng().integers(10**6) if options.seed is None else options.seed
        print(f"Awkward shapes of seed {seed}.")
        random = np.random.default_rng(seed)
        rows = [awkward(row, random) for row in rows]
    if options.compile:
        return time_first_results(rows)
    if options.gpu:
        return time_gpu_calls(
            rows, options.engines, options.peers_python, options.rounds, options.seconds
        )
    return time_calls(
        rows, options.engines, Machine(options.limits), options.rounds, options.seconds
    )


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
