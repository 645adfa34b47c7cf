"""Lines, steps, bends and products of the covariates, from which additive models choose."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from moltwin.arrays import Floats, Indices, Singles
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

    def __len__(self) -> int:
        return len(self.columns) + self.pairs.shape[1]

    @property
    def curved(self) -> Indices:
        """0 for each line and 1 for every other term."""
        return (np.arange(len(self)) >= self.n_lines).astype(np.intp)

    def values(self, x: Floats) -> Singles:
        """Terms x patients."""
        values = np.empty((len(self), len(x)), dtype=np.float32)
        ramps = np.ascontiguousarray(x.T)[self.columns]
        np.clip(ramps, self.low[:, None], self.high[:, None], out=ramps)
        ramps -= self.centres[:, None]
        np.multiply(ramps, 1 / self.scales[:, None], out=values[: len(ramps)])
        values[len(ramps) :] = np.clip(np.prod(values[self.pairs], axis=0), -2 * REACH, 2 * REACH)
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
    ordered = np.sort(x.T, axis=1)
    levels = 1 + np.count_nonzero(np.diff(ordered, axis=1), axis=1)
    lines, graded = np.flatnonzero(levels > 1), np.flatnonzero(levels > 2)
    mean, reach = ordered.mean(axis=1), REACH * ordered.std(axis=1)
    ramps = [
        (column, mean[column] - reach[column], mean[column] + reach[column]) for column in lines
    ]
    steps, bends = (ordered[:, (shares * len(x)).astype(np.intp)] for shares in (_STEPS, _BENDS))
    for column in graded:
        values, low, high = ordered[column], *(mean[column] + np.array([-1, 1]) * reach[column])
        above = sorted({*values.searchsorted(steps[column], "right").tolist()} - {len(x)})
        ramps += [(column, values[place - 1], values[place]) for place in above]
        if levels[column] > _FEW_LEVELS:
            ramps += [(column, low, bends[column, 0]), (column, bends[column, 1], high)]
    columns, lows, highs = np.array(ramps).reshape(-1, 3).T
    held = np.clip(ordered[columns.astype(np.intp)], lows[:, None], highs[:, None])
    keep = (held[:, -1] > held[:, 0]) | (np.arange(len(held)) < len(lines))
    squared = np.flatnonzero(levels[lines] > 2)
    return Terms(
        columns[keep].astype(np.intp),
        lows[keep],
        highs[keep],
        held.mean(axis=1)[keep],
        np.maximum(held.std(axis=1)[keep], 1e-300),
        len(lines),
        np.stack([squared, squared]),
    )
