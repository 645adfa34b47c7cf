"""Batch adjustment by ComBat (Johnson, Li and Rabinovic, Biostatistics 2007), without outcomes."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from moltwin.arrays import Floats, Indices, Singles
from moltwin.storage.objects import require, storable

MIN_BATCH = 5  # training patients who had the assay

_MIN_TO_POOL = 3  # features, below which there is no prior to shrink towards
_MIN_VARIANCE = 0.01  # of a batch, relative to the pooled one


@storable("batch_effects")
@dataclass(frozen=True, eq=False)
class BatchEffects:
    """A value becomes `value * factor + shift`; both are features x batches.

    The overall mean is kept, so a patient of any other batch is left as of an average one.
    """

    batches: list[str]
    factor: Floats
    shift: Floats

    def check(self) -> None:
        require(self.factor.shape == self.shift.shape, "batch effects")
        require(self.factor.shape[1:] == (len(self.batches),), "batches")
        require(len(set(self.batches)) == len(self.batches), "batches")

    def take(self, positions: Indices | slice) -> Self:
        return replace(self, factor=self.factor[positions], shift=self.shift[positions])

    def apply(self, values: Singles, labels: NDArray[Any]) -> Singles:
        adjusted, codes = values.copy(), pd.Index(self.batches).get_indexer(pd.Index(labels))
        for code in np.unique(codes[codes >= 0]):
            own = codes == code
            adjusted[:, own] = values[:, own] * self.factor[:, [code]] + self.shift[:, [code]]
        return adjusted


def large_batches(labels: NDArray[Any]) -> list[str]:
    """The batches whose effects can be learned from these patients. A lone one has none."""
    names, sizes = np.unique(labels[labels != ""], return_counts=True)
    large: list[str] = names[sizes >= MIN_BATCH].tolist()
    return large if len(large) > 1 else []


def fit_batches(values: Singles, labels: NDArray[Any]) -> BatchEffects | None:
    """Learn from features x training patients, leaving gaps out."""
    batches = large_batches(labels)
    if not batches:
        return None
    sums = [_summary(values[:, labels == batch]) for batch in batches]
    count, mean, squares = np.stack(sums, axis=2)
    total = np.maximum(count.sum(axis=1, keepdims=True), 1)
    centre = (count * mean).sum(axis=1, keepdims=True) / total
    spread = np.sqrt(squares.sum(axis=1, keepdims=True) / total)
    varies = spread[:, 0] > 1e-6 * np.abs(mean).max(axis=1)
    location, variance = np.zeros_like(mean), np.ones_like(mean)
    for code in range(len(batches)):
        rows = np.flatnonzero(varies & (count[:, code] > 1))
        n, unit = count[rows, code], spread[rows, 0]
        location[rows, code], variance[rows, code] = _shrunk(
            n, (mean[rows, code] - centre[rows, 0]) / unit, squares[rows, code] / unit**2
        )
    factor = 1 / np.sqrt(np.maximum(variance, _MIN_VARIANCE))
    return BatchEffects(batches, factor, centre - (centre + spread * location) * factor)


def _summary(values: Singles) -> Floats:
    """Each feature's count, mean and sum of squared deviations."""
    count = (values == values).sum(axis=1)
    mean = np.nansum(values, axis=1, dtype=float) / np.maximum(count, 1)
    return np.stack([count, mean, np.nansum((values - mean[:, None]) ** 2, axis=1)])


def _shrunk(n: Floats, mean: Floats, squares: Floats) -> tuple[Floats, Floats]:
    """One batch's standardised means and variances, drawn towards those of its other features."""
    variance = squares / (n - 1)
    if len(n) < _MIN_TO_POOL:
        return mean, np.ones(len(n))
    usual, between, typical = mean.mean(), mean.var(ddof=1) + 1e-12, variance.mean()
    shape = 2 + typical**2 / (variance.var(ddof=1) + 1e-12)  # of the inverse gamma prior
    for _ in range(100):
        location = (n * between * mean + variance * usual) / (n * between + variance)
        residual = squares + n * (mean - location) ** 2
        previous, variance = variance, (residual / 2 + typical * (shape - 1)) / (n / 2 + shape - 1)
        if np.abs(variance - previous).max() < 1e-5:
            break
    return location, variance
