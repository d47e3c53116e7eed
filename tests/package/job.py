"""Uses an installed package as a user would: trains a model, and gives it to both executables.

It needs only the package, and writes into the current folder.
"""

import subprocess

import numpy as np

import sdfuse


def check_loss_and_gradient(g: sdfuse.Graph, xs: np.ndarray, ys: np.ndarray) -> None:
    signs = 2.0 * ys - 1
    margins = 1 - signs * (xs @ g.value("w"))
    loss, gradient = g.compile(["loss"], gradients=["w"])(xs, ys)
    np.testing.assert_allclose(loss, np.maximum(margins, 0).mean(), rtol=1e-5)
    np.testing.assert_allclose(gradient, xs.T @ (-signs * (margins > 0)) / ys.size, atol=1e-6)


def check_executables(g: sdfuse.Graph, xs: np.ndarray) -> None:
    g.save("model.fb")
    np.savetxt("x.csv", xs, delimiter=",")
    subprocess.check_call(
        ["sdfuse", "run", "model.fb", "x.csv", "--output", "scores", "--to", "out.npz"]
    )
    np.testing.assert_allclose(np.load("out.npz")["scores"], xs @ g.value("w"), atol=1e-5)

    source = g.lower(["loss"], gradients=["w"], stage="primitives")
    assert "llvm.func" in subprocess.check_output(
        ["sdfuse-opt", "--sd-lower-to-llvm"], input=source, text=True
    )


def main() -> None:
    xs = np.random.default_rng(0).normal(size=(64, 8)).astype(np.float32)
    ys = (xs[:, :3] > 0).astype(np.float32)
    g = sdfuse.Graph()
    x, y = g.placeholder("x", "float32", [-1, 8]), g.placeholder("y", "float32", [-1, 3])
    w = g.var("w", sdfuse.init.he_normal([8, 3], seed=1))
    loss = g.loss.hinge_loss(y, (x @ w).rename("scores")).rename("loss")
    check_loss_and_gradient(g, xs, ys)

    trainer = g.trainer(loss, sdfuse.Adam(0.1))
    losses = [trainer.step(xs, ys) for _ in range(100)]
    assert losses[-1] < losses[0] / 5, losses

    assert ".entry" in g.lower([loss], target="cuda", stage="ptx")
    check_executables(g, xs)
    print(f"sdfuse {sdfuse.__version__} works, from {sdfuse.__path__[0]}")


if __name__ == "__main__":
    main()
