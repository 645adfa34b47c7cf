"""Scores that rank genes, for the real patients and for many shuffles of them at once."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
import pandas as pd

from moltwin.arrays import Floats
from moltwin.errors import InputError, some

MIN_GROUP = 3

_FLOOR = 0.2
_DECIMALS = 11  # so that rounding error neither makes nor breaks a tie


class Metric(Protocol):
    def __call__(self, profiles: "Profiles", targets: Floats, /) -> Floats:
        """From one row of targets for each shuffle to one row of genes' scores."""


@dataclass(frozen=True, eq=False)
class Profiles:
    """Patients x genes less each gene's `centre`, and zero where `seen` is."""

    genes: pd.Index
    values: Floats
    squares: Floats
    seen: Floats | None
    centre: Floats

    @staticmethod
    def of(expression: pd.DataFrame) -> "Profiles":
        """In order of name, and without the genes that most patients lack."""
        names = expression.columns.astype(str)
        if not names.is_unique:
            repeated = some(names[names.duplicated()].unique())
            raise InputError(f"The genes {repeated} have several columns. Keep one of each.")
        values = expression.to_numpy(dtype=float, na_value=np.nan)
        order = names.argsort()
        order = order[np.isfinite(values).mean(axis=0)[order] >= 0.5]
        values = values[:, order]
        seen = np.isfinite(values)
        # One of the gene's own values, so that a constant gene is exactly zero.
        centre = values[seen.argmax(axis=0), np.arange(len(order))]
        values -= centre
        values[~seen] = 0.0
        return Profiles(names[order], values, values**2, None if seen.all() else 1.0 * seen, centre)

    def moments(self, weights: Floats) -> tuple[Floats, Floats, Floats]:
        """For each row of weights: their total, and the weighted sums of values and of squares."""
        return self.total(weights), weights @ self.values, weights @ self.squares

    def total(self, weights: Floats) -> Floats:
        """Over the patients who have each gene."""
        return weights.sum(axis=1, keepdims=True) if self.seen is None else weights @ self.seen


def signal_to_noise(profiles: Profiles, in_group: Floats) -> Floats:
    """The difference in means over the sum of the SDs, each at least a fifth of its mean."""
    moments = profiles.moments(np.vstack([in_group, np.ones(in_group.shape[1])]))
    means, spreads = [], []
    with np.errstate(divide="ignore", invalid="ignore"):
        for n, sums, squares in ([m[:-1] for m in moments], [m[-1] - m[:-1] for m in moments]):
            mean = sums / n
            variance = (squares - sums * mean) / np.where(n > 1, n - 1, np.nan)
            spread = np.sqrt(np.maximum(variance, (_FLOOR * (mean + profiles.centre)) ** 2))
            spread[spread < 1e-7 * np.abs(mean) + 1e-150] = _FLOOR
            means.append(mean)
            spreads.append(spread)
        return _settled((means[0] - means[1]) / (spreads[0] + spreads[1]))


def correlation(profiles: Profiles, targets: Floats) -> Floats:
    """Pearson's, over the patients who have each gene."""
    targets = targets - targets.mean(axis=1, keepdims=True)
    n, sums, squares = profiles.moments(np.ones((1, targets.shape[1])))
    own = profiles.total(targets)
    with np.errstate(divide="ignore", invalid="ignore"):
        scale = np.sqrt((squares - sums**2 / n) * (profiles.total(targets**2) - own**2 / n))
        return _settled((targets @ profiles.values - own * sums / n) / scale)


def _settled(scores: Floats) -> Floats:
    scores[~np.isfinite(scores)] = 0.0
    return scores.round(_DECIMALS, out=scores)
