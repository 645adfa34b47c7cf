"""A trained DeepProg ensemble: weights and group summaries, with no patient's row."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import softmax
from scipy.stats import rankdata

from moltwin.arrays import Floats, Indices, Mask, Singles
from moltwin.storage.objects import require, storable


@storable("deepprog_view")
@dataclass(frozen=True, eq=False)
class View:
    """How one analyte's chosen features are read: as given, or `ranked` within each patient."""

    centre: Floats
    spread: Floats
    ranked: bool

    def check(self) -> None:
        require(self.centre.ndim == 1 and self.centre.shape == self.spread.shape, "scale")
        require(len(self.spread) and (self.spread > 0).all(), "scale")

    def features(self, values: Singles) -> Floats:
        """Patients x features, from this analyte's features x patients."""
        if not self.ranked:
            return values.T.astype(float)
        return rankdata(self.measured(values), axis=1) / len(self.centre)

    def measured(self, values: Singles) -> Floats:
        """Rounding restores the ties, such as equal copy numbers, that standardising blurred."""
        decimals = 4 - int(np.floor(np.log10(np.median(self.spread))))
        return np.round(values.T * self.spread + self.centre, decimals)


@storable("deepprog_member")
@dataclass(frozen=True, eq=False)
class Member:
    """A linear discriminant on one score per analyte, so that any analytes can be left out.

    In a group, the scores are normal with mean `offsets + slopes * level` and this `covariance`.
    """

    coef: list[Floats]
    offsets: Floats
    slopes: Floats
    covariance: Floats
    levels: Floats  # each group's log hazard, rising
    shares: Floats

    def check(self) -> None:
        n = len(self.coef)
        require(self.offsets.shape == self.slopes.shape == (n,), "analytes")
        require(self.covariance.shape == (n, n), "covariance")
        require((np.linalg.eigvalsh(self.covariance) > 0).all(), "covariance")
        require(self.levels.ndim == 1 and self.levels.shape == self.shares.shape, "groups")
        require(len(self.shares) and (self.shares > 0).all(), "groups")

    def probabilities(self, features: list[Floats], present: Mask) -> Floats:
        """Patients x groups. `present` is patients x analytes."""
        pairs = zip(features, self.coef, strict=True)
        scores = np.column_stack([own @ coef for own, coef in pairs]) - self.offsets
        if (present == present[:1]).all():
            present = present[:1]  # one set of weights serves everyone
        # An absent analyte's row and column become the identity's, which gives it no weight.
        both = present[:, :, None] & present[:, None, :]
        covariances = np.where(both, self.covariance, np.eye(len(self.coef)))
        weights = np.linalg.solve(covariances, (present * self.slopes)[:, :, None])[:, :, 0]
        evidence, precision = (weights * scores).sum(axis=1), weights @ self.slopes
        fit = np.outer(evidence, self.levels) - np.outer(precision, self.levels**2 / 2)
        return softmax(fit + np.log(self.shares), axis=1)

    def risk(self, features: list[Floats], present: Mask) -> Floats:
        return self.probabilities(features, present) @ self.levels


@storable("deepprog_rule")
@dataclass(frozen=True, eq=False)
class DeepProgRule:
    """Each view reads the next run of `columns`. `failures` counts failed members by cause."""

    columns: Indices
    views: list[View]
    members: list[Member]
    failures: dict[str, int]
    importance: Floats

    def check(self) -> None:
        widths = [view.centre.shape for view in self.views]
        require(sum(width for (width,) in widths) == len(self.columns), "features")
        require(self.importance.shape == self.columns.shape, "importances")
        require(all([coef.shape for coef in m.coef] == widths for m in self.members), "members")
        require(len({len(member.levels) for member in self.members}) <= 1, "groups")
        require(self.views or not self.members, "members")
        require(all(count > 0 for count in self.failures.values()), "failures")

    def runs(self) -> list[Indices]:
        """Each view's columns."""
        return np.split(self.columns, np.cumsum([len(view.centre) for view in self.views])[:-1])

    def _read(self, values: Singles, rows: Indices) -> tuple[list[Floats], Mask]:
        parts = [values[run][:, rows] for run in self.runs()]
        features = [view.features(part) for view, part in zip(self.views, parts, strict=True)]
        return features, np.column_stack([part.any(axis=0) for part in parts])

    def probabilities(self, values: Singles, rows: Indices) -> Floats:
        """Patients x groups, from the lowest risk to the highest; one group if all failed."""
        if not self.members:
            return np.ones((len(rows), 1))
        read = self._read(values, rows)
        mean: Floats = np.mean([member.probabilities(*read) for member in self.members], axis=0)
        # Rounded, so that the last bits do not depend on who else is in the batch.
        return np.round(mean, 10)

    def score(self, values: Singles, rows: Indices) -> Floats:
        """The members' mean expected log hazard, a failed member's being zero."""
        if not self.members:
            return np.zeros(len(rows))
        return self.score_features(*self._read(values, rows))

    def score_features(self, features: list[Floats], present: Mask) -> Floats:
        total: Floats = np.sum([member.risk(features, present) for member in self.members], axis=0)
        return np.round(total / (len(self.members) + sum(self.failures.values())), 10)

    def detached(self) -> Self:
        return self
