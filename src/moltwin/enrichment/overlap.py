"""Over-representation of gene sets in a list, against the genes that could have been in it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import pairwise

import numpy as np
import pandas as pd
from scipy.special import gammaln

from moltwin.arrays import Floats, Mask
from moltwin.enrichment.membership import MAX_SIZE, Membership
from moltwin.pathways.gene_sets import GeneSets
from moltwin.stats.inference import q_values

MIN_SIZE = 5


def over_representation(
    genes: Iterable[str],
    background: Iterable[str],
    gene_sets: GeneSets,
    *,
    min_size: int = MIN_SIZE,
    max_size: int = MAX_SIZE,
) -> pd.DataFrame:
    """One-sided Fisher tests, best first. Genes outside the background count nowhere.

    The columns are `gene_set`, `size` (its genes in the background), `overlap`, `expected`,
    `fold`, `p_value`, `q_value` and `genes`. Sets with no overlap are tested and kept.
    """
    sets = Membership.of(gene_sets, dict.fromkeys(map(str, background)), min_size, max_size)
    return overlaps(sets, [Draw(sets.among(genes), np.ones(len(sets.genes), dtype=bool))])


@dataclass(frozen=True, eq=False)
class Draw:
    """Genes `listed` from those that one assay `measured`."""

    listed: Mask
    measured: Mask


def _chances(size: int, drawn: int, total: int) -> Floats:
    """The hypergeometric chance of each overlap from zero up."""
    hits = np.arange(min(size, drawn) + 1)
    cells = np.array([hits, size - hits, drawn - hits, total - size - drawn + hits])
    logs = -gammaln(np.maximum(cells, -1) + 1.0).sum(axis=0)
    weights = np.exp(logs - logs.max())
    return np.asarray(weights / weights.sum())


def overlaps(sets: Membership, draws: Sequence[Draw]) -> pd.DataFrame:
    """The table of `over_representation`, for the sum of the overlaps of several draws.

    Each assay keeps its own background, so a panel of cancer genes does not enrich itself.
    """
    genes, owners = sets.pairs
    count, times = len(sets.sizes), np.sum([draw.listed for draw in draws], axis=0)[genes]
    overlap = np.bincount(owners, times, count).astype(np.intp)
    sizes = np.array([np.bincount(owners[d.measured[genes]], minlength=count) for d in draws]).T
    drawn, totals = np.array([[d.listed.sum(), d.measured.sum()] for d in draws]).T
    expected, p_values = sizes @ (drawn / np.maximum(totals, 1)), np.ones(count)
    hit = np.flatnonzero(overlap)
    tails: dict[tuple[int, ...], Floats] = {}  # sets of the same sizes share one
    for row, own in zip(hit, map(tuple, sizes[hit].tolist()), strict=True):
        if own not in tails:
            tails[own] = reduce(np.convolve, map(_chances, own, drawn, totals))[::-1].cumsum()[::-1]
        p_values[row] = min(tails[own][overlap[row]], 1.0)
    names, each = sets.genes[genes[times > 0]].tolist(), np.bincount(owners[times > 0], None, count)
    shared = [" ".join(sorted(names[a:b])) for a, b in pairwise([0, *each.cumsum().tolist()])]
    table = pd.DataFrame(
        {
            "gene_set": list(sets.members),
            "size": sets.sizes,
            "overlap": overlap,
            "expected": expected,
            "fold": overlap / np.where(expected > 0, expected, np.nan),
            "p_value": p_values,
            "q_value": q_values(p_values),
            "genes": shared,
        }
    )
    return table.sort_values("p_value", kind="stable", ignore_index=True)
