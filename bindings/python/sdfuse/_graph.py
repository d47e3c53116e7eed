from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from typing import Any

from numpy.typing import ArrayLike, DTypeLike, NDArray

from . import _core
from ._core import Error, Function, OpSummary, Value
from ._ops import GraphOps
from ._trainer import Trainer
from ._updaters import Updater

Values = Value | str | Sequence[Value | str]
"""Values of the graph or their names. One alone needs no list."""


def _listed(values: Values) -> Sequence[Value | str]:
    return [values] if isinstance(values, str) or not isinstance(values, Iterable) else values


class Graph(GraphOps):
    """A graph of ops on named values, as SameDiff's."""

    def __init__(self) -> None:
        super().__init__(_core.Graph())

    def placeholder(self, name: str, dtype: DTypeLike, shape: Sequence[int] | None = None) -> Value:
        """An input of each call. Any extent may be -1, and without a shape any rank will do."""
        return self._graph.placeholder(name, dtype, shape)

    def var(self, name: str, initial: ArrayLike) -> Value:
        """A trainable array, which starts as a copy of `initial`. Python floats are float32."""
        return self._graph.var(name, initial)

    def constant(self, name: str, contents: ArrayLike) -> Value:
        """A copy of `contents` that never changes. Python floats are float32."""
        return self._graph.constant(name, contents)

    def set_default(self, placeholder: Value | str, contents: ArrayLike) -> None:
        """Functions compiled from now on take `contents` if a call leaves the input out."""
        self._graph.set_default(placeholder, contents)

    def make_trainable(self, constants: Values) -> None:
        """Turns float constants into variables. Functions compiled before keep the constants."""
        self._graph.make_trainable(_listed(constants))

    def __getitem__(self, name: str) -> Value:
        return self._graph.find(name)

    @property
    def variables(self) -> list[Value]:
        """The variables, in order of creation."""
        return self._graph.variables()

    @property
    def placeholders(self) -> list[Value]:
        """The placeholders, in order of creation."""
        return self._graph.placeholders()

    @property
    def constants(self) -> list[Value]:
        """The constants that were given a name, in order of creation."""
        return self._graph.constants()

    @property
    def ops(self) -> list[OpSummary]:
        """The ops, in an order in which they can run."""
        return self._graph.ops()

    @property
    def outputs(self) -> list[Value]:
        """What `compile` returns by default."""
        return self._graph.outputs()

    @outputs.setter
    def outputs(self, outputs: Values) -> None:
        self._graph.set_outputs(_listed(outputs))

    @property
    def losses(self) -> list[Value]:
        """The values whose sum `trainer` minimizes by default."""
        return self._graph.losses()

    @losses.setter
    def losses(self, losses: Values) -> None:
        self._graph.set_losses(_listed(losses))

    @property
    def features(self) -> list[Value]:
        """The placeholders that a trainer takes first."""
        return self._graph.features()

    @features.setter
    def features(self, features: Values) -> None:
        self._graph.set_data_mapping(_listed(features), self.labels)

    @property
    def labels(self) -> list[Value]:
        """The placeholders that a trainer takes after the features."""
        return self._graph.labels()

    @labels.setter
    def labels(self, labels: Values) -> None:
        self._graph.set_data_mapping(self.features, _listed(labels))

    def value(self, variable: Value | str) -> NDArray[Any]:
        """A copy of a variable, a constant or a placeholder's default as it is now."""
        return self._graph.value(variable)

    def assign(self, variable: Value | str, contents: ArrayLike) -> None:
        """Replaces a variable's elements. Its dtype and shape stay."""
        self._graph.assign(variable, contents)

    def grad(self, of: Value | str, wrt: Values) -> list[Value]:
        """The gradients of the sum of `of`, as values that can be differentiated again."""
        return self._graph.grad(of, _listed(wrt))

    def compile(
        self,
        outputs: Values = (),
        gradients: Values = (),
        *,
        target: str = "cpu",
        threads: int = 0,
        fuse: bool = True,
        tf32: bool = False,
    ) -> Function:
        """A function that returns `outputs`, and then the gradients of the first one's sum.

        With no outputs it returns the graph's own.
        It takes the placeholders that its results depend on, in order of creation or by name.
        `threads=0` is as many as the process may run at once. `target` is "cpu" or "cuda", where
        `tf32` lets float32 products round their operands for the tensor cores.
        """
        options = _core.CompileOptions(target, threads, fuse, tf32)
        return self._graph.compile(_listed(outputs), _listed(gradients), options)

    def lower(
        self,
        outputs: Values = (),
        gradients: Values = (),
        *,
        stage: str = "fused",
        target: str = "cpu",
        fuse: bool = True,
        tf32: bool = False,
        examples: Mapping[str, ArrayLike] | None = None,
    ) -> str:
        """The text of what `compile` holds after `stage`, one of `sdfuse.stage_names(target)`.

        `examples` stand in for the inputs whose rank or elements decide a shape.
        """
        options = _core.CompileOptions(target, 0, fuse, tf32)
        return self._graph.lower(
            _listed(outputs), _listed(gradients), stage, options, dict(examples or {})
        )

    def trainer(
        self,
        loss: Value | str | None = None,
        updater: Updater | None = None,
        *,
        variables: Values = (),
        clip_value: float = 0,
        clip_norm: float = 0,
        clip_global_norm: float = 0,
        l1: float = 0,
        l2: float = 0,
        weight_decay: float = 0,
        maximize: bool = False,
        restart: bool = False,
        target: str = "cpu",
        threads: int = 0,
        fuse: bool = True,
        tf32: bool = False,
    ) -> Trainer:
        """Compiles one training step for the sum of `loss`, or else of `losses`.

        With no updater it continues the training of the graph's file or of its newest trainer. With
        one it starts a new run, except that the first trainer of a loaded graph takes over the
        file's state if the updater is of the same kind. `restart` always starts from a fresh state.

        By default it trains every float variable that the loss depends on. A step clips the
        gradients (each element, each tensor's L2 norm, their joint norm), adds `l1 * sign(w)` and
        `l2 * w`, runs the updater, and adds `weight_decay * learning rate * w` to the update.
        0 turns any of these off.
        """
        if not isinstance(updater, Updater | None):
            raise Error(f"trainer: expected an updater, such as sdfuse.Adam(), but got {updater!r}")
        return Trainer(
            self._graph.trainer(
                loss,
                None if updater is None else updater.native(),
                _listed(variables),
                clip_value,
                clip_norm,
                clip_global_norm,
                l1,
                l2,
                weight_decay,
                maximize,
                restart,
                _core.CompileOptions(target, threads, fuse, tf32),
            )
        )

    def save(self, path: str | PathLike[str]) -> None:
        """Writes the format that the extension names. The old file stays whole until the new is."""
        self._graph.save(path)


def load(source: str | PathLike[str] | bytes | bytearray | memoryview) -> Graph:
    """Reads a SameDiff, ONNX or MLIR file, whatever its extension, or the bytes of one."""
    graph = Graph.__new__(Graph)
    GraphOps.__init__(
        graph,
        _core.load(source)
        if isinstance(source, str | PathLike)
        else _core.load_bytes(bytes(source)),
    )
    return graph
