"""Lines, steps, bends and products of the covariates, from which additive models choose."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from moltwin.arrays import Floats, Indices, Singles
from moltwin.storage.objects import require, storable

REACH = 4.0  # standard deviations, past which a covariate counts as no more extreme
_STEPS = np.array([0.15, 0.33, 0.5, 0.67, 0.85])
_BENDS = np.array([0.3, 0.7])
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
        values[len(ramps) :] = values[self.pairs[0]] * values[self.pairs[1]]
        return values

    def with_products(self, x: Floats, target: Floats) -> Self:
        """Add those products of two lines that follow `target` more closely than chance would."""
        lines = self.values(x)[: self.n_lines]
        centred = (target - target.mean()).astype(np.float32)
        first, second = np.triu_indices(self.n_lines, 1)
        sums = ((lines * centred) @ lines.T)[first, second]
        variances = (((lines * centred) ** 2) @ (lines**2).T)[first, second]
        strength = sums**2 / (variances + 1e-30)
        best = np.argsort(-strength, kind="stable")[:_MOST_PRODUCTS]
        best = best[strength[best] > 2 * np.log(len(first) + 1)]
        return replace(self, pairs=np.hstack([self.pairs, [first[best], second[best]]]))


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
        if levels[column] > len(_STEPS):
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
