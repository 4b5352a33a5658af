"""Sizes and values for tests of matrix products."""

import numpy as np
from conftest import BRIEF


def wide(array):
    return array.astype(np.float64)


def by_group(scales, group, count):
    return np.repeat(wide(scales), group, axis=-1)[..., :count]


def small(rng, dtype, *shape):
    """Whole numbers, whose products and sums are exact in any order."""
    return rng.integers(-4, 5, shape).astype(np.float32).astype(dtype)


def powers(rng, dtype, *shape):
    return (2.0 ** rng.integers(-2, 3, shape)).astype(dtype)


# M, N, K: empty, few rows, few columns, ragged edges, and more than one block along each axis.
SHAPES = [(0, 3, 2), (3, 0, 2), (3, 5, 0), (1, 1, 1), (1, 2100, 35), (2, 37, 19), (3, 70, 5)]
SHAPES += [(8, 131, 67), (11, 33, 130), (14, 1, 77), (29, 5, 40), (23, 48, 16), (53, 530, 33)]
SHAPES += [(20, 19, 1100), (205, 17, 3)]
SHAPES = [(m, n, k) for m, n, k in SHAPES if not BRIEF or m * n * k < 50000]
