"""Trains LeNet on Fashion-MNIST, which Debian's dataset-fashion-mnist package holds."""

import argparse
import gzip
import math
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

import sdfuse

Bytes = NDArray[np.uint8]

BATCH_SIZE = 64


def read_idx(path: Path) -> Bytes:
    """An IDX file of bytes: a mark that ends with the rank, big-endian extents, the elements."""
    contents = gzip.decompress(path.read_bytes())
    rank = contents[3]
    shape = np.frombuffer(contents, ">u4", count=rank, offset=4)
    return np.frombuffer(contents, np.uint8, offset=4 + 4 * rank).reshape(shape)


def read_split(folder: Path, split: str, limit: int | None) -> tuple[Bytes, Bytes]:
    images = read_idx(folder / f"{split}-images-idx3-ubyte.gz")
    return images[:limit], read_idx(folder / f"{split}-labels-idx1-ubyte.gz")[:limit]


def lenet(g: sdfuse.Graph, images: sdfuse.Value) -> sdfuse.Value:
    """The logits of the ten classes."""

    def parameters(name: str, *shape: int) -> tuple[sdfuse.Value, sdfuse.Value]:
        weights = g.var(f"{name}/w", sdfuse.init.he_normal(shape, seed=len(g.variables)))
        return weights, g.var(f"{name}/b", np.zeros(shape[-1], np.float32))

    def convolve(x: sdfuse.Value, name: str, channels: int, same: bool) -> sdfuse.Value:
        x = g.cnn.conv2d(x, *parameters(name, 5, 5, x.shape[-1], channels), same=same, nhwc=True)
        return g.nn.relu(g.cnn.max_pooling2d(x, 2, 2, stride_h=2, stride_w=2, nhwc=True))

    x = g.expand_dims(g.cast_to(images, "float32") / 128 - 0.5, -1)
    x = convolve(x, "conv1", 6, same=True)
    x = convolve(x, "conv2", 16, same=False)
    x = g.nn.relu_layer(g.reshape(x, [-1, 400]), *parameters("dense1", 400, 120))
    x = g.nn.relu_layer(x, *parameters("dense2", 120, 84))
    return g.nn.linear(x, *parameters("output", 84, 10))


def main(arguments: list[str] | None = None) -> float:
    """Returns the accuracy on the test set."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("/usr/share/datasets/fashion-mnist"))
    parser.add_argument("--epochs", type=int, default=6)
    parser.add_argument("--limit", type=int, help="use only this many images of each set")
    options = parser.parse_args(arguments)
    images, labels = read_split(options.data, "train", options.limit)
    test_images, test_labels = read_split(options.data, "t10k", options.limit)

    g = sdfuse.Graph()
    logits = lenet(g, g.placeholder("images", "uint8", [-1, 28, 28]))
    losses = g.loss.sparse_softmax_cross_entropy(logits, g.placeholder("labels", "uint8", [-1]))
    steps = options.epochs * math.ceil(len(images) / BATCH_SIZE)
    trainer = g.trainer(g.mean(losses), sdfuse.Adam(sdfuse.Schedule.cosine(3e-3, steps)))
    trainer.fit(images, labels, epochs=options.epochs, batch_size=BATCH_SIZE)

    classify = g.compile(g.argmax(logits, [1]))
    predicted = np.concatenate([classify(part)[0] for part in np.array_split(test_images, 20)])
    accuracy = float(np.mean(predicted == test_labels))
    print(f"test accuracy: {accuracy:.2%}")
    return accuracy


if __name__ == "__main__":
    main()
