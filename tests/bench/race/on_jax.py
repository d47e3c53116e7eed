import os
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from numpy.typing import NDArray

from .cases import Case, Kind
from .layers import ArrayLayers

# A call must return finished results, so handing it to another thread would only add latency.
jax.config.update("jax_cpu_enable_async_dispatch", False)  # type: ignore[no-untyped-call]


class JaxLayers(ArrayLayers):
    xp = jnp

    def relu(self, x: Array) -> Array:
        return jax.nn.relu(x)

    def softmax_xent(self, logits: Array, labels: Array) -> Array:
        picked = jnp.take_along_axis(logits, labels[:, None], axis=1)[:, 0]
        return jnp.mean(jax.nn.logsumexp(logits, axis=1) - picked)

    def linear(self, x: Array, w: Array, b: Array) -> Array:
        return x @ w + b

    def gelu(self, x: Array) -> Array:
        return jax.nn.gelu(x, approximate=False)

    def layer_norm(self, x: Array, gain: Array, bias: Array) -> Array:
        return jax.nn.standardize(x, epsilon=1e-5) * gain + bias

    def attention(self, q: Array, k: Array, v: Array, causal: bool) -> Array:
        scores = jnp.einsum("bhqf,bhkf->bhqk", q, k) * q.shape[-1] ** -0.5
        if causal:
            scores = jnp.where(jnp.tri(q.shape[2], dtype=bool), scores, -jnp.inf)
        return jax.nn.softmax(scores) @ v

    def conv_relu(self, x: Array, w: Array, b: Array) -> Array:
        layouts = "NHWC", "HWIO", "NHWC"
        return self.relu(
            lax.conv_general_dilated(x, w, (1, 1), "VALID", dimension_numbers=layouts) + b
        )

    def max_pool(self, x: Array) -> Array:
        batch, height, width, channels = x.shape
        return x.reshape(batch, height // 2, 2, width // 2, 2, channels).max(axis=(2, 4))

    def embed(self, table: Array, indices: Array) -> Array:
        return table[indices]

    def permute(self, x: Array, order: Sequence[int]) -> Array:
        return x.transpose(order)


LAYERS = JaxLayers()


def use_gpu() -> None:
    """Must come before JAX's first array. It then fails rather than run on the CPU."""
    # The engines share the device's memory, and even one kernel becomes a CUDA graph.
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    os.environ.setdefault("XLA_FLAGS", "--xla_gpu_graph_min_graph_size=1")
    jax.config.update("jax_platforms", "cuda")  # type: ignore[no-untyped-call]
    # It would otherwise round to TF32, which no other engine does.
    jax.config.update("jax_default_matmul_precision", "highest")  # type: ignore[no-untyped-call]


def fetch(result: Array) -> NDArray[Any]:
    return np.asarray(result.astype(jnp.float32) if result.dtype == jnp.bfloat16 else result)


wait_for_gpu = jax.block_until_ready


def build_step(
    loss_of: Callable[..., Any], parameters: list[Array], inputs: list[Array], waits: bool
) -> Callable[[], Array]:
    @partial(jax.jit, donate_argnums=0)
    def advance(state: Any, *inputs: Array) -> Any:
        parameters, vs, ms, steps = state
        loss, gradients = jax.value_and_grad(loss_of)(parameters, inputs)
        updates, vs, ms = zip(
            *map(partial(LAYERS.adam, t=steps + 1), gradients, vs, ms), strict=True
        )
        return loss, (list(map(jnp.subtract, parameters, updates)), list(vs), list(ms), steps + 1)

    vs, ms = ([jnp.zeros_like(parameter) for parameter in parameters] for _ in range(2))
    state = parameters, vs, ms, jnp.zeros(())

    def step() -> Any:
        nonlocal state
        loss, state = advance(state, *inputs)
        return loss.block_until_ready() if waits else loss

    return step


def build(case: Case) -> Callable[[], Any]:
    if case.target == "cuda":
        use_gpu()
    waits = case.target == "cpu"
    has_doubles = any(array.dtype == "float64" for array in case.inputs.values())
    jax.config.update("jax_enable_x64", has_doubles)  # type: ignore[no-untyped-call]
    dtype = jnp.bfloat16 if case.in_bfloat16 else None
    inputs = [jnp.array(array, dtype) for array in case.inputs.values()]
    parameters = [jnp.array(array, dtype) for array in case.parameters.values()]

    def forward(parameters: Sequence[Array], inputs: Sequence[Array]) -> Any:
        names = *case.parameters, *case.inputs
        return case.model(LAYERS, **dict(zip(names, [*parameters, *inputs], strict=True)))

    if case.kind is Kind.TRAINING:
        return build_step(forward, parameters, inputs, waits)

    @jax.jit
    def run(*passed: Array) -> Any:
        if case.kind is Kind.GRADIENT:
            split = len(inputs)
            return jax.tree.leaves(jax.value_and_grad(forward)(passed[split:], passed[:split]))
        return jax.tree.leaves(forward(parameters, passed))

    passed = inputs + (parameters if case.kind is Kind.GRADIENT else [])

    def call() -> Any:
        results = run(*passed)
        # The results of one computation are finished together.
        results[0].block_until_ready()
        return results

    return call if waits else partial(run, *passed)
