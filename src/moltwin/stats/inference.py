"""What the survival tests share: group labels, chi-squared tests and the false discovery rate."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import chdtrc

from moltwin.arrays import Floats, Indices
from moltwin.errors import InputError, some

LEVEL = 0.05  # of a p-value, and of the false discovery rate


@dataclass(frozen=True, eq=False)
class ChiSquared:
    """A test. With nothing to test, `df` is 0 and `p_value` is 1."""

    statistic: float
    df: int

    @property
    def p_value(self) -> float:
        return float(chdtrc(self.df, self.statistic)) if self.df else 1.0

    @staticmethod
    def of(values: Floats, covariance: Floats, *, least: float = 0.0) -> "ChiSquared":
        """Whether `values` differ from zero, in the directions whose variance exceeds `least`."""
        variances, axes = np.linalg.eigh(covariance)
        varies = variances > least
        statistic = ((values @ axes[:, varies]) ** 2 / variances[varies]).sum()
        return ChiSquared(float(statistic), int(varies.sum()))


def as_groups(labels: ArrayLike | None, n_patients: int, what: str) -> tuple[Indices, pd.Index]:
    """Each patient's place among the sorted labels. None puts everyone in one group."""
    if labels is None:
        return np.zeros(n_patients, np.intp), pd.Index(["all"])
    if np.shape(labels) != (n_patients,):
        raise InputError(
            f"Give one {what} for each of the {n_patients} patients, not {np.shape(labels)}."
        )
    column = pd.Series(labels)
    codes, names = pd.factorize(column, sort=True)
    if (codes < 0).any():
        raise InputError(
            f"The {what} is missing for {some(column.index[codes < 0])}. Leave those patients out."
        )
    return codes, pd.Index(list(names))


def q_values(p_values: Floats) -> Floats:
    """Benjamini and Hochberg's adjustment, over the values that are not NaN."""
    from scipy.stats import false_discovery_control  # slow to import

    q = np.full(len(p_values), np.nan)
    tested = ~np.isnan(p_values)
    if tested.any():
        q[tested] = false_discovery_control(p_values[tested])
    return q
