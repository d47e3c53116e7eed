"""What the race's models are written in. Each engine gives these its own best implementation."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

from .sweep import SWEEP

Tensor = Any
"""An engine's own tensor. It has `shape` and the arithmetic operators."""

RATE, BETA1, BETA2, EPSILON = 1e-4, 0.9, 0.999, 1e-8
"""Adam's hyperparameters."""


class InferenceLayers(ABC):
    """The layers that ONNX Runtime runs too."""

    @abstractmethod
    def relu(self, x: Tensor) -> Tensor: ...

    @abstractmethod
    def relu_layer(self, x: Tensor, w: Tensor, b: Tensor) -> Tensor: ...

    @abstractmethod
    def layer_norm(self, x: Tensor, gain: Tensor, bias: Tensor) -> Tensor:
        """Along the last axis, with an epsilon of 1e-5."""

    @abstractmethod
    def attention(self, q: Tensor, k: Tensor, v: Tensor, causal: bool) -> Tensor:
        """On `[batch, heads, time, features]`."""

    @abstractmethod
    def conv_relu(self, x: Tensor, w: Tensor, b: Tensor) -> Tensor:
        """With no padding, on `[batch, h, w, channels]` and `[kh, kw, in, out]`."""


class Layers(InferenceLayers):
    """Weighted losses are averaged over the nonzero weights, which are `[rows, 1]`."""

    @abstractmethod
    def log_poisson(self, p: Tensor, w: Tensor, y: Tensor) -> Tensor: ...

    @abstractmethod
    def hinge(self, p: Tensor, w: Tensor, y: Tensor) -> Tensor: ...

    @abstractmethod
    def cosine(self, p: Tensor, w: Tensor, y: Tensor) -> Tensor: ...

    @abstractmethod
    def softmax_xent(self, logits: Tensor, labels: Tensor) -> Tensor:
        """The mean over the rows."""

    @abstractmethod
    def mean_square(self, x: Tensor) -> Tensor: ...

    @abstractmethod
    def sums_and_squares(self, x: Tensor, axes: Sequence[int]) -> tuple[Tensor, Tensor]: ...

    @abstractmethod
    def linear(self, x: Tensor, w: Tensor, b: Tensor) -> Tensor: ...

    @abstractmethod
    def gelu(self, x: Tensor) -> Tensor:
        """By `erf`."""

    @abstractmethod
    def max_pool(self, x: Tensor) -> Tensor:
        """2x2, on `[batch, h, w, channels]`."""

    @abstractmethod
    def embed(self, table: Tensor, indices: Tensor) -> Tensor: ...

    @abstractmethod
    def reshape(self, x: Tensor, shape: Sequence[int]) -> Tensor: ...

    @abstractmethod
    def permute(self, x: Tensor, order: Sequence[int]) -> Tensor: ...

    @abstractmethod
    def adam(self, g: Tensor, v: Tensor, m: Tensor, t: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The update, `v` and `m` of step `t`, counted from 1."""

    @abstractmethod
    def swept(self, op: str, **operands: Tensor) -> Tensor:
        """An entry of `SWEEP`."""


class ArrayLayers(Layers):
    """The layers that PyTorch and JAX spell alike. `xp` is `torch` or `jax.numpy`."""

    xp: Any

    def _weighted_mean(self, losses: Tensor, w: Tensor) -> Tensor:
        return (losses * w).sum() / (self.xp.count_nonzero(w) * losses.shape[1])

    def log_poisson(self, p: Tensor, w: Tensor, y: Tensor) -> Tensor:
        return self._weighted_mean(self.xp.exp(p) - y * p, w)

    def hinge(self, p: Tensor, w: Tensor, y: Tensor) -> Tensor:
        return self._weighted_mean(self.relu(1 - (2 * y - 1) * p), w)

    def cosine(self, p: Tensor, w: Tensor, y: Tensor) -> Tensor:
        return self._weighted_mean(1 - (p * y).sum(axis=1, keepdims=True), w)

    def mean_square(self, x: Tensor) -> Tensor:
        return (x * x).mean()

    def sums_and_squares(self, x: Tensor, axes: Sequence[int]) -> tuple[Tensor, Tensor]:
        return x.sum(axis=tuple(axes)), (x * x).sum(axis=tuple(axes))

    def relu_layer(self, x: Tensor, w: Tensor, b: Tensor) -> Tensor:
        return self.relu(self.linear(x, w, b))

    def reshape(self, x: Tensor, shape: Sequence[int]) -> Tensor:
        return x.reshape(shape)

    def adam(self, g: Tensor, v: Tensor, m: Tensor, t: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        v = BETA2 * v + (1 - BETA2) * g * g
        m = BETA1 * m + (1 - BETA1) * g
        step_size = RATE * (1 - BETA2**t) ** 0.5 / (1 - BETA1**t)
        return step_size * m / (self.xp.sqrt(v) + EPSILON), v, m

    def swept(self, op: str, **operands: Tensor) -> Tensor:
        return SWEEP[op].on_arrays(self.xp, *operands.values())
