"""Seeded graphs that mix every kind of kernel, against PyTorch in float64.

For a longer run: SDFUSE_RANDOM_GRAPHS=5000 pytest tests/python/test_random_graphs.py
"""

import os

import numpy as np
import pytest
import torch

import sdfuse

EXTENTS = [1, 2, 3, 5, 7, 8, 9, 16, 17, 33, 70, 130]
MOST_ELEMENTS = 300_000
TARGET = os.environ.get("SDFUSE_TEST_TARGET", "cpu")


class TwinGraphs:
    """Each value is a pair: sdfuse's, and PyTorch's. Each move returns a new pair, or None."""

    def __init__(self, seed):
        self.random = np.random.default_rng(seed)
        self.g = sdfuse.Graph()
        self.extents = self.random.choice(EXTENTS, 3).tolist()
        if self.chance(0.05):
            self.extents[0] = 0
        self.dynamic = {n for n in self.extents if n != 1 and self.chance(0.3)}
        self.inputs, self.values = [], []
        self.new([self.any(self.extents) for _ in range(self.random.integers(1, 4))])

    def chance(self, probability):
        return bool(self.random.random() < probability)

    def any(self, choices):
        return choices[self.random.integers(len(choices))]

    def new(self, shape):
        declared = [-1 if n in self.dynamic else n for n in shape]
        value = self.g.placeholder(f"x{len(self.inputs)}", "float64", declared)
        pair = value, torch.tensor(self.random.standard_normal(shape), requires_grad=True)
        self.inputs.append(pair)
        self.values.append(pair)
        return pair

    def known_or_new(self, fits, shape):
        known = [pair for pair in self.values if fits(pair[1].shape)]
        return self.any(known) if known and self.chance(0.6) else self.new(shape)

    def unary(self, v, t):
        name = self.any(["tanh", "sin", "neg"])
        return self.g.op(name, [v])[0], getattr(torch, name)(t)

    def binary(self, v, t):
        def fits(shape):
            pairs = zip(shape[::-1], t.shape[::-1], strict=False)
            return len(shape) <= t.dim() and all(a in (b, 1) for a, b in pairs)

        w, u = self.known_or_new(fits, [n if self.chance(0.6) else 1 for n in t.shape])
        return (v * w, t * u) if self.chance(0.5) else (w - v, u - t)

    def reduction(self, v, t):
        if t.dim() > 0:
            axes = [axis for axis in range(t.dim()) if self.chance(0.4)] or [t.dim() - 1]
            keep = self.chance(0.7)
            return self.g.sum(v, axes, keep) / 8, t.sum(axes, keep) / 8

    def transpose(self, v, t):
        if t.dim() > 1:
            order = self.random.permutation(t.dim()).tolist()
            return self.g.permute(v, order), t.permute(order)

    def product(self, v, t):
        def fits(shape):
            return len(shape) > 1 and shape[-1] == t.shape[-1] and shape[:-2] in ((), t.shape[:-2])

        if t.dim() > 1:
            w, u = self.known_or_new(fits, [self.any(self.extents), t.shape[-1]])
            if t.shape[:-1].numel() * u.shape[-2] <= MOST_ELEMENTS:
                return self.g.mmul(v, w, transpose_b=True) / 8, t @ u.mT / 8

    def softmax(self, v, t):
        if t.dim() > 0 and t.numel() > 0:
            axis = self.any(range(t.dim()))
            return self.g.nn.softmax(v, axis), t.softmax(axis)

    def flatten(self, v, t):
        if t.dim() > 1 and v.shape[-1] > 0:
            return self.g.reshape(v, [-1, t.shape[-1]]), t.reshape(-1, t.shape[-1])

    def along_an_axis(self, v, t):
        if t.dim() > 0:
            axis = self.any(range(t.dim()))
            if self.chance(0.5):
                return self.g.op("cumsum", [v], [0, 0, axis])[0] / 4, t.cumsum(axis) / 4
            return self.g.op("concat", [v, v * 2], [axis])[0], torch.cat([t, t * 2], axis)

    def grow(self):
        moves = [self.unary, self.reduction, self.product, self.binary] * 2
        moves += [self.binary, self.transpose, self.softmax, self.flatten, self.along_an_axis]
        for _ in range(self.random.integers(3, 16)):
            age = min(int(self.random.exponential(2)), len(self.values) - 1)
            pair = self.any(moves)(*self.values[-1 - age])
            if pair and pair[1].numel() <= MOST_ELEMENTS:
                self.values.append(pair)


def check(g, inputs, outputs, wrt):
    wanted = [t for _, t in outputs]
    if wrt:
        wanted += torch.autograd.grad(wanted[0].sum(), [t for _, t in wrt], materialize_grads=True)
    f = g.compile([v for v, _ in outputs], [v for v, _ in wrt], target=TARGET)
    arrays = {v.name: t.detach().numpy() for v, t in inputs}
    for result, tensor in zip(f(*(arrays[i.name] for i in f.inputs)), wanted, strict=True):
        expected = tensor.detach().numpy()
        tolerance = 1e-8 * (1 + np.abs(expected).max(initial=0))
        np.testing.assert_allclose(result, expected, rtol=0, atol=tolerance, strict=True)


@pytest.mark.parametrize("seed", range(int(os.environ.get("SDFUSE_RANDOM_GRAPHS", "150"))))
def test_values_and_gradients(seed):
    twins = TwinGraphs(seed)
    twins.grow()
    others = [twins.any(twins.values) for _ in range(twins.random.integers(3))]
    wrt = [pair for pair in twins.inputs if twins.chance(0.7)]
    check(twins.g, twins.inputs, [twins.values[-1], *others], wrt)


def test_a_scalar_result_beside_an_empty_gradient():
    twins = TwinGraphs(0)
    twins.dynamic = set()
    v, t = x = twins.new([0, 7])
    cosine = twins.g.math.cos(twins.g.sum(v))
    check(twins.g, [x], [(cosine * cosine, t.sum().cos() ** 2)], [x])


def test_columns_that_fill_panels_only_across_the_batch():
    twins = TwinGraphs(0)
    twins.dynamic = set()
    a, b = twins.new([16, 16, 70]), twins.new([16, 32, 70])
    product = twins.g.mmul(a[0], b[0], transpose_b=True), a[1] @ b[1].mT
    check(twins.g, [a, b], [product], [b])
