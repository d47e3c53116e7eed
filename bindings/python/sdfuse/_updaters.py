"""The updaters. Each one's fields are its op's hyperparameters in order, with ND4J's defaults."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import ClassVar

from . import _core
from ._core import Schedule

Rate = float | Callable[[int], float]
"""A number, a `Schedule`, or any function of the iteration."""


@dataclass(frozen=True)
class Updater:
    """The base of the nine updaters."""

    op: ClassVar[str]

    def native(self) -> _core.Updater:
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        rate = values.pop("learning_rate", 1.0)
        schedule = rate if isinstance(rate, Schedule) else Schedule(rate)
        return _core.Updater(self.op, schedule, list(values.values()))


@dataclass(frozen=True)
class Sgd(Updater):
    """Plain gradient descent."""

    op = "sgd_updater"
    learning_rate: Rate = 1e-3


@dataclass(frozen=True)
class Nesterovs(Updater):
    """Gradient descent with Nesterov momentum."""

    op = "nesterovs_updater"
    learning_rate: Rate = 0.1
    momentum: float = 0.9


@dataclass(frozen=True)
class AdaGrad(Updater):
    """Divides by the root of the sum of squared gradients."""

    op = "ada_grad_updater"
    learning_rate: Rate = 0.1
    epsilon: float = 1e-6


@dataclass(frozen=True)
class RmsProp(Updater):
    """Divides by the root of a moving mean of squared gradients."""

    op = "rms_prop_updater"
    learning_rate: Rate = 0.1
    decay: float = 0.95
    epsilon: float = 1e-8


@dataclass(frozen=True)
class AdaDelta(Updater):
    """Scales by the size of recent updates. Weight decay takes its learning rate to be 1."""

    op = "ada_delta_updater"
    rho: float = 0.95
    epsilon: float = 1e-6


@dataclass(frozen=True)
class Adam(Updater):
    """Moving means of the gradient and of its square, corrected for their start at zero."""

    op = "adam_updater"
    learning_rate: Rate = 1e-3
    beta1: float = 0.9
    beta2: float = 0.999
    epsilon: float = 1e-8


class AmsGrad(Adam):
    """Adam with the largest mean square so far."""

    op = "ams_grad_updater"


class Nadam(Adam):
    """Adam with Nesterov momentum."""

    op = "nadam_updater"


class AdaMax(Adam):
    """Adam with a decaying maximum in place of the root mean square."""

    op = "ada_max_updater"
