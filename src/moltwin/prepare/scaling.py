"""Filtering, imputing, clipping, pruning and standardising a features x patients matrix."""

from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np
import scipy  # which loads its slow `stats` on first use

from moltwin.arrays import Floats, Indices, Mask, Singles
from moltwin.kernels.ranks import first_of_correlated, summarise_sorted, unit_ranks
from moltwin.kernels.standardise import moments, standardise
from moltwin.prepare.recipes import Recipe
from moltwin.prepare.sieve import Sieve
from moltwin.storage.objects import require, storable
from moltwin.tasks.strips import by_row, by_strip

CONSTANT = "the same in every patient"

_MIN_TO_COMPARE, _CLEAR_CORRELATION = 10, 0.3
MAD_TO_SD = 1.4826
_NO_FENCE = float(np.finfo(np.float32).max)
_SKETCH_BITS = 128
_CHI_SQUARE_BOUND = 250  # with 128 degrees of freedom, it is passed once in a billion


@storable("scaling")
@dataclass(frozen=True, eq=False)
class Scaling:
    """For each kept feature: its row in the input, and what is done to it."""

    kept: Indices
    fill: Floats
    low: Floats
    high: Floats
    mean: Floats
    sd: Floats

    def check(self) -> None:
        shapes = {getattr(self, field.name).shape for field in fields(self)}
        require(shapes == {(len(self.kept),)} and (self.sd > 0).all(), "scaling")

    def take(self, positions: Indices | Mask | slice) -> Self:
        return replace(self, **{f.name: getattr(self, f.name)[positions] for f in fields(self)})

    def apply(self, values: Singles, patients: Indices, present: Mask) -> Singles:
        """Scale these `patients`. One who lacks the analyte is zero throughout, the average."""
        arrays = self.kept, self.fill, self.low, self.high, self.mean, self.sd
        return standardise(values, patients, present, *arrays)


@dataclass(frozen=True, eq=False)
class Screened:
    """The `rows` that are known and vary enough, and what describes each."""

    rows: Indices
    missing: Floats
    median: Floats
    variance: Floats
    reach: Floats  # from the median to the fences
    lowest: Floats


def _summary(values: Singles) -> Floats:
    ordered = np.sort(values, axis=1)
    return np.vstack([summarise_sorted(ordered), np.fmin.reduce(ordered[:, :1], 1, initial=np.inf)])


def screen(training: Singles, recipe: Recipe, sieve: Sieve) -> Screened:
    count, median, variance, varying, deviation, lowest = by_row(_summary, training)
    n = training.shape[1]
    filters = {
        f"missing in over {recipe.max_missing:.0%} of patients": (
            (count > 0) & (count >= (1 - recipe.max_missing) * n)
        ),
        CONSTANT: varying > 0,
        f"variance below {recipe.min_variance:g}": variance >= recipe.min_variance,
        f"fewer than {recipe.min_varying} patients differ from the rest": (
            varying >= recipe.min_varying
        ),
    }
    rows = np.arange(len(training))
    for reason, passed in filters.items():
        rows = rows[sieve.keep(passed[rows], reason)]
    reach = (
        np.full(len(rows), _NO_FENCE)
        if recipe.clip is None
        else recipe.clip * MAD_TO_SD * deviation[rows]
    )
    missing = 1 - count[rows] / max(n, 1)
    return Screened(rows, missing, median[rows], variance[rows], reach, lowest[rows])


def fit_scaling(values: Singles, patients: Indices, recipe: Recipe) -> Scaling:
    """Learn from these `patients`, who all had the assay."""
    return scaling_of(values.take(patients, axis=1), recipe, Sieve(len(values)))


def scaling_of(training: Singles, recipe: Recipe, sieve: Sieve) -> Scaling:
    """The recipe's steps from the missingness filter on, but for normals and batches.

    It uses up `training`, whose memory is needed for the ranks.
    """
    found = screen(training, recipe, sieve)
    low, high = found.median - found.reach, found.median + found.reach
    fill = recipe.fill_share * found.median
    if recipe.fill_low and missing_when_low(found):
        fill = np.maximum(found.lowest, low)

    def describe(part: slice) -> tuple[Floats, Floats]:
        return moments(training, found.rows[part], fill[part], low[part], high[part])

    mean, sd = np.concatenate(by_strip(describe, training.shape), axis=1)
    scaling = Scaling(found.rows, fill, low, high, mean, sd).take(sieve.keep(sd > 0, CONSTANT))
    if recipe.max_correlation is None or len(scaling.kept) < 2:
        return scaling
    reason = f"Spearman correlation above {recipe.max_correlation:g} with an earlier feature"
    # Ranks are taken before clipping, which would tie the tails.
    distinct = uncorrelated(training, scaling.kept, scaling.fill, recipe.max_correlation)
    return scaling.take(sieve.keep(distinct, reason))


def missing_when_low(found: Screened) -> bool:
    """Whether scarcer features have more gaps, as when a gap means too little to detect.

    Ratios and z-scores do not show which features are scarce, so they never pass.
    """
    n = len(found.rows)
    if n < _MIN_TO_COMPARE or np.ptp(found.missing) == 0:
        return False
    if found.median.var() <= np.median(found.variance) / 4:
        return False
    correlation = scipy.stats.spearmanr(found.median, found.missing).statistic
    return bool(correlation < -max(_CLEAR_CORRELATION, 3 / np.sqrt(n)))


def uncorrelated(values: Singles, rows: Indices, fill: Floats, limit: float) -> Mask:
    """Keep each of `rows` unless its Spearman correlation with an earlier kept one exceeds `limit`.

    Gaps count as `fill`, and the values are replaced by their ranks. Two features at an angle of t
    differ in the sign of a random projection with chance t / pi. The signs of 128 projections, and
    then their sizes, rule out nearly every pair, and miss about one close pair in ten million. The
    other pairs are compared exactly.
    """
    shape = (values.shape[1], _SKETCH_BITS)
    directions = np.random.default_rng(0).standard_normal(shape, dtype=np.float32)

    def rank(part: slice) -> Singles:
        own = values[rows[part]]
        np.copyto(own, fill[part, None], where=np.isnan(own), casting="same_kind")
        values[rows[part]] = ranks = unit_ranks(own, np.argsort(own, axis=1))
        return ranks @ directions

    shadows = np.concatenate(by_strip(rank, (len(rows), values.shape[1])))
    sketch = np.packbits(shadows > 0, axis=1).view(np.uint64)
    chance = np.arccos(limit) / np.pi
    expected = _SKETCH_BITS * chance
    max_bits = int(expected + 6 * np.sqrt(expected * (1 - chance)))
    max_gap = 2 * (1 - limit) * _CHI_SQUARE_BOUND
    return first_of_correlated(values, rows, shadows, sketch, limit, max_bits, max_gap)
