"""Choosing the number of subtypes, which may be one."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
import pandas as pd

from moltwin.arrays import Floats, Indices
from moltwin.subtyping.consensus import Consensus, by_size
from moltwin.subtyping.gaps import lopsided
from moltwin.subtyping.partitions import k_means, means_of

# In SDs between two clusters' centres. Halving a bell gives 2.7, and halving an even spread 3.5.
ANY_CUT, DISTINCT, WIDE = 3.5, 4.0, 6.0
STABLE, NEAR_BEST, MIN_SILHOUETTE = 0.9, 0.01, 0.5

_WIDEST = 100.0  # SDs, for clusters of identical patients
_SETTLING_ROUNDS, _MOST_MOVED = 10, 0.1
_MANY_AXES = 10  # from which, unless they form a bell, clusters and gradients cannot be told apart
_SIMULATIONS, _MOST_SIMULATED, _CLUMPED = 20, 500, 3.0


@dataclass(frozen=True)
class Choice:
    """The `finding` is `distinct` or `overlapping`, or else `noise`, `gradient` or `unstable`."""

    k: int
    finding: str


def _scatter(axes: Floats, within: Floats) -> Floats:
    return np.asarray(within.T @ within + 1e-6 * np.square(axes).mean() * np.eye(axes.shape[1]))


def separation(axes: Floats, labels: Indices) -> float:
    """The distance between the closest two clusters, in SDs along the line that best parts them.

    It is corrected for the gain from fitting that line (Lachenbruch, Technometrics 1968).
    """
    sizes, (n, d) = np.bincount(labels), axes.shape
    centres = means_of(axes, labels, len(sizes))
    within = axes - centres[labels]
    scatter = _scatter(axes, within)
    kept, least = max(1 - (d + 1) / max(n - len(sizes), 1), 0), np.inf
    for a, b in combinations(range(len(sizes)), 2):
        line = np.linalg.solve(scatter, gap := centres[a] - centres[b])
        along = within[np.isin(labels, (a, b))] @ line
        variance = max(along @ along / max(len(along) - 2, 1), (gap @ line / _WIDEST) ** 2, 1e-300)
        least = min(least, kept * (gap @ line) ** 2 / variance - d / sizes[a] - d / sizes[b])
    return float(np.sqrt(max(least, 0)))


def settled(own: Consensus, axes: Floats) -> Consensus:
    """Move the few patients whom the tree left on the wrong side of a wide gap, if there is one."""
    labels, count = own.labels, own.labels.max() + 1
    for _ in range(_SETTLING_ROUNDS if axes.size else 0):
        centres = means_of(axes, labels, count)
        lines = np.linalg.solve(_scatter(axes, axes - centres[labels]), centres.T)
        labels = np.argmax(axes @ lines - (centres * lines.T).sum(axis=1) / 2, axis=1)
    few = 0 < np.mean(labels != own.labels) <= _MOST_MOVED
    if few and len(np.unique(labels)) == count and separation(axes, labels) >= WIDE:
        return replace(own, labels=by_size(labels))
    return own


def _within(points: Floats, rank: int) -> float:
    labels = k_means(points, [rank])[0]
    left = np.square(points - means_of(points, labels, rank)[labels]).mean()
    return float(np.log(max(left / points.var(axis=0).mean(), 1e-12)))


def _clumps(axes: Floats, rank: int, rng: np.random.Generator) -> bool:
    """Whether k-means fits the leading axes better than it fits bell curves of the same widths."""
    points = rng.permutation(axes)[:_MOST_SIMULATED, : rank - 1]
    widths = points.std(axis=0)
    chance = [_within(rng.normal(0, widths, points.shape), rank) for _ in range(_SIMULATIONS)]
    return bool(_within(points, rank) < np.mean(chance) - _CLUMPED * np.std(chance, ddof=1))


def survey(
    found: Mapping[int, Consensus], control: Mapping[int, Consensus], axes: Floats, least: int
) -> pd.DataFrame:
    """A row for each rank. `ruled_out` is empty, or says why the rank cannot be chosen."""
    rows = []
    for rank, own in found.items():
        row = own.measures() | {
            "separation": separation(axes, own.labels) if axes.size else np.nan,
            "smallest": np.bincount(own.labels).min(),
        }
        permuted = control[rank].measures() if control else {}
        no_better = row["dispersion"] <= permuted.get("dispersion", -1)
        faults = {
            "too few real axes": rank > axes.shape[1] + 1 and not row["separation"] >= WIDE,
            f"a cluster of fewer than {least}": row["smallest"] < least,
            f"silhouette below {MIN_SILHOUETTE}": row["silhouette"] < MIN_SILHOUETTE,
            # With few features, even permuted data may cluster the same way in every run.
            "no steadier than permuted data": no_better and not row["separation"] >= DISTINCT,
        }
        fault = next((reason for reason, holds in faults.items() if holds), "")
        rows.append(row | {f"permuted_{n}": v for n, v in permuted.items()} | {"ruled_out": fault})
    return pd.DataFrame(rows, pd.Index(list(found), name="rank"))


def _is_distinct(table: pd.DataFrame) -> pd.Series:
    return (table["separation"] >= DISTINCT) & (table["cophenetic"] >= STABLE)


def choose(table: pd.DataFrame, axes: Floats, seed: int) -> Choice:
    """Merging real subtypes is as steady as keeping them apart, so ties go to the higher rank."""
    allowed, count = table[table["ruled_out"] == ""], axes.shape[1]
    if count == 0:
        return Choice(1, "noise")
    if _is_distinct(allowed).any():
        return Choice(int(allowed.index[_is_distinct(allowed)].max()), "distinct")
    if count == 1:
        return Choice(1, "gradient")
    rng, testable = np.random.default_rng(seed), range(2, min(count + 1, table.index.max()) + 1)
    telling = count < _MANY_AXES or not lopsided(axes, rng)
    if telling and not any(_clumps(axes, rank, rng) for rank in testable):
        return Choice(1, "gradient")
    if allowed.empty:
        return Choice(1, "unstable")
    near = allowed["cophenetic"] >= allowed["cophenetic"].max() - NEAR_BEST
    return Choice(int(allowed.index[near].max()), "overlapping")
