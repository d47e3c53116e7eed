"""ONNX's own node tests. Each must pass, or be refused for something that the message names."""

import re
import warnings
from collections import Counter

import numpy as np
import onnx
import pytest
from onnx.backend.test.loader import load_model_tests
from onnx.backend.test.runner import Runner
from onnx.reference import ReferenceEvaluator

import sdfuse

REFUSAL = re.compile(r"(sdfuse does not support:|sdfuse lacks) (.+)")

# These spell out log(sum(exp(x))), which rounds to 0, but expect the digits that LogSoftmax keeps.
SELF_CONTRADICTORY = re.compile(r"test_logsoftmax_small_log_probability_.*_expanded(_ver18)?$")


@pytest.fixture(scope="module")
def cases():
    with warnings.catch_warnings(action="ignore"):
        return load_model_tests(kind="node")


def as_array(value):
    if isinstance(value, onnx.TensorProto):
        return onnx.numpy_helper.to_array(value)
    return np.asarray(value)


def check(case, model):
    """Returns the kind of agreement."""
    function = sdfuse.load(model.SerializeToString()).compile()
    [(inputs, expected)] = ([list(map(as_array, part)) for part in each] for each in case.data_sets)
    results = list(map(np.asarray, function(*inputs)))
    if not SELF_CONTRADICTORY.match(case.name):
        Runner.assert_similar_outputs(expected, results, case.rtol, case.atol)
        return "passed"
    reference = ReferenceEvaluator(model).run(None, {"x": inputs[0]})
    with pytest.raises(AssertionError):
        Runner.assert_similar_outputs(expected, reference, case.rtol, case.atol)
    Runner.assert_similar_outputs(reference, results, case.rtol, case.atol)
    return "as ONNX's reference, which fails"


def tally(cases, model_of):
    outcomes, faults = Counter(), []
    for case in cases:
        try:
            outcomes[check(case, model_of(case))] += 1
        except (AssertionError, sdfuse.Error) as error:
            if isinstance(error, sdfuse.Error) and REFUSAL.search(str(error)):
                outcomes["refused"] += 1
            else:
                faults.append(f"{case.name}: {error}")
    print(dict(outcomes))
    if faults:
        pytest.fail("\n".join(faults))
    return outcomes


def test_as_they_are(cases):
    assert tally(cases, lambda case: case.model)["passed"] >= 1600


def with_dynamic_extents(case):
    model = onnx.ModelProto()
    model.CopyFrom(case.model)
    for value in model.graph.input:
        for extent in value.type.tensor_type.shape.dim:
            extent.dim_param = f"n{extent.dim_value}"
    return model


def test_with_every_extent_dynamic(cases):
    single = [case for case in cases if len(case.model.graph.node) == 1]
    assert tally(single, with_dynamic_extents)["passed"] >= 1000
