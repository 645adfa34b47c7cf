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

_SEARCHES = 2
_BLOCK = 256  # patients whose terms are held at once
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
        score = np.full(len(x), self.coef[0])
        for start in range(0, len(x), _BLOCK):
            values = self.terms.values(x[start : start + _BLOCK])
            score[start : start + _BLOCK] += np.einsum("j,ji->i", self.coef[1:], values)
        return _mean(score, self.link)


def fit_additive(x: Floats, y: Floats, weights: Floats, link: Link) -> Additive:
    """For the log link, `y` is a rate and `weights` is the exposure."""
    terms, coef = _fit(x, y, weights, link, np.ones((1, len(y))))
    return Additive(terms, coef[0], link)


def fit_additive_arms(x: Floats, arm: Mask, y: Floats, link: Link) -> list[Additive]:
    """Arm 0's model and arm 1's. Their difference is sparse or not, whatever the shared part is."""
    ones, share = np.ones(len(y)), arm.mean()
    terms, coef = _fit(x, y, ones, link, np.stack([ones, arm - share]))
    return [Additive(terms, coef[0] + (given - share) * coef[1], link) for given in (0, 1)]


def _fit(x: Floats, y: Floats, weights: Floats, link: Link, sides: Floats) -> tuple[Terms, Floats]:
    """Fit a sum of additive functions, each times one of `sides`, of which the first is ones."""
    terms = make_terms(x)
    for searches_left in range(_SEARCHES, -1, -1):
        features = np.ones((len(sides) * (1 + len(terms)), len(y)), np.float32)
        shared, *others = np.split(features, len(sides))
        values = terms.values(x, shared[1:])
        centres = values @ (weights / weights.sum()).astype(np.float32)
        values -= centres[:, None]
        for side, block in zip(sides[1:], others, strict=True):
            np.multiply(shared, side.astype(np.float32), out=block)
        groups = np.concatenate([np.r_[FREE, 2 * k + terms.curved] for k in range(len(sides))])
        flat = _solve(features, groups, y, weights, link)
        coef = flat.reshape(len(sides), -1)
        if not searches_left:
            break
        left = weights * (y - _mean((flat.astype(np.float32) @ features).astype(float), link))
        values += centres[:, None]
        more = terms.with_products(values, np.abs(coef[:, 1:]).max(axis=0), sides * left)
        if len(more) == len(terms):
            break
        terms = more
    coef[:, 0] -= coef[:, 1:] @ centres
    return terms, coef


def _solve(features: Singles, groups: Indices, y: Floats, weights: Floats, link: Link) -> Floats:
    """Iteratively reweighted least squares. The first feature is the intercept."""
    coef = np.zeros(len(features))
    # A sparse start, in which each group expects about one term.
    counts = np.zeros((4, len(PRIOR_COUNTS)))
    counts[:, 0] = 0.5 * np.bincount(groups[groups != FREE], minlength=4)
    average = np.average(y, weights=weights)
    if link == "identity":
        shares = (weights / weights.mean()).astype(np.float32)
        scale = np.sqrt(np.mean((y - average) ** 2))
        residual = ((y - average) / (scale or 1)).astype(np.float32)
        sparse_regression(features, shares, residual, groups, coef, counts, False, _SWEEPS)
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
        shares, residual = np.array([weights * slope, (y - mean) / slope], dtype=np.float32)
        sweeps = _SWEEPS // _REWEIGHTINGS
        sparse_regression(features, shares, residual, groups, coef, counts, counted, sweeps)
    return coef
