"""Imports ResNet-18 from ONNX, checks its gradients against PyTorch's, and fine-tunes it.

The data is Fashion-MNIST, which Debian's dataset-fashion-mnist package holds. The model comes from
Hugging Face through timm, and PyTorch exports it, for which it needs onnxscript.
"""

import argparse
import copy
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
import timm
import torch
from lenet import read_split
from numpy.typing import NDArray

import sdfuse

Floats = NDArray[np.float32]
Labels = NDArray[np.int64]

BATCH_SIZE = 32
SIDE = 56


class Outcome(NamedTuple):
    gradient_error: float
    """The largest relative L2 error of any parameter's gradient."""
    accuracy: float


def load_images(folder: Path, split: str, limit: int) -> tuple[Floats, Labels]:
    """Enlarged twofold, and with the three channels that the model expects."""
    images, labels = read_split(folder, split, limit)
    enlarged = images[:, None].repeat(3, axis=1).repeat(2, axis=2).repeat(2, axis=3)
    return (enlarged / 64 - 2).astype(np.float32), labels.astype(np.int64)


def import_for_training(model: torch.nn.Module) -> tuple[sdfuse.Graph, sdfuse.Value]:
    """The model by way of ONNX, with its parameters as variables, and its loss."""
    parameters = dict(model.named_parameters())
    example = torch.zeros(2, 3, SIDE, SIDE, dtype=next(model.parameters()).dtype)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "model.onnx"
        # Optimizing would fold each batch norm into a convolution, and so change the parameters.
        torch.onnx.export(
            model, (example,), path, dynamic_shapes=[{0: "batch"}], optimize=False, verbose=False
        )
        g = sdfuse.load(path)
    g.make_trainable(list(parameters))
    labels = g.placeholder("labels", "int64", [-1])
    [losses] = g.op("sparse_softmax_cross_entropy_loss_with_logits", [labels, *g.outputs])
    return g, g.mean(losses)


def gradient_error(model: torch.nn.Module, images: Floats, labels: Labels) -> float:
    """In float64: in float32, rounding puts the odd relu on different sides of its kink."""
    model = copy.deepcopy(model).double()
    x = images.astype(np.float64)
    g, loss = import_for_training(model)
    parameters = dict(model.named_parameters())
    _, *gradients = g.compile(loss, gradients=list(parameters))(x, labels)
    expected = torch.autograd.grad(
        torch.nn.functional.cross_entropy(model(torch.tensor(x)), torch.tensor(labels)),
        list(parameters.values()),
    )
    return max(
        float(np.linalg.norm(ours - theirs.numpy()) / np.linalg.norm(theirs.numpy()))
        for ours, theirs in zip(gradients, expected, strict=True)
    )


def main(arguments: list[str] | None = None) -> Outcome:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default="/usr/share/datasets/fashion-mnist")
    parser.add_argument("--steps", type=int, default=200)
    parser.add_argument("--test-images", type=int, default=2000)
    options = parser.parse_args(arguments)
    images, labels = load_images(options.data, "train", options.steps * BATCH_SIZE)

    torch.manual_seed(0)
    model = timm.create_model(
        "hf_hub:timm/resnet18.a1_in1k", pretrained=True, num_classes=10
    ).eval()
    error = gradient_error(model, images[:8], labels[:8])
    print(f"the gradients are within {error:.1e} of PyTorch's")

    g, loss = import_for_training(model)
    trainer = g.trainer(loss, sdfuse.Adam(2e-4))
    for start in range(0, len(images), BATCH_SIZE):
        trainer.step(images[start : start + BATCH_SIZE], labels[start : start + BATCH_SIZE])
    images, labels = load_images(options.data, "t10k", options.test_images)
    accuracy = float(np.mean(np.argmax(g.compile()(images)[0], axis=1) == labels))
    print(f"test accuracy after {options.steps} steps: {accuracy:.1%}")
    return Outcome(error, accuracy)


if __name__ == "__main__":
    main()
