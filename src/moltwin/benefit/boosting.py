"""Weighted least-squares boosted trees."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from moltwin.arrays import Codes, Floats, Indices, Mask
from moltwin.benefit.folds import fold_weights
from moltwin.kernels.boosting import DEEPEST, UNSPLIT, boost, sum_trees
from moltwin.storage.objects import require, storable

_NEVER = float(np.finfo(float).max)


@dataclass(frozen=True)
class Boosting:
    """Settings. `min_leaf` and `l2` count patients of average weight; columns are drawn by tree."""

    depth: int = 3
    rate: float = 0.05
    rounds: int = 500
    patience: int = 50
    row_fraction: float = 1.0
    column_fraction: float = 1.0
    min_leaf: float = 20.0
    l2: float = 1.0


@dataclass(frozen=True, eq=False)
class Binned:
    """Covariates x patients as bin numbers. Bin once for many fits: outcomes play no part."""

    codes: Codes
    edges: Floats  # covariates x 256; a value above edge k is past bin k
    bins: Indices

    @classmethod
    def of(cls, x: Floats, most: int = 128) -> Self:
        """`x` is patients x covariates; `most` is at most 255."""
        codes = np.empty(x.shape[::-1], np.uint8)
        edges, bins = np.full((len(codes), UNSPLIT + 1), _NEVER), np.empty(len(codes), np.intp)
        for j, column in enumerate(x.T):
            values, counts = np.unique(column, return_counts=True)
            last = np.arange(len(values) - 1)
            if len(values) > most:
                marks = np.searchsorted(counts.cumsum(), np.arange(1, most) * len(column) / most)
                last = np.unique(np.minimum(marks, len(values) - 2))
            own = edges[j, : len(last)] = values[last] / 2 + values[last + 1] / 2
            codes[j], bins[j] = np.searchsorted(own, column), len(own) + 1
        return cls(codes, edges, bins)

    def take(self, rows: Indices | Mask) -> Self:
        return replace(self, codes=np.ascontiguousarray(self.codes[:, rows]))

    def only(self, columns: Indices) -> Self:
        return type(self)(self.codes[columns], self.edges[columns], self.bins[columns])


@storable("boosted_trees")
@dataclass(frozen=True, eq=False)
class Trees:
    """Trees x 2^depth arrays, laid out as in `kernels.boosting`. Predictions omit any offset."""

    n_features: int
    base: float
    feature: Indices
    threshold: Floats
    leaves: Floats

    def predict(self, x: Floats) -> Floats:
        require(x.shape[1] == self.n_features, "number of covariates")
        values = np.ascontiguousarray(x.T, dtype=float)
        return self.base + sum_trees(values, self.feature, self.threshold, self.leaves)

    def check(self) -> None:
        require(self.feature.shape == self.threshold.shape == self.leaves.shape, "trees")
        require(self.leaves.ndim == 2 and self.leaves.shape[1].bit_count() == 1, "depth of trees")
        require(((self.feature >= 0) & (self.feature < self.n_features)).all(), "tree features")


@dataclass(frozen=True, eq=False)
class Boosted:
    """A fit for each fold, all stopped at the same round. `held_out` omits any offset."""

    fits: list[Trees]
    held_out: Floats  # from the fit that left the patient out; the first fit's, if none did

    @property
    def rounds(self) -> int:
        return len(self.fits[0].leaves)

    def mean(self) -> Trees:
        """The fits' average, which does about as well as a refit and costs nothing."""
        return replace(
            self.fits[0],
            feature=np.concatenate([fit.feature for fit in self.fits]),
            threshold=np.concatenate([fit.threshold for fit in self.fits]),
            leaves=np.concatenate([fit.leaves for fit in self.fits]) / len(self.fits),
        )


def boost_folds(
    x: Floats | Binned,
    y: Floats,
    weights: Floats | None,
    settings: Boosting,
    seed: int,
    *,
    folds: Indices | None,
    offset: Floats | None = None,
) -> Boosted:
    """Boost without each fold, until the folds' error has not fallen for `patience` rounds.

    Patients in fold -1 always train, so folds of 0 and -1 are a single held-out set. With no
    `folds` there is one fit, of all the rounds. All start from the weighted mean of everyone.
    """
    data = x if isinstance(x, Binned) else Binned.of(x)
    (p, n), s = data.codes.shape, settings
    require(p and n == len(y) and 1 <= s.depth <= DEEPEST, "boosting settings")
    weights = np.ones(n) if weights is None else weights / weights[weights > 0].mean()
    target = y - (0.0 if offset is None else offset)
    base = float(weights @ target / weights.sum())
    feature, cut, leaves, residuals = boost(
        data.codes,
        data.bins,
        target - base,
        *fold_weights(weights, folds),
        s.depth,
        float(s.rate),
        float(s.row_fraction),
        max(1, round(s.column_fraction * p)),
        float(s.min_leaf),
        float(s.l2),
        s.rounds,
        0 if folds is None else s.patience,
        seed,
    )
    threshold = data.edges[feature, cut]
    fits = [
        Trees(p, base, feature[:, k].copy(), threshold[:, k].copy(), leaves[:, k].copy())
        for k in range(len(residuals))
    ]
    own = 0 if folds is None else np.maximum(folds, 0)
    return Boosted(fits, target - residuals[own, np.arange(n)])


def fit_trees(
    x: Floats | Binned,
    y: Floats,
    weights: Floats | None,
    settings: Boosting,
    seed: int,
    *,
    folds: Indices | None = None,
    offset: Floats | None = None,
) -> Trees:
    """One fit to all patients, of as many rounds as `folds` choose."""
    data = x if isinstance(x, Binned) else Binned.of(x)
    if folds is not None:
        tuned = boost_folds(data, y, weights, settings, seed, folds=folds, offset=offset)
        settings = replace(settings, rounds=tuned.rounds)
    return boost_folds(data, y, weights, settings, seed, folds=None, offset=offset).fits[0]
