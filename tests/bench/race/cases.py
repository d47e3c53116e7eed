"""The race's workloads. Each function of `FAMILIES` draws the arrays for one shape."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from . import models
from .layers import Tensor
from .sweep import SWEEP

Arrays = dict[str, NDArray[Any]]


class NotApplicableError(Exception):
    """An engine cannot run a case."""


class Kind(Enum):
    INFERENCE = auto()
    """Returns the model's results. The parameters are constants, and ONNX Runtime takes part."""
    FORWARD = auto()
    """The same without ONNX Runtime."""
    GRADIENT = auto()
    """Returns the loss, and its gradient for each parameter. All arrays are passed in."""
    TRAINING = auto()
    """Returns the loss, and takes one Adam step on parameters that the engine keeps."""


@dataclass
class Case:
    kind: Kind
    model: Callable[..., Tensor]
    """Takes an engine's layers, and then each input and parameter by name."""
    inputs: Arrays
    parameters: Arrays = field(default_factory=dict)
    flops: int = 0
    """Those of its matrix products."""
    unread_bytes: int = 0
    """What the model need not read of its arrays."""
    in_bfloat16: bool = False
    """Whether engines round the arrays to bfloat16, which NumPy alone cannot hold."""
    target: str = "cpu"


def normal(random: Generator, *shape: int, scale: float = 1) -> NDArray[np.float32]:
    return random.standard_normal(shape, dtype=np.float32) * np.float32(scale)


def example_weights(random: Generator, rows: int) -> NDArray[np.float32]:
    weights = random.uniform(0.5, 1.5, (rows, 1)).astype(np.float32)
    weights[random.permutation(rows)[: rows // 10]] = 0
    return weights


def layer(random: Generator, name: str, *shape: int) -> Arrays:
    """Weights `[..., inputs, outputs]` and a bias."""
    scale = float(np.prod(shape[:-1])) ** -0.5
    return {
        f"w{name}": normal(random, *shape, scale=scale),
        f"b{name}": normal(random, shape[-1], scale=0.1),
    }


def dense_layers(random: Generator, widths: Sequence[int]) -> Arrays:
    layers = [layer(random, str(index), *pair) for index, pair in enumerate(pairwise(widths))]
    return {name: array for arrays in layers for name, array in arrays.items()}


def dense_flops(batch: int, widths: Sequence[int]) -> int:
    """Forward and backward, with no gradient for the first layer's input."""
    products = [2 * batch * inputs * outputs for inputs, outputs in pairwise(widths)]
    return 3 * sum(products) - products[0]


def norm_parameters(random: Generator, name: str, width: int) -> Arrays:
    return {
        f"gain{name}": 1 + normal(random, width, scale=0.1),
        f"bias{name}": normal(random, width, scale=0.1),
    }


def loss_case(name: str, random: Generator, p: NDArray[Any], y: NDArray[Any]) -> Case:
    inputs = {"w": example_weights(random, len(p)), "y": y.astype(np.float32)}
    return Case(Kind.GRADIENT, partial(models.single_layer, name), inputs, {"p": p})


def log_poisson(random: Generator, *shape: int) -> Case:
    return loss_case("log_poisson", random, normal(random, *shape), random.poisson(2, shape))


def hinge(random: Generator, *shape: int) -> Case:
    return loss_case("hinge", random, normal(random, *shape), random.integers(2, size=shape))


def cosine(random: Generator, *shape: int) -> Case:
    p, y = (x / np.linalg.norm(x, axis=1, keepdims=True) for x in normal(random, 2, *shape))
    return loss_case("cosine", random, p, y)


def stats(random: Generator, *shape: int) -> Case:
    return Case(Kind.FORWARD, models.stats, {"x": normal(random, *shape)})


def relu_layer(random: Generator, m: int, k: int, n: int) -> Case:
    model = partial(models.single_layer, "relu_layer")
    return Case(
        Kind.INFERENCE, model, {"x": normal(random, m, k)}, layer(random, "", k, n), 2 * m * k * n
    )


def bf16_layer(random: Generator, m: int, k: int, n: int) -> Case:
    return replace(relu_layer(random, m, k, n), in_bfloat16=True)


def softmax_xent(random: Generator, rows: int, classes: int) -> Case:
    model = partial(models.single_layer, "softmax_xent")
    labels = random.integers(classes, size=rows)
    return Case(Kind.GRADIENT, model, {"labels": labels}, {"logits": normal(random, rows, classes)})


def near_a_kink(x: NDArray[Any], parameters: Arrays) -> NDArray[np.bool_]:
    """The examples of `models.mlp` for which rounding alone could flip a relu's gradient."""
    near = np.zeros(len(x), np.bool_)
    hidden = x.astype(np.float64)
    for index in range(2):
        z = hidden @ parameters[f"w{index}"] + parameters[f"b{index}"]
        near |= (np.abs(z) < 1e-4).any(axis=1)
        hidden = np.maximum(z, 0)
    return near


def mlp_grad(random: Generator, batch: int, features: int, hidden: int, outputs: int) -> Case:
    widths = features, hidden, hidden, outputs
    parameters = dense_layers(random, widths)
    x = normal(random, batch, features)
    while (near := near_a_kink(x, parameters)).any():
        x[near] = normal(random, int(near.sum()), features)
    counts = random.poisson(2, (batch, outputs)).astype(np.float32)
    inputs = {"x": x, "w": example_weights(random, batch), "y": counts}
    return Case(Kind.GRADIENT, models.poisson_mlp, inputs, parameters, dense_flops(batch, widths))


def layer_norm(random: Generator, rows: int, width: int) -> Case:
    model = partial(models.single_layer, "layer_norm")
    return Case(
        Kind.INFERENCE,
        model,
        {"x": normal(random, rows, width)},
        norm_parameters(random, "", width),
    )


def layer_norm_grad(random: Generator, rows: int, width: int) -> Case:
    parameters = {"x": normal(random, rows, width), **norm_parameters(random, "", width)}
    return Case(Kind.GRADIENT, models.fitted_norm, {"y": normal(random, rows, width)}, parameters)


def attention(random: Generator, batch: int, heads: int, time: int, features: int) -> Case:
    inputs = {name: normal(random, batch, heads, time, features) for name in "qkv"}
    model = partial(models.single_layer, "attention", causal=False)
    return Case(Kind.INFERENCE, model, inputs, flops=4 * batch * heads * time * time * features)


def conv2d(random: Generator, batch: int, side: int, channels: int, filters: int) -> Case:
    inputs = {"x": normal(random, batch, side, side, channels)}
    flops = 2 * batch * (side - 2) ** 2 * 9 * channels * filters
    model = partial(models.single_layer, "conv_relu")
    return Case(Kind.INFERENCE, model, inputs, layer(random, "", 3, 3, channels, filters), flops)


def embedding(random: Generator, words: int, width: int, lookups: int) -> Case:
    indices = random.integers(words, size=lookups)
    inputs: Arrays = {"indices": indices, "y": normal(random, lookups, width)}
    table = normal(random, words, width)
    unread = (words - len(np.unique(indices))) * table[0].nbytes
    return Case(
        Kind.GRADIENT, models.fitted_embedding, inputs, {"table": table}, unread_bytes=unread
    )


def adam_updater(random: Generator, *shape: int) -> Case:
    inputs = {
        "g": normal(random, *shape),
        "v": normal(random, *shape) ** 2,
        "m": normal(random, *shape),
    }
    return Case(Kind.FORWARD, partial(models.single_layer, "adam", t=10), inputs)


def mlp_step(random: Generator, batch: int, features: int, hidden: int, classes: int) -> Case:
    widths = features, hidden, hidden, classes
    inputs: Arrays = {
        "x": normal(random, batch, features),
        "labels": random.integers(classes, size=batch),
    }
    return Case(
        Kind.TRAINING,
        models.mlp_classifier,
        inputs,
        dense_layers(random, widths),
        dense_flops(batch, widths),
    )


def lenet_step(random: Generator, batch: int) -> Case:
    widths = 256, 120, 84, 10
    parameters = (
        layer(random, "_conv0", 5, 5, 1, 6)
        | layer(random, "_conv1", 5, 5, 6, 16)
        | dense_layers(random, widths)
    )
    inputs: Arrays = {
        "x": normal(random, batch, 28, 28, 1),
        "labels": random.integers(10, size=batch),
    }
    products = 2 * 24**2 * 25 * 6 + 3 * 8**2 * 150 * 16 + 256 * 120
    return Case(
        Kind.TRAINING,
        models.lenet,
        inputs,
        parameters,
        2 * batch * products + dense_flops(batch, widths),
    )


def transformer_step(
    random: Generator, batch: int, time: int, head_width: int, blocks: int
) -> Case:
    words, width = 65, models.HEADS * head_width
    parameters = {"table": normal(random, words, width), "positions": normal(random, time, width)}
    for block in range(blocks):
        for name in "qkvo":
            parameters |= layer(random, f"_{name}{block}", width, width)
        parameters |= layer(random, f"_up{block}", width, 4 * width)
        parameters |= layer(random, f"_down{block}", 4 * width, width)
        parameters |= norm_parameters(random, f"_attention{block}", width)
        parameters |= norm_parameters(random, f"_mlp{block}", width)
    parameters |= norm_parameters(random, "_head", width) | layer(random, "_head", width, words)
    inputs: Arrays = {
        "tokens": random.integers(words, size=(batch, time)),
        "labels": random.integers(words, size=batch * time),
    }
    flops = 6 * batch * time * width * (blocks * (12 * width + time) + words)
    return Case(
        Kind.TRAINING, partial(models.transformer, blocks=blocks), inputs, parameters, flops
    )


def trivial(random: Generator, size: int) -> Case:
    return Case(
        Kind.INFERENCE, partial(models.single_layer, "relu"), {"x": 1 + normal(random, size) ** 2}
    )


def chain(random: Generator, ops: int) -> Case:
    model = partial(models.chain, blocks=ops // 4)
    return Case(Kind.FORWARD, model, {"x": normal(random, 16, 32)}, layer(random, "", 32, 32))


def swept(op: str, dtype: str, random: Generator, *shape: int) -> Case:
    inputs = {name: random.uniform(0.1, 4, shape).astype(dtype) for name in SWEEP[op].operands}
    return Case(Kind.FORWARD, partial(models.single_layer, "swept", op=op), inputs)


@dataclass
class Family:
    draw: Callable[..., Case]
    shapes: list[tuple[int, ...]]


CORE = "log_poisson", "hinge", "cosine", "stats", "relu_layer", "mlp_grad", "softmax_xent"
"""The families behind the headline figure."""

RACED = {
    family.draw.__name__: family
    for family in [
        Family(log_poisson, [(32, 10), (256, 1024), (4096, 4096)]),
        Family(hinge, [(32, 10), (256, 1024), (4096, 4096)]),
        Family(cosine, [(32, 64), (512, 384), (16384, 768)]),
        Family(stats, [(64, 32), (1024, 256), (64, 64, 56, 56)]),
        Family(relu_layer, [(1, 784, 256), (64, 784, 256), (1024, 1024, 1024)]),
        Family(mlp_grad, [(32, 20, 32, 4), (256, 64, 128, 8), (512, 784, 512, 10)]),
        Family(softmax_xent, [(64, 10), (256, 1000), (1024, 16384)]),
        Family(layer_norm, [(2048, 768)]),
        Family(layer_norm_grad, [(2048, 768)]),
        Family(attention, [(8, 8, 128, 64)]),
        Family(conv2d, [(16, 30, 32, 64)]),
        Family(embedding, [(10000, 128, 4096)]),
        Family(adam_updater, [(1024, 1024)]),
        Family(mlp_step, [(32, 20, 32, 4), (128, 784, 256, 10)]),
        Family(lenet_step, [(64,)]),
        Family(transformer_step, [(16, 64, 16, 2)]),
        Family(trivial, [(4,)]),
    ]
}
SWEPT = {
    f"{op}_f{bits}": Family(partial(swept, op, f"float{bits}"), [(32, 10), (1024, 1024)])
    for op in SWEEP
    for bits in (32, 64)
}
GPU_ONLY = {"bf16_layer": Family(bf16_layer, [(4096, 4096, 4096)])}
FAMILIES = RACED | SWEPT | GPU_ONLY | {"chain": Family(chain, [(100,), (1000,)])}


@dataclass(frozen=True)
class Row:
    family: str
    shape: tuple[int, ...]

    @property
    def labels(self) -> tuple[str, str]:
        return self.family, "x".join(map(str, self.shape))

    def draw(self) -> Case:
        return FAMILIES[self.family].draw(np.random.default_rng(0), *self.shape)
