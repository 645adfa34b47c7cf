"""Principal components, and whether they or the outcome follow a batch or site."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.utils.extmath import randomized_svd

from moltwin.arrays import Floats
from moltwin.cohort.outcomes import Binary, Continuous, Outcome
from moltwin.stats.groups import (
    compare_categories,
    compare_numbers,
    share_explained,
)
from moltwin.stats.log_rank import log_rank
from moltwin.tasks import derive_seed

COMPONENTS = 5
LEAST_IN_BATCH = 3


@dataclass(frozen=True, eq=False)
class Components:
    """Patients x `PC1`, `PC2`, ..., and the share of the variance that each holds."""

    scores: pd.DataFrame
    shares: pd.Series


def components(matrix: Floats, patients: pd.Index, seed: int) -> Components:
    """Of a matrix whose columns are centred."""
    count = min(COMPONENTS, len(matrix) - 1, matrix.shape[1]) if matrix.any() else 0
    scores = np.zeros((len(matrix), 0))
    if count:
        state = derive_seed(seed, "components") % 2**32
        left, sizes, _ = randomized_svd(matrix, count, n_oversamples=30, random_state=state)
        scores = (left * sizes)[:, sizes > 1e-8 * sizes[0]]
    table = pd.DataFrame(scores, patients, [f"PC{k + 1}" for k in range(scores.shape[1])])
    return Components(table, (table**2).sum() / (matrix**2).sum())


def testable(labels: pd.Series, patients: pd.Index) -> pd.Series:
    """The labels of these patients in batches of some size; none unless two such remain."""
    labels = labels[labels.index.isin(patients)]
    labels = labels[labels.map(labels.value_counts()) >= LEAST_IN_BATCH]
    return labels if labels.nunique() > 1 else labels.iloc[:0]


def batch_effect(matrix: Floats, scores: pd.DataFrame, labels: pd.Series) -> dict[str, object]:
    """The component that differs most by batch, with a p-value that allows for that choice."""
    rows, groups = scores.index.get_indexer(labels.index), pd.factorize(labels)[0]
    p_values = pd.Series(
        {pc: compare_numbers(scores[pc].to_numpy()[rows], groups).p_value for pc in scores}
    ).fillna(1.0)
    return {
        "batches": labels.nunique(),
        "patients": len(labels),
        "variance_share": share_explained(matrix[rows], groups),
        "component": p_values.idxmin(),
        "p_value": min(p_values.min() * len(p_values), 1.0),
    }


def outcome_p_value(outcome: Outcome | None, labels: pd.Series, seed: int) -> float:
    """Whether the outcome differs between these groups of patients; NaN if it cannot be told."""
    if outcome is None or (labels := testable(labels, outcome.patients)).empty:
        return np.nan
    data, groups = outcome.data.loc[labels.index], pd.factorize(labels)[0]
    if isinstance(outcome, Continuous):
        return compare_numbers(data["value"].to_numpy(dtype=float), groups).p_value
    if isinstance(outcome, Binary):
        return compare_categories(data["event"].to_numpy(dtype=np.intp), groups, seed=seed).p_value
    return log_rank(data["time"], data["event"], groups, seed=seed).p_value
