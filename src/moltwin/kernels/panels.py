"""Looking for a few strong markers, and eliminating a linear model's terms one at a time."""

import numpy as np

from moltwin.arrays import Floats, Indices, Mask, Singles
from moltwin.kernels.cox import EXPECTED, partial_likelihood
from moltwin.kernels.jit import kernel

_HOPELESS = -9.0  # log odds below which a feature is passed over, which saves most of the work


@kernel
def likelihood_of(
    scores: Floats, time: Floats, labels: Floats, weights: Floats, timed: bool, terms: Floats
) -> float:
    """Cox's or the logistic log likelihood, with `terms[EXPECTED]` as each label's expectation."""
    if timed:
        return partial_likelihood(scores, time, labels, terms)
    total = 0.0
    for i in range(len(scores)):
        lesser = np.exp(-abs(scores[i]))
        terms[EXPECTED, i] = (1.0 if scores[i] > 0 else lesser) / (1.0 + lesser)
        total += weights[i] * (labels[i] * scores[i] - max(scores[i], 0.0) - np.log1p(lesser))
    return total


@kernel
def _fill_slopes(labels: Floats, weights: Floats, terms: Floats, slopes: Singles) -> None:
    for i in range(len(slopes)):
        slopes[i] = weights[i] * (labels[i] - terms[EXPECTED, i])


@kernel
def _move(scores: Floats, change: float, features: Singles, j: int) -> None:
    for i in range(len(scores)):
        scores[i] += change * features[j, i]


@kernel
def sample_markers(
    features: Singles,
    outcome: tuple[Floats, Floats, Floats, bool],
    information: float,
    prior: tuple[float, float, float],
    sweeps: int,
    rng: np.random.Generator,
    scores: Floats,
    coef: Floats,
) -> Floats:
    """Metropolis sweeps of a spike-and-slab regression; returns the mean of each feature's effect.

    The `prior` has the log odds that a feature matters, and the mean size and variance of its
    effect if so. Proposals treat the likelihood as quadratic, with this `information`. `scores`
    and `coef` are the chain's state.
    """
    (time, labels, weights, timed), (log_odds, typical, variance) = outcome, prior
    n, doubt = len(scores), 1.0 / (information + 1.0 / variance)
    occam = 0.5 * np.log(doubt / variance) - 0.5 * typical**2 / variance - np.log(2.0)
    terms, slopes, means = np.empty((4, n)), np.empty(n, np.float32), np.zeros(len(coef))
    level = likelihood_of(scores, time, labels, weights, timed, terms)
    _fill_slopes(labels, weights, terms, slopes)
    for _ in range(sweeps):
        for j in range(len(coef)):
            old, before = coef[j], level
            if old != 0.0:
                _move(scores, -old, features, j)
                level = likelihood_of(scores, time, labels, weights, timed, terms)
                _fill_slopes(labels, weights, terms, slopes)
            slope = np.float32(0.0)
            for i in range(n):
                slope += features[j, i] * slopes[i]
            # The sign that goes against the slope is too unlikely to matter.
            effect = doubt * (slope + np.copysign(typical / variance, slope))
            odds = log_odds + occam + 0.5 * effect**2 / doubt
            new = 0.0
            if odds > _HOPELESS and rng.random() * (1.0 + np.exp(-odds)) < 1.0:
                new = effect + np.sqrt(doubt) * rng.standard_normal()
            if new == old:
                continue
            if new != 0.0:
                _move(scores, new, features, j)
                level = likelihood_of(scores, time, labels, weights, timed, terms)
            foreseen = (new - old) * (slope - 0.5 * information * (new + old))
            if np.log(rng.random()) < level - before - foreseen:
                coef[j] = new
            else:
                _move(scores, old - new, features, j)
                level = likelihood_of(scores, time, labels, weights, timed, terms)
            _fill_slopes(labels, weights, terms, slopes)
            means[j] += coef[j]
    return means / sweeps


@kernel
def eliminate_singly(
    inverse: Floats, coef: Floats, forced: Mask, column: Indices, block: Indices, overhead: Indices
) -> tuple[Indices, Floats]:
    """The terms from the last to leave to the first, and in row k the fit of the last k + 1.

    `coef` minimises a quadratic whose Hessian has this `inverse`; both are used up. The term to go
    is the one whose loss is least for what it saves: its share of its `column`, and of the
    `overhead` of its `block`.
    """
    m = len(coef)
    order, fits, left = np.empty(m, np.intp), np.empty((m, m)), np.ones(m, np.bool_)
    in_column, in_block = np.bincount(column), np.bincount(block)
    for step in range(m - 1, -1, -1):
        for j in range(m):
            fits[step, j] = coef[j]
        going, least = -1, np.inf
        for j in range(m):
            if left[j]:
                saving = 1.0 / in_column[column[j]] + overhead[block[j]] / in_block[block[j]]
                loss = np.inf if forced[j] else coef[j] ** 2 / inverse[j, j] / saving
                if going < 0 or loss < least:
                    going, least = j, loss
        order[step], left[going] = going, False
        in_column[column[going]] -= 1
        in_block[block[going]] -= 1
        for j in range(m):
            if left[j]:
                ratio = inverse[j, going] / inverse[going, going]
                coef[j] -= ratio * coef[going]
                for k in range(m):
                    inverse[j, k] -= ratio * inverse[going, k]
    return order, fits
