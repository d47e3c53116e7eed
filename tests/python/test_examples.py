"""Short runs of the manual's examples."""

import runpy
from pathlib import Path

import numpy as np

EXAMPLES = Path(__file__).parents[2] / "docs" / "examples"


def run(name, *arguments):
    return runpy.run_path(str(EXAMPLES / f"{name}.py"))["main"](list(arguments))


def test_poisson_regression_agrees_with_newtons_method():
    assert run("poisson_regression", "--rows=2000") < 1e-9


def test_lenet_learns():
    assert run("lenet", "--limit=3000", "--epochs=2") > 0.7


def test_the_transformer_learns_and_follows_pytorch():
    curves = run("transformer", "--steps=40", "--compare")
    np.testing.assert_allclose(curves.ours, curves.pytorch, atol=1e-3)
    assert curves.ours[-1] < curves.ours[0] - 1


def test_an_imported_model_has_pytorch_s_gradients_and_learns():
    outcome = run("fine_tune", "--steps=12", "--test-images=200")
    assert outcome.gradient_error < 1e-10
    assert outcome.accuracy > 0.3
