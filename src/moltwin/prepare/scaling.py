"""Filtering, imputing, clipping, pruning and standardising a features x patients matrix."""

from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np

from moltwin.arrays import Floats, Indices, Mask, Singles
from moltwin.kernels.ranks import first_of_correlated, summarise_sorted, unit_ranks
from moltwin.kernels.standardise import moments, standardise
from moltwin.prepare.recipes import Recipe
from moltwin.storage.objects import require, storable

_MAD_TO_SD = 1.4826
_NO_FENCE = float(np.finfo(np.float32).max)
_SKETCH_BITS = 128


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

    def take(self, positions: Indices | Mask) -> Self:
        return replace(self, **{f.name: getattr(self, f.name)[positions] for f in fields(self)})

    def apply(self, values: Singles, patients: Indices, present: Mask) -> Singles:
        """Scale these `patients`. One who lacks the analyte is zero throughout, the average."""
        arrays = self.kept, self.fill, self.low, self.high, self.mean, self.sd
        return standardise(values, patients, present, *arrays)


def fit_scaling(values: Singles, patients: Indices, recipe: Recipe) -> Scaling:
    """Learn from these `patients`, who all had the assay."""
    training = values.take(patients, axis=1)
    count, median, variance, varying, deviation = summarise_sorted(np.sort(training, axis=1))
    kept = np.flatnonzero(
        (count >= (1 - recipe.max_missing) * len(patients))
        & (variance >= recipe.min_variance)
        & (varying >= max(1, recipe.min_varying))
    )
    median, deviation = median[kept], deviation[kept]
    reach = (
        np.full(len(kept), _NO_FENCE)
        if recipe.clip is None
        else recipe.clip * _MAD_TO_SD * deviation
    )
    fill, low, high = recipe.fill_share * median, median - reach, median + reach
    mean, sd = moments(training, kept, fill, low, high)
    scaling = Scaling(kept, fill, low, high, mean, sd).take(sd > 0)
    if recipe.max_correlation is None or len(scaling.kept) < 2:
        return scaling
    # Ranks are taken before clipping, which would tie the tails.
    filled = training[scaling.kept]
    np.copyto(filled, scaling.fill[:, None], where=np.isnan(filled), casting="same_kind")
    return scaling.take(uncorrelated(filled, recipe.max_correlation))


def uncorrelated(values: Singles, limit: float) -> Mask:
    """Keep each feature unless its Spearman correlation with an earlier kept one exceeds `limit`.

    Two features at an angle of t differ in the sign of a random projection with chance t / pi.
    Comparing 128 such signs rules out nearly every pair, and misses about one close pair in ten
    million. The other pairs are compared exactly.
    """
    ranks = unit_ranks(values, np.argsort(values, axis=1))
    shape = (values.shape[1], _SKETCH_BITS)
    directions = np.random.default_rng(0).standard_normal(shape, dtype=np.float32)
    sketch = np.packbits(ranks @ directions > 0, axis=1).view(np.uint64)
    chance = np.arccos(limit) / np.pi
    expected = _SKETCH_BITS * chance
    max_bits = int(expected + 6 * np.sqrt(expected * (1 - chance)))
    return first_of_correlated(ranks, sketch, limit, max_bits)
