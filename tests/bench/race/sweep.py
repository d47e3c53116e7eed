"""One op of each kind that no other row covers, on square or oblong matrices."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass
class SweptOp:
    on_graph: Callable[..., Any]
    """Takes an sdfuse graph and the operands."""
    on_arrays: Callable[..., Any]
    """Takes `torch` or `jax.numpy`, and the operands."""
    operands: str = "x"


def for_either(on_torch: Callable[..., Any], on_jax: Callable[..., Any]) -> Any:
    return lambda xp, x: on_torch(xp, x) if xp.__name__ == "torch" else on_jax(xp, x)


def jax_softmax(xp: Any, x: Any) -> Any:
    powers = xp.exp(x - x.max(1, keepdims=True))
    return powers / powers.sum(1, keepdims=True)


SWEEP = {
    "add": SweptOp(lambda g, x, y: g.math.add(x, y), lambda _, x, y: x + y, "xy"),
    "divide": SweptOp(lambda g, x, y: g.math.div(x, y), lambda _, x, y: x / y, "xy"),
    "exp": SweptOp(lambda g, x: g.math.exp(x), lambda xp, x: xp.exp(x)),
    "log": SweptOp(lambda g, x: g.math.log(x), lambda xp, x: xp.log(x)),
    "tanh": SweptOp(lambda g, x: g.math.tanh(x), lambda xp, x: xp.tanh(x)),
    "sin": SweptOp(lambda g, x: g.math.sin(x), lambda xp, x: xp.sin(x)),
    "pow": SweptOp(lambda g, x, y: g.math.pow(x, y), lambda _, x, y: x**y, "xy"),
    "sum_rows": SweptOp(lambda g, x: g.sum(x, 1), lambda _, x: x.sum(1)),
    "sum_columns": SweptOp(lambda g, x: g.sum(x, 0), lambda _, x: x.sum(0)),
    "max": SweptOp(lambda g, x: g.max(x, 1), lambda xp, x: xp.amax(x, 1)),
    "argmax": SweptOp(lambda g, x: g.argmax(x, 1), lambda _, x: x.argmax(1)),
    "cumsum": SweptOp(lambda g, x: g.cumsum(x, axes=1), lambda _, x: x.cumsum(1)),
    "softmax": SweptOp(
        lambda g, x: g.nn.softmax(x), for_either(lambda _, x: x.softmax(1), jax_softmax)
    ),
    "transpose": SweptOp(
        lambda g, x: g.transpose(x), for_either(lambda _, x: x.T.contiguous(), lambda _, x: x.T)
    ),
    "concat": SweptOp(
        lambda g, x, y: g.concat([x, y], 1), lambda xp, x, y: xp.concatenate([x, y], 1), "xy"
    ),
    "matmul": SweptOp(
        lambda g, x, y: g.mmul(x, y, transpose_b=True), lambda _, x, y: x @ y.T, "xy"
    ),
}
