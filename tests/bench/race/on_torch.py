from collections.abc import Callable, Sequence
from functools import partial
from itertools import count
from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from .cases import Arrays, Case, Kind, NotApplicableError
from .layers import BETA1, BETA2, EPSILON, RATE, ArrayLayers

Tensors = dict[str, Tensor]

# Convolutions on a GPU would otherwise round to TF32, which no other engine does.
torch.backends.cudnn.allow_tf32 = False
torch.backends.cudnn.benchmark = True


class TorchLayers(ArrayLayers):
    xp = torch

    def relu(self, x: Tensor) -> Tensor:
        return torch.relu(x)

    def softmax_xent(self, logits: Tensor, labels: Tensor) -> Tensor:
        return functional.cross_entropy(logits, labels)

    def linear(self, x: Tensor, w: Tensor, b: Tensor) -> Tensor:
        return torch.addmm(b, x, w)

    def gelu(self, x: Tensor) -> Tensor:
        return functional.gelu(x)

    def layer_norm(self, x: Tensor, gain: Tensor, bias: Tensor) -> Tensor:
        return functional.layer_norm(x, gain.shape, gain, bias)

    def attention(self, q: Tensor, k: Tensor, v: Tensor, causal: bool) -> Tensor:
        return functional.scaled_dot_product_attention(q, k, v, is_causal=causal)

    # These permutations are views, which PyTorch runs as its channels-last format.
    def conv_relu(self, x: Tensor, w: Tensor, b: Tensor) -> Tensor:
        result = functional.conv2d(x.permute(0, 3, 1, 2), w.permute(3, 2, 0, 1), b)
        return torch.relu(result).permute(0, 2, 3, 1)

    def max_pool(self, x: Tensor) -> Tensor:
        return functional.max_pool2d(x.permute(0, 3, 1, 2), 2).permute(0, 2, 3, 1)

    def embed(self, table: Tensor, indices: Tensor) -> Tensor:
        return functional.embedding(indices, table)

    def permute(self, x: Tensor, order: Sequence[int]) -> Tensor:
        return x.permute(*order)


LAYERS = TorchLayers()


def to_tensors(case: Case, arrays: Arrays, floats: torch.dtype | None = None) -> Tensors:
    floats = torch.bfloat16 if case.in_bfloat16 else floats
    return {
        name: torch.tensor(
            array, dtype=floats if array.dtype.kind == "f" else None, device=case.target
        )
        for name, array in arrays.items()
    }


def fetch(result: Tensor) -> NDArray[Any]:
    return (result.float() if result.dtype == torch.bfloat16 else result).numpy(force=True)


def wait_for_gpu(_: object) -> None:
    torch.cuda.synchronize()


def graphed(call: Callable[[], Any]) -> Callable[[], Any]:
    """Replays one CUDA graph, with no guard and no copy, after the two calls that are checked."""
    graph, calls = torch.cuda.CUDAGraph(), count()

    def replay() -> Any:
        if (done := next(calls)) < 2:
            return call()
        if done == 2:
            with torch.cuda.graph(graph):
                call()
        return graph.replay()

    return replay


def build_cublas(case: Case) -> Callable[[], Any]:
    """One call of cuBLASLt, with the bias and the relu as its epilogue."""
    if not case.in_bfloat16:
        raise NotApplicableError
    x, w, b = to_tensors(case, case.inputs | case.parameters).values()
    return graphed(lambda: torch._addmm_activation(b, x, w))


def build_eager(case: Case, floats: torch.dtype | None = None) -> Callable[[], Any]:
    parameters = to_tensors(case, case.parameters, floats)
    tensors = to_tensors(case, case.inputs, floats) | parameters
    if case.kind in (Kind.INFERENCE, Kind.FORWARD):
        return lambda: case.model(LAYERS, **tensors)
    leaves = [parameter.requires_grad_() for parameter in parameters.values()]

    def gradients() -> tuple[Tensor, ...]:
        loss = case.model(LAYERS, **tensors)
        return loss.detach(), *torch.autograd.grad(loss, leaves)

    if case.kind is Kind.GRADIENT:
        return gradients
    # PyTorch adds epsilon after the bias correction. This one makes its first step ND4J's.
    optimizer = torch.optim.Adam(
        leaves, RATE, (BETA1, BETA2), EPSILON / (1 - BETA2) ** 0.5, fused=True
    )

    def step() -> Any:
        optimizer.zero_grad()
        loss = case.model(LAYERS, **tensors)
        loss.backward()
        optimizer.step()
        return loss.detach()

    return step


def build_reference(case: Case) -> Callable[[], Any]:
    return build_eager(case, torch.float64)


def build_compiled(case: Case) -> Callable[[], Any]:
    torch.compiler.reset()
    inputs = to_tensors(case, case.inputs)
    parameters = to_tensors(case, case.parameters)
    states = {name: (torch.zeros_like(p), torch.zeros_like(p)) for name, p in parameters.items()}
    # In float32, `1 - BETA2**t` would lose most of its digits.
    steps = torch.zeros((), dtype=torch.float64, device=case.target)

    def forward(parameters: Tensors = parameters) -> Any:
        return case.model(LAYERS, **inputs, **parameters)

    def gradients() -> tuple[Tensor, ...]:
        by_name, loss = torch.func.grad_and_value(forward)(parameters)
        return loss, *by_name.values()

    def step() -> Tensor:
        loss, *each = gradients()
        steps.add_(1)
        for parameter, gradient, (v, m) in zip(
            parameters.values(), each, states.values(), strict=True
        ):
            update, next_v, next_m = LAYERS.adam(gradient, v, m, steps)
            parameter.sub_(update)
            v.copy_(next_v)
            m.copy_(next_m)
        return loss

    chosen: dict[Kind, Callable[[], Any]] = {Kind.GRADIENT: gradients, Kind.TRAINING: step}
    compiled = partial(torch.compile, chosen.get(case.kind, forward), fullgraph=True, dynamic=False)
    return (
        compiled() if case.target == "cpu" else graphed(compiled(mode="max-autotune-no-cudagraphs"))
    )
