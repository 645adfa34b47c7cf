"""Pooling estimates from several cohorts, whose true values may differ."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import expit, logit, stdtrit

from moltwin.arrays import Floats
from moltwin.stats.intervals import UNDEFINED, Z_95, Interval

Link = Literal["identity", "log", "logit"]

_LINKS = {"identity": (np.positive, np.positive), "log": (np.log, np.exp), "logit": (logit, expit)}


@dataclass(frozen=True)
class Pooled:
    """A random-effects summary.

    Attributes
    ----------
    prediction
        Where the true value in one more cohort is likely to lie. It needs three cohorts.
    tau_squared
        The variance of the true values, on the scale of the link.
    i_squared
        The share of the estimates' variation that is beyond chance, from Cochran's Q.
    weights
        Each estimate's share of the mean.
    """

    mean: Interval
    prediction: Interval
    tau_squared: float
    i_squared: float
    weights: list[float]


def _between(estimates: Floats, variances: Floats) -> float:
    """Restricted maximum likelihood. A grid comes first, since there can be two peaks."""

    def loss(tau_squared: float) -> float:
        weights = 1 / (variances + tau_squared)
        residuals = estimates - np.average(estimates, weights=weights)
        return float(np.log(weights.sum()) - np.log(weights).sum() + weights @ residuals**2)

    grid = np.linspace(0, np.ptp(estimates), 41) ** 2
    best = int(np.argmin([loss(value) for value in grid]))
    bounds = grid[max(best - 1, 0)], grid[min(best + 1, len(grid) - 1)]
    found = float(minimize_scalar(loss, bounds=bounds, options={"xatol": 1e-12}).x)
    return min(0.0, found, key=loss)


def random_effects(estimates: Floats, errors: Floats) -> Pooled:
    """Of two or more estimates, with their standard errors.

    The interval is the wider of the normal one and Hartung and Knapp's, which on two cohorts would
    span nearly every value and is not used. The prediction interval is Higgins et al.'s (2009).
    """
    k, variances = len(estimates), errors**2
    tau_squared = _between(estimates, variances)
    weights = 1 / (variances + tau_squared)
    mean = float(np.average(estimates, weights=weights))
    variance = weights @ (estimates - mean) ** 2 / (k - 1) / weights.sum()
    reach, prediction = float(Z_95 / np.sqrt(weights.sum())), UNDEFINED
    if k > 2:
        reach = max(reach, float(stdtrit(k - 1, 0.975) * np.sqrt(variance)))
        spread = np.sqrt(tau_squared + max(variance, 1 / weights.sum()))
        further = float(stdtrit(k - 2, 0.975) * spread)
        prediction = Interval(mean, mean - further, mean + further)
    q = float(((estimates - np.average(estimates, weights=1 / variances)) ** 2 / variances).sum())
    return Pooled(
        Interval(mean, mean - reach, mean + reach),
        prediction,
        tau_squared,
        1 - (k - 1) / q if q > k - 1 else 0.0,
        (weights / weights.sum()).tolist(),
    )


def pool_intervals(intervals: list[Interval], link: Link = "identity") -> Pooled:
    """Pool on the scale of `link`, with errors taken from the limits. The undefined are skipped."""
    forth, back = _LINKS[link]
    given = np.reshape([(each.estimate, each.low, each.high) for each in intervals], (-1, 3))
    with np.errstate(divide="ignore", invalid="ignore"):
        # A perfect score has no logit, so the middle of its interval stands for it.
        edge = np.isinf(forth(given[:, 0]))
        centre = forth(np.where(edge, given[:, 1:].mean(axis=1), given[:, 0]))
        low, high = forth(given[:, 1]), forth(given[:, 2])
        low, high = (
            np.where(np.isinf(a), 2 * centre - b, a) for a, b in ((low, high), (high, low))
        )
        errors = (high - low) / (2 * Z_95)
    usable = np.isfinite(centre) & np.isfinite(errors) & (errors > 0)
    shares = usable.astype(float)
    if usable.sum() < 2:
        known = np.flatnonzero(usable if usable.any() else ~np.isnan(given[:, 0]))
        only = intervals[known[0]] if len(known) else UNDEFINED
        return Pooled(only, UNDEFINED, np.nan, np.nan, shares.tolist())
    pooled = random_effects(centre[usable], errors[usable])
    shares[usable] = pooled.weights
    mean, prediction = (
        Interval(*back([each.estimate, each.low, each.high]).tolist())
        for each in (pooled.mean, pooled.prediction)
    )
    return Pooled(mean, prediction, pooled.tau_squared, pooled.i_squared, shares.tolist())
