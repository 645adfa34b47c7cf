"""The patients who could have had either arm. Only for them can the arms be compared."""

from dataclasses import dataclass
from itertools import product
from typing import Self

import numpy as np
from scipy.special import expit, logit

from moltwin.arrays import Floats, Indices, Mask
from moltwin.benefit.arms import Arms
from moltwin.benefit.comparison import FEWEST_PER_ARM, Comparison
from moltwin.benefit.covariates import Covariates
from moltwin.benefit.lasso import Linear
from moltwin.benefit.propensity import fit_propensity
from moltwin.errors import InputError, some
from moltwin.storage.objects import require, storable

RARE = 0.1  # of an arm's share of the patients: a smaller chance of it is too small

_PLENTY = 10  # patients of the smaller arm for each covariate
_SKEWED = 0.2  # standard deviations from the median up to the mean
_FEW_VALUES = 10
_FALSE_LIMITS = 0.001  # the chance of any limit, were the arms dealt out at random


@storable("overlap_limit")
@dataclass(frozen=True)
class Limit:
    """Nobody above (or below) this value of a column had the `lacking` arm."""

    column: int
    value: float
    above: bool
    lacking: int

    def passed(self, x: Floats) -> Mask:
        return x[:, self.column] > self.value if self.above else x[:, self.column] < self.value

    def in_words(self, covariates: Covariates, arms: Arms) -> str:
        value = covariates.as_measured(self.column, self.value)
        side, name = "above" if self.above else "below", covariates.names[self.column]
        return f"No patient with {name} {side} {value:.3g} had {arms.names[self.lacking]}."


@storable("overlap_logarithms")
@dataclass(frozen=True, eq=False)
class Logarithms:
    """Of the skewed `columns`. A line in such a value balances its tail, and not most patients."""

    columns: Indices
    least: Floats
    offset: Floats

    def check(self) -> None:
        require(self.columns.shape == self.least.shape == self.offset.shape, "logarithms")
        require(self.columns.ndim == 1 and (self.offset > 0).all(), "logarithms")

    @classmethod
    def of(cls, x: Floats) -> Self:
        leaning = np.flatnonzero(x.mean(axis=0) - np.median(x, axis=0) > _SKEWED * x.std(axis=0))
        columns = leaning[[len(np.unique(x[:, column])) > _FEW_VALUES for column in leaning]]
        least = x[:, columns].min(axis=0)
        offset = [np.quantile(own[own > 0], 0.1) for own in (x[:, columns] - least).T]
        return cls(columns, least, np.array(offset))

    def appended(self, x: Floats) -> Floats:
        return np.hstack(
            [x, np.log1p(np.maximum(x[:, self.columns] - self.least, 0) / self.offset)]
        )


@storable("overlap")
@dataclass(frozen=True, eq=False)
class Overlap:
    """Patients within every limit, whose `log_odds` of arm 1 give a chance of `low` to `high`."""

    limits: list[Limit]
    logarithms: Logarithms
    log_odds: Linear
    low: float
    high: float

    def check(self) -> None:
        columns = [*self.logarithms.columns, *(limit.column for limit in self.limits)]
        require(all(0 <= column < self.width for column in columns), "overlap")

    @classmethod
    def of(cls, comparison: Comparison, names: list[str], x: Floats) -> Self:
        """After randomisation that is everyone. It refuses arms that do not overlap.

        `names` has the covariate behind each column.
        """
        arm, limits = comparison.arm, _limits(x, comparison.arm)
        within = _within(limits, x)
        _require_both(comparison, within, [names[limit.column] for limit in limits])
        if comparison.randomised:
            chance = Linear(float(logit(arm.mean())), np.zeros(x.shape[1]))
            return cls([], Logarithms.of(x[:, :0]), chance, 0.0, 1.0)
        logs, share = Logarithms.of(x[within]), arm[within].mean()
        fit = _log_odds(logs.appended(x[within]), arm[within])
        overlap = cls(limits, logs, fit, float(RARE * share), float(1 - RARE * (1 - share)))
        owners = np.r_[np.arange(x.shape[1]), logs.columns]
        deciding = owners[np.argsort(-np.abs(fit.coef))[:3]].tolist()
        _require_both(comparison, overlap.holds(x), [names[column] for column in deciding])
        return overlap

    @property
    def width(self) -> int:
        return len(self.log_odds.coef) - len(self.logarithms.columns)

    def propensity(self, x: Floats) -> Floats:
        """The chance of arm 1, which is none or certain beyond a limit."""
        chance: Floats = expit(self.log_odds.predict(self.logarithms.appended(x)))
        for limit in self.limits:
            chance[limit.passed(x)] = 1 - limit.lacking
        return chance

    def holds(self, x: Floats) -> Mask:
        chance = self.propensity(x)
        return (chance >= self.low) & (chance <= self.high)


def _log_odds(x: Floats, arm: Mask) -> Linear:
    """Where patients are plenty, the penalty's pull is undone, lest it hide separated arms."""
    fit = fit_propensity(x, arm)
    if np.bincount(arm).min() < _PLENTY * x.shape[1]:
        return fit
    outer = fit_propensity(fit.predict(x)[:, None], arm, ridge=0.0)
    return Linear(outer.intercept + fit.intercept * outer.coef.item(), fit.coef * outer.coef)


def _within(limits: list[Limit], x: Floats) -> Mask:
    within = np.ones(len(x), dtype=bool)
    for limit in limits:
        within &= ~limit.passed(x)
    return within


def _limits(x: Floats, arm: Mask) -> list[Limit]:
    """The ends of each column's range that one arm never reaches, where that is no chance."""
    limits = []
    for lacking, above in product((0, 1), (False, True)):
        own, signed = arm == lacking, x if above else -x
        edges = signed[own].max(axis=0)
        beyond = signed > edges
        chance = (1 - own.mean()) ** beyond.sum(axis=0)
        for column in np.flatnonzero(chance < _FALSE_LIMITS / (4 * x.shape[1])).tolist():
            middle = float(edges[column] + signed[beyond[:, column], column].min()) / 2
            limits.append(Limit(column, middle if above else -middle, above, lacking))
    return limits


def _require_both(comparison: Comparison, inside: Mask, deciding: list[str]) -> None:
    zeros, ones = np.bincount(comparison.arm[inside], minlength=2)
    if min(zeros, ones) < FEWEST_PER_ARM or inside.mean() < RARE:
        names = dict.fromkeys(deciding)
        raise InputError(
            f"{comparison.study.cohort.source}: there is no overlap between the arms. The arm "
            f"follows almost wholly from {some(names)}, and only {zeros + ones} of {len(inside)} "
            "patients could have had either, so the treatment's effect cannot be told from that "
            "difference. Add comparable patients, or --exclude a column that restates the arm."
        )
