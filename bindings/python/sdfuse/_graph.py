from collections.abc import Sequence
from typing import Any

from numpy.typing import ArrayLike, DTypeLike, NDArray

from . import _core
from ._core import Function, Value
from ._ops import GraphOps
from ._trainer import Trainer
from ._updaters import Updater

Values = Value | str | Sequence[Value | str]
"""Values of the graph or their names. One alone needs no list."""


def _listed(values: Values) -> Sequence[Value | str]:
    return [values] if isinstance(values, Value | str) else values


class Graph(GraphOps):
    """A graph of ops on named values, as SameDiff's."""

    def __init__(self) -> None:
        super().__init__(_core.Graph())

    def placeholder(self, name: str, dtype: DTypeLike, shape: Sequence[int]) -> Value:
        """An input of each call. Any extent may be -1."""
        return self._graph.placeholder(name, dtype, shape)

    def var(self, name: str, initial: ArrayLike) -> Value:
        """A trainable array, which starts as a copy of `initial`. Python floats are float32."""
        return self._graph.var(name, initial)

    def constant(self, name: str, contents: ArrayLike) -> Value:
        """A copy of `contents` that never changes. Python floats are float32."""
        return self._graph.constant(name, contents)

    def __getitem__(self, name: str) -> Value:
        return self._graph.find(name)

    @property
    def variables(self) -> list[Value]:
        """The variables, in order of creation."""
        return self._graph.variables()

    def value(self, variable: Value | str) -> NDArray[Any]:
        """A copy of a variable or a constant as it is now."""
        return self._graph.value(variable)

    def assign(self, variable: Value | str, contents: ArrayLike) -> None:
        """Replaces a variable's elements. Its dtype and shape stay."""
        self._graph.assign(variable, contents)

    def grad(self, of: Value | str, wrt: Values) -> list[Value]:
        """The gradients of the sum of `of`, as values that can be differentiated again."""
        return self._graph.grad(of, _listed(wrt))

    def compile(
        self,
        outputs: Values,
        gradients: Values = (),
        *,
        target: str = "cpu",
        threads: int = 0,
        fuse: bool = True,
    ) -> Function:
        """A function that returns `outputs`, and then the gradients of the first one's sum.

        It takes the placeholders that its results depend on, in order of creation or by name.
        `threads=0` is as many as the process may run at once.
        """
        options = _core.CompileOptions(target, threads, fuse)
        return self._graph.compile(_listed(outputs), _listed(gradients), options)

    def lower(
        self,
        outputs: Values,
        gradients: Values = (),
        *,
        stage: str = "fused",
        target: str = "cpu",
        fuse: bool = True,
    ) -> str:
        """The text of what `compile` holds after `stage`, one of `sdfuse.stage_names()`."""
        options = _core.CompileOptions(target, 0, fuse)
        return self._graph.lower(_listed(outputs), _listed(gradients), stage, options)

    def trainer(
        self,
        loss: Value | str,
        updater: Updater,
        *,
        variables: Values = (),
        clip_value: float = 0,
        clip_norm: float = 0,
        clip_global_norm: float = 0,
        l1: float = 0,
        l2: float = 0,
        weight_decay: float = 0,
        target: str = "cpu",
        threads: int = 0,
        fuse: bool = True,
    ) -> Trainer:
        """Compiles one training step for the sum of `loss`.

        By default it trains every float variable that the loss depends on. A step clips the
        gradients (each element, each tensor's L2 norm, their joint norm), adds `l1 * sign(w)` and
        `l2 * w`, runs the updater, and adds `weight_decay * learning rate * w` to the update.
        0 turns any of these off.
        """
        clipping = clip_value, clip_norm, clip_global_norm
        penalties = l1, l2, weight_decay
        options = _core.CompileOptions(target, threads, fuse)
        return Trainer(
            self._graph.trainer(
                loss, updater.native(), _listed(variables), *clipping, *penalties, options
            )
        )
