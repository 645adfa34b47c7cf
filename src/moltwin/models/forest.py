"""The random forest."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import logit

from moltwin.arrays import Floats, Indices, Singles
from moltwin.kernels.trees import COUNT, LEAF, TARGET, Int32s, average_leaves, grow_forest
from moltwin.models.base import Classifier
from moltwin.models.design import Design
from moltwin.storage.objects import require, storable


@storable("forest_rule")
@dataclass(frozen=True, eq=False)
class ForestRule:
    """The node arrays are those of `grow_forest`."""

    columns: Indices
    roots: Int32s
    feature: Int32s
    number: Singles
    left: Int32s
    importance: Floats

    def check(self) -> None:
        n = len(self.feature)
        require(self.feature.shape == self.number.shape == self.left.shape == (n,), "nodes")
        require(self.importance.shape == self.columns.shape, "importances")
        require(self.roots.ndim == 1 and 0 <= self.roots.min() <= self.roots.max() < n, "roots")
        require(((self.feature >= LEAF) & (self.feature < len(self.columns))).all(), "splits")
        splits = np.flatnonzero(self.feature != LEAF)
        require(((self.left[splits] > splits) & (self.left[splits] < n - 1)).all(), "branches")

    def score(self, values: Singles, rows: Indices) -> Floats:
        nodes = self.roots, self.feature, self.number, self.left
        return self._log_odds(average_leaves(values, self.columns, rows, *nodes))

    def leftwards(self, patient: Singles) -> Floats:
        """The share of a patient, given as one value per feature, that each node sends left."""
        goes = (patient[self.columns[self.feature]] <= self.number) & (self.feature != LEAF)
        return np.asarray(goes, dtype=float)

    def leaf_tallies(self) -> Singles:
        """Nodes x tallies, whose sums over the leaves reached go to `score_sums`."""
        tallies = np.zeros((len(self.number), 3), dtype=np.float32)
        tallies[:, COUNT], tallies[:, TARGET] = 1, self.number
        return tallies

    def score_sums(self, sums: Floats) -> Floats:
        return self._log_odds(sums[..., TARGET] / len(self.roots))

    def _log_odds(self, votes: Floats) -> Floats:
        spare = 0.5 / len(self.roots)  # half a vote for each side keeps the odds finite
        return logit((votes + spare) / (1 + 2 * spare))

    def detached(self) -> Self:
        return self


class RandomForest(Classifier):
    """Full-depth Gini trees on bootstrap samples, trying the square root of the features per split.

    Splits are exact for features with up to 256 distinct training values. Beyond that they fall
    between 256 groups of equally many values.
    """

    def __init__(self, n_estimators: int = 100, random_state: int | None = None) -> None:
        self.n_estimators = n_estimators
        self.random_state = random_state

    def _train(self, design: Design) -> ForestRule:
        roots, feature, number, left, importance, _, _ = grow_forest(
            design.matrix.values,
            *design.matrix.codes(),
            design.columns,
            np.array([0, len(design.columns)]),
            np.ones((1, design.matrix.n_train), dtype=bool),
            design.rows,
            design.labels,
            np.ones(len(design.rows)),
            design.weights.cumsum(),
            self.n_estimators,
            1,
            True,
            design.seed,
        )
        return ForestRule(design.columns, roots, feature, number, left, importance)
