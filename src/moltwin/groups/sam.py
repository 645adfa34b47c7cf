"""Significance analysis of microarrays (Tusher, Tibshirani and Chu, PNAS, 2001)."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from moltwin.arrays import Floats, Indices, Mask, Singles
from moltwin.errors import InputError
from moltwin.stats.inference import q_values
from moltwin.tasks import Runner, Task, derive_seed

PERMUTATIONS = 1000

_PER_TASK = 100
_CELLS_AT_ONCE = 500_000
_DELTAS = 200
_KEPT_FOR_QUARTILES = 200  # of each permutation's ordered statistics
_ROUNDING = 1e-4  # so that a permutation which repeats the true labels ties with them


@dataclass(frozen=True, eq=False)
class Sam:
    """What `sam` returns.

    Attributes
    ----------
    table
        For each feature: the `difference` in means (the group less the rest), its `se`, and `d`.
        `p_value` is the share of all permuted statistics that are as far from zero, and `q_value`
        Benjamini and Hochberg's. `sam_q_value` is SAM's own, from the median permutation; on
        noise it is often zero for the top feature.
    deltas
        For each distance from the expected order statistics: the cuts on `d`, the features
        called, and the false calls and false discovery rate of the median permutation.
    """

    table: pd.DataFrame
    s0: float
    pi0: float
    deltas: pd.DataFrame


@dataclass(frozen=True, eq=False)
class _Centred:
    """Patients x features, less each feature's mean and with zero for a gap."""

    values: NDArray[Any]
    known: NDArray[Any] | None  # None if there are no gaps
    squares: NDArray[Any]

    @classmethod
    def of(cls, table: pd.DataFrame, dtype: type[np.floating] = np.float64) -> Self:
        raw = table.to_numpy(dtype=float)
        known = ~np.isnan(raw)
        # Taking a value of its own off first leaves a constant feature at exactly zero.
        values = np.nan_to_num(raw - np.fmin.reduce(raw, axis=0), copy=False)
        values -= values.sum(axis=0) / np.maximum(known.sum(axis=0), 1)
        values *= known
        squares = np.einsum("ij,ij->j", values, values).astype(dtype)
        counted = None if known.all() else known.astype(dtype)
        return cls(values.astype(dtype, copy=False), counted, squares)

    def compare(self, labels: Mask) -> tuple[Floats, Floats]:
        """Labellings x features: the difference and its pooled SE, or zeros if a side is empty."""
        members = labels.astype(self.values.dtype)
        known = np.ones_like(self.values[:, :1]) if self.known is None else self.known
        inside, n = members @ known, known.sum(axis=0)
        pairs = inside * (n - inside)
        weight = np.where((pairs > 0) & (n > 2), n / np.maximum(pairs, 1), 0)
        sums = members @ self.values
        difference = sums * weight
        sums *= difference
        variance = np.maximum(np.subtract(self.squares, sums, out=sums), 0, out=sums)
        variance *= weight / np.maximum(n - 2, 1)
        return difference, np.sqrt(variance, out=variance)


@dataclass(frozen=True, eq=False)
class _Null:
    """The permuted statistics. They are drawn again when needed, as keeping them is costly."""

    centred: _Centred
    labels: Mask
    s0: float
    seed: int
    sizes: Singles  # the observed |d|, rising

    @property
    def nbytes(self) -> int:
        return self.centred.values.nbytes

    def ordered(self, batch: range) -> Iterator[Floats]:
        rng = np.random.default_rng(derive_seed(self.seed, "sam", batch.start))
        labels = rng.permuted(np.tile(self.labels, (len(batch), 1)), axis=1)
        step = max(_CELLS_AT_ONCE // len(self.sizes), 1)
        for start in range(0, len(batch), step):
            d, se = self.centred.compare(labels[start : start + step])
            se += self.s0
            d /= se
            d.sort(axis=1)
            yield d


def sam(
    table: pd.DataFrame,
    in_group: ArrayLike,
    *,
    permutations: int = PERMUTATIONS,
    deltas: ArrayLike | None = None,
    seed: int = 0,
    runner: Runner | None = None,
) -> Sam:
    """Compare the rows `in_group` of a patients x features table with the rest. Gaps are left out.

    By default `deltas` run from zero to the largest that calls anything.
    """
    labels, runner = np.asarray(in_group, dtype=bool), runner or Runner()
    if labels.shape != (len(table),) or min(labels.sum(), (~labels).sum()) < 2:
        raise InputError("SAM needs a label for each patient, and two patients on each side.")
    if permutations < 1 or table.columns.empty:
        raise InputError("SAM needs at least one feature and one permutation.")
    difference, se = (row[0] for row in _Centred.of(table).compare(labels[None]))
    s0 = fudge_factor(difference, se)
    d = difference / (se + s0)
    sizes = (np.abs(d) * (1 - _ROUNDING)).astype(np.float32)
    null = _Null(_Centred.of(table, np.float32), labels, s0, seed, np.sort(sizes))
    batches = [range(permutations)[at : at + _PER_TASK] for at in range(0, permutations, _PER_TASK)]
    cost = len(d) * (10 + len(table) / 20) * 1e-6

    tasks = [Task(f"sam {batch.start}", batch, cost * len(batch)) for batch in batches]
    runner = runner.within(null, permutations)
    surveys = runner.map_resumable(_survey, null, tasks, "Markers")
    totals, beyond, sample = zip(*surveys, strict=True)
    as_far = np.sum(beyond, axis=0) + len(d) - np.searchsorted(null.sizes, null.sizes)
    p_values = as_far[np.searchsorted(null.sizes, sizes)] / (len(d) * (permutations + 1))
    low, high = np.quantile(np.concatenate(sample), [0.25, 0.75])
    pi0 = min(2 * float(np.mean((d > low) & (d < high))), 1.0) or 1.0

    rows = _cuts(np.sort(d), np.sum(totals, axis=0) / permutations, deltas)
    cuts = rows[["cut_low", "cut_high"]].to_numpy().T
    again = [Task(t.name, (t.argument, cuts * (1 - _ROUNDING)), t.cost) for t in tasks]
    runner = runner.within(cuts)
    false = np.concatenate(runner.map_resumable(_false_calls, null, again, "False discoveries"))
    rows["called"] = _calls(np.sort(d), cuts)
    rows["median_false"] = pi0 * np.median(false, axis=0)
    rows["median_fdr"] = (rows["median_false"] / rows["called"]).clip(upper=1)
    own_q = np.ones(len(d))
    for low, high, rate in zip(*cuts, rows["median_fdr"], strict=True):
        np.fmin(own_q, rate, out=own_q, where=(d <= low) | (d >= high))
    columns = {"difference": difference, "se": se, "d": d, "p_value": p_values}
    columns |= {"q_value": q_values(p_values), "sam_q_value": own_q}
    return Sam(pd.DataFrame(columns, table.columns.rename("feature")), s0, pi0, rows)


def multiclass_d(table: pd.DataFrame, groups: ArrayLike) -> tuple[pd.Series, float]:
    """SAM's statistic for a difference among all the groups, and its s0. Gaps take the mean."""
    values = _Centred.of(table).values
    _, codes, sizes = np.unique(np.asarray(groups), return_inverse=True, return_counts=True)
    members = codes == np.arange(len(sizes))[:, None]
    means = members @ values / sizes[:, None]
    spread = np.sqrt(sizes.sum() / sizes.prod(dtype=float) * (sizes @ means**2))
    within = ((values - means[codes]) ** 2).sum(axis=0) / max((sizes - 1).sum(), 1)
    se = np.sqrt(within * (1 / sizes).sum())
    s0 = fudge_factor(spread, se)
    return pd.Series(spread / (se + s0), table.columns), s0


def fudge_factor(difference: Floats, se: Floats) -> float:
    """s0: the percentile of `se` that makes the spread of d least dependent on `se`."""
    varies = se > 0
    if not varies.any():
        return 1.0
    edges = np.unique(np.quantile(se, np.linspace(0, 1, 101)))
    bins = np.maximum(np.searchsorted(edges, se), 1)[varies]
    shares = np.linspace(0, 1, 21)
    tried = np.append(0, np.quantile(se, shares[1:]))
    d = pd.DataFrame(difference[varies, None] / (se[varies, None] + tried))
    spreads = (d - d.groupby(bins).transform("median")).abs().groupby(bins).median()
    unevenness = (spreads.std() / spreads.mean()).fillna(np.inf)
    return float(np.quantile(se[varies], shares[np.argmin(unevenness)]))


def _survey(null: _Null, batch: range) -> tuple[Floats, Indices, Floats]:
    """The sum of the order statistics, how many reach each observed size, and a sample of them."""
    width = len(null.sizes)
    total, beyond, sample = np.zeros(width), np.zeros(width, dtype=np.intp), []
    step = max(width // _KEPT_FOR_QUARTILES, 1)
    for d in null.ordered(batch):
        total += d.sum(axis=0)
        sample.append(d[:, step // 2 :: step].flatten())
        sizes = np.abs(d, out=d).ravel()
        sizes.sort()
        beyond += len(sizes) - np.searchsorted(sizes, null.sizes)
    return total, beyond, np.concatenate(sample)


def _cuts(ordered: Floats, expected: Floats, deltas: ArrayLike | None) -> pd.DataFrame:
    """On each side, the first d from the middle that is over delta further out than expected."""
    excess = (ordered - expected) * np.sign(expected)
    if deltas is None:
        deltas = max(excess.max(), 0) * np.linspace(0, 1, _DELTAS, endpoint=False) ** 2
    columns = {"delta": np.atleast_1d(np.asarray(deltas, dtype=float))}
    sides = {
        "cut_low": np.flatnonzero(expected < 0)[::-1],
        "cut_high": np.flatnonzero(expected > 0),
    }
    for (name, outwards), never in zip(sides.items(), (-np.inf, np.inf), strict=True):
        first = np.searchsorted(np.maximum.accumulate(excess[outwards]), columns["delta"], "right")
        columns[name] = np.append(ordered[outwards], never)[first]
    return pd.DataFrame(columns)


def _calls(ordered: Floats, cuts: Floats) -> Indices:
    low, high = cuts.astype(ordered.dtype)
    below: Indices = np.searchsorted(ordered, low, "right")
    above: Indices = len(ordered) - np.searchsorted(ordered, high)
    return below + above


def _false_calls(null: _Null, work: tuple[range, Floats]) -> Indices:
    batch, cuts = work
    return np.array([_calls(row, cuts) for d in null.ordered(batch) for row in d])
