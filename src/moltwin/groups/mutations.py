"""How often each gene is altered in each group, among the patients who were sequenced."""

from functools import cache

import numpy as np
import pandas as pd

from moltwin.cohort import Cohort
from moltwin.cohort.scales import CALLS
from moltwin.groups.labels import Grouping
from moltwin.stats.groups import GroupTest, fisher
from moltwin.stats.inference import q_values

MIN_ALTERED = 3
MOST_GENES = 100  # of each analyte; rarer ones would only dilute the q-values

COLUMNS = [
    "analyte", "gene", "group", "altered", "patients", "share", "test", "p_value", "q_value",
    "valid",
]  # fmt: skip


def mutation_frequencies(cohort: Cohort, grouping: Grouping, seed: int) -> pd.DataFrame:
    """A row for each gene and group, the commonest genes first. A gene has one test."""

    @cache
    def test(altered: tuple[int, ...], patients: tuple[int, ...]) -> GroupTest:
        counts = np.array([altered, np.subtract(patients, altered)])
        levels, groups = np.divmod(np.repeat(np.arange(counts.size), counts.ravel()), len(altered))
        return fisher(levels, groups, seed=seed)

    rows = []
    for name, analyte in cohort.analytes.items():
        labels = grouping.labels.reindex(analyte.table.index)
        if analyte.kind not in CALLS or labels.nunique() < 2:
            continue
        totals = (analyte.table > 0).sum().sort_index()
        genes = totals[totals >= MIN_ALTERED].nlargest(MOST_GENES).index
        table, valid = analyte.table[genes], not grouping.rests_on(cohort, name)
        altered = (table > 0).groupby(labels, observed=True).sum()
        patients = table.notna().groupby(labels, observed=True).sum()
        for gene in genes:
            own = test(tuple(altered[gene]), tuple(patients[gene]))
            counts = zip(altered.index, altered[gene], patients[gene], strict=True)
            rows += [
                (name, gene, group, k, n, k / (n or np.nan), own.name, own.p_value, np.nan, valid)
                for group, k, n in counts
            ]
    table = pd.DataFrame(rows, columns=COLUMNS)
    first = ~table.duplicated(["analyte", "gene"]).to_numpy()
    each = q_values(table["p_value"].to_numpy(dtype=float)[first])
    return table.assign(q_value=each[first.cumsum() - 1])
