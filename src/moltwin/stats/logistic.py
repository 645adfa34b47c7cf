"""Logistic regression of a few terms, for inference."""

import numpy as np
from scipy.special import expit

from moltwin.arrays import Floats

_MOST_STEPS = 25  # a coefficient that still moves then is running off to infinity


def logistic(terms: Floats, labels: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Coefficients and standard errors for patients x `terms`, which include any intercepts.

    They are NaN for a term that separates the outcomes or follows from the others. The errors are
    the sandwich's where the weights are not all one.
    """
    coef = np.zeros(terms.shape[1])
    for _ in range(_MOST_STEPS):
        chance = expit(terms @ coef)
        scores = terms.T * (weights * (labels - chance))
        inverse = np.linalg.pinv((terms.T * (weights * chance * (1 - chance))) @ terms, 1e-14)
        step = inverse @ scores.sum(axis=1)
        coef += step
        if np.abs(step).max() < 1e-9:
            break
    variance = np.diag(inverse) if (weights == 1).all() else ((inverse @ scores) ** 2).sum(axis=1)
    identified = np.diag(np.linalg.pinv(terms) @ terms) > 1 - 1e-6
    fitted = np.where(identified & (np.abs(step) < 1e-4), 1.0, np.nan)
    return coef * fitted, np.sqrt(np.abs(variance)) * fitted
