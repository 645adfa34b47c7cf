"""Scores of held-out binary predictions, for many models at once.

Every metric is a ratio of two sums over held-out patients, so one piece of code gives the
estimate, its interval and paired differences for all of them. The AUC compares patients only
within a fold, because scores from different fits are not on one scale.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import expit

from moltwin.arrays import Floats, Indices, Mask
from moltwin.kernels.pairs import share_outscored

METRIC_NAMES = {
    "auc": "AUC", "accuracy": "accuracy", "ppv": "PPV", "sensitivity": "sensitivity",
    "specificity": "specificity", "brier": "Brier score",
}  # fmt: skip
METRICS = tuple(METRIC_NAMES)


@dataclass(frozen=True)
class HeldOut:
    """Who was held out: one entry for each patient in each fold."""

    patients: Indices
    folds: Indices
    labels: Floats
    weights: Floats
    test_to_train: float  # the size of a test fold over that of its training set

    def take(self, entries: Mask) -> Self:
        parts = ("patients", "folds", "labels", "weights")
        return replace(self, **{part: getattr(self, part)[entries] for part in parts})

    def pooled(self) -> Self:
        """As a single fold, which is the only way to rank leave-one-out predictions."""
        return replace(self, folds=np.zeros_like(self.folds))


@dataclass(frozen=True)
class Tally:
    """Each entry's part in a metric's numerator and denominator, as models x entries."""

    numerator: Floats
    denominator: Floats

    @property
    def estimate(self) -> Floats:
        with np.errstate(invalid="ignore"):
            ratio: Floats = self.numerator.sum(axis=1) / self.denominator.sum(axis=1)
        return ratio

    @property
    def residuals(self) -> Floats:
        """Each entry's linearised part in the estimate's error."""
        with np.errstate(invalid="ignore"):
            excess = self.numerator - self.estimate[:, None] * self.denominator
            share: Floats = excess / self.denominator.sum(axis=1, keepdims=True)
        return share


def tally(metric: str, scores: Floats, held_out: HeldOut) -> Tally:
    """Tally log-odds `scores` (models x entries, NaN where a patient was not scored)."""
    if metric == "auc":
        return _tally_pairs(scores, held_out)
    event, called = held_out.labels == 1, scores > 0
    weights = np.where(np.isnan(scores), 0.0, held_out.weights)
    if metric == "brier":
        return Tally(weights * np.nan_to_num((expit(scores) - event) ** 2), weights)
    counted = {"accuracy": True, "ppv": called, "sensitivity": event, "specificity": ~event}
    weights = weights * counted[metric]
    return Tally(weights * (called == event), weights)


def _tally_pairs(scores: Floats, held_out: HeldOut) -> Tally:
    won, met = np.zeros(scores.shape), np.zeros(scores.shape)
    for fold in np.unique(held_out.folds):
        events = np.flatnonzero((held_out.folds == fold) & (held_out.labels == 1))
        others = np.flatnonzero((held_out.folds == fold) & (held_out.labels == 0))
        for own, rivals, sign in ((events, others, 1.0), (others, events, -1.0)):
            won[:, own], met[:, own] = share_outscored(
                sign * scores.take(own, axis=1),
                sign * scores.take(rivals, axis=1),
                held_out.weights[rivals],
            )
    return Tally(won * held_out.weights, met * held_out.weights)


def merit(metric: str, scores: Floats, held_out: HeldOut) -> Floats:
    """The metric turned so that higher is better, with minus infinity where it is undefined."""
    estimate = tally(metric, scores, held_out).estimate
    # Rounding lets equal scores tie, whatever the order of their sums.
    turned = np.round(-estimate if metric == "brier" else estimate, 12)
    return np.where(np.isnan(turned), -np.inf, turned)
