"""Differences between groups of patients in outcome units, with their intervals."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import ndtr

from moltwin.arrays import Floats, Mask
from moltwin.benefit.trial import Trial
from moltwin.stats.censoring import allow_for_weights, horizon_weights
from moltwin.stats.cox import cox
from moltwin.stats.intervals import UNDEFINED, Z_95, Interval

FEWEST = 5  # in a group whose mean is given


@dataclass(frozen=True, eq=False)
class Estimate:
    """A value and each patient's part in its error, so that sums have intervals too."""

    value: float
    influence: Floats

    @classmethod
    def mean(cls, values: Floats, weights: Floats | Mask | None = None) -> Self:
        weights = np.ones(len(values)) if weights is None else weights.astype(float)
        count = np.count_nonzero(weights)
        if count < FEWEST:
            return cls(np.nan, np.full(len(values), np.nan))
        value, shares = np.average(values, weights=weights), weights / weights.sum()
        return cls(float(value), shares * (values - value) * np.sqrt(count / (count - 1)))

    def __add__(self, other: Self) -> Self:
        return type(self)(self.value + other.value, self.influence + other.influence)

    def __sub__(self, other: Self) -> Self:
        return self + other * -1.0

    def __mul__(self, factor: float) -> Self:
        return type(self)(factor * self.value, factor * self.influence)

    def widened(self, factor: float) -> Self:
        return type(self)(self.value, factor * self.influence)

    @property
    def error(self) -> float:
        return float(np.linalg.norm(self.influence))

    @property
    def interval(self) -> Interval:
        return Interval(self.value, self.value - Z_95 * self.error, self.value + Z_95 * self.error)

    @property
    def p_value(self) -> float:
        return float(2 * ndtr(-abs(self.value) / self.error)) if self.error > 0 else np.nan


def sign_of(trial: Trial) -> float:
    """What turns a difference in the outcome into a benefit."""
    return 1.0 if trial.higher_is_better else -1.0


def supported(interval: Interval) -> bool:
    return interval.low > 0 or interval.high < 0


def group_mean(trial: Trial, weights: Floats) -> Estimate:
    """The weighted mean outcome of patients of one arm.

    For survival, it is the area under their weighted Kaplan-Meier curve.
    """
    if trial.event is None or trial.horizon is None or not weights.any():
        return Estimate.mean(trial.y, weights)
    rows = weights > 0
    time, event, horizon = trial.y[rows], trial.event[rows], trial.horizon
    known = np.zeros(len(trial))
    known[rows] = horizon_weights(time, event, horizon, weights[rows])
    mean = Estimate.mean(np.minimum(trial.y, horizon), weights * known)
    mean.influence[rows] = allow_for_weights(
        mean.influence[rows], time, event, horizon, weights[rows]
    )
    return mean


def arm_benefit(trial: Trial, weights: Floats) -> Estimate:
    """Of arm 1 over arm 0, among the patients with a weight."""
    one, zero = (group_mean(trial, weights * rows) for rows in (trial.arm, ~trial.arm))
    return (one - zero) * sign_of(trial)


def hazard_ratio(
    trial: Trial, first: Mask, weights: Floats, strata: Mask | None = None
) -> Interval:
    """Of the `first` patients against the others with a weight."""
    rows = weights > 0
    if trial.event is None or min((rows & first).sum(), (rows & ~first).sum()) < FEWEST:
        return UNDEFINED
    fit = cox(
        pd.DataFrame({"first": first[rows]}),
        trial.y[rows],
        trial.event[rows],
        weights=weights[rows],
        strata=None if strata is None else strata[rows],
    )
    return Interval(*map(float, fit.table.iloc[0][["hazard_ratio", "low", "high"]]))


def columns(interval: Interval, name: str = "") -> dict[str, float]:
    """As a table's `NAME`, `NAME_low` and `NAME_high`, or `benefit`, `low` and `high`."""
    prefix = f"{name}_" if name else ""
    limits = {f"{prefix}low": interval.low, f"{prefix}high": interval.high}
    return {name or "benefit": interval.estimate, **limits}
