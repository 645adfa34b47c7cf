"""DESeq2's Wald test of tumours against normals (Love, Huber and Anders, Genome Biol 2014).

Every fold repeats it, so it is written for this one design, where each group has a single mean.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy
from scipy.special import polygamma

from moltwin.arrays import Floats, Indices, Mask, Singles
from moltwin.kernels.differences import MIN_DISPERSION, MIN_MEAN, best_dispersions, group_levels

_MIN_TO_REPLACE = 7  # samples in a group, below which an outlier voids the gene's test
_MIN_PRIOR_VARIANCE = 0.25
_MIN_ROBUST_DISPERSION = 0.04


def wald(counts: Singles, n_tumours: int, depth: Floats) -> Floats:
    """Each gene's z, positive where the tumours, which come first, are higher; NaN if it has gaps.

    `depth` stands in for the size factors if no gene was counted in every sample.
    """
    z, complete = np.full(len(counts), np.nan), ~np.isnan(counts).any(axis=1)
    if complete.any():
        z[complete] = _wald(np.ascontiguousarray(counts[complete], dtype=float), n_tumours, depth)
    return z


def _wald(counts: Floats, split: int, depth: Floats) -> Floats:
    always = (counts > 0).all(axis=1)
    if always.any():
        logs = np.log(counts[always])
        depth = np.exp(np.median(logs - logs.mean(axis=1, keepdims=True), axis=0))
    genes = _Genes.of(counts, depth, split)
    prior = _Prior.of(genes)
    z, fits = _test(genes, prior)

    outlying = _outliers(genes, fits)
    few = np.repeat(genes.sizes < _MIN_TO_REPLACE, genes.sizes)
    if (again := outlying[:, ~few].any(axis=1)).any():
        usual = np.floor(_trimmed_mean(counts[again] / depth, 0.2)[:, None] * depth)
        replaced = np.where(outlying[again] & ~few, usual, counts[again])
        z[again] = _test(_Genes.of(replaced, depth, genes.split), prior)[0]
    z[outlying[:, few].any(axis=1)] = np.nan
    return z


@dataclass(frozen=True, eq=False)
class _Genes:
    counts: Floats
    depth: Floats
    split: int
    level: Floats  # the mean count at depth 1
    means: Floats  # each count's expectation
    dispersion: Floats  # from the gene alone

    @classmethod
    def of(cls, counts: Floats, depth: Floats, split: int) -> Self:
        scaled = counts / depth
        groups = np.hsplit(scaled, [split])
        sizes = [group.shape[1] for group in groups]
        centres = np.column_stack([group.mean(axis=1) for group in groups])
        means = np.maximum(np.repeat(centres, sizes, axis=1) * depth, MIN_MEAN)
        rough = np.maximum((((counts - means) ** 2 - means) / means**2).mean(axis=1), 1e-3)
        dispersion = best_dispersions(counts, means, split, rough, rough, 0.0)
        level = np.maximum(scaled.mean(axis=1), MIN_DISPERSION)
        return cls(counts, depth, split, level, means, dispersion)

    @property
    def groups(self) -> tuple[slice, slice]:
        return slice(self.split), slice(self.split, None)

    @property
    def sizes(self) -> Indices:
        return np.array([self.split, len(self.depth) - self.split])


@dataclass(frozen=True)
class _Prior:
    """Log dispersions scatter about the log of `limit + extra / level`."""

    limit: float
    extra: float
    spread: float
    precision: float

    @classmethod
    def of(cls, genes: _Genes) -> Self:
        usable = genes.dispersion >= 100 * MIN_DISPERSION
        usable |= not usable.any()
        level, dispersion = genes.level[usable], genes.dispersion[usable]
        limit, extra = _trend(level, dispersion)
        residuals = np.log(dispersion / (limit + extra / level))
        spread = float(scipy.stats.median_abs_deviation(residuals, scale="normal"))
        noise = float(polygamma(1, (len(genes.depth) - 2) / 2))
        return cls(limit, extra, spread, 1 / max(spread**2 - noise, _MIN_PRIOR_VARIANCE))


def _trend(level: Floats, dispersion: Floats) -> Floats:
    """A gamma regression that sets wild genes aside. If it fails, dispersion has no trend."""
    terms, coef = np.column_stack([np.ones(len(level)), 1 / level]), np.array([0.1, 1.0])
    for _ in range(100):
        fitted = terms @ coef
        ratio = dispersion / fitted
        tame = (ratio > 1e-4) & (ratio < 15)
        previous, coef = coef, np.linalg.lstsq((terms / fitted[:, None])[tame], ratio[tame])[0]
        if (coef <= 0).any():
            return np.array([scipy.stats.trim_mean(dispersion, 0.001), 0.0])
        if np.allclose(coef, previous, rtol=1e-4):
            break
    return coef


def _test(genes: _Genes, prior: _Prior) -> tuple[Floats, tuple[Floats, list[Floats]]]:
    """z, and the dispersions and group levels behind it."""
    trend, own = prior.limit + prior.extra / genes.level, genes.dispersion
    shrunk = best_dispersions(genes.counts, genes.means, genes.split, own, trend, prior.precision)
    dispersion = np.where(np.log(own / trend) > 2 * prior.spread, own, shrunk)
    (tumour, first), (normal, second) = (
        group_levels(genes.counts[:, group].copy(), genes.depth[group], dispersion)
        for group in genes.groups
    )
    z = np.log(tumour / normal) / np.sqrt(1 / first + 1 / second)
    return z, (dispersion, [tumour, normal])


def _outliers(genes: _Genes, fits: tuple[Floats, list[Floats]]) -> Mask:
    """The counts whose Cook's distance is beyond the 99th centile of F."""
    dispersion, levels = fits
    scaled = genes.counts / genes.depth
    variance = np.maximum(*(_robust_variance(scaled[:, group]) for group in genes.groups))
    robust = np.maximum((variance - genes.level) / genes.level**2, _MIN_ROBUST_DISPERSION)
    distances = []
    for group, level in zip(genes.groups, levels, strict=True):
        mean = level[:, None] * genes.depth[group]
        weight = 1 / (1 / np.maximum(mean, MIN_MEAN) + dispersion[:, None])
        leverage = weight / weight.sum(axis=1, keepdims=True)
        pearson = (genes.counts[:, group] - mean) ** 2 / (mean + robust[:, None] * mean**2)
        distances.append(pearson / 2 * leverage / (1 - leverage) ** 2)
    beyond: Mask = np.hstack(distances) > scipy.stats.f.ppf(0.99, 2, len(genes.depth) - 2)
    return beyond


def _robust_variance(values: Floats) -> Floats:
    trim, consistency = (1 / 8, 1.51) if values.shape[1] >= 24 else (1 / 4, 1.86)
    return consistency * _trimmed_mean((values - _trimmed_mean(values, trim)[:, None]) ** 2, trim)


def _trimmed_mean(values: Floats, share: float) -> Floats:
    cut = int(share * values.shape[1])  # sorting is several times faster than SciPy's partition
    mean: Floats = np.sort(values, axis=1)[:, cut : values.shape[1] - cut].mean(axis=1)
    return mean
