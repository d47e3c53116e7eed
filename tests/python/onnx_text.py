"""ONNX models from their text form."""

import numpy as np
import onnx.parser

import sdfuse


def parse(text, opset=23, initializers=None):
    header = f'<ir_version: 10, opset_import: ["": {opset}, "local": 1]>'
    model = onnx.parser.parse_model(f"{header} model {text}")
    for name, array in (initializers or {}).items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(np.asarray(array), name))
    return model


def load(model):
    return sdfuse.load(model.SerializeToString())


def run(model, *inputs):
    return [np.asarray(result) for result in load(model).compile()(*inputs)]
