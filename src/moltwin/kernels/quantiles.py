"""Ranks from a few training quantiles, so that one new patient can be ranked."""

import numpy as np

from moltwin.arrays import Floats, Indices, Singles
from moltwin.kernels.jit import kernel

_ZERO, _HALF, _ONE = np.float32(0.0), np.float32(0.5), np.float32(1.0)


@kernel
def rank_by_knots(values: Singles, columns: Indices, knots: Singles) -> Singles:
    """How many of the gaps between its feature's `knots` each value has passed.

    A value on several equal knots takes their middle, as tied ranks do.
    """
    ranks = np.zeros((len(columns), values.shape[1]), np.float32)
    for j in range(len(columns)):
        row, rank = values[columns[j]], ranks[j]
        for k in range(knots.shape[1] - 1):
            low, width = knots[j, k], knots[j, k + 1] - knots[j, k]
            if width > 1e-30:
                slope = _ONE / width
                for i in range(len(row)):
                    rank[i] += min(max((row[i] - low) * slope, _ZERO), _ONE)
            else:
                for i in range(len(row)):
                    rank[i] += _ONE if row[i] > low else _HALF if row[i] == low else _ZERO
    return ranks


@kernel
def combine_squares(ranks: Singles, weights: Floats) -> Floats:
    """One weighted sum of squares per patient, added in the same order whoever else is present."""
    sums = np.zeros(ranks.shape[1])
    for j in range(len(ranks)):
        row, weight = ranks[j], weights[j]
        for i in range(len(sums)):
            sums[i] += weight * (row[i] * row[i])
    return sums
