"""Spearman tests of every pair of two analytes' features, a tile at a time.

Only the strongest pairs are kept. A fine histogram of the other p-values stands in for them in
Benjamini and Hochberg's adjustment, so memory does not grow with the number of pairs.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import betainc, betaincinv
from scipy.stats import hypergeom

from moltwin.arrays import Floats, Indices, Mask, Singles
from moltwin.enrichment.levels import ranks
from moltwin.tasks import Runner, Task, stop_if_cancelled

MIN_PATIENTS = 10
MAX_KEPT = 100_000

_TILE = 1024
_BINS_PER_DECADE, _DECADES = 5000, 20
_EDGES = 10.0 ** (-np.arange(_BINS_PER_DECADE * _DECADES + 1) / _BINS_PER_DECADE)
_PAIR = np.dtype([("first", "i4"), ("second", "i4"), ("rho", "f4"), ("n", "i4"), ("p", "f8")])


@dataclass(frozen=True, eq=False)
class Side:
    """Features x patients: ranks that are zero in gaps, and who differs from the median."""

    ranks: Singles
    seen: Mask
    unusual: Mask

    @classmethod
    def of(cls, table: pd.DataFrame) -> Self:
        values, (seen, unusual) = (
            np.empty(table.shape[::-1], np.float32),
            np.empty((2, *table.shape[::-1]), bool),
        )
        for at in _slices(len(values)):
            ranked = ranks(table.iloc[:, at])
            seen[at] = ~np.isnan(ranked)
            middle = np.sort(ranked)[np.arange(len(ranked)), seen[at].sum(axis=1) // 2]
            unusual[at] = seen[at] & (ranked != middle[:, None])
            values[at] = np.nan_to_num(ranked)
        return cls(values, seen, unusual)

    def __getitem__(self, rows: slice | Indices) -> Self:
        return type(self)(self.ranks[rows], self.seen[rows], self.unusual[rows])

    @cached_property
    def sparse(self) -> Mask:
        """The features in which most patients have one value."""
        return np.asarray(2 * self.unusual.sum(axis=1) < self.seen.sum(axis=1))


def _slices(length: int) -> Iterator[slice]:
    return (slice(at, at + _TILE) for at in range(0, length, _TILE))


def _counts(first: Mask, second: Mask) -> Singles:
    return first.astype(np.float32) @ second.astype(np.float32).T


def correlations(first: Side, second: Side) -> tuple[Singles, Singles]:
    """Each pair's rho, which is NaN if it cannot be tested, and its number of patients."""
    products = first.ranks @ second.ranks.T
    if first.seen.all() and second.seen.all():
        return products, np.broadcast_to(np.float32(first.seen.shape[1]), products.shape)
    n = _counts(first.seen, second.seen)
    with np.errstate(divide="ignore", invalid="ignore"):
        (a, spread_a), (b, spread_b) = _moments(first, second, n), _moments(second, first, n.T)
        rho = (products - a * b.T / n) / np.sqrt(spread_a * spread_b.T)
    return np.where(n < MIN_PATIENTS, np.float32(np.nan), rho), n


def _moments(own: Side, other: Side, n: Singles) -> tuple[Singles, Singles]:
    """Sums, and sums of squares about the mean, over the patients whom each pair shares."""
    shared = other.seen.astype(np.float32).T
    sums, squares = own.ranks @ shared, own.ranks**2 @ shared
    spread = squares - sums**2 / n
    return sums, np.where(spread > 1e-5 * squares, spread, np.float32(np.nan))


def _null_curves(most: int) -> tuple[Floats, Floats]:
    """For each number of patients, the shape and half-width of rho's law under independence.

    It is the symmetric beta with rho's exact variance and kurtosis (Olds, 1938). The usual t test
    gives p-values several times too small in the far tail, where many pairs are decided.
    """
    n = np.maximum(np.arange(most + 1.0), MIN_PATIENTS)
    kurtosis = 3 * (25 * n**3 - 38 * n**2 - 35 * n + 72) / (25 * n * (n**2 - 1))
    shape = 3 / (3 - kurtosis) - 1.5
    return shape, np.sqrt((2 * shape + 1) / (n - 1))


def tested(first: Side, second: Side, limit: float) -> tuple[np.ndarray, int]:
    """The pairs with a p-value up to `limit`, and the number tested."""
    rho, n = correlations(first, second)
    shape, width = _null_curves(first.seen.shape[1])
    # The least rho that can pass is the one for a pair with every patient.
    least = width[-1] * np.sqrt(1 - betaincinv(shape[-1], 0.5, limit)) - 1e-6
    rows, columns = np.divmod(np.flatnonzero(np.abs(rho) >= least), rho.shape[1])
    pairs = np.empty(len(rows), _PAIR)
    pairs["first"], pairs["second"], pairs["n"] = rows, columns, n[rows, columns]
    pairs["rho"] = np.clip(rho[rows, columns], -1, 1)
    pairs["p"] = betainc(shape[pairs["n"]], 0.5, 1 - (pairs["rho"] / width[pairs["n"]]) ** 2)
    if (both := first.sparse[rows] & second.sparse[columns]).any():
        exact = _fisher(first, second, rows[both], columns[both], pairs["n"][both])
        pairs["p"][both] = np.maximum(pairs["p"][both], exact)
    return pairs[pairs["p"] <= limit], int(np.count_nonzero(rho == rho))


def _fisher(first: Side, second: Side, rows: Indices, columns: Indices, n: Indices) -> Floats:
    """Whether the same patients are unusual in both. Rho overrates a few who coincide."""
    sides = (
        (first.unusual, second.unusual),
        (first.unusual, second.seen),
        (first.seen, second.unusual),
    )
    tables = pd.DataFrame({k: _counts(*pair)[rows, columns] for k, pair in enumerate(sides)})
    tables[3] = n
    codes = tables.groupby(list(tables), sort=False).ngroup().to_numpy()
    both, own, other, total = tables.drop_duplicates().to_numpy(dtype=int).T
    law = hypergeom(total, own, other)
    return np.asarray(np.minimum(2 * np.minimum(law.cdf(both), law.sf(both - 1)), 1))[codes]


def _strongest(pairs: np.ndarray) -> np.ndarray:
    """At most `MAX_KEPT`, in order."""
    if len(pairs) > MAX_KEPT:
        pairs = pairs[pairs["p"] <= np.partition(pairs["p"], MAX_KEPT)[MAX_KEPT]]
    order = np.lexsort([pairs["second"], pairs["first"], -np.abs(pairs["rho"]), pairs["p"]])
    return pairs[order[:MAX_KEPT]]


@dataclass(eq=False)
class Tally:
    """What is known of the pairs whose p-value is at most some limit."""

    n_tested: int
    strongest: np.ndarray
    histogram: Indices
    partners: tuple[Indices, Indices]  # of each feature of the first analyte, and of the second

    @classmethod
    def empty(cls, first: Side, second: Side) -> Self:
        partners = np.zeros(len(first.ranks), np.intp), np.zeros(len(second.ranks), np.intp)
        return cls(0, np.empty(0, _PAIR), np.zeros(len(_EDGES), np.intp), partners)

    def add(self, pairs: np.ndarray, n_tested: int) -> None:
        self.n_tested += n_tested
        bins = -_BINS_PER_DECADE * np.log10(np.maximum(pairs["p"], _EDGES[-1]))
        self.histogram += np.bincount(bins.astype(np.intp), minlength=len(_EDGES))
        for counts, side in zip(self.partners, ("first", "second"), strict=True):
            counts += np.bincount(pairs[side], minlength=len(counts))
        self.keep(pairs)

    def keep(self, pairs: np.ndarray) -> None:
        if len(self.strongest) == MAX_KEPT:
            pairs = pairs[pairs["p"] <= self.strongest["p"][-1]]
        self.strongest = _strongest(np.concatenate([self.strongest, pairs]))

    def adjusted(self, fdr: float) -> tuple[Floats, float]:
        """The q-values of the strongest pairs, and the highest p-value that passes, or -1."""
        kept = self.strongest["p"]
        beyond = kept.max(initial=0) <= _EDGES[::-1]
        p_values = np.r_[kept, _EDGES[::-1][beyond]]
        counts = np.r_[1 : len(kept) + 1, self.histogram[::-1].cumsum()[beyond]]
        rates = p_values * self.n_tested / np.maximum(counts, 1e-30)
        q_values = np.minimum(np.minimum.accumulate(rates[::-1])[::-1], 1)
        return q_values[: len(kept)], float(p_values[q_values < fdr].max(initial=-1))


@dataclass(frozen=True, eq=False)
class _Job:
    first: Side
    second: Side
    limit: float

    @property
    def nbytes(self) -> int:
        return 2 * (self.first.ranks.nbytes + self.second.ranks.nbytes)


def _strip(job: _Job, tiles: list[tuple[slice, slice]]) -> Tally:
    tally = Tally.empty(job.first, job.second)
    for rows, columns in tiles:
        stop_if_cancelled()
        pairs, n_tested = tested(job.first[rows], job.second[columns], job.limit)
        pairs["first"] += rows.start
        pairs["second"] += columns.start
        tally.add(pairs, n_tested)
    return tally


def tally_pairs(first: Side, second: Side, limit: float, runner: Runner, label: str) -> Tally:
    tiles = [(a, b) for a in _slices(len(first.ranks)) for b in _slices(len(second.ranks))]
    count = min(8, -(-len(tiles) // 4))
    tasks = [Task(str(at), tiles[at::count], 20.0 * len(tiles[at::count])) for at in range(count)]
    job = _Job(first, second, limit)
    total, *others = runner.within(job).map_resumable(_strip, job, tasks, label)
    for other in others:
        total.n_tested += other.n_tested
        total.histogram += other.histogram
        for counts, more in zip(total.partners, other.partners, strict=True):
            counts += more
        total.keep(other.strongest)
    return total
