"""Looking for a few strong markers, and eliminating a linear model's terms one at a time."""

import numpy as np

from moltwin.arrays import Floats, Indices, Mask, Singles
from moltwin.kernels.cox import EXPECTED, partial_likelihood
from moltwin.kernels.jit import kernel

_HOPELESS = -9.0  # log odds below which a feature is passed over, which saves most of the work
_NEVER = 1e300  # the loss of a forced term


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
def _remove(inverse: Floats, coef: Floats, left: Mask, going: int) -> float:
    """Refit the terms that are `left` without one of them; returns the rise in the quadratic."""
    left[going] = False
    for j in range(len(coef)):
        if left[j]:
            ratio = inverse[j, going] / inverse[going, going]
            coef[j] -= ratio * coef[going]
            for k in range(len(coef)):
                inverse[j, k] -= ratio * inverse[going, k]
    return float(coef[going] ** 2 / inverse[going, going])


@kernel
def _loss_exceeds(inverse: Floats, coef: Floats, members: Mask, limit: float) -> bool:
    """Whether removing all these terms would raise the quadratic by more than `limit`."""
    inverse, coef, left, loss = inverse.copy(), coef.copy(), members.copy(), 0.0
    for j in range(len(coef)):
        if left[j] and loss <= limit:
            loss += _remove(inverse, coef, left, j)
    return loss > limit


@kernel
def eliminate_singly(
    inverse: Floats, coef: Floats, forced: Mask, column: Indices, block: Indices, overhead: Indices
) -> tuple[Indices, Floats]:
    """The terms from the last to leave to the first, and in row k the fit of the last k + 1.

    `coef` minimises a quadratic whose Hessian has this `inverse`; both are used up. The term to go
    is the one whose loss is least for its share of its `column`. But a whole `block` goes first if
    it loses less for each column saved, counting its `overhead`.
    """
    m = len(coef)
    order, fits, left = np.empty(m, np.intp), np.empty((m, m)), np.ones(m, np.bool_)
    in_column, losses = np.bincount(column), np.empty(m)
    for step in range(m - 1, -1, -1):
        for j in range(m):
            fits[step, j], losses[j] = coef[j], np.inf
            if left[j]:
                own = coef[j] ** 2 / inverse[j, j] * in_column[column[j]]
                losses[j] = _NEVER if forced[j] else own
        going = losses.argmin()
        least = losses[going]
        for number in range(len(overhead)):
            members = left & (block == number)
            if overhead[number] and members.any() and not (members & forced).any():
                limit = least * (members.sum() + overhead[number])
                if not _loss_exceeds(inverse, coef, members, limit):
                    going = np.where(members, losses, np.inf).argmin()
        order[step] = going
        in_column[column[going]] -= 1
        _remove(inverse, coef, left, int(going))
    return order, fits
