from collections.abc import Container, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

import sdfuse
from sdfuse import Value

from .cases import Arrays, Case, Kind
from .layers import BETA1, BETA2, EPSILON, RATE, Layers
from .pretrained import Inputs
from .report import resident_bytes
from .sweep import SWEEP


class SdfuseLayers(Layers):
    def __init__(self, graph: sdfuse.Graph) -> None:
        self.g = graph

    def log_poisson(self, p: Value, w: Value, y: Value) -> Value:
        return self.g.loss.log_poisson(y, p, w)

    def hinge(self, p: Value, w: Value, y: Value) -> Value:
        return self.g.loss.hinge_loss(y, p, w)

    def cosine(self, p: Value, w: Value, y: Value) -> Value:
        return self.g.loss.cosine_distance(y, p, w, axis=1)

    def softmax_xent(self, logits: Value, labels: Value) -> Value:
        return self.g.mean(self.g.loss.sparse_softmax_cross_entropy(logits, labels))

    def mean_square(self, x: Value) -> Value:
        return self.g.mean(x * x)

    def sums_and_squares(self, x: Value, axes: Sequence[int]) -> tuple[Value, Value]:
        _, sums, squares = self.g.math.sufficient_statistics(x, axes)
        return sums, squares

    def linear(self, x: Value, w: Value, b: Value) -> Value:
        return self.g.nn.linear(x, w, b)

    def relu_layer(self, x: Value, w: Value, b: Value) -> Value:
        return self.g.nn.relu_layer(x, w, b)

    def gelu(self, x: Value) -> Value:
        return self.g.nn.gelu_erf(x)

    def layer_norm(self, x: Value, gain: Value, bias: Value) -> Value:
        return self.g.nn.layer_norm_eps(x, gain, bias)

    def attention(self, q: Value, k: Value, v: Value, causal: bool) -> Value:
        time, features = q.shape[2:]
        scores = self.g.mmul(q, k, transpose_b=True) * float(features**-0.5)
        if causal:
            scores = scores + np.triu(np.full((time, time), -np.inf, np.float32), 1)
        return self.g.nn.softmax(scores) @ v

    def conv_relu(self, x: Value, w: Value, b: Value) -> Value:
        return self.g.nn.relu(self.g.cnn.conv2d(x, w, b, nhwc=True))

    def max_pool(self, x: Value) -> Value:
        return self.g.cnn.max_pooling2d(x, 2, 2, 2, 2, nhwc=True)

    def embed(self, table: Value, indices: Value) -> Value:
        return self.g.gather(table, indices)

    def reshape(self, x: Value, shape: Sequence[int]) -> Value:
        return self.g.reshape(x, shape)

    def permute(self, x: Value, order: Sequence[int]) -> Value:
        return self.g.permute(x, order)

    def adam(self, g: Value, v: Value, m: Value, t: int) -> tuple[Value, Value, Value]:
        update, v, m = self.g.op("adam_updater", [g, v, m], [t - 1], [RATE, BETA1, BETA2, EPSILON])
        return update, v, m

    def relu(self, x: Value) -> Value:
        return self.g.nn.relu(x)

    def swept(self, op: str, **operands: Value) -> Any:
        return SWEEP[op].on_graph(self.g, *operands.values())


def rounded(arrays: Arrays) -> Arrays:
    return {name: array.astype(ml_dtypes.bfloat16) for name, array in arrays.items()}


def fetch(result: Any) -> NDArray[Any]:
    array = np.asarray(result)
    return array.astype(np.float32) if array.dtype == ml_dtypes.bfloat16 else array


def wait_for_gpu(_: object) -> None:
    sdfuse.synchronize()


def build(
    case: Case, layers: SdfuseLayers | None = None, batched: Container[str] = ()
) -> "partial[Any]":
    """The arrays that are `batched` get a first extent of -1."""
    layers = layers or SdfuseLayers(sdfuse.Graph())
    g = layers.g
    if case.in_bfloat16:
        case = replace(case, inputs=rounded(case.inputs), parameters=rounded(case.parameters))
    passed = case.inputs | (case.parameters if case.kind is Kind.GRADIENT else {})
    store = g.var if case.kind is Kind.TRAINING else g.constant
    values = {
        name: store(name, array) for name, array in case.parameters.items() if name not in passed
    }
    for name, array in passed.items():
        batch = -1 if name in batched else len(array)
        values[name] = g.placeholder(name, array.dtype, [batch, *array.shape[1:]])
    results = case.model(layers, **values)
    arrays = map(sdfuse.to_device, passed.values()) if case.target == "cuda" else passed.values()
    if case.kind is Kind.TRAINING:
        trainer = g.trainer(results, sdfuse.Adam(RATE, BETA1, BETA2, EPSILON), target=case.target)
        return partial(trainer.step, *arrays)
    gradients = list(case.parameters) if case.kind is Kind.GRADIENT else []
    return partial(g.compile(results, gradients, target=case.target), *arrays)


def load_file(path: Path, inputs: Inputs) -> "partial[Any]":
    return partial(sdfuse.load(path).compile(), *inputs.values())


def peak_memory(case: Case) -> float | None:
    """The passed arrays and all that a first call adds, over them, the results and the arena.

    None for a call of under 4 MiB, where the size of a page would decide it.
    """
    call = build(case)
    # Starts the peak anew; see proc(5).
    Path("/proc/self/clear_refs").write_text("5")
    before = resident_bytes("VmRSS")
    results = call()
    added = resident_bytes("VmHWM") - before
    compiled: Any = getattr(call.func, "__self__", call.func)
    passed: int = sum(array.nbytes for array in call.args)
    returned: int = sum(
        array.nbytes for array in (results if isinstance(results, tuple) else [results])
    )
    arena: int = compiled.explain(*call.args).arena_bytes
    planned = passed + returned + arena
    return (passed + added) / planned if planned >= 4 << 20 else None
