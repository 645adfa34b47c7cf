"""A Gaussian process for each arm, as ridge regression on random cosines of the covariates.

The cosines' directions are drawn from the gradients of a first fit, so they vary along the
covariates, or sums of covariates, that matter. Unlike a kernel, they hold no training patients.
"""

from dataclasses import dataclass

import numpy as np

from moltwin.arrays import Floats, Mask
from moltwin.benefit.default.terms import REACH
from moltwin.storage.objects import require, storable

_WAVES = 100
_ROUNDS = 2
_PENALTIES = np.logspace(-5, 2, 22)  # for each patient
_MOST_PATIENTS = 1000  # of an arm, in the rounds that only choose directions


@storable("benefit.smooth")
@dataclass(frozen=True, eq=False)
class Smooth:
    centres: Floats
    scales: Floats
    directions: Floats  # covariates x waves
    phases: Floats
    heights: Floats
    slopes: Floats
    intercept: float

    def check(self) -> None:
        require(self.centres.shape == self.scales.shape == self.slopes.shape, "covariates")
        require(self.phases.shape == self.heights.shape and (self.scales > 0).all(), "waves")
        require(self.directions.shape == self.slopes.shape + self.phases.shape, "directions")

    def predict(self, x: Floats) -> Floats:
        z = _standardised(x, self.centres, self.scales)
        waves = np.cos(z @ self.directions + self.phases)
        return self.intercept + z @ self.slopes + waves @ self.heights


def _standardised(x: Floats, centres: Floats, scales: Floats) -> Floats:
    return np.clip((x - centres) / scales, -REACH, REACH)


def fit_smooth_arms(x: Floats, arm: Mask, y: Floats, seed: int) -> list[Smooth]:
    """Arm 0's model and arm 1's."""
    rng = np.random.default_rng(seed)
    centres, scales = x.mean(axis=0), np.where(np.ptp(x, axis=0) > 0, x.std(axis=0), 1.0)
    z = _standardised(x, centres, scales)
    arms = [rng.permutation(np.flatnonzero(arm == given)) for given in (0, 1)]
    # Gradients count by their arm's size, as the larger arm's are the better known.
    gradients = np.stack([_ridge(z[rows], y[rows])[0] * np.sqrt(len(rows)) for rows in arms])
    vague = 0.5
    for last in [False] * (_ROUNDS - 1) + [True]:
        outer = gradients.T @ gradients
        outer /= np.trace(outer) or 1
        relevance = np.sqrt((1 - vague) * np.diag(outer) + vague / len(outer))
        spread = 0.5 * outer + 0.5 * np.diag(relevance**2)
        directions = np.linalg.cholesky(spread) @ rng.standard_normal((len(outer), _WAVES))
        directions *= rng.uniform(0.3, 1.5, _WAVES)
        phases = rng.uniform(0, 2 * np.pi, _WAVES)
        models, slopes = [], []
        for everyone in arms:
            rows = everyone if last else everyone[:_MOST_PATIENTS]
            angles = (z[rows] @ directions + phases).astype(np.float32)
            size = np.sqrt(2 / _WAVES)
            coef, intercept = _ridge(
                np.hstack([z[rows] * relevance, size * np.cos(angles)]), y[rows]
            )
            linear, heights = coef[:-_WAVES] * relevance, coef[-_WAVES:] * size
            models.append(Smooth(centres, scales, directions, phases, heights, linear, intercept))
            if not last:
                slopes.append(linear - (np.sin(angles) * heights) @ directions.T)
        if not last:
            gradients, vague = np.vstack(slopes), 0.1
    return models


def _ridge(features: Floats, y: Floats) -> tuple[Floats, float]:
    """Coefficients and intercept, at the penalty of greatest marginal likelihood."""
    means, centred = features.mean(axis=0), y - y.mean()
    features = features - means
    values, vectors = np.linalg.eigh(features.T @ features)
    along = vectors.T @ (centred @ features)
    totals = np.maximum(values, 0) + len(y) * _PENALTIES[:, None]
    left = np.maximum(centred @ centred - (along**2 / totals).sum(axis=1), 1e-300)
    cost = (len(y) - 1) * np.log(left) + np.log(totals / (len(y) * _PENALTIES[:, None])).sum(axis=1)
    coef = vectors @ (along / totals[cost.argmin()])
    return coef, float(y.mean() - means @ coef)
