"""A rule's scores as a patient's values replace the average patient's, a player at a time.

A player is a set of columns that change together. Any rule can be walked by scoring the mixed
patients. Forests, Cox-nnet and DeepProg get the same numbers sooner, by what changes at each step.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import block_diag

from moltwin.arrays import Floats, Indices, Mask, Singles
from moltwin.kernels.tree_walks import walk_trees
from moltwin.models.forest import ForestRule
from moltwin.models.rules import DetachedRule
from moltwin.models.survival.deepprog_rule import DeepProgRule, View
from moltwin.models.survival.forest import SurvivalForestRule
from moltwin.models.survival.nnet_rule import NnetRule

# Each column's training mean is zero, but rules read an analyte that is all zeros as absent.
AVERAGE = np.float32(-1e-20)

_CELLS_AT_ONCE = 1_000_000


@dataclass(frozen=True, eq=False)
class Walk:
    """`steps` is the number of mixed patients that one patient's sampled orders may cost."""

    rule: DetachedRule
    steps = 4096

    @cached_property
    def average(self) -> Singles:
        return np.full(len(self.rule.columns), AVERAGE)

    def matters(self, patient: Singles) -> Mask:
        """The columns whose change could move the score."""
        return np.ones(len(patient), dtype=bool)

    def mixed(self, patient: Singles, players: Indices, joined: Mask) -> Floats:
        """A score for each column of `joined`, which is players x coalitions.

        `players` gives each of the rule's columns its player, or -1 if it never matters.
        """
        joined = np.vstack([joined, np.ones_like(joined[:1])])
        parts = np.array_split(joined, 1 + joined[0].size * len(patient) // _CELLS_AT_ONCE, 1)
        return np.concatenate([self._score(patient, some[players]) for some in parts])

    def _score(self, patient: Singles, taken: Mask) -> Floats:
        """`taken` is columns x coalitions: where the patient's value replaces the average."""
        values = np.ascontiguousarray(np.where(taken, patient[:, None], AVERAGE))
        return self.rule.score(values, np.arange(taken.shape[1]))

    def scores(self, patient: Singles, players: Indices, turns: Indices) -> Floats:
        """Orders x steps, from no player to all. `turns` is orders x players, counted from 1."""
        joined = turns.T[:, :, None] <= np.arange(turns.shape[1] + 1)
        return self.mixed(patient, players, joined.reshape(len(joined), -1)).reshape(len(turns), -1)


@dataclass(frozen=True, eq=False)
class _ForestWalk(Walk):
    rule: ForestRule
    steps = 65536

    @cached_property
    def _before(self) -> Floats:
        return self.rule.leftwards(self.average)

    def matters(self, patient: Singles) -> Mask:
        parted = self.rule.feature[self.rule.leftwards(patient) != self._before]
        return np.bincount(parted, minlength=len(patient)) > 0

    def scores(self, patient: Singles, players: Indices, turns: Indices) -> Floats:
        rule = self.rule
        nodes = rule.roots, rule.feature, rule.left, rule.leaf_tallies()
        after = rule.leftwards(patient)
        return rule.score_sums(
            walk_trees(turns, players[rule.feature], self._before, after, *nodes)
        )


@dataclass(frozen=True, eq=False)
class _NnetWalk(Walk):
    rule: NnetRule

    @cached_property
    def _weights(self) -> Floats:
        """Nodes x columns."""
        return np.asarray(block_diag(*(layer.weights.T for layer in self.rule.first)), dtype=float)

    def scores(self, patient: Singles, players: Indices, turns: Indices) -> Floats:
        moves, scores = self._weights * patient, []
        bias = np.concatenate([layer.bias for layer in self.rule.first])
        for turn in turns[:, players]:
            sums = moves.take(np.argsort(turn, kind="stable"), axis=1)
            sums[:, 0] += bias
            np.cumsum(sums, axis=1, out=sums)
            inside = self.rule.score_nodes(np.tanh(sums, out=sums).T)
            scores.append(inside[np.bincount(turn)[1:].cumsum() - 1])
        start = self.rule.score_nodes(np.tanh(bias))
        return np.column_stack([np.full(len(turns), start), scores])


@dataclass(frozen=True, eq=False)
class _DeepProgWalk(Walk):
    rule: DeepProgRule

    def _score(self, patient: Singles, taken: Mask) -> Floats:
        if not self.rule.members:
            return np.zeros(taken.shape[1])
        runs = list(zip(self.rule.views, self.rule.runs(), strict=True))
        features = [_mixed_features(view, patient[run], taken[run]) for view, run in runs]
        present = [~taken[run].all(axis=0) | patient[run].any() for _, run in runs]
        return self.rule.score_features(features, np.column_stack(present))


def _mixed_features(view: View, patient: Singles, taken: Mask) -> Floats:
    """A rank counts the values below, and each feature has only two values, so none is sorted."""
    if not view.ranked:
        return view.features(np.where(taken, patient[:, None], AVERAGE))
    both = view.measured(np.column_stack([np.full_like(patient, AVERAGE), patient])).ravel()
    below = np.sign(both[:, None] - both).astype(np.float32) / 2 + 0.5
    if_average, if_taken = np.split(below, 2, axis=1)
    counts = (if_taken - if_average) @ taken.astype(np.float32)
    counts += if_average.sum(axis=1, keepdims=True) + 0.5
    ranks: Floats = np.where(taken, *np.split(counts, 2)[::-1]).T / np.float64(len(patient))
    return ranks


def walk_of(rule: DetachedRule) -> Walk:
    # A user's subclass may score in its own way, so only these very classes take a short cut.
    quicker = {
        ForestRule: _ForestWalk,
        SurvivalForestRule: _ForestWalk,
        NnetRule: _NnetWalk,
        DeepProgRule: _DeepProgWalk,
    }
    walk: Walk = quicker.get(type(rule), Walk)(rule)
    return walk
