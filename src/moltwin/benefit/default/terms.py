"""Lines, steps, bends and products of the covariates, from which additive models choose."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from moltwin.arrays import Floats, Indices, Singles
from moltwin.kernels.ramps import fill_ramps, ramp_moments
from moltwin.storage.objects import require, storable

REACH = 4.0  # standard deviations, past which a covariate counts as no more extreme
_STEPS = np.arange(1, 10) / 10
_FEW_LEVELS = 5  # steps alone can follow these
_BENDS = np.array([0.3, 0.7])
_MARGIN = 3.0  # past the largest squared z that chance usually gives
_MOST_FACTORS = 12
_MOST_PRODUCTS = 12


@storable("benefit.terms")
@dataclass(frozen=True, eq=False)
class Terms:
    """Ramps, each a column held between two limits and standardised; then products of `pairs`.

    The first `n_lines` ramps span all their column's usual values. The rest are steps and bends.
    """

    columns: Indices
    low: Floats
    high: Floats
    centres: Floats
    scales: Floats
    n_lines: int
    pairs: Indices  # 2 x products

    def check(self) -> None:
        shapes = {a.shape for a in (self.columns, self.low, self.high, self.centres, self.scales)}
        require(len(shapes) == 1 and (self.scales > 0).all() and len(self.pairs) == 2, "terms")
        require(self.columns.ndim == 1 and (self.columns >= 0).all(), "terms' covariates")
        require(self.pairs.ndim == 2, "products")

    def __len__(self) -> int:
        return len(self.columns) + len(self.pairs.T)

    @property
    def curved(self) -> Indices:
        """0 for each line and 1 for every other term."""
        return (np.arange(len(self)) >= self.n_lines).astype(np.intp)

    def values(self, x: Floats, out: Singles | None = None) -> Singles:
        """Terms x patients."""
        require(x.shape[1] > self.columns.max(initial=-1), "number of covariates")
        values = np.empty((len(self), len(x)), dtype=np.float32) if out is None else out
        by_column = np.ascontiguousarray(x.T, dtype=float)
        fill_ramps(by_column, self.columns, self.low, self.high, self.centres, self.scales, values)
        products = values[self.pairs[0]] * values[self.pairs[1]]
        np.clip(products, -2 * REACH, 2 * REACH, out=values[len(self.columns) :])
        return values

    def with_products(self, values: Singles, sizes: Floats, leftovers: Floats) -> Self:
        """Add products that follow a row of `leftovers` more closely than chance would.

        The factors are the lines, and the ramps with the largest `sizes` in a fit so far.
        """
        curves = self.n_lines + np.argsort(-sizes[self.n_lines : len(self.columns)], kind="stable")
        factors = np.r_[np.arange(self.n_lines), curves[:_MOST_FACTORS]]
        first, second = np.triu_indices(len(factors), 1)
        ramps, found = values[factors], [self.pairs]
        for leftover in leftovers:
            scaled = ramps * (leftover / (np.abs(leftover).max() or 1)).astype(np.float32)
            strength = (scaled @ ramps.T) ** 2 / (scaled**2 @ (ramps**2).T + 1e-30)
            strength = strength[first, second]
            best = np.flatnonzero(strength > 2 * np.log(len(first) + 1) + _MARGIN)
            best = best[np.argsort(-strength[best], kind="stable")[:_MOST_PRODUCTS]]
            found.append(factors[[first[best], second[best]]])
        return replace(self, pairs=np.hstack(found))


def make_terms(x: Floats) -> Terms:
    """A line for each column that varies. One with more than two values also gets curves."""
    ordered = np.array(x.T, dtype=float, order="C")
    ordered.sort(axis=1)
    levels = 1 + np.count_nonzero(np.diff(ordered, axis=1), axis=1)
    lines, graded = np.flatnonzero(levels > 1), np.flatnonzero(levels > 2)
    mean, reach = ordered.mean(axis=1), REACH * ordered.std(axis=1)
    ramps = [
        (column, mean[column] - reach[column], mean[column] + reach[column]) for column in lines
    ]
    steps, bends = (ordered[:, (shares * len(x)).astype(np.intp)] for shares in (_STEPS, _BENDS))
    for column in graded:
        values = ordered[column]
        low, high = mean[column] - reach[column], mean[column] + reach[column]
        above = sorted({*values.searchsorted(steps[column], "right").tolist()} - {len(x)})
        ramps += [(column, values[place - 1], values[place]) for place in above]
        if levels[column] > _FEW_LEVELS:
            ramps += [(column, low, bends[column, 0]), (column, bends[column, 1], high)]
    owners, lows, highs = np.array(ramps).reshape(-1, 3).T.copy()
    columns = owners.astype(np.intp)
    centres, scales = ramp_moments(ordered, columns, lows, highs)
    keep = (scales > 0) | (np.arange(len(scales)) < len(lines))
    squared = np.flatnonzero(levels[lines] > 2)
    return Terms(
        columns[keep],
        lows[keep],
        highs[keep],
        centres[keep],
        np.maximum(scales[keep], 1e-300),
        len(lines),
        np.stack([squared, squared]),
    )
