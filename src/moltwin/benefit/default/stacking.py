"""Weights for a library of learners, from their out-of-fold predictions."""

import numpy as np
from scipy.optimize import nnls

from moltwin.arrays import Floats, Indices

_LEEWAY = 0.35  # how far a weight is expected to lie from an equal share
_CHANCE_GAIN = 3.0  # a gain in fit, in units of noise, that is as likely chance as not


def _weights(predictions: Floats, target: Floats) -> Floats:
    """Non-negative least squares, drawn towards equal shares so that look-alikes are averaged."""
    count = len(predictions)
    equal = np.full(count, 1 / count)
    pull = np.sqrt(np.mean((target - equal @ predictions) ** 2)) / _LEEWAY
    if pull == 0:
        return equal
    design = np.vstack([predictions.T / pull, np.eye(count)])
    return nnls(design, np.r_[target / pull, equal], maxiter=1000)[0]


def averaging_weights(predictions: Floats, target: Floats) -> Floats:
    """Weights that sum to one, for learners x patients."""
    weights = _weights(predictions - target.mean(), target - target.mean())
    return weights / weights.sum() if weights.any() else np.full(len(weights), 1 / len(weights))


def centred(values: Floats, weights: Floats, folds: Indices) -> Floats:
    """Less the weighted mean of each fold. A fold's fits mirror its mean, which would mislead."""
    members = (folds == np.unique(folds)[:, None]) * weights
    means = values @ members.T / members.sum(axis=1)
    result: Floats = values - means @ (members > 0)
    return result


def shrunk_weights(predictions: Floats, target: Floats, weights: Floats, folds: Indices) -> Floats:
    """Weights for the learners' departures from a constant, near zero unless those are borne out."""
    root = np.sqrt(weights)
    predictions, target = (root * centred(part, weights, folds) for part in (predictions, target))
    shares = _weights(predictions, target)
    agreement = (shares @ predictions) * target
    gain = max(agreement.sum(), 0) ** 2 / max(agreement @ agreement, 1e-300) + 0.3
    return shares * float(gain**2 / (gain**2 + _CHANCE_GAIN**2))
