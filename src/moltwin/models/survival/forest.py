"""The block-aware random survival forest."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from moltwin.arrays import Floats, Indices, Mask, Singles
from moltwin.kernels.trees import COUNT, EXPOSURE, LEAF, TARGET, grow_forest, sum_reached_leaves
from moltwin.models.design import Design, has
from moltwin.models.forest import ForestRule
from moltwin.models.survival.base import SurvivalModel
from moltwin.models.survival.held_out import WithHeldOut
from moltwin.models.survival.tuning import expected_events
from moltwin.storage.objects import require, storable

_SPARE = 0.002  # events per patient, observed and expected, which keep a log hazard finite


def _present(values: Singles, columns: Indices, edges: Indices, centred: Mask) -> Mask:
    """Blocks x patients. In a block that was not centred, zero is a measurement like any other."""
    return np.array([has(values, columns[a:b]) for a, b in pairwise(edges)]) | ~centred[:, None]


@storable("survival_forest_rule")
@dataclass(frozen=True, eq=False)
class SurvivalForestRule(ForestRule):
    """`edges` cut the columns into analytes. `tallies` are nodes x patients, events, expected."""

    edges: Indices
    centred: Mask
    tallies: Singles

    def check(self) -> None:
        super().check()
        edges, splits = self.edges, self.feature != LEAF
        require(self.centred.ndim == 1 and edges.shape == (len(self.centred) + 1,), "blocks")
        require(edges[0] == 0 and edges[-1] == len(self.columns), "blocks")
        require((np.diff(edges) > 0).all(), "blocks")
        require(self.tallies.shape == (len(splits), 3), "tallies")
        require((self.tallies >= 0).all() and self.tallies[:, COUNT].all(), "tallies")
        require((np.diff(self.left[splits]) >= 2).all(), "branches")

    def score(self, values: Singles, rows: Indices, skipped: Mask | None = None) -> Floats:
        """The log of observed over expected events, in the leaves of the trees not `skipped`."""
        sums = sum_reached_leaves(
            values,
            self.columns,
            np.repeat(np.arange(len(self.centred)), np.diff(self.edges)),
            _present(values, self.columns, self.edges, self.centred),
            rows,
            np.zeros((len(self.roots), len(rows)), dtype=bool) if skipped is None else skipped,
            self.roots,
            self.feature,
            self.number,
            self.left,
            self.tallies,
        )
        return self.score_sums(sums)

    def leftwards(self, patient: Singles) -> Floats:
        present = _present(patient[:, None], self.columns, self.edges, self.centred)[:, 0]
        lacking = ~np.repeat(present, np.diff(self.edges))[self.feature] & (self.feature != LEAF)
        shares, counts = super().leftwards(patient), self.tallies[:, COUNT].astype(float)
        shares[lacking] = counts[self.left[lacking]] / counts[lacking]
        return shares

    def leaf_tallies(self) -> Singles:
        return self.tallies

    def score_sums(self, sums: Floats) -> Floats:
        spare = _SPARE * np.maximum(sums[..., COUNT], 1.0)
        return np.log((sums[..., TARGET] + spare) / (sums[..., EXPOSURE] + spare))


class SurvivalForest(SurvivalModel):
    """A random survival forest that draws its candidates by analyte (Hornung and Wright, 2019).

    A split tries one analyte at random and each other with a chance of a half, and in each the
    square root of its features. It maximises the log-rank score statistic among the patients who
    have that analyte. A new patient who lacks it is averaged over both branches.

    A tree grows on the distinct patients of a bootstrap sample, at least `min_samples_leaf` of
    them to a leaf: by default a tenth of the patients, within 3 to 10. The score is the log of
    observed over expected events in a patient's leaves.
    """

    def __init__(
        self,
        n_estimators: int = 300,
        min_samples_leaf: int | None = None,
        random_state: int | None = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.min_samples_leaf = min_samples_leaf
        self.random_state = random_state

    def _train(self, design: Design) -> WithHeldOut:
        matrix, columns, n = design.matrix, np.sort(design.columns), len(design.rows)
        ends = np.cumsum([0, *map(len, matrix.blocks)])
        edges = np.unique(np.searchsorted(columns, ends))
        lowest = matrix.values[:, : matrix.n_train].min(axis=1)[columns]
        centred = np.minimum.reduceat(lowest, edges[:-1]) < 0
        roots, feature, number, left, importance, tallies, in_bag = grow_forest(
            matrix.values,
            *matrix.codes(),
            columns,
            edges,
            _present(matrix.values, columns, edges, centred),
            design.rows,
            design.labels,
            expected_events(np.zeros(n), design.time, design.labels),
            design.weights.cumsum(),
            self.n_estimators,
            self.min_samples_leaf or int(np.clip(n // 10, 3, 10)),
            False,
            design.seed,
        )
        nodes = roots, feature, number, left, importance
        rule = SurvivalForestRule(columns, *nodes, edges, centred, tallies)
        return WithHeldOut(rule, rule.score(matrix.values, design.rows, in_bag))
