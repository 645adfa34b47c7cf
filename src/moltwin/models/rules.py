"""What training yields: a rule that gives each patient log odds or a log hazard of the event."""

from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np

from moltwin.arrays import Floats, Indices, Singles
from moltwin.kernels.linear import combine_features, combine_patients, submatrix
from moltwin.models.design import Design
from moltwin.storage.objects import require, storable


class Rule(Protocol):
    def score(self, values: Singles, rows: Indices) -> Floats:
        """Scores for these patients of a features x patients matrix; higher is more risk."""

    def detached(self) -> "DetachedRule":
        """The same rule with no tie to the training data."""


class DetachedRule(Rule, Protocol):
    """A storable dataclass that reads the features in `columns` and no others."""

    @property
    def columns(self) -> Indices: ...

    @property
    def importance(self) -> Floats:
        """How much each of `columns` matters; zero or more."""


@storable("linear_rule")
@dataclass(frozen=True, eq=False)
class LinearRule:
    columns: Indices
    coef: Floats
    intercept: float

    def check(self) -> None:
        require(self.coef.shape == (len(self.columns),), "coefficients")

    @property
    def importance(self) -> Floats:
        return np.abs(self.coef)

    def score(self, values: Singles, rows: Indices) -> Floats:
        return combine_features(values, self.columns, self.coef)[rows] + self.intercept

    def terms(self, values: Singles) -> Floats:
        """Columns x patients, which add up to the score less the intercept."""
        return self.coef[:, None] * values[self.columns]

    def detached(self) -> Self:
        return self


@dataclass(frozen=True, eq=False)
class DualRule:
    """A linear rule as one coefficient per training patient, which costs nothing per feature.

    It scores only patients of the matrix that it was trained on. `gram` is weighted by `scale`.
    """

    design: Design
    gram: Floats
    coef: Floats
    intercept: float
    scale: Floats | float = 1.0

    def score(self, values: Singles, rows: Indices) -> Floats:
        products = submatrix(self.gram, rows, self.design.rows)
        # Unlike BLAS, this sums every row alike, so identical patients tie exactly.
        scores: Floats = (products * self.coef).sum(axis=1) + self.intercept
        return scores

    def detached(self) -> LinearRule:
        matrix, columns = self.design.matrix, self.design.columns
        by_patient = np.zeros(matrix.n_train)
        by_patient[self.design.rows] = self.coef
        coef = combine_patients(matrix.values, columns, by_patient) * self.scale
        return LinearRule(columns, coef, self.intercept)


def no_effect(level: float = 0.0) -> LinearRule:
    """The rule that gives everyone the same score."""
    return LinearRule(np.empty(0, dtype=np.intp), np.empty(0), level)


def doubt_of(rule: Rule, values: Singles) -> Floats | None:
    """The variance that missing analytes leave in each score, from a rule that has `doubt`."""
    return rule.doubt(values) if hasattr(rule, "doubt") else None


def base_rate(labels: Floats, weights: Floats) -> LinearRule:
    """The rule that knows only how common the event is; half an event keeps it finite."""
    events = float(weights @ labels)
    odds = (events + 0.5) / (weights.sum() - events + 0.5)
    return no_effect(float(np.log(odds)))
