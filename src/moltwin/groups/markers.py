"""The features that are higher in each group than in the rest."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import chdtrc
from scipy.stats import rankdata

from moltwin.arrays import Floats, Indices
from moltwin.groups.sam import multiclass_d, sam
from moltwin.groups.values import Values
from moltwin.stats.inference import LEVEL, q_values
from moltwin.tasks import Runner

MIN_GROUP = 3  # patients in the group, and in the rest
TOP = 20  # markers of each group whose values are kept for the figures

COLUMNS = [
    "group", "feature", "difference", "fold_change", "d", "p_value", "q_value", "sam_q_value",
    "d_all_groups", "kruskal_p_value", "valid",
]  # fmt: skip


@dataclass(frozen=True, eq=False)
class Contrasts:
    """Each group against the rest, in one analyte.

    Parameters
    ----------
    table
        A row for each of `groups` and each feature, the largest difference first.
    valid
        False if the groups were made from these features, which voids every p- and q-value.
    shown
        Patients x the top markers.
    """

    analyte: str
    scale: str
    features: int
    groups: list[str]
    table: pd.DataFrame
    valid: bool
    shown: pd.DataFrame


def markers_in(table: pd.DataFrame) -> pd.DataFrame:
    return table[(table["q_value"] < LEVEL) & (table["d"] > 0)].reset_index(drop=True)


def testable(labels: pd.Series) -> list[str]:
    sizes = labels.value_counts(sort=False)
    return sizes.index[sizes.between(MIN_GROUP, len(labels) - MIN_GROUP)].tolist()


def contrast(
    analyte: str, values: Values, labels: pd.Series, *, valid: bool, seed: int, runner: Runner
) -> Contrasts:
    """`labels` are those of the table's patients, and at least one group is `testable`."""
    table, groups, codes = values.table, testable(labels), np.asarray(labels.cat.codes, np.intp)
    shared: dict[str, Any] = {
        "d_all_groups": multiclass_d(table, codes)[0],
        "kruskal_p_value": kruskal_wallis(table.to_numpy(), codes),
        "valid": valid,
    }
    parts: list[pd.DataFrame] = []
    for group in groups:
        if parts and labels.nunique() == 2:  # the mirror image of the first
            own = parts[0].assign(d=-parts[0]["d"], difference=-parts[0]["difference"])
        else:
            own = sam(table, labels == group, seed=seed, runner=runner).table.assign(**shared)
        fold = 2 ** own["difference"] if values.is_log2 else np.nan
        parts.append(own.assign(group=group, fold_change=fold))
    ordered = [part.sort_values(["difference", "feature"], ascending=False) for part in parts]
    rows = pd.concat(ordered).reset_index()[COLUMNS]
    rows["q_value"] = q_values(rows["p_value"].to_numpy())  # over all groups together
    top = markers_in(rows).groupby("group").head(TOP)["feature"].unique()
    return Contrasts(analyte, values.scale, table.shape[1], groups, rows, valid, table[top])


def kruskal_wallis(values: Floats, codes: Indices) -> Floats:
    """A p-value for each column of patients x features, with gaps left out."""
    known = ~np.isnan(values)
    n = known.sum(axis=0)
    # Gaps rank last, so they do not move the others.
    ranks = (rankdata(np.where(known, values, np.inf), axis=0) - (n + 1) / 2) * known
    members = (codes == np.unique(codes)[:, None]).astype(float)
    sizes, total = members @ known, (ranks**2).sum(axis=0)
    between = ((members @ ranks) ** 2 / np.maximum(sizes, 1)).sum(axis=0)
    df = (sizes > 0).sum(axis=0) - 1
    statistic = (n - 1) * between / np.where(total > 0, total, np.nan)
    return np.where(df > 0, chdtrc(np.maximum(df, 1), statistic), np.nan)
