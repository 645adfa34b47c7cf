"""Regression that learns how sparse its coefficients are, and so needs no cross-validation.

Each coefficient has a mixture of centred normals as its prior, and each group of features has its
own mixture weights. The fit is variational empirical Bayes by coordinate ascent, as in Kim, Wang,
Carbonetto and Stephens (Journal of Machine Learning Research, 2024).
"""

import math

import numpy as np

from moltwin.arrays import Floats, Indices, Singles
from moltwin.kernels.jit import kernel

FREE = -1  # the group of features that are not shrunk
# Prior variances, in units of the sampling variance of a coefficient fitted alone.
_VARIANCES = np.array([0.0, 2.0, 12.0, 80.0, 1000.0, 100_000.0])
# The mixture weights start as if this many features had been seen in each part.
PRIOR_COUNTS = np.array([8.0, 0.2, 0.2, 0.1, 0.05, 0.01])
_KEPT = _VARIANCES / (1 + _VARIANCES)
_HEIGHTS = 1 / np.sqrt(1 + _VARIANCES)
_TOLERANCE = 0.1  # on the largest step of a sweep, in standard errors
_NEGLIGIBLE = 0.01  # a smaller step is not taken


@kernel
def sparse_regression(
    features: Singles,
    weights: Singles,
    residual: Singles,
    groups: Indices,
    coef: Floats,
    counts: Floats,
    unit_noise: bool,
    sweeps: int,
) -> None:
    """Update `coef`, its `residual` and the mixtures' `counts` (groups x parts) in place."""
    n_features, n = features.shape
    parts = len(_VARIANCES)
    norms, chances = np.empty(n_features), np.empty(parts)
    for j in range(n_features):
        total = np.float32(0)
        for i in range(n):
            total += weights[i] * features[j, i] * features[j, i]
        norms[j] = total
    shrinkage = 0.0
    for _ in range(sweeps):
        squares = 0.0
        for i in range(n):
            squares += weights[i] * residual[i] * residual[i]
        noise = 1.0 if unit_noise else max((squares + shrinkage) / n, 1e-12)
        seen = np.zeros(counts.shape)
        largest = shrinkage = 0.0
        for j in range(n_features):
            if norms[j] < 1e-10:
                continue
            total = np.float32(0)
            for i in range(n):
                total += weights[i] * features[j, i] * residual[i]
            alone = coef[j] + total / norms[j]
            new, group = alone, groups[j]
            if group != FREE:
                half = 0.5 * alone * alone * norms[j] / noise
                mass = kept = 0.0
                for k in range(parts):
                    likelihood = _HEIGHTS[k] * math.exp(half * (_KEPT[k] - _KEPT[-1]))
                    chances[k] = (counts[group, k] + PRIOR_COUNTS[k]) * likelihood
                    mass += chances[k]
                for k in range(parts):
                    seen[group, k] += chances[k] / mass
                    kept += chances[k] / mass * _KEPT[k]
                new *= kept
            shrinkage += norms[j] * new * (alone - new)
            change = np.float32(new - coef[j])
            step = change * change * norms[j] / noise
            if step > _NEGLIGIBLE**2:
                coef[j], largest = new, max(largest, step)
                for i in range(n):
                    residual[i] -= change * features[j, i]
        for group in range(len(counts)):
            for k in range(parts):
                counts[group, k] = seen[group, k]
        if largest < _TOLERANCE**2:
            break
