"""Compiles SameDiff-style graphs, with their gradients, into fused native code."""

from . import init
from ._core import (
    Error,
    Explanation,
    Function,
    KernelReport,
    OpInfo,
    OpSummary,
    Schedule,
    TensorInfo,
    Value,
    exec_op,
    op_info,
    op_names,
    result_types,
    stage_names,
)
from ._graph import Graph, load
from ._op_group import LossReduce
from ._trainer import History, Trainer
from ._updaters import (
    AdaDelta,
    AdaGrad,
    Adam,
    AdaMax,
    AmsGrad,
    Nadam,
    Nesterovs,
    RmsProp,
    Sgd,
    Updater,
)

__all__ = [
    "AdaDelta",
    "AdaGrad",
    "AdaMax",
    "Adam",
    "AmsGrad",
    "Error",
    "Explanation",
    "Function",
    "Graph",
    "History",
    "KernelReport",
    "LossReduce",
    "Nadam",
    "Nesterovs",
    "OpInfo",
    "OpSummary",
    "RmsProp",
    "Schedule",
    "Sgd",
    "TensorInfo",
    "Trainer",
    "Updater",
    "Value",
    "exec_op",
    "init",
    "load",
    "op_info",
    "op_names",
    "result_types",
    "stage_names",
]
