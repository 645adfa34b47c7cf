"""Over-representation of gene sets in a list, against the genes that could have been in it."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from scipy.special import gammaln

from moltwin.arrays import Floats, Indices
from moltwin.enrichment.membership import MAX_SIZE, Membership
from moltwin.pathways.gene_sets import GeneSets, locate_genes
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
    sets = Membership.of(gene_sets, sorted(set(map(str, background))), min_size, max_size)
    return overlaps(genes, sets)


def overlaps(genes: Iterable[str], sets: Membership) -> pd.DataFrame:
    listed = np.zeros(len(sets.genes), dtype=bool)
    listed[list(locate_genes(set(map(str, genes)), sets.genes).values())] = True
    shared = [sorted(sets.genes[at[listed[at]]]) for at in sets.members.values()]
    overlap = np.array([len(names) for names in shared], dtype=np.intp)
    expected = sets.sizes * listed.sum() / max(len(listed), 1)
    p_values = _upper_tail(overlap, sets.sizes, int(listed.sum()), len(listed))
    table = pd.DataFrame(
        {
            "gene_set": list(sets.members),
            "size": sets.sizes,
            "overlap": overlap,
            "expected": expected,
            "fold": overlap / np.where(expected > 0, expected, np.nan),
            "p_value": p_values,
            "q_value": q_values(p_values),
            "genes": [" ".join(names) for names in shared],
        }
    )
    return table.sort_values("p_value", kind="stable", ignore_index=True)


def _upper_tail(overlap: Indices, sizes: Indices, drawn: int, total: int) -> Floats:
    """The hypergeometric chance of such an overlap or more. SciPy's goes set by set, and slowly."""
    log_factorial = gammaln(np.arange(total + 1) + 1.0)

    def log_choose(n: int, k: Indices) -> Floats:
        return log_factorial[n] - log_factorial[k] - log_factorial[n - k]

    p_values = np.ones(len(sizes))
    for size in np.unique(sizes):
        least = max(0, drawn + size - total)
        possible = np.arange(least, min(size, drawn) + 1)
        logs = log_choose(size, possible) + log_choose(total - size, drawn - possible)
        tails = np.exp(logs - logs.max())[::-1].cumsum()[::-1]
        p_values[sizes == size] = tails[overlap[sizes == size] - least] / tails[0]
    return p_values
