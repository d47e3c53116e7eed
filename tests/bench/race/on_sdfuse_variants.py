"""Other ways to run a case on sdfuse, which should be about as fast as the usual one."""

from collections.abc import Callable
from functools import partial
from operator import itemgetter
from typing import Any

import sdfuse
from sdfuse import Value

from .cases import Case, Kind, NotApplicableError
from .on_sdfuse import SdfuseLayers, build


def build_dynamic(case: Case) -> Callable[[], Any]:
    return build(case, batched={*case.inputs, "p", "logits", "x"})


class PrimitiveLosses(SdfuseLayers):
    """The losses as a user would spell them out."""

    is_used = False

    def _weighted_mean(self, losses: Value, w: Value) -> Value:
        self.is_used = True
        count = self.g.sum(self.g.cast_to(self.g.neq(w, 0), w.dtype)) * losses.shape[1]
        return self.g.sum(losses * w) / count

    def log_poisson(self, p: Value, w: Value, y: Value) -> Value:
        return self._weighted_mean(self.g.math.exp(p) - y * p, w)

    def hinge(self, p: Value, w: Value, y: Value) -> Value:
        return self._weighted_mean(self.g.nn.relu(1 - (2 * y - 1) * p), w)

    def cosine(self, p: Value, w: Value, y: Value) -> Value:
        return self._weighted_mean(1 - self.g.sum(p * y, 1, keep_dims=True), w)


def build_primitives(case: Case) -> Callable[[], Any]:
    layers = PrimitiveLosses(sdfuse.Graph())
    call = build(case, layers)
    if not layers.is_used:
        raise NotApplicableError
    return call


class Recorder:
    """Stands in for a graph's native part, and runs the one op that is added to it."""

    call: "partial[Any] | None" = None

    def op(self, *arguments: Any) -> Any:
        if self.call:
            raise NotApplicableError
        self.call = partial(sdfuse.exec_op, *arguments)
        self.results = self.call()
        return self.results


def build_exec_op(case: Case) -> Callable[[], Any]:
    """For a case that is one op, or one loss and then its `_grad` op."""
    graph: Any = sdfuse.Graph()
    graph._graph = recorder = Recorder()
    results = case.model(SdfuseLayers(graph), **case.inputs, **case.parameters)
    forward = recorder.call
    listed = results if isinstance(results, tuple) else [results]
    positions = [at for at, each in enumerate(recorder.results) if id(each) in map(id, listed)]
    if not forward or len(positions) != len(listed):
        raise NotApplicableError
    if case.kind is not Kind.GRADIENT:
        pick = itemgetter(*positions)
        return lambda: pick(forward())
    name, *arguments = forward.args
    if not name.endswith("_loss"):
        raise NotApplicableError
    backward = partial(sdfuse.exec_op, f"{name}_grad", *arguments)
    return lambda: (forward()[0], backward()[0])
