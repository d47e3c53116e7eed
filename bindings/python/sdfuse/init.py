"""Seeded initial values for variables. One seed gives the same array here as in C++.

The initializers that scale by a fan take weights of shape `[..., inputs, outputs]`, whose leading
axes are a convolution's window.
"""

from collections.abc import Sequence
from typing import Any

from numpy.typing import DTypeLike, NDArray

from . import _core

Shape = Sequence[int]


def uniform(
    shape: Shape, low: float, high: float, seed: int, dtype: DTypeLike = "float32"
) -> NDArray[Any]:
    """Uniform between `low` and `high`."""
    return _core.uniform(shape, low, high, seed, dtype)


def normal(
    shape: Shape, mean: float, deviation: float, seed: int, dtype: DTypeLike = "float32"
) -> NDArray[Any]:
    """Normally distributed."""
    return _core.normal(shape, mean, deviation, seed, dtype)


def truncated_normal(
    shape: Shape, mean: float, deviation: float, seed: int, dtype: DTypeLike = "float32"
) -> NDArray[Any]:
    """As `normal`, but values beyond two deviations from the mean are drawn again."""
    return _core.truncated_normal(shape, mean, deviation, seed, dtype)


def xavier_normal(shape: Shape, seed: int, dtype: DTypeLike = "float32") -> NDArray[Any]:
    """Normal, with mean 0 and variance `2 / (fan in + fan out)`."""
    return _core.xavier_normal(shape, seed, dtype)


def xavier_uniform(shape: Shape, seed: int, dtype: DTypeLike = "float32") -> NDArray[Any]:
    """Uniform, with mean 0 and variance `2 / (fan in + fan out)`."""
    return _core.xavier_uniform(shape, seed, dtype)


def he_normal(shape: Shape, seed: int, dtype: DTypeLike = "float32") -> NDArray[Any]:
    """Normal, with mean 0 and variance `2 / fan in`."""
    return _core.he_normal(shape, seed, dtype)


def he_uniform(shape: Shape, seed: int, dtype: DTypeLike = "float32") -> NDArray[Any]:
    """Uniform, with mean 0 and variance `2 / fan in`."""
    return _core.he_uniform(shape, seed, dtype)


def lecun_normal(shape: Shape, seed: int, dtype: DTypeLike = "float32") -> NDArray[Any]:
    """Normal, with mean 0 and variance `1 / fan in`."""
    return _core.lecun_normal(shape, seed, dtype)


def lecun_uniform(shape: Shape, seed: int, dtype: DTypeLike = "float32") -> NDArray[Any]:
    """Uniform, with mean 0 and variance `1 / fan in`."""
    return _core.lecun_uniform(shape, seed, dtype)
