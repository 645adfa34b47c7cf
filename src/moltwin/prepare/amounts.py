"""Counts and intensities: the low-count filter, each sample's depth, and logarithms."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from moltwin.arrays import Floats, Indices, Mask, Singles
from moltwin.prepare.recipes import MOST_REFERENCES
from moltwin.storage.objects import require, storable
from moltwin.tasks.strips import by_row

_MIN_REFERENCE = 100
NEARLY_ALWAYS = 0.9  # so that a failed library does not disqualify every gene
_ENOUGH_TO_TELL = 10


def counted(values: Singles, reads: float, share: float) -> Mask:
    """The genes with at least this many `reads` in this `share` of the samples."""
    return by_row(lambda rows: (rows >= reads).sum(axis=1) >= share * values.shape[1], values)


def reference_genes(values: Singles, most: int = MOST_REFERENCES) -> tuple[Indices, Floats]:
    """The rows of some abundant genes that are nearly always found, and their typical levels.

    They are spread over the upper half, since the very highest are few families that move
    together. A small panel has none: its median is signal.
    """
    found = by_row(lambda rows: (rows > 0).sum(axis=1), values)
    rows = np.flatnonzero(found >= max(1, NEARLY_ALWAYS * values.shape[1]))
    if len(rows) < _MIN_REFERENCE:
        return rows[:0], np.empty(0)
    levels = by_row(typical_levels, values)[rows]
    abundant = np.argsort(-levels, kind="stable")[: max(most, len(rows) // 2)]
    chosen = abundant[
        np.linspace(0, len(abundant) - 1, min(most, len(abundant))).round().astype(int)
    ]
    return rows[chosen], levels[chosen]


def typical_levels(values: Singles) -> Floats:
    """Each gene's geometric mean where it was found."""
    found = values > 0
    logs = np.log(np.where(found, values, np.float32(1)))
    levels: Floats = np.exp(logs.sum(axis=1, dtype=float) / np.maximum(found.sum(axis=1), 1))
    return levels


def enough_to_tell(reference: Floats) -> Mask:
    """The samples (rows) with ten reference features, or half of a shorter list."""
    known = (reference == reference).sum(axis=1)
    return np.asarray(known >= min(_ENOUGH_TO_TELL, reference.shape[1] / 2))


def depth_of(reference: Singles, levels: Floats) -> Floats:
    """Each sample's median ratio to the reference genes' `levels`; NaN if it lacks nearly all."""
    if not len(levels):
        return np.ones(reference.shape[1])
    ratios = np.sort(reference.T / levels, axis=1)
    known, samples = (ratios == ratios).sum(axis=1), np.arange(len(ratios))
    depth = (ratios[samples, (known - 1) // 2] + ratios[samples, known // 2]) / 2
    return np.where(enough_to_tell(ratios), np.where(depth > 0, depth, 1.0), np.nan)


def half_least(values: Singles) -> Floats:
    """Half of each feature's least positive value, which suits any unit."""
    least = by_row(lambda rows: np.where(rows > 0, rows, np.inf).min(1, initial=np.inf), values)
    return np.where(np.isfinite(least), least.astype(float) / 2, 1.0)


@storable("logarithm")
@dataclass(frozen=True, eq=False)
class Logarithm:
    """log(offset + value / depth) in this `base`, where a value below `least` counts as zero."""

    offset: Floats  # for each feature
    levels: Floats  # for each reference gene
    least: float
    base: float

    def check(self) -> None:
        require(self.offset.ndim == self.levels.ndim == 1 and self.base > 1, "logarithm")
        require((self.offset > 0).all() and (self.levels > 0).all(), "logarithm")

    def take(self, positions: Indices | slice) -> Self:
        return replace(self, offset=self.offset[positions])

    def apply(self, values: Singles, reference: Singles) -> Singles:
        return self.at_depth(values, depth_of(reference, self.levels))

    def at_depth(self, values: Singles, depth: Floats) -> Singles:
        logs = np.where(values < self.least, np.float32(0), values)
        logs /= depth.astype(np.float32)
        logs += self.offset.astype(np.float32)[:, None]
        np.log2(logs, out=logs)
        logs /= np.float32(np.log2(self.base))
        return logs
