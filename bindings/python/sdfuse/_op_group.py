"""The generic form of an op, and what the generated typed methods build on."""

from collections.abc import Iterable, Sequence
from enum import IntEnum
from typing import Any, TypeAlias, TypeVar

from numpy.typing import ArrayLike, DTypeLike

from . import _core
from ._core import Error, Value

Operand: TypeAlias = Value | str | ArrayLike | None
"""A value, a value's name, a number, an array, or None for an input that is left out."""

T = TypeVar("T")

REQUIRED: Any = object()
"""The default of a parameter that has none, but follows one that has."""


class LossReduce(IntEnum):
    """How a weighted loss is reduced. The values are ND4J's."""

    NONE = 0
    SUM = 1
    MEAN_BY_WEIGHT = 2
    MEAN_BY_NONZERO_WEIGHT_COUNT = 3


def required(op: str, name: str, argument: T) -> T:
    if argument is REQUIRED:
        raise Error(f"{op}: needs {name}")
    return argument


def integers(given: int | Sequence[int]) -> Sequence[int]:
    return given if isinstance(given, Iterable) else [given]


class OpGroup:
    """Adds ops to a graph."""

    def __init__(self, graph: _core.Graph) -> None:
        self._graph = graph

    def op(
        self,
        name: str,
        inputs: Sequence[Operand],
        iargs: Sequence[int] = (),
        targs: Sequence[float] = (),
        bargs: Sequence[bool] = (),
        dargs: Sequence[DTypeLike] = (),
    ) -> list[Value]:
        """Adds an op by libnd4j's name, operand order and argument lists, and returns its results.

        A number among the inputs takes the dtype of the values beside it.
        """
        return self._graph.op(name, inputs, iargs, targs, bargs, dargs)
