"""The Mor score: a weighted sum of features that each run from 0, the best, to 1, the worst."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from moltwin.arrays import Floats, Indices, Mask
from moltwin.staging.features import Feature
from moltwin.staging.screening import ENTER, stepwise
from moltwin.stats.censoring import horizon_labels, horizon_weights
from moltwin.stats.cut_point import CutPoint, best_cut, log_rank_scores
from moltwin.stats.horizons import supported_times
from moltwin.stats.logistic import logistic
from moltwin.stats.univariate_cox import univariate_p_values
from moltwin.storage.objects import require, storable

_TAIL = 0.05  # of the patients at each end of a feature, who share its best or worst value
_DIGITS = 10  # so that equal sums tie, whatever the order of their terms


@storable("mor")
@dataclass(frozen=True, eq=False)
class Mor:
    """Mor is high above `cut`. `usual` is each feature's training mean, from 0 to 1."""

    features: list[Feature]
    best: Floats
    worst: Floats
    usual: Floats
    weights: Floats
    cut: float

    def check(self) -> None:
        shapes = {array.shape for array in (self.best, self.worst, self.usual, self.weights)}
        require(self.features and shapes == {(len(self.features),)}, "number of features")
        require((self.best != self.worst).all() and (self.weights >= 0).all(), "weights")

    def scores(self, values: Floats, gaps: Floats | float) -> Floats:
        """For patients x features, with `gaps` in place of what is missing."""
        scaled = _scaled(values, self.best, self.worst)
        return _summed(np.where(np.isnan(scaled), gaps, scaled), self.weights)

    def classes(self, values: Floats, *, impute: bool) -> Floats:
        """1 for high and 0 for low; NaN where it turns on a value that is missing."""
        if impute:
            return (self.scores(values, self.usual) > self.cut).astype(float)
        least, most = (self.scores(values, gaps) > self.cut for gaps in (0.0, 1.0))
        return np.where(least == most, least, np.nan)


class MorFit(NamedTuple):
    """`mor` is None if no feature is chosen, or if the score has no cut."""

    passed: Mask  # the univariate screen
    against: Mask  # a usual finding that goes with longer survival
    chosen: Indices
    mor: Mor | None = None
    coef: Floats | None = None
    horizon: float = np.nan
    cut_point: CutPoint | None = None


def _scaled(values: Floats, best: Floats, worst: Floats) -> Floats:
    return np.clip((values - best) / (worst - best), 0, 1)


def _summed(scaled: Floats, weights: Floats) -> Floats:
    return np.round(scaled @ weights, _DIGITS)


def _ends(values: Floats) -> tuple[float, float]:
    known = np.sort(values[~np.isnan(values)])
    for skipped in (int(_TAIL * len(known)), 0):
        if len(known) and known[skipped] < known[-1 - skipped]:
            return known[skipped], known[-1 - skipped]
    return 0.0, np.inf  # it does not vary


def fit_mor(
    features: list[Feature], values: Floats, time: Floats, event: Mask, kept: Mask
) -> MorFit:
    """Screen patients x `features`, weigh those chosen, and cut their sum."""
    low, high = np.array([_ends(column) for column in values.T]).T
    varies, scaled = np.isfinite(high), _scaled(values, low, high)
    usual = np.nansum(scaled, axis=0) / np.maximum((~np.isnan(scaled)).sum(axis=0), 1)
    filled = np.where(np.isnan(scaled), usual, scaled)
    protects = log_rank_scores(time, event) @ (filled - usual) < 0
    is_usual = np.array([feature.is_usual for feature in features])
    passed = varies & (univariate_p_values(scaled.T, time, event) < ENTER)
    against = protects & is_usual
    chosen = np.array(stepwise(filled.T, time, event, passed & ~against, kept & varies), np.intp)
    if not len(chosen):
        return MorFit(passed, against, chosen)

    # Softmax makes every weight positive, so a feature that protects is turned round.
    turned = (protects & ~is_usual)[chosen]
    best, worst = np.where(turned, (high[chosen], low[chosen]), (low[chosen], high[chosen]))
    terms, usual = np.abs(turned - filled[:, chosen]), np.abs(turned - usual[chosen])
    horizon = supported_times(time, event).horizon
    coef = _importance(terms, time, event, horizon)
    weights = softmax(coef)
    scores = _summed(terms, weights)
    found = best_cut(scores, time, event)
    if found is None:
        return MorFit(passed, against, chosen)
    cut = float(found.cut + scores[scores > found.cut].min()) / 2
    mor = Mor([features[k] for k in chosen], best, worst, usual, weights, cut)
    return MorFit(passed, against, chosen, mor, coef, horizon, found)


def _importance(terms: Floats, time: Floats, event: Mask, horizon: float) -> Floats:
    """Log odds ratios for the event by `horizon`, weighted for censoring."""
    labels = np.nan_to_num(horizon_labels(time, event, horizon))
    weights = horizon_weights(time, event, horizon)
    design = np.column_stack([np.ones(len(time)), terms])
    coef = logistic(design, labels, weights)[0][1:]
    if np.isnan(coef).any():
        # Half an event and half a survivor for each term keep one that separates them finite.
        extra = np.ones(design.shape[1])
        design = np.vstack([design, np.diag(extra)])
        coef = logistic(design, np.append(labels, extra / 2), np.append(weights, extra))[0][1:]
    return np.nan_to_num(coef)
