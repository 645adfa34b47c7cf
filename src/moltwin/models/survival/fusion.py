"""Late fusion: learners for each analyte, weighed by their held-out scores."""

from dataclasses import dataclass
from functools import cache
from math import log
from typing import Self

import numpy as np

from moltwin.arrays import Floats, Indices, Mask, Singles
from moltwin.kernels.fusion import complete_sums, fit_weights
from moltwin.models.design import Design, has
from moltwin.models.rules import Rule, no_effect
from moltwin.models.survival.base import SurvivalModel, is_telling
from moltwin.models.survival.fusion_learners import WIDE_CLINICAL, Learned, Learners, learn
from moltwin.storage.objects import require, storable

_DNA = ("snv", "indel", "cnv", "fusion")
_GRID = 3 * np.linspace(0, 1, 40) ** 2  # of possible weights
# How strong molecular weights may be overall, with each strength's prior chance. Analytes that
# repeat each other need the middle one, and those that add nothing to clinical data the last.
_STRENGTHS = {1.0: 0.8, 0.5: 0.195, 0.0: 0.005}
_LOOSENING = 0.1  # added to each part's variance, since few patients estimate their covariance


def _prior(centre: float, spread: float, useless: float, surprising: float) -> Floats:
    """Mostly near `centre`, with a chance of zero and a chance of anything up to about two."""
    near, wide = np.exp(-0.5 * np.array([(_GRID - centre) / spread, _GRID]) ** 2)
    near, wide = near * np.gradient(_GRID), wide * np.gradient(_GRID)
    usual = (1 - useless - surprising) * near / near.sum() + surprising * wide / wide.sum()
    prior: Floats = usual + useless * (_GRID == 0)
    return prior


@cache
def _priors(kind: str, strength: float) -> Floats:
    """Learners x weights. The clinical model is the anchor, with a weight near one."""
    if kind == "clinical":
        return np.stack([_prior(0.9, 0.15, 0.0, 0.1), _GRID == 0])
    if kind == WIDE_CLINICAL:
        return np.stack([_prior(0.6, 0.3, 0.0, 0.1), _prior(0.5, 0.4, 0.1, 0.1)])
    if strength == 0:
        return np.stack([_GRID == 0] * 2).astype(float)
    # Gene-level DNA changes mostly repeat what expression and the clinic have already shown.
    hope, spread = strength * (0.4 if kind in _DNA else 1.0), strength * 0.1
    return np.stack([_prior(0.33 * hope, spread, 0, 0.04), _prior(0.15 * hope, spread, 0.7, 0.07)])


def _weigh(design: Design, scores: Floats, kinds: list[str]) -> Floats:
    """The weights under each strength, averaged by its posterior chance."""
    fits, evidence = [], []
    for strength, chance in _STRENGTHS.items():
        priors = np.concatenate([_priors(kind, strength) for kind in kinds])
        weights, own = fit_weights(scores, design.time, design.labels, _GRID, priors)
        fits.append(weights)
        evidence.append(own + log(chance))
    shares = np.exp(np.subtract(evidence, max(evidence)))
    mean: Floats = shares @ fits / shares.sum()
    return mean


@storable("fusion_rule")
@dataclass(frozen=True, eq=False)
class FusionRule:
    """The sum of one part for each analyte, whose `learners` read consecutive `columns`.

    An absent analyte's part is what the others lead one to expect, given their `covariance`.
    `usual_doubt` is the mean variance that this left in training, which the baseline allows for.
    """

    columns: Indices
    learners: list[Learners]
    covariance: Floats
    usual_doubt: float

    def check(self) -> None:
        require(sum(len(own.importance) for own in self.learners) == len(self.columns), "learners")
        require(self.covariance.shape == (len(self.learners),) * 2, "covariance")
        require(np.linalg.eigvalsh(self.covariance).min() > 0, "covariance")

    @property
    def importance(self) -> Floats:
        """An analyte's features share the standard deviation of its part."""
        within = [learners.importance for learners in self.learners]
        pairs = zip(within, np.sqrt(self.covariance.diagonal()), strict=True)
        return np.concatenate([own * spread / (own.sum() or 1.0) for own, spread in pairs])

    def _blocks(self) -> list[tuple[Learners, Indices]]:
        edges = np.cumsum([len(learners.importance) for learners in self.learners])
        return list(zip(self.learners, np.split(self.columns, edges[:-1]), strict=True))

    def _present(self, values: Singles) -> Mask:
        return np.array([has(values, columns) for _, columns in self._blocks()])

    def _parts(self, values: Singles) -> tuple[Floats, Mask]:
        parts = [own.scores(values, columns).sum(axis=0) for own, columns in self._blocks()]
        return np.array(parts), self._present(values)

    def terms(self, values: Singles) -> Floats:
        """Columns x patients, which add up to the score.

        An absent analyte's columns share equally the part that the others lead one to expect.
        """
        terms = [own.terms(values, columns) for own, columns in self._blocks()]
        parts, present = self._parts(values)
        for row in np.flatnonzero(~present.all(axis=0)):
            known = present[:, row]
            pull = np.linalg.solve(self.covariance[np.ix_(known, known)], parts[known, row])
            for block in np.flatnonzero(~known):
                terms[block][:, row] = self.covariance[block, known] @ pull / len(terms[block])
        return np.concatenate(terms)

    def score(self, values: Singles, rows: Indices) -> Floats:
        return complete_sums(*self._parts(values), rows, self.covariance)[0]

    def doubt(self, values: Singles) -> Floats:
        present, everyone = self._present(values), np.arange(values.shape[1])
        # It depends on which parts are known, and not on their values.
        doubt = complete_sums(np.zeros(present.shape), present, everyone, self.covariance)[1]
        return (doubt - self.usual_doubt).clip(min=0)

    def detached(self) -> Self:
        return self


@dataclass(frozen=True, eq=False)
class _TrainedFusion:
    """Scores the patients of its matrix from what each analyte's learners already gave them."""

    rows: Indices
    blocks: list[tuple[Indices, Learned]]
    weights: Floats  # analytes x learners
    parts: Floats
    present: Mask
    covariance: Floats

    @property
    def held_out(self) -> Floats:
        return complete_sums(self.parts, self.present, self.rows, self.covariance)[0]

    def score(self, values: Singles, rows: Indices) -> Floats:
        return complete_sums(self.parts, self.present, rows, self.covariance)[0]

    def detached(self) -> FusionRule:
        pairs = zip(self.blocks, self.weights, strict=True)
        learners = [learned.learners.weighted(weights) for (_, learned), weights in pairs]
        columns = np.concatenate([columns for columns, _ in self.blocks])
        doubts = complete_sums(self.parts, self.present, self.rows, self.covariance)[1]
        return FusionRule(columns, learners, self.covariance, float(doubts.mean()))


class LateFusion(SurvivalModel):
    """The default survival model: a clinical Cox model, plus a weighted score from each analyte.

    Weights are never negative. They come from held-out scores, and are shrunk towards modest
    values, since a hundred events cannot rank ten analytes. docs/fusion.md gives the method.
    """

    def __init__(self, random_state: int | None = None) -> None:
        self.random_state = random_state

    def _train(self, design: Design) -> Rule:
        matrix, rows = design.matrix, design.rows
        found = {block: _learned(design, block) for block in design.blocks or ()}
        learned = {block: own for block, own in found.items() if own is not None}
        if not learned:
            return no_effect()
        scores = np.concatenate([own.scores for own in learned.values()])
        weights = _weigh(design, scores.take(rows, axis=1), [own.kind for own in learned.values()])
        weighted = scores * weights[:, None]
        parts = weighted[::2] + weighted[1::2]
        present = np.array([own.present for own in learned.values()])
        return _TrainedFusion(
            rows,
            [(matrix.blocks[block], own) for block, own in learned.items()],
            weights.reshape(-1, 2),
            parts,
            present,
            _covariance(parts.take(rows, axis=1), present.take(rows, axis=1)),
        )


def _learned(design: Design, block: int) -> Learned | None:
    """An analyte is learned once for all combinations; None if it has nothing to learn from."""
    matrix = design.matrix

    def compute() -> Learned | None:
        assayed = np.flatnonzero(matrix.present(block)[design.rows])
        if not is_telling(design.time[assayed], design.labels[assayed]):
            return None
        own = design.with_blocks((block,)).take_patients(assayed, design.seed)
        return learn(own, block)

    return matrix.reuse_fit(("fusion", block, design.rows.tobytes()), compute)


def _covariance(parts: Floats, present: Mask) -> Floats:
    scaled = parts / np.sqrt(present.sum(axis=1, keepdims=True))
    covariance: Floats = scaled @ scaled.T
    covariance.flat[:: len(parts) + 1] = (1 + _LOOSENING) * covariance.diagonal() + 1e-12
    return covariance
