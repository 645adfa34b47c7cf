"""Over-representation of gene sets in a list, against the genes that could have been in it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import reduce

import numpy as np
import pandas as pd
from scipy.special import gammaln

from moltwin.arrays import Floats, Indices, Mask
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
    sets = Membership.of(gene_sets, sorted(set(map(str, background))), min_size, max_size)
    return overlaps(sets, [Draw(sets.among(genes), np.ones(len(sets.genes), dtype=bool))])


@dataclass(frozen=True, eq=False)
class Draw:
    """Genes `listed` from those that one assay `measured`."""

    listed: Mask
    measured: Mask
    _chances: dict[int, Floats] = field(default_factory=dict)

    def chances(self, members: Indices) -> Floats:
        """Of each overlap from zero up. Sets of one size share this hypergeometric law."""
        size = int(self.measured[members].sum())
        if size not in self._chances:
            drawn, others = self.listed.sum(), self.measured.sum() - size
            hits = np.arange(min(size, drawn) + 1)
            cells = np.array([hits, size - hits, drawn - hits, others - drawn + hits])
            logs = -gammaln(np.maximum(cells, -1) + 1.0).sum(axis=0)
            weights = np.exp(logs - logs.max())
            self._chances[size] = weights / weights.sum()
        return self._chances[size]


def overlaps(sets: Membership, draws: Sequence[Draw]) -> pd.DataFrame:
    """The table of `over_representation`, for the sum of the overlaps of several draws.

    Each assay keeps its own background, so a panel of cancer genes does not enrich itself.
    """
    times = np.sum([draw.listed for draw in draws], axis=0)
    overlap = np.array([times[at].sum() for at in sets.members.values()], dtype=np.intp)
    expected, p_values = np.empty((2, len(overlap)))
    for row, at in enumerate(sets.members.values()):
        chances = reduce(np.convolve, (draw.chances(at) for draw in draws))
        expected[row] = chances @ np.arange(len(chances))
        p_values[row] = min(chances[overlap[row] :].sum(), 1.0) if overlap[row] else 1.0
    table = pd.DataFrame(
        {
            "gene_set": list(sets.members),
            "size": sets.sizes,
            "overlap": overlap,
            "expected": expected,
            "fold": overlap / np.where(expected > 0, expected, np.nan),
            "p_value": p_values,
            "q_value": q_values(p_values),
            "genes": [
                " ".join(sorted(sets.genes[at[times[at] > 0]])) for at in sets.members.values()
            ],
        }
    )
    return table.sort_values("p_value", kind="stable", ignore_index=True)
