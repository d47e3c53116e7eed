"""Real ONNX models, on sdfuse and on ONNX Runtime with all its optimizations."""

import math
import tempfile
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from . import pretrained
from .engines import Engine
from .report import fault_in, print_header, print_row, print_summary, three_digits

SHAPES: dict[str, list[tuple[int, ...]]] = {
    "minilm": [(1, 16), (1, 64), (1, 128), (1, 512), (8, 16), (8, 128), (32, 64)],
    "resnet18": [(1,), (8,)],
}
"""The batch and, for MiniLM, the length."""

TOLERANCE = 1e-4


def race_file(
    path: Path, inputs: pretrained.Inputs, rounds: int, seconds: float
) -> tuple[list[str], float | None]:
    """The cells of a row, and the ratio if the results agree."""
    with closing(Engine("sdfuse")) as ours, closing(Engine("ort")) as theirs:
        engines = ours, theirs
        firsts = [engine.load_file(path, inputs) for engine in engines]
        if fault := fault_in(firsts[0].results, firsts[1].results, TOLERANCE):
            return [fault], None
        best = [math.inf, math.inf]
        for _ in range(rounds):
            best = [min(t, e.time_round(seconds)) for t, e in zip(best, engines, strict=True)]
        peaks = [engine.peak_resident_bytes() for engine in engines]
    ratio = best[1] / best[0]
    cells = [*(three_digits(time * 1e3) for time in best), f"{ratio:.2f}"]
    cells += [f"{first.seconds * 1e3:.0f}" for first in firsts]
    return cells + [f"{peak / 2**20:.0f}" for peak in peaks], ratio


def time_onnx_files(rows: Sequence[str], rounds: int, seconds: float) -> bool:
    """Prints the table, and returns whether the two engines agreed in every row."""
    print("Milliseconds per call, and from the file to the first result with nothing cached.")
    print("The peak is the resident memory of the whole process, in MiB.\n")
    pairs = [f"{what} {engine}" for what in ("First", "Peak") for engine in ("sdfuse", "ort")]
    print_header("Model", "Shape", "sdfuse", "ort", "Ratio", *pairs)
    ratios = []
    with tempfile.TemporaryDirectory() as folder:
        for row in rows or SHAPES:
            model, _, given = row.partition(":")
            is_text = model == "minilm"
            path = (
                pretrained.fetch_minilm() if is_text else pretrained.export_resnet18(Path(folder))
            )
            for shape in [tuple(map(int, given.split("x")))] if given else SHAPES[model]:
                inputs = pretrained.sentences(*shape) if is_text else pretrained.images(*shape)
                cells, ratio = race_file(path, inputs, rounds, seconds)
                print_row(model, "x".join(map(str, shape)), *cells)
                ratios.append(ratio)
    print_summary("ONNX Runtime's time over sdfuse's", [ratio for ratio in ratios if ratio])
    return all(ratios)
