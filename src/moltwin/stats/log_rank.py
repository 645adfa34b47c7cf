"""Log-rank tests of equal survival in two or more groups."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import kl_div

from moltwin.arrays import Floats, Indices, Mask
from moltwin.stats.follow_up import as_follow_up
from moltwin.stats.inference import ChiSquared, as_groups, q_values
from moltwin.tasks import derive_seed

LEAST_PATIENTS, LEAST_EXPECTED = 10, 5  # in each group, for the chi-squared distribution to hold
PERMUTATIONS = 9_999

_CELLS_AT_ONCE = 1_000_000


@dataclass(frozen=True, eq=False)
class LogRank(ChiSquared):
    """Observed and expected events by group, and their chi-squared test.

    With one group or no events there is nothing to compare: `df` is 0 and `p_value` is 1.
    Where a group is too small for that test, `p_value` is from permutations.
    """

    observed: pd.Series
    expected: pd.Series
    permutation_p_value: float | None = None

    @property
    def asymptotic_p_value(self) -> float:
        """From the chi-squared distribution whatever the groups' sizes, as R's `survdiff` gives."""
        return super().p_value

    @property
    def p_value(self) -> float:
        return self.permutation_p_value or self.asymptotic_p_value


def _tally(
    time: Floats, event: Mask, group: Indices, n_groups: int, rho: float
) -> tuple[Floats, Floats]:
    """Each patient's observed and expected events in one stratum, and the groups' covariance."""
    times, place = np.unique(time, return_inverse=True)
    cells, size = place * n_groups + group, len(times) * n_groups
    leaving = np.bincount(cells, minlength=size).reshape(-1, n_groups)
    deaths = np.bincount(cells[event], minlength=size).reshape(-1, n_groups)
    at_risk = leaving[::-1].cumsum(axis=0)[::-1]
    n, d = at_risk.sum(axis=1), deaths.sum(axis=1)
    weight = np.append(1.0, np.cumprod(1 - d / n)[:-1]) ** rho
    share = at_risk / n[:, None]
    spread = weight**2 * d * (n - d) / np.maximum(n - 1, 1)
    covariance = np.diag(spread @ share) - (share.T * spread) @ share
    return np.array([weight[place] * event, np.cumsum(weight * d / n)[place]]), covariance


def _permuted(strata: list[tuple[Floats, Indices]], events: Floats, seed: int) -> float:
    """How often shuffled groups have as large a deviance of observed from expected `events`.

    The deviance stands in for chi-squared, which one early death in a tiny group would swamp.
    """
    rng, k = np.random.default_rng(derive_seed(seed, "log-rank")), events.shape[1]
    step = max(_CELLS_AT_ONCE // sum(len(group) for _, group in strata), 1)
    as_large, observed = 0, kl_div(*events).sum() * (1 - 1e-9)
    for done in range(0, PERMUTATIONS, step):
        draws = min(step, PERMUTATIONS - done)
        sums = np.zeros((2, draws, k))
        for own, group in strata:
            order = rng.permuted(np.tile(np.lexsort(own), (draws, 1)), axis=1)
            members = (np.sort(group)[:, None] == np.arange(k)).astype(float)
            sums += own.take(order, axis=1) @ members
        as_large += int((kl_div(*sums).sum(axis=1) >= observed).sum())
    return (1 + as_large) / (1 + PERMUTATIONS)


def log_rank(
    time: ArrayLike,
    event: ArrayLike,
    groups: ArrayLike,
    *,
    strata: ArrayLike | None = None,
    rho: float = 0,
    seed: int = 0,
) -> LogRank:
    """Compare `groups`, within `strata` if given.

    Events are weighted by survival to the power `rho` (Harrington and Fleming, Biometrika, 1982):
    0 is the log-rank test, and 1 stresses early differences.
    """
    time, event = as_follow_up(time, event)
    group, names = as_groups(groups, len(time), "group")
    stratum, strata_names = as_groups(strata, len(time), "stratum")
    within = [stratum == k for k in range(len(strata_names))]
    tallies = [_tally(time[rows], event[rows], group[rows], len(names), rho) for rows in within]
    parts = [(own, group[rows]) for (own, _), rows in zip(tallies, within, strict=True)]
    events = np.sum([[np.bincount(g, row, len(names)) for row in own] for own, g in parts], axis=0)
    (observed, expected), covariance = events, np.sum([tally[1] for tally in tallies], axis=0)
    least = 1e-10 * max(covariance.max(), 1.0)
    test = ChiSquared.of(observed - expected, covariance, least=least)
    small = np.bincount(group).min() < LEAST_PATIENTS or expected.min() < LEAST_EXPECTED
    permuted = _permuted(parts, events, seed) if small and test.df else None
    counts = pd.Series(observed, names), pd.Series(expected, names)
    return LogRank(test.statistic, test.df, *counts, permuted)


def pairwise_log_rank(
    time: ArrayLike,
    event: ArrayLike,
    groups: ArrayLike,
    *,
    strata: ArrayLike | None = None,
    rho: float = 0,
    seed: int = 0,
) -> pd.DataFrame:
    """A row for each pair of groups: `first`, `second`, `statistic`, `p_value` and `q_value`."""
    time, event = as_follow_up(time, event)
    group, names = as_groups(groups, len(time), "group")
    stratum, _ = as_groups(strata, len(time), "stratum")
    rows = []
    for a, b in combinations(range(len(names)), 2):
        pair = (group == a) | (group == b)
        test = log_rank(
            time[pair], event[pair], group[pair], strata=stratum[pair], rho=rho, seed=seed
        )
        rows.append((names[a], names[b], test.statistic, test.p_value))
    table = pd.DataFrame(rows, columns=["first", "second", "statistic", "p_value"])
    return table.assign(q_value=q_values(table["p_value"].to_numpy(dtype=float)))
