"""The five scorers as one rule: H-STEP, S-STEP or A-STEP."""

from dataclasses import dataclass
from itertools import combinations
from typing import Literal, get_args

import numpy as np

from moltwin.arrays import Floats, Indices, Mask
from moltwin.benefit.paper.sample import Sample
from moltwin.benefit.paper.scorers import SCORERS, Scorer
from moltwin.stats.intervals import Z_95
from moltwin.storage.objects import require, storable

Fusion = Literal["a-step", "s-step", "h-step"]
FUSIONS: tuple[str, ...] = get_args(Fusion)

_VOTES = 4
_PARTS = 20
_BATCH = 1 << 20


def benefits_by(scorers: list[Scorer], x: Floats) -> Floats:
    """Scorers x patients."""
    return np.stack([scorer.benefit(x) for scorer in scorers])


def fit_weights(benefits: Floats, sample: Sample) -> Floats:
    """The weights, in twentieths, whose advice gives the greatest weighted risk reduction.

    `benefits` are out of fold. Every choice is tried, and of equal ones the most even wins.
    """
    walls = np.array(list(combinations(range(_PARTS + len(benefits) - 1), len(benefits) - 1)))
    grid = (np.diff(walls, prepend=-1, append=_PARTS + len(benefits) - 1) - 1) / _PARTS
    batches = np.array_split(grid, 1 + len(grid) * len(sample) // _BATCH)
    harm = np.concatenate([np.nansum(sample.effects(b @ benefits > 0), axis=1) for b in batches])
    best = grid[harm <= harm.min() + 1e-12]
    weights: Floats = best[(best**2).sum(axis=1).argmin()]
    return weights


@storable("paper_rule")
@dataclass(frozen=True, eq=False)
class PaperRule:
    """`scorers` and `weights` are in the order of `SCORERS`.

    `shares` is scorers x covariates: how often selection chose each. `replicas` are the scorers as
    selected and fitted without each fold. `error` is the standard error of the average effect,
    and `missed` the typical distance from a lasso on all covariates.
    `n_patients` counts those left by matching and censoring, and `n_fits` each scorer's fits.
    """

    fusion: str
    scorers: list[Scorer]
    weights: Floats
    shares: Floats
    replicas: list[list[Scorer]]
    error: float
    missed: float
    n_patients: int
    n_fits: Indices

    @property
    def columns(self) -> Indices:
        return np.unique(np.concatenate([scorer.columns for scorer in self.scorers]))

    def benefit(self, x: Floats) -> Floats:
        """How much better arm 1 is, in outcome units."""
        return self.weights @ benefits_by(self.scorers, x)

    def interval(self, x: Floats) -> tuple[Floats, Floats]:
        """95% limits, by the jackknife over folds. They allow for what selection has `missed`."""
        replicas = np.stack([self.weights @ benefits_by(own, x) for own in self.replicas])
        spread = np.sqrt((len(replicas) - 1) * replicas.var(axis=0))
        benefit, half, most = (
            self.benefit(x),
            Z_95 * np.hypot(np.maximum(spread, self.error), self.missed),
            self.scorers[0].widest,
        )
        return np.maximum(benefit - half, -most), np.minimum(benefit + half, most)

    def recommends(self, x: Floats) -> Mask:
        """Whether to give arm 1."""
        if self.fusion == "h-step":
            agreed: Mask = (benefits_by(self.scorers, x) > 0).sum(axis=0) >= _VOTES
            return agreed
        return self.benefit(x) > 0

    def check(self) -> None:
        require(self.fusion in FUSIONS and self.weights.shape == (len(SCORERS),), "fusion")
        require(self.shares.ndim == 2 and len(self.replicas) > 1, "selection")
        for own in (self.scorers, *self.replicas):
            require(tuple(scorer.name for scorer in own) == SCORERS, "scorers")
            require(all((s.columns < self.shares.shape[1]).all() for s in own), "covariates")
