from collections.abc import Callable, Sequence
from os import PathLike
from typing import Any, ClassVar, TypeAlias, final

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from ._op_group import Operand

_Ref: TypeAlias = Value | str

__version__: str

class Error(Exception):
    """Anything wrong with a graph or an input."""

class Value:
    """A tensor in a graph. Its operators add ops to that graph."""

    __array_ufunc__: ClassVar[None]
    @property
    def name(self) -> str: ...
    @property
    def dtype(self) -> np.dtype[Any] | Any:
        """None where only a call decides it."""
    @property
    def shape(self) -> tuple[int, ...] | Any:
        """With -1 for each dynamic extent. None where only a call decides the rank."""
    def rename(self, name: str, /) -> Value:
        """Gives the value a name that no other value of the graph has, and returns it."""
    def __add__(self, other: Operand, /) -> Value: ...
    def __radd__(self, other: Operand, /) -> Value: ...
    def __sub__(self, other: Operand, /) -> Value: ...
    def __rsub__(self, other: Operand, /) -> Value: ...
    def __mul__(self, other: Operand, /) -> Value: ...
    def __rmul__(self, other: Operand, /) -> Value: ...
    def __truediv__(self, other: Operand, /) -> Value: ...
    def __rtruediv__(self, other: Operand, /) -> Value: ...
    def __pow__(self, other: Operand, /) -> Value: ...
    def __rpow__(self, other: Operand, /) -> Value: ...
    def __matmul__(self, other: Operand, /) -> Value: ...
    def __rmatmul__(self, other: Operand, /) -> Value: ...
    def __lt__(self, other: Operand, /) -> Value: ...
    def __le__(self, other: Operand, /) -> Value: ...
    def __gt__(self, other: Operand, /) -> Value: ...
    def __ge__(self, other: Operand, /) -> Value: ...
    def __neg__(self) -> Value: ...
    def __abs__(self) -> Value: ...

class TensorInfo:
    """An input or a result."""

    @property
    def name(self) -> str: ...
    @property
    def dtype(self) -> np.dtype[Any] | Any:
        """As `Value.dtype`."""
    @property
    def shape(self) -> tuple[int, ...] | Any:
        """As `Value.shape`."""
    @property
    def has_default(self) -> bool:
        """A call may leave this input out."""

class OpSummary:
    """One op of a graph. Values are given by name."""

    @property
    def op(self) -> str: ...
    @property
    def inputs(self) -> list[str]: ...
    @property
    def results(self) -> list[str]: ...
    @property
    def is_deferred(self) -> bool:
        """It needs a rank or elements that only a call brings."""
    @property
    def missing(self) -> str:
        """What sdfuse lacks to run it. Empty if nothing."""

class Refusal:
    """Why the kernel that computes `producer` is not part of another."""

    @property
    def producer(self) -> str: ...
    @property
    def reason(self) -> str: ...

class KernelReport:
    """One kernel. Its bytes are None while a dynamic extent is unknown."""

    @property
    def kind(self) -> str: ...
    @property
    def ops(self) -> list[str]: ...
    @property
    def primitives(self) -> list[str]: ...
    @property
    def bytes_read(self) -> int | None: ...
    @property
    def bytes_written(self) -> int | None: ...
    @property
    def producers(self) -> list[int]: ...
    @property
    def refusals(self) -> list[Refusal]: ...
    @property
    def seconds(self) -> float | None: ...

class Explanation:
    """What a compiled function does. Print it."""

    @property
    def kernels(self) -> list[KernelReport]: ...
    @property
    def arena_bytes(self) -> int | None: ...
    def graphviz(self) -> str: ...

@final
class DeviceArray:
    """An array in a GPU's memory. DLPack shares it, and `numpy.asarray` copies it to the host."""

    @property
    def dtype(self) -> np.dtype[Any]: ...
    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def device(self) -> str:
        """Such as "cuda:0"."""
    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any: ...
    def __dlpack_device__(self) -> tuple[int, int]: ...
    def __array__(
        self, dtype: DTypeLike | None = None, copy: bool | None = None
    ) -> NDArray[Any]: ...
    def __float__(self) -> float: ...

def to_device(array: ArrayLike, device: int | None = None) -> DeviceArray:
    """Shares an array that is on that GPU already, and copies any other, by default to GPU 0."""

def device_name(device: int = 0) -> str: ...
def synchronize(device: int = 0) -> None:
    """Waits for the work queued so far, and reports any fault in it."""

def release_device_memory(device: int = 0) -> None:
    """Gives the memory that is kept for later arrays back to the driver."""

@final
class Function:
    """A compiled part of a graph. It sees the variables' current values."""

    @property
    def inputs(self) -> list[TensorInfo]: ...
    @property
    def results(self) -> list[TensorInfo]: ...
    def __call__(self, /, *inputs: ArrayLike, **named: ArrayLike) -> tuple[NDArray[Any], ...]:
        """The results are `DeviceArray`s instead if any input is on a GPU."""
    def call_into(
        self, out: Sequence[ArrayLike], /, *inputs: ArrayLike, **named: ArrayLike
    ) -> None:
        """Writes the results into `out`. An output may be an input, but not another output."""
    def explain(self, /, *inputs: ArrayLike, **named: ArrayLike) -> Explanation:
        """The kernels, and why there are no fewer. With inputs it also times each."""

class OpInfo:
    """What the catalogue says of an op. A name that it does not have is empty."""

    @property
    def name(self) -> str: ...
    @property
    def aliases(self) -> list[str]: ...
    @property
    def tensorflow_name(self) -> str: ...
    @property
    def onnx_name(self) -> str: ...
    @property
    def num_results(self) -> int | None:
        """None where the inputs or the arguments decide it."""

class Schedule:
    """The learning rate of each iteration `i`, counted from 0."""

    def __init__(self, rate: float | Callable[[int], float]) -> None: ...
    @staticmethod
    def exponential(initial: float, gamma: float) -> Schedule:
        """`initial * gamma**i`"""
    @staticmethod
    def step(initial: float, gamma: float, every: int) -> Schedule:
        """`initial * gamma**(i // every)`"""
    @staticmethod
    def inverse(initial: float, gamma: float, power: float) -> Schedule:
        """`initial / (1 + gamma * i)**power`"""
    @staticmethod
    def polynomial(initial: float, power: float, iterations: int) -> Schedule:
        """`initial * (1 - i / iterations)**power`, and 0 from there on."""
    @staticmethod
    def cosine(initial: float, iterations: int, last: float = 0.0) -> Schedule:
        """Half a cosine from `initial` down to `last`, which it then keeps."""
    def with_warmup(self, iterations: int) -> Schedule:
        """Rises linearly to this schedule's first rate, and then starts it."""
    def __call__(self, iteration: int) -> float: ...

def op_names() -> list[str]: ...
def op_info(name: str) -> OpInfo: ...
def stage_names(target: str = "cpu") -> list[str]: ...
def exec_op(
    name: str,
    inputs: Sequence[ArrayLike | None],
    iargs: Sequence[int] = (),
    targs: Sequence[float] = (),
    bargs: Sequence[bool] = (),
    dargs: Sequence[DTypeLike] = (),
    out: Sequence[ArrayLike] | None = None,
    target: str = "",
) -> list[NDArray[Any]]:
    """Runs one op on arrays, as Nd4j.exec does. With `out`, it writes the results there.

    Without a `target`, it runs where its inputs are.
    """

def result_types(
    name: str,
    inputs: Sequence[ArrayLike | None],
    iargs: Sequence[int] = (),
    targs: Sequence[float] = (),
    bargs: Sequence[bool] = (),
    dargs: Sequence[DTypeLike] = (),
) -> list[TensorInfo]:
    """The dtypes and shapes that `exec_op` would return."""

# The package wraps the rest.

class CompileOptions:
    def __init__(self, target: str, threads: int, fuse: bool, tf32: bool, /) -> None: ...

class Updater:
    def __init__(self, op: str, rate: Schedule, hyperparameters: Sequence[float], /) -> None: ...

class Trainer:
    @property
    def inputs(self) -> list[TensorInfo]: ...
    @property
    def iteration(self) -> int: ...
    @property
    def epoch(self) -> int: ...
    def finish_epoch(self) -> None: ...
    def step(self, /, *inputs: ArrayLike, **named: ArrayLike) -> NDArray[Any]: ...
    def explain(self, /, *inputs: ArrayLike, **named: ArrayLike) -> Explanation: ...

class Graph:
    def placeholder(self, name: str, dtype: DTypeLike, shape: Sequence[int] | None, /) -> Value: ...
    def var(self, name: str, initial: ArrayLike, /) -> Value: ...
    def constant(self, name: str, contents: ArrayLike, /) -> Value: ...
    def find(self, name: str, /) -> Value: ...
    def placeholders(self) -> list[Value]: ...
    def variables(self) -> list[Value]: ...
    def constants(self) -> list[Value]: ...
    def outputs(self) -> list[Value]: ...
    def losses(self) -> list[Value]: ...
    def features(self) -> list[Value]: ...
    def labels(self) -> list[Value]: ...
    def ops(self) -> list[OpSummary]: ...
    def set_outputs(self, outputs: Sequence[_Ref], /) -> None: ...
    def set_losses(self, losses: Sequence[_Ref], /) -> None: ...
    def set_data_mapping(self, features: Sequence[_Ref], labels: Sequence[_Ref], /) -> None: ...
    def make_trainable(self, constants: Sequence[_Ref], /) -> None: ...
    def set_default(self, placeholder: _Ref, contents: ArrayLike, /) -> None: ...
    def save(self, path: str | PathLike[str], /) -> None: ...
    def value(self, variable: _Ref, /) -> NDArray[Any]: ...
    def assign(self, variable: _Ref, contents: ArrayLike, /) -> None: ...
    def op(
        self,
        name: str,
        inputs: Sequence[Operand],
        iargs: Sequence[int],
        targs: Sequence[float],
        bargs: Sequence[bool],
        dargs: Sequence[DTypeLike],
        /,
    ) -> list[Value]: ...
    def grad(self, of: _Ref, wrt: Sequence[_Ref], /) -> list[Value]: ...
    def compile(
        self, outputs: Sequence[_Ref], gradients: Sequence[_Ref], options: CompileOptions, /
    ) -> Function: ...
    def lower(
        self,
        outputs: Sequence[_Ref],
        gradients: Sequence[_Ref],
        stage: str,
        options: CompileOptions,
        examples: dict[str, ArrayLike],
        /,
    ) -> str: ...
    def trainer(
        self,
        loss: _Ref | None,
        updater: Updater | None,
        variables: Sequence[_Ref],
        clip_value: float,
        clip_norm: float,
        clip_global_norm: float,
        l1: float,
        l2: float,
        weight_decay: float,
        maximize: bool,
        restart: bool,
        options: CompileOptions,
        /,
    ) -> Trainer: ...

def load(path: str | PathLike[str], /) -> Graph: ...
def load_bytes(contents: bytes, /) -> Graph: ...
def dtype_from_code(code: int, /) -> np.dtype[Any]: ...

_FromTwoNumbers: TypeAlias = Callable[[Sequence[int], float, float, int, DTypeLike], NDArray[Any]]
_FromFans: TypeAlias = Callable[[Sequence[int], int, DTypeLike], NDArray[Any]]

uniform: _FromTwoNumbers
normal: _FromTwoNumbers
truncated_normal: _FromTwoNumbers
xavier_normal: _FromFans
xavier_uniform: _FromFans
he_normal: _FromFans
he_uniform: _FromFans
lecun_normal: _FromFans
lecun_uniform: _FromFans
