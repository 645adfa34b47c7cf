"""Putting each sample on one scale, whatever its platform, by features that vary little."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from moltwin.arrays import Floats, Indices, Mask, Singles
from moltwin.cohort.scales import BEYOND_ANY_LOG
from moltwin.prepare.amounts import NEARLY_ALWAYS, Logarithm, enough_to_tell
from moltwin.storage.objects import require, storable
from moltwin.tasks.strips import by_strip

MIN_FEATURES = 50  # in a narrower table, what all features share may be the signal

# Gives some rows of a features x patients matrix, which need not be held whole.
Rows = Callable[[Indices | slice], Singles]


def stable_features(logs: Rows, shape: tuple[int, ...], most: int) -> tuple[Indices, float]:
    """The steadiest row at each level, of at most half the rows, and the lowest value of all.

    There are none in z-scores or ratios, whose features are all at one level.
    """
    floor = min(by_strip(lambda part: np.fmin.reduce(logs(part), None, initial=np.inf), shape))
    found = np.concatenate(by_strip(lambda part: (logs(part) > floor).sum(axis=1), shape))
    rows = np.flatnonzero(found >= max(2, NEARLY_ALWAYS * shape[1]))
    return _steadiest(logs, rows, shape[1], most), float(floor)


def _steadiest(logs: Rows, rows: Indices, n: int, most: int) -> Indices:
    if len(rows) < MIN_FEATURES or not most:
        return rows[:0]
    levels, spreads = _levels_and_spreads(logs, rows, n)
    low, high = np.quantile(levels, [0.25, 0.75])
    if not high - low > np.median(spreads) > 0:
        return rows[:0]
    bands = np.array_split(np.argsort(levels, kind="stable"), min(most, len(rows) // 2))
    return rows[[band[spreads[band].argmin()] for band in bands]]


def _levels_and_spreads(logs: Rows, rows: Indices, n: int) -> tuple[Floats, Floats]:
    """These features' means, and their SDs once every sample's own offset is removed."""
    shape = len(rows), n
    (levels, spreads), counts = np.empty((2, len(rows))), np.empty(len(rows))

    def by_sample(part: slice) -> Floats:
        own = logs(rows[part])
        gaps = np.isnan(own)
        own[gaps], counts[part] = 0, np.maximum(shape[1] - np.count_nonzero(gaps, axis=1), 1)
        levels[part] = own.sum(axis=1, dtype=float) / counts[part]
        own -= levels[part, None].astype(own.dtype)
        own[gaps] = 0
        return np.stack([own.sum(axis=0), len(own) - np.count_nonzero(gaps, axis=0)])

    def by_feature(part: slice) -> None:
        own = logs(rows[part])
        own -= levels[part, None].astype(own.dtype)
        own -= offsets
        own[np.isnan(own)] = 0
        spreads[part] = np.sqrt(np.einsum("ij,ij->i", own, own) / counts[part])

    totals, known = np.sum(by_strip(by_sample, shape), axis=0)
    offsets = (totals / np.maximum(known, 1)).astype(np.float32)
    by_strip(by_feature, shape)
    return levels, spreads


@storable("alignment")
@dataclass(frozen=True, eq=False)
class Alignment:
    """Shifts and stretches a sample until its reference features match their training `levels`.

    `logarithm` is for the reference features. Nothing goes below the training `floor`.
    """

    levels: Floats
    floor: float
    logarithm: Logarithm | None

    def check(self) -> None:
        require(self.levels.ndim == 1 and len(self.levels) > 1, "alignment")
        if self.logarithm:
            require(self.logarithm.offset.shape == self.levels.shape, "alignment")
            require(len(self.logarithm.levels) in (0, len(self.levels)), "alignment")

    def lines(self, reference: Singles) -> tuple[Floats, Floats]:
        """Each sample's slope and intercept; NaN if its reference features cannot tell them."""
        logs = self.logarithm.apply(reference, reference) if self.logarithm else reference
        # With a row for each sample, its sums do not depend on the other samples.
        own = np.ascontiguousarray(logs.T, dtype=float)
        own = np.where(self._astray(own), np.nan, own)
        usual = np.where(np.isnan(own), np.nan, self.levels)
        (centre, spread), (usual_centre, usual_spread) = _moments(own), _moments(usual)
        told = enough_to_tell(own) & (spread > 0)
        slope = np.divide(usual_spread, spread, out=np.full(len(own), np.nan), where=told)
        return slope, usual_centre - slope * centre

    def _astray(self, own: Floats) -> Mask:
        """Mistyped logarithms, and zeros so far under the sample's other values as to be gaps."""
        mistyped = np.abs(own) > np.maximum(BEYOND_ANY_LOG, 4 * np.abs(self.levels))
        rest = np.where(mistyped | (own == 0), np.nan, own)
        low, high = np.fmin.reduce(rest, axis=1), np.fmax.reduce(rest, axis=1)
        return np.asarray(mistyped | ((own == 0) & (2 * low > high - low)[:, None]))

    def aligner(self, reference: Singles) -> Callable[[Singles], Singles]:
        """A function that aligns any features of the samples with these reference values."""
        slope, intercept = (line.astype(np.float32) for line in self.lines(reference))
        # A zero under every reference feature means none was found, at any depth.
        bottomed = ~(reference < 0).any(axis=0) & ~np.isnan(slope)

        def align(logs: Singles) -> Singles:
            aligned: Singles = logs * slope
            aligned += intercept
            aligned[(logs == 0) & bottomed] = self.floor
            np.maximum(aligned, np.float32(self.floor), out=aligned)
            return aligned

        return align


def _moments(rows: Floats) -> tuple[Floats, Floats]:
    known = np.maximum((rows == rows).sum(axis=1), 1)
    means = np.nansum(rows, axis=1) / known
    return means, np.sqrt(np.nansum((rows - means[:, None]) ** 2, axis=1) / known)
