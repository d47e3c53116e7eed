"""Fits a Poisson regression by gradient descent, and checks it against Newton's method in NumPy.

The counts are simulated, so the true coefficients are known too.
"""

import argparse

import numpy as np
from numpy.typing import NDArray

import sdfuse

Doubles = NDArray[np.float64]

TRUE_COEFFICIENTS = np.array([0.5, 0.3, -0.2, 0.1, 0.0, -0.4])


def simulate(rows: int) -> tuple[Doubles, Doubles, Doubles]:
    """Features with a column of ones, each row's time of exposure, and its count of events."""
    random = np.random.default_rng(0)
    x = random.normal(size=(rows, len(TRUE_COEFFICIENTS)))
    x[:, 0] = 1
    exposure = random.uniform(0.5, 2, rows)
    return x, exposure, random.poisson(exposure * np.exp(x @ TRUE_COEFFICIENTS)).astype(np.float64)


def fit(x: Doubles, exposure: Doubles, counts: Doubles) -> Doubles:
    g = sdfuse.Graph()
    coefficients = g.var("coefficients", np.zeros(x.shape[1]))
    features = g.placeholder("features", "float64", [-1, x.shape[1]])
    log_rate = features @ coefficients + g.math.log(g.placeholder("exposure", "float64", [-1]))
    loss = g.loss.log_poisson(g.placeholder("counts", "float64", [-1]), log_rate, full=True)

    trainer = g.trainer(loss, sdfuse.Nesterovs(0.1, 0.7))
    for _ in range(300):
        trainer.step(x, exposure, counts)
    return g.value(coefficients)


def fit_by_newton(x: Doubles, exposure: Doubles, counts: Doubles) -> Doubles:
    """Iteratively reweighted least squares, as statistics packages fit this model."""
    coefficients = np.zeros(x.shape[1])
    for _ in range(25):
        rate = exposure * np.exp(x @ coefficients)
        coefficients += np.linalg.solve(x.T @ (rate[:, None] * x), x.T @ (counts - rate))
    return coefficients


def main(arguments: list[str] | None = None) -> float:
    """Returns the largest difference between the two fits."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=100_000)
    data = simulate(parser.parse_args(arguments).rows)
    ours, reference = fit(*data), fit_by_newton(*data)

    print(f"{'true':>8} {'sdfuse':>14} {'Newton':>14}")
    for row in zip(TRUE_COEFFICIENTS, ours, reference, strict=True):
        print("{:8.2f} {:14.10f} {:14.10f}".format(*row))
    difference = float(np.abs(ours - reference).max())
    print(f"largest difference between the fits: {difference:.1e}")
    return difference


if __name__ == "__main__":
    main()
