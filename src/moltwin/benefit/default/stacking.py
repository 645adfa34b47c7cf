"""Weights for a library of learners, from their out-of-fold predictions."""

import numpy as np
from scipy.optimize import nnls
from scipy.special import ndtri

from moltwin.arrays import Floats, Indices

_DOUBT = 4.0  # a learner whose loss is worse than the best's by this squared z has 1/e of its share
_CHANCE_GAIN = 3.0  # the squared z of a stack's fit at which it is halved
_LEAST_GAIN = 0.3  # leaves a faint ranking where there is no evidence for one
LOOSE, TIGHT = 0.3, 0.06  # how far a weight is expected to lie from its share


def _weights(predictions: Floats, target: Floats, leeway: float) -> Floats:
    """Non-negative least squares, drawn towards equal shares for all but clearly worse learners."""
    losses = (target - predictions) ** 2
    excess = losses - losses[losses.sum(axis=1).argmin()]
    shares = np.exp(-(excess.sum(axis=1) ** 2) / ((excess**2).sum(axis=1) + 1e-300) / _DOUBT)
    shares /= shares.sum()
    pull = np.sqrt(np.mean((target - shares @ predictions) ** 2)) / leeway
    if pull > 0:
        design = np.vstack([predictions.T / pull, np.eye(len(shares))])
        return nnls(design, np.r_[target / pull, shares], maxiter=1000)[0]
    return np.asarray(shares)


def averaging_weights(predictions: Floats, target: Floats) -> Floats:
    """Weights that sum to one, for learners x patients."""
    weights = _weights(predictions - target.mean(), target - target.mean(), LOOSE)
    return weights / weights.sum() if weights.any() else np.full(len(weights), 1 / len(weights))


def centred(values: Floats, weights: Floats, folds: Indices) -> Floats:
    """Less the weighted mean of each fold. A fold's fits mirror its mean, which would mislead."""
    members = (folds == np.unique(folds)[:, None]) * weights
    means = values @ members.T / members.sum(axis=1)
    result: Floats = values - means @ (members > 0)
    return result


def shrunk_weights(
    predictions: Floats,
    target: Floats,
    weights: Floats,
    folds: Indices,
    leeway: float,
    p_value: float = 1.0,
) -> Floats:
    """Weights for the learners' departures from a constant: near zero unless borne out.

    The evidence is the stack's own fit or, if it is stronger, the `p_value` of another test.
    """
    root = np.sqrt(weights)
    predictions, target = (root * centred(part, weights, folds) for part in (predictions, target))
    shares = _weights(predictions, target, leeway)
    agreement = (shares @ predictions) * target
    z = max(agreement.sum() / (np.linalg.norm(agreement) + 1e-300), -ndtri(max(p_value, 1e-300)), 0)
    gain = z**2 + _LEAST_GAIN
    return shares * float(gain**2 / (gain**2 + _CHANCE_GAIN**2))
