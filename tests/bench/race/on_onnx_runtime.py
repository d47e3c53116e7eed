from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import onnx
import onnxruntime  # type: ignore[import-untyped]
from onnx import helper, numpy_helper

from .cases import Case, Kind, NotApplicableError
from .layers import InferenceLayers
from .pretrained import Inputs


class OnnxLayers(InferenceLayers):
    """A tensor is the name of a node's output."""

    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []

    def node(self, op: str, *inputs: str, **attributes: Any) -> str:
        output = f"{op}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(op, inputs, [output], **attributes))
        return output

    def relu(self, x: str) -> str:
        return self.node("Relu", x)

    def relu_layer(self, x: str, w: str, b: str) -> str:
        return self.node("Relu", self.node("Gemm", x, w, b))

    def layer_norm(self, x: str, gain: str, bias: str) -> str:
        return self.node("LayerNormalization", x, gain, bias)

    def attention(self, q: str, k: str, v: str, causal: bool) -> str:
        return self.node("Attention", q, k, v, is_causal=int(causal))

    def conv_relu(self, x: str, w: str, b: str) -> str:
        x = self.node("Transpose", x, perm=[0, 3, 1, 2])
        w = self.node("Transpose", w, perm=[3, 2, 0, 1])
        return self.node(
            "Transpose", self.node("Relu", self.node("Conv", x, w, b)), perm=[0, 2, 3, 1]
        )


def build(case: Case) -> Callable[[], Any]:
    if case.kind is not Kind.INFERENCE:
        raise NotApplicableError
    layers = OnnxLayers()
    output = case.model(layers, **{name: name for name in case.inputs | case.parameters})
    describe = partial(helper.make_tensor_value_info, elem_type=onnx.TensorProto.FLOAT)
    graph = helper.make_graph(
        layers.nodes,
        "race",
        [describe(name, shape=array.shape) for name, array in case.inputs.items()],
        [describe(output, shape=None)],
        [numpy_helper.from_array(array, name) for name, array in case.parameters.items()],
    )
    model = helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", 23)])
    session = onnxruntime.InferenceSession(
        model.SerializeToString(), providers=["CPUExecutionProvider"]
    )
    return partial(session.run, [output], case.inputs)


def load_file(path: Path, inputs: Inputs) -> Callable[[], Any]:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_ALL
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    return partial(session.run, None, inputs)
