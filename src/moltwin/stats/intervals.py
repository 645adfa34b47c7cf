"""95% intervals for cross-validated metrics and their paired differences.

Folds share training patients, so their scores are not independent. The variance is that of
Nadeau and Bengio (Machine Learning, 2003), and never less than that of sampling the patients.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri, stdtrit

from moltwin.arrays import Floats, Indices
from moltwin.stats.metrics import LOWER_IS_BETTER, PAIRWISE, HeldOut, tally

Z_95 = float(ndtri(0.975))


@dataclass(frozen=True)
class Interval:
    """An estimate with its 95% limits."""

    estimate: float
    low: float
    high: float

    def __format__(self, spec: str) -> str:
        if np.isnan(self.estimate):
            return "not defined"
        spec = spec or ".2f"
        return f"{self.estimate:{spec}} ({self.low:{spec}} to {self.high:{spec}})"


UNDEFINED = Interval(np.nan, np.nan, np.nan)


def _sum_by(values: Floats, groups: Indices) -> Floats:
    order = np.argsort(groups, kind="stable")
    starts = np.unique(groups[order], return_index=True)[1]
    return np.add.reduceat(values[:, order], starts, axis=1)


def standard_error(residuals: Floats, held_out: HeldOut, *, pairwise: bool) -> Floats:
    """From sampling the patients: the infinitesimal jackknife, for each row of `residuals`."""
    # A tally of pairs holds each twice, which halves each patient's apparent influence.
    influence = _sum_by(residuals, held_out.patients) * (2 if pairwise else 1)
    error: Floats = np.sqrt((influence**2).sum(axis=1))
    return error


def half_width(residuals: Floats, held_out: HeldOut, *, pairwise: bool) -> Floats:
    """Of the 95% interval, for each row of the entries' parts in an estimate's error."""
    width = Z_95 * standard_error(residuals, held_out, pairwise=pairwise)
    by_fold = _sum_by(residuals, held_out.folds)
    n_folds = by_fold.shape[1]
    if n_folds == 1:
        return width
    spread = (n_folds * by_fold).var(axis=1, ddof=1)
    overlap = 1 / n_folds + held_out.test_to_train
    between_folds: Floats = stdtrit(n_folds - 1, 0.975) * np.sqrt(overlap * spread)
    return np.maximum(width, between_folds)


def metric_intervals(metric: str, scores: Floats, held_out: HeldOut) -> Floats:
    """Models x (estimate, low, high).

    The limits are Wilson's at the sample size that the variance implies, so they stay within
    0 and 1, and a perfect score on few patients still has a wide interval.
    """
    parts = tally(metric, scores, held_out)
    estimate = np.clip(parts.estimate, 0, 1)
    width = half_width(parts.residuals, held_out, pairwise=metric in PAIRWISE)
    counted = _sum_by(parts.denominator, held_out.patients) > 0
    if metric in PAIRWISE:
        time, event = held_out.follow_up
        earliest = event if metric == "auc" else event & (time <= time[event].min(initial=np.inf))
        sides = _sum_by(np.stack([event, ~earliest]).astype(float), held_out.patients) > 0
        fallback = (counted[:, None] & sides).sum(axis=2).min(axis=1)  # events, or their rivals
        ceiling = 3 * fallback  # about what an AUC near one half implies
    else:
        fallback = counted.sum(axis=1)
        ceiling = np.full(len(scores), np.inf) if metric in LOWER_IS_BETTER else fallback
    with np.errstate(invalid="ignore", divide="ignore"):
        implied = estimate * (1 - estimate) * (Z_95 / width) ** 2
        size = np.where(width > 1e-9, np.minimum(implied, ceiling), fallback)
        centre = (size * estimate + Z_95**2 / 2) / (size + Z_95**2)
        reach = Z_95 * np.sqrt(size * estimate * (1 - estimate) + Z_95**2 / 4) / (size + Z_95**2)
    limits = np.clip(centre - reach, 0, estimate), np.clip(centre + reach, estimate, 1)
    return np.column_stack([estimate, *limits])


def metric_interval(metric: str, scores: Floats, held_out: HeldOut) -> Interval:
    """The interval for one model's scores."""
    return Interval(*metric_intervals(metric, scores[None], held_out)[0].tolist())


def paired_difference(metric: str, first: Floats, second: Floats, held_out: HeldOut) -> Interval:
    """`first` minus `second`, on the entries that both scored."""
    both = np.where(np.isnan(first) | np.isnan(second), np.nan, np.stack([first, second]))
    parts = tally(metric, both, held_out)
    difference = float(parts.estimate[0] - parts.estimate[1])
    residuals = np.diff(parts.residuals, axis=0)
    reach = float(half_width(residuals, held_out, pairwise=metric in PAIRWISE)[0])
    return Interval(difference, max(difference - reach, -1.0), min(difference + reach, 1.0))
