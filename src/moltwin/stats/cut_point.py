"""The cut of a marker that best separates survival, with a p-value that allows for the search.

This is the maximally selected log-rank statistic of Lausen and Schumacher (Biometrics, 1992).
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr

from moltwin.arrays import Floats, Indices, Mask
from moltwin.errors import InputError
from moltwin.stats.log_rank import PERMUTATIONS
from moltwin.stats.predictions import as_sample
from moltwin.tasks import derive_seed

_CELLS_AT_ONCE = 1_000_000


def log_rank_scores(time: Floats, event: Mask) -> Floats:
    """Observed less expected events, with ties as in Hothorn and Lausen (2003)."""
    _, place, count = np.unique(time, return_inverse=True, return_counts=True)
    hazard = np.bincount(place, event) / (len(time) - count.cumsum() + 1)
    scores: Floats = event - hazard.cumsum()[place]
    return scores


def _standardised(scores: Floats, sizes: Indices) -> Floats:
    """The sums of the first `sizes` of centred scores, in units of their permutation SD."""
    n = scores.shape[-1]
    variance = sizes * (n - sizes) / (n - 1) * (scores**2).mean(axis=-1, keepdims=True)
    statistics: Floats = np.abs(scores.cumsum(axis=-1)[..., sizes - 1]) / np.sqrt(variance)
    return statistics


@dataclass(frozen=True, eq=False)
class CutPoint:
    """For each of `cuts`, the low group is the `sizes` patients at or below it."""

    cuts: Floats
    sizes: Indices
    statistics: Floats
    scores: Floats  # centred, in the order of the marker
    least_share: float

    @property
    def cut(self) -> float:
        return float(self.cuts[self.statistics.argmax()])

    @property
    def statistic(self) -> float:
        return float(self.statistics.max())

    @property
    def uncorrected_p_value(self) -> float:
        """The minimum p-value, which is too small if more than one cut was tried."""
        return float(2 * ndtr(-self.statistic))

    @property
    def p_value(self) -> float:
        """Both corrections err on the large side, one with few cuts and one with many."""
        return min(self.lausen_1992, self.lausen_1994, 1.0)

    @property
    def lausen_1992(self) -> float:
        """As if every possible cut had been tried."""
        b, reach = self.statistic, 2 * np.log(1 / self.least_share - 1)
        if b < 1:
            return 1.0
        return float(np.exp(-(b**2) / 2) / np.sqrt(2 * np.pi) * (4 / b + (b - 1 / b) * reach))

    @property
    def lausen_1994(self) -> float:
        """The improved Bonferroni bound of Lausen, Sauerbrei and Schumacher, over these cuts."""
        b, odds = self.statistic, self.sizes / (len(self.scores) - self.sizes)
        apart = np.sqrt(1 - odds[:-1] / odds[1:])
        # The series is cut short, and would turn negative for a huge statistic.
        terms = np.maximum(apart - (b**2 / 4 - 1) * apart**3 / 6, 0)
        return self.uncorrected_p_value + float(np.exp(-(b**2) / 2) / np.pi * terms.sum())

    def permutation_p_value(self, seed: int = 0) -> float:
        rng = np.random.default_rng(derive_seed(seed, "cut-point"))
        step, as_large = max(_CELLS_AT_ONCE // len(self.scores), 1), 0
        for done in range(0, PERMUTATIONS, step):
            copies = np.tile(self.scores, (min(step, PERMUTATIONS - done), 1))
            largest = _standardised(rng.permuted(copies, axis=1), self.sizes).max(axis=1)
            as_large += int((largest >= self.statistic * (1 - 1e-9)).sum())
        return (1 + as_large) / (1 + PERMUTATIONS)


def best_cut(
    marker: ArrayLike, time: ArrayLike, event: ArrayLike, *, least_share: float = 0.1
) -> CutPoint | None:
    """None if no cut leaves `least_share` of the patients on each side, or nothing varies."""
    if not 0 < least_share < 0.5:
        raise InputError(f"least_share is {least_share}. Give a share between 0 and 0.5.")
    values, sample = as_sample(marker, time, event)
    cuts, counts = np.unique(values, return_counts=True)
    sizes, n = counts.cumsum(), len(values)
    allowed = (sizes >= int(n * least_share)) & (sizes <= min(int(n * (1 - least_share)), n - 1))
    scores = log_rank_scores(*sample.follow_up)[np.argsort(values, kind="stable")]
    if not allowed.any() or np.ptp(scores) == 0:
        return None
    scores, sizes = scores - scores.mean(), sizes[allowed]
    return CutPoint(cuts[allowed], sizes, _standardised(scores, sizes), scores, least_share)
