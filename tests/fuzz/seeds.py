"""Writes the files that the fuzzers start from, into a folder for each reader."""

import argparse
import os
import subprocess
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnx
import onnx.parser
from onnx.backend.test.loader import load_model_tests

import sdfuse

READERS = ["cache", "csv", "fb", "mlir", "npy", "npz", "onnx"]
MOST_BYTES = 8192

NESTED_ONNX = """<ir_version: 10, opset_import: ["": 23, "local": 1]>
model (float[N, 4] x, bool wanted) => (float[] y) <float[4] w = {1, 2, 3, 4}, int64 one = {1}> {
  scaled = local.Scale<by = 2.0>(x, w)
  size = Size(x)
  many = Greater(size, one)
  y = If(wanted) <
    then_branch = a () => (float[] z) {
      z = If(many) <then_branch = c () => (float[] u) { u = local.Scale(scaled, w) },
                    else_branch = d () => (float[] v) { v = Det(x) }>
    },
    else_branch = b () => (float[] z) <int64[1] flat = {-1}> { z = Reshape(scaled, flat) }>
}
<domain: "local", opset_import: ["": 23]>
Scale<by: float = 0.5>(x, w) => (y) {
  factor = Constant<value_float: float = @by>()
  product = Mul(x, w)
  y = Mul(product, factor)
}"""


def network() -> sdfuse.Graph:
    g = sdfuse.Graph()
    x, y = g.placeholder("x", "float32", [-1, 2]), g.placeholder("y", "float32", [-1, 3])
    w = g.var("w", np.arange(6, dtype="float32").reshape(2, 3))
    g.outputs = g.nn.dropout(x @ w, 0.5).rename("out")
    g.losses = g.loss.mean_squared_error(y, "out")
    g.features, g.labels = x, y
    return g


def graphs() -> Iterator[sdfuse.Graph]:
    """What the op table lacks: training, gradients, resources, defaults and ops that wait."""
    rate = sdfuse.Schedule
    for updater in [
        sdfuse.Sgd(rate.step(0.1, 0.5, 2)),
        sdfuse.Nesterovs(rate.exponential(0.1, 0.9)),
        sdfuse.AdaGrad(rate.inverse(0.1, 0.5, 2)),
        sdfuse.RmsProp(rate.polynomial(0.1, 2, 10)),
        sdfuse.AdaDelta(),
        sdfuse.AmsGrad(rate.cosine(0.1, 10).with_warmup(3)),
    ]:
        g = network()
        trainer = g.trainer(updater=updater, l2=0.1, weight_decay=0.1, clip_norm=1)
        trainer.step(np.ones((1, 2), "float32"), np.ones((1, 3), "float32"))
        yield g
    g = network()
    g.outputs = g.grad(g.losses[0], ["w"])[0] + g.constant("large", np.ones((12, 2, 3), "float32"))
    yield g
    g = sdfuse.Graph()
    x, axis = g.placeholder("x", "float32"), g.placeholder("axis", "int64", [])
    g.set_default(x, np.ones((2, 3), "float32"))
    g.outputs = g.op("reduce_sum", [x * 2, axis])
    yield g


def onnx_models() -> Iterator[onnx.ModelProto]:
    """We write no ONNX, so most are the node tests that its own package generates."""
    yield onnx.parser.parse_model(NESTED_ONNX)
    with warnings.catch_warnings(action="ignore"):
        cases = load_model_tests(kind="node")
    for number, case in enumerate(cases):
        assert case.model
        assert case.data_sets
        if len(case.model.graph.node) > 8:
            continue
        graph = case.model.graph
        # The inputs that may decide a shape become constants, so that loading reads them.
        for given, array in list(zip(graph.input, case.data_sets[0][0], strict=False))[1:]:
            if isinstance(array, np.ndarray | np.generic) and array.ndim < 2 and array.size <= 8:
                graph.initializer.append(onnx.numpy_helper.from_array(np.array(array), given.name))
                graph.input.remove(given)
        if number % 3 == 0 and graph.input:
            for extent in graph.input[0].type.tensor_type.shape.dim:
                extent.dim_param = "n"
        yield case.model


def write_models(folder: Path) -> None:
    def save(g: sdfuse.Graph, name: str, formats: list[str]) -> None:
        for kind in formats:
            try:
                g.save(folder / kind / f"{name}.{kind}")
            except sdfuse.Error:
                # SameDiff cannot spell every graph.
                if kind != "fb":
                    raise

    subprocess.run(["write-op-seeds", folder / "fb", folder / "mlir"], check=True)
    for number, g in enumerate(graphs()):
        save(g, f"graph{number}", ["fb", "mlir"])
    for number, model in enumerate(onnx_models()):
        file = model.SerializeToString()
        g = sdfuse.load(file)
        if number > 0 and any(op.missing for op in g.ops):
            continue
        (folder / "onnx" / f"{number}.onnx").write_bytes(file)
        if number % 16 == 0:
            save(g, f"onnx{number}", ["mlir"])


def write_data(folder: Path) -> None:
    """The command's own results, and the same as other programs save them."""
    xs = np.arange(6).reshape(3, 2) * 1.5
    model, source = folder / "model.mlir", folder / "x.npy"
    np.save(source, np.trunc(xs) % 2)
    for dtype in ["bool", "uint8", "int32", "int64", "float16", "float32", "float64"]:
        g = sdfuse.Graph()
        g.outputs = [g.placeholder("x", dtype, [-1, 2])]
        g.save(model)
        for kind in ["csv", "npy", "npz"]:
            path = folder / kind / f"{dtype}.{kind}"
            subprocess.run(["sdfuse", "run", model, source, "--to", path], check=True)
    for number, dtype in enumerate([">f4", ">i2", "u8", "i1"]):
        np.save(folder / "npy" / f"foreign{number}", xs.astype(dtype).T)
    np.savez_compressed(folder / "npz" / "compressed", x=xs, y=np.zeros(500))

    table = 'Title\n# note\nx[0],x[1],"n"\n0.5,-1e3,2\n\n"1,000.25",nan,true\n'
    for number, text in enumerate(
        [table, table.replace(",", ";").replace(".", ","), table.replace(",", "  "), "0,1\n.5,2\n"]
    ):
        for encoding in ["utf-8", "utf-8-sig", "utf-16"]:
            (folder / "csv" / f"{number}-{encoding}.csv").write_text(text, encoding)


def write_cache_entries(folder: Path) -> None:
    os.environ["XDG_CACHE_HOME"] = str(folder / "home")
    g = sdfuse.Graph()
    x, rows = g.placeholder("x", "float32", [-1, -1]), g.placeholder("rows", "int64", [-1])
    for output in -x, g.gather(x, rows), g.op("concat", [x, x], iargs=[0])[0] + x:
        g.compile(output)
    for entry in (folder / "home").glob("sdfuse/*/*"):
        entry.rename(folder / "cache" / entry.name)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder.resolve()
    for reader in READERS:
        (folder / reader).mkdir(parents=True, exist_ok=True)
    write_models(folder)
    write_data(folder)
    write_cache_entries(folder)
    for reader in READERS:
        for seed in (folder / reader).iterdir():
            if seed.stat().st_size > MOST_BYTES and reader != "cache":
                seed.unlink()
        print(f"{reader}: {len(list((folder / reader).iterdir()))} seeds")


if __name__ == "__main__":
    main()
