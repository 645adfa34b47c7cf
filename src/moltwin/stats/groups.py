"""Whether a number or a category differs between groups of patients."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import stats
from scipy.special import gammaln

from moltwin.arrays import Floats, Indices
from moltwin.tasks import derive_seed

LEAST_EXPECTED = 5  # in any cell, for the chi-squared distribution to hold
DRAWS = 9_999

_MOST_CELLS_AT_ONCE = 2_000_000


@dataclass(frozen=True)
class GroupTest:
    """With nothing to compare, `name` is empty and `p_value` is NaN."""

    name: str = ""
    p_value: float = np.nan


def compare_numbers(values: Floats, groups: Indices) -> GroupTest:
    """A rank test, which also suits ordered stages. No value may be missing."""
    samples = [values[groups == group] for group in np.unique(groups)]
    if len(samples) < 2 or np.ptp(values) == 0:
        return GroupTest()
    if len(samples) == 2:
        return GroupTest("Mann-Whitney", float(stats.mannwhitneyu(samples[0], samples[1]).pvalue))
    return GroupTest("Kruskal-Wallis", float(stats.kruskal(*samples).pvalue))


def compare_categories(levels: Indices, groups: Indices, *, seed: int = 0) -> GroupTest:
    """Pearson's test, or for a sparse table Fisher's, or tables drawn with the same margins."""
    if len(np.unique(levels)) < 2 or len(np.unique(groups)) < 2:
        return GroupTest()
    counts = np.asarray(stats.contingency.crosstab(levels, groups).count)
    pearson = stats.chi2_contingency(counts, correction=False)
    expected = pearson.expected_freq
    if expected.min() >= LEAST_EXPECTED:
        return GroupTest("chi-squared", float(pearson.pvalue))
    if counts.shape == (2, 2):
        return fisher(levels, groups)
    p_value = _drawn(counts, lambda table: (table - expected) ** 2 / expected, seed)
    return GroupTest("simulated chi-squared", p_value)


def fisher(levels: Indices, groups: Indices, *, seed: int = 0) -> GroupTest:
    """Fisher's test, which for a table larger than 2 x 2 is simulated."""
    counts = np.asarray(stats.contingency.crosstab(levels, groups).count)
    if min(counts.shape) < 2:
        return GroupTest()
    if counts.shape == (2, 2):
        return GroupTest("Fisher's exact", float(stats.fisher_exact(counts).pvalue))
    log_factorials = gammaln(np.arange(counts.sum() + 1) + 1)
    return GroupTest("simulated Fisher's", _drawn(counts, log_factorials.take, seed))


def _drawn(counts: Indices, surprise: Callable[[Indices], Floats], seed: int) -> float:
    """The share of tables with the same margins whose cells' `surprise` adds up to as much."""
    rng = np.random.default_rng(derive_seed(seed, "tables"))
    tables = stats.random_table(counts.sum(axis=1), counts.sum(axis=0), seed=rng)
    observed = surprise(counts).sum() - 1e-7
    as_large, step = 0, max(_MOST_CELLS_AT_ONCE // counts.size, 1)
    for done in range(0, DRAWS, step):
        drawn = surprise(tables.rvs(min(step, DRAWS - done)).astype(np.intp)).sum(axis=(1, 2))
        as_large += int((drawn >= observed).sum())
    return (1 + as_large) / (1 + DRAWS)


def share_explained(values: Floats, groups: Indices) -> float:
    """The share of all columns' variance that lies between groups, less what chance would give."""
    _, codes, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    centred = values - values.mean(axis=0)
    total = float((centred**2).sum())
    if total == 0 or len(sizes) == len(values):
        return np.nan
    sums = (codes == np.arange(len(sizes))[:, None]) @ centred
    within = 1 - float((sums**2 / sizes[:, None]).sum()) / total
    return max(1 - within * (len(values) - 1) / (len(values) - len(sizes)), 0.0)
