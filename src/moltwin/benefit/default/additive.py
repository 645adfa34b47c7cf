"""Sparse additive models: of one response, or of both arms with their shared part fitted once."""

from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
from scipy.special import expit

from moltwin.arrays import Floats, Indices, Mask, Singles
from moltwin.benefit.default.terms import Terms, make_terms
from moltwin.kernels.sparse_bayes import FREE, PRIOR_COUNTS, sparse_regression
from moltwin.storage.objects import require, storable

Link = Literal["identity", "logit", "log"]

_SWEEPS = 36
_REWEIGHTINGS = 4
_MOST_LOG_RATE = 4.0


def _mean(score: Floats, link: Link) -> Floats:
    if link == "identity":
        return score
    return expit(score) if link == "logit" else np.exp(np.minimum(score, _MOST_LOG_RATE))


@storable("benefit.additive")
@dataclass(frozen=True, eq=False)
class Additive:
    terms: Terms
    coef: Floats  # the intercept first
    link: Link

    def check(self) -> None:
        require(self.coef.shape == (1 + len(self.terms),), "coefficients")
        require(self.link in get_args(Link), "link")

    def predict(self, x: Floats) -> Floats:
        # einsum, unlike BLAS, gives a patient the same sum whoever else is in `x`.
        score = np.einsum("j,ji->i", self.coef[1:], self.terms.values(x))
        return _mean(self.coef[0] + score, self.link)


def fit_additive(
    x: Floats, y: Floats, weights: Floats | None = None, link: Link = "identity"
) -> Additive:
    """For the log link, `y` is a rate and `weights` is the exposure."""
    weights = np.ones(len(y)) if weights is None else weights
    terms = make_terms(x).with_products(x, weights * (y - np.average(y, weights=weights)))
    values = terms.values(x)
    centres = values @ (weights / weights.sum()).astype(np.float32)
    features = np.vstack([np.ones(len(y), np.float32), values - centres[:, None]])
    coef = _solve(features, np.r_[FREE, terms.curved], y, weights, link)
    coef[0] -= coef[1:] @ centres
    return Additive(terms, coef, link)


def fit_additive_arms(x: Floats, arm: Mask, y: Floats, link: Link) -> list[Additive]:
    """Arm 0's model and arm 1's. Their difference is sparse or not, whatever the shared part is."""
    terms = make_terms(x).with_products(x, y)
    values, share = terms.values(x), arm.mean()
    centres = values.mean(axis=1)
    shared = np.vstack([np.ones(len(y), np.float32), values - centres[:, None]])
    features = np.vstack([shared, shared * (arm - share).astype(np.float32)])
    groups = np.r_[FREE, terms.curved, FREE, 2 + terms.curved]
    coef = _solve(features, groups, y, np.ones(len(y)), link).reshape(2, -1)
    coef[:, 0] -= coef[:, 1:] @ centres
    return [Additive(terms, coef[0] + (given - share) * coef[1], link) for given in (0, 1)]


def _solve(features: Singles, groups: Indices, y: Floats, weights: Floats, link: Link) -> Floats:
    """Iteratively reweighted least squares. The first feature is the intercept."""
    coef = np.zeros(len(features))
    # A sparse start, in which each group expects about one term.
    counts = np.zeros((4, len(PRIOR_COUNTS)))
    counts[:, 0] = np.bincount(groups[groups != FREE], minlength=4)
    average = np.average(y, weights=weights)
    if link == "identity":
        root, scale = np.sqrt(weights / weights.mean()), np.sqrt(np.mean((y - average) ** 2))
        residual = (root * (y - average) / (scale or 1)).astype(np.float32)
        scaled = features * root.astype(np.float32)
        sparse_regression(scaled, residual, groups, coef, counts, False, _SWEEPS)
        coef *= scale
        coef[0] += average
        return coef
    average = np.clip(average, 1e-3, 1 - 1e-3 if link == "logit" else None)
    coef[0] = np.log(average / (1 - average) if link == "logit" else average)
    counted = link == "log" or bool(np.isin(y, (0, 1)).all())
    for _ in range(_REWEIGHTINGS):
        mean = _mean((coef.astype(np.float32) @ features).astype(float), link)
        # The floor keeps steps short where outcomes are all but separated.
        slope = np.maximum(mean * (1 - mean) if link == "logit" else mean, 0.02)
        root = np.sqrt(weights * slope)
        residual = (root * (y - mean) / slope).astype(np.float32)
        scaled = features * root.astype(np.float32)
        sparse_regression(scaled, residual, groups, coef, counts, counted, _SWEEPS // _REWEIGHTINGS)
    return coef
