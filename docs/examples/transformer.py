"""Trains a small character-level transformer, and writes some text with it.

With --compare, PyTorch trains the same model from the same weights on the same batches.
"""

import argparse
import math
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

import sdfuse

Tokens = NDArray[np.int64]
Weights = dict[str, NDArray[np.float32]]

CONTEXT, WIDTH, HEADS, LAYERS, BATCH_SIZE = 64, 64, 4, 2, 16
LEARNING_RATE = 3e-3
ADAM = sdfuse.Adam(LEARNING_RATE)
# Every Debian system has these.
LICENCES = [Path("/usr/share/common-licenses", name) for name in ("GPL-3", "Apache-2.0", "MPL-2.0")]


class Curves(NamedTuple):
    """The loss of each step. PyTorch's is empty without --compare."""

    ours: list[float]
    pytorch: list[float]


def initial_weights(characters: int) -> Weights:
    matrices = {"tokens": (characters, WIDTH), "positions": (CONTEXT, WIDTH)}
    norms = ["output"]
    for layer in range(LAYERS):
        matrices |= {f"{layer}/{name}": (WIDTH, WIDTH) for name in ("q", "k", "v", "mix")}
        matrices |= {f"{layer}/up": (WIDTH, 4 * WIDTH), f"{layer}/down": (4 * WIDTH, WIDTH)}
        norms += [f"{layer}/attention", f"{layer}/mlp"]
    matrices["output"] = (WIDTH, characters)
    weights = {
        name: sdfuse.init.normal(shape, 0, 0.05, seed)
        for seed, (name, shape) in enumerate(matrices.items())
    }
    for name in norms:
        weights[f"{name}/gain"] = np.ones(WIDTH, np.float32)
        weights[f"{name}/bias"] = np.zeros(WIDTH, np.float32)
    return weights


def transformer(g: sdfuse.Graph, tokens: sdfuse.Value, initial: Weights) -> sdfuse.Value:
    """For each position, the logits of the next character."""
    w = {name: g.var(f"w/{name}", array) for name, array in initial.items()}
    is_visible = g.constant("is_visible", np.tri(CONTEXT, dtype=bool))

    def norm(x: sdfuse.Value, name: str) -> sdfuse.Value:
        return g.nn.layer_norm_eps(x, w[f"{name}/gain"], w[f"{name}/bias"])

    def heads(x: sdfuse.Value) -> sdfuse.Value:
        return g.permute(g.reshape(x, [-1, CONTEXT, HEADS, WIDTH // HEADS]), [0, 2, 1, 3])

    x = g.gather(w["tokens"], tokens) + w["positions"]
    for layer in range(LAYERS):
        normed = norm(x, f"{layer}/attention")
        q, k, v = (heads(normed @ w[f"{layer}/{name}"]) for name in "qkv")
        scores = g.mmul(q, k, transpose_b=True) * math.sqrt(HEADS / WIDTH)
        attended = g.nn.softmax(g.where(is_visible, scores, -math.inf)) @ v
        merged = g.reshape(g.permute(attended, [0, 2, 1, 3]), [-1, CONTEXT, WIDTH])
        x += merged @ w[f"{layer}/mix"]
        x += g.nn.gelu_erf(norm(x, f"{layer}/mlp") @ w[f"{layer}/up"]) @ w[f"{layer}/down"]
    return norm(x, "output") @ w["output"]


def train_in_pytorch(initial: Weights, batches: Tokens) -> list[float]:
    import torch
    import torch.nn.functional as nn

    w = {name: torch.tensor(array, requires_grad=True) for name, array in initial.items()}

    def norm(x: torch.Tensor, name: str) -> torch.Tensor:
        return nn.layer_norm(x, [WIDTH], w[f"{name}/gain"], w[f"{name}/bias"])

    optimizer = torch.optim.Adam(w.values(), lr=LEARNING_RATE, betas=(ADAM.beta1, ADAM.beta2))
    losses = []
    for step, batch in enumerate(torch.from_numpy(batches), start=1):
        x = w["tokens"][batch[:, :-1]] + w["positions"]
        for layer in range(LAYERS):
            normed = norm(x, f"{layer}/attention")
            q, k, v = (
                (normed @ w[f"{layer}/{name}"])
                .view(-1, CONTEXT, HEADS, WIDTH // HEADS)
                .swapaxes(1, 2)
                for name in "qkv"
            )
            attended = nn.scaled_dot_product_attention(q, k, v, is_causal=True)
            x = x + attended.swapaxes(1, 2).flatten(2) @ w[f"{layer}/mix"]
            x = x + nn.gelu(norm(x, f"{layer}/mlp") @ w[f"{layer}/up"]) @ w[f"{layer}/down"]
        loss = nn.cross_entropy((norm(x, "output") @ w["output"]).swapaxes(1, 2), batch[:, 1:])
        optimizer.zero_grad()
        torch.autograd.backward(loss)
        # ND4J's Adam adds epsilon before the bias correction, and PyTorch's after it.
        optimizer.param_groups[0]["eps"] = ADAM.epsilon / math.sqrt(1 - ADAM.beta2**step)
        optimizer.step()
        losses.append(loss.item())
    return losses


def continue_text(predict: sdfuse.Function, start: Tokens, length: int) -> list[int]:
    random = np.random.default_rng(0)
    tokens = [int(token) for token in start]
    for _ in range(length):
        [logits] = predict(np.array([tokens[-CONTEXT:]]))
        # The largest of logits plus Gumbel noise is a sample; less noise gives likelier text.
        tokens.append(int(np.argmax(logits[0, -1] + 0.6 * random.gumbel(size=logits.shape[-1]))))
    return tokens[len(start) :]


def main(arguments: list[str] | None = None) -> Curves:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("texts", type=Path, nargs="*", default=LICENCES)
    parser.add_argument("--steps", type=int, default=1000)
    parser.add_argument("--compare", action="store_true")
    options = parser.parse_args(arguments)

    text = " ".join(word for path in options.texts for word in path.read_text().split())
    if len(text) <= CONTEXT or options.steps < 1:
        parser.error(f"needs more than {CONTEXT} characters of text, and at least one step")
    characters, tokens = np.unique(list(text), return_inverse=True)
    starts = np.random.default_rng(0).integers(
        len(text) - CONTEXT, size=(options.steps, BATCH_SIZE)
    )
    batches = tokens[starts[..., None] + np.arange(CONTEXT + 1)]
    initial = initial_weights(len(characters))

    g = sdfuse.Graph()
    logits = transformer(g, g.placeholder("tokens", "int64", [-1, CONTEXT]), initial)
    following = g.placeholder("following", "int64", [-1, CONTEXT])
    trainer = g.trainer(g.mean(g.loss.sparse_softmax_cross_entropy(logits, following)), ADAM)
    history = trainer.fit(batches=[(batch[:, :-1], batch[:, 1:]) for batch in batches])
    curves = Curves(
        history.step_losses, train_in_pytorch(initial, batches) if options.compare else []
    )

    print(f"{'step':>6} {'sdfuse':>9}", f"{'PyTorch':>9}" if options.compare else "")
    for step in np.unique(np.linspace(0, options.steps - 1, 11, dtype=int)):
        print(f"{step + 1:6}", *(f"{curve[step]:9.5f}" for curve in curves if curve))
    print("".join(characters[continue_text(g.compile(logits), tokens[:CONTEXT], 300)]))
    return curves


if __name__ == "__main__":
    main()
