"""Turning centred values into the non-negative matrix that NMF reads."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.linalg import null_space
from scipy.special import kl_div

from moltwin.arrays import Floats, Singles
from moltwin.subtyping.structure import shares_on

# Features above this quantile of abundance weigh alike, as do those this many doublings below it.
_FULL_WEIGHT, _WEIGHT_RANGE = 0.95, 8
_MOST_DOUBLINGS = 20


@dataclass(frozen=True, eq=False)
class Reading:
    """Each feature is read twice: its excess over its mean, and its shortfall.

    `weights` are the shares of the features' variances that lie on the real axes. For an analyte
    with `levels`, its features' mean logarithms, the excess is the fold change. `ignored` are
    orthonormal axes that are taken out first.
    """

    weights: list[Singles]
    levels: list[Floats | None]
    ignored: Singles | None = None

    @classmethod
    def of(cls, blocks: list[Singles], axes: Floats) -> Self:
        if not axes.size:
            return cls([np.ones(len(block), np.float32) for block in blocks], [None] * len(blocks))
        return cls([shares_on(axes, block) for block in blocks], [None] * len(blocks))

    @classmethod
    def across(cls, blocks: list[Singles], axes: Floats, gaps: Floats) -> Self:
        """Blind to all of the real axes but `gaps`, which are orthonormal."""
        unit = axes / np.linalg.norm(axes, axis=0)
        ignored = (unit @ null_space(gaps.T @ unit)).astype(np.float32)
        return replace(cls.of(blocks, gaps), ignored=ignored)

    def non_negative(self, blocks: list[Singles]) -> Singles:
        """Before the weights, every part of every analyte has the same divergence to explain."""
        parts = []
        for block, weights, levels in zip(blocks, self.weights, self.levels, strict=True):
            if self.ignored is not None:
                block = block - block @ self.ignored @ self.ignored.T
            excess = block.clip(0) if levels is None else _fold_changes(block, levels)
            for part in (excess, (-block).clip(0)):
                divergence = kl_div(part, part.mean(axis=1, keepdims=True)).sum(dtype=float)
                parts.append(part * weights[:, None] / float(divergence or 1))
        return np.concatenate(parts)


def _fold_changes(centred: Singles, levels: Floats) -> Singles:
    """Weighted by the square root of abundance, as scarce features' are mostly noise."""
    spread = centred.std() or 1  # brought near that of log2 values, as the base is not known
    weights = np.clip(levels - np.quantile(levels, _FULL_WEIGHT), -_WEIGHT_RANGE, 0) / 2
    logs = centred * (np.clip(spread, 1, 2) / spread) + weights[:, None]
    return np.asarray(np.exp2(logs.clip(max=_MOST_DOUBLINGS), dtype=np.float32))
