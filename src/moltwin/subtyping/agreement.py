"""How far two groupings of the same patients agree."""

from dataclasses import dataclass
from typing import Any, Self

import pandas as pd
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import adjusted_rand_score


def sizes_of(subtypes: pd.Series) -> dict[str, int]:
    return {str(name): int(count) for name, count in sorted(subtypes.value_counts().items())}


@dataclass(frozen=True, eq=False)
class Agreement:
    """`counts` has a row for each subtype, and a column for each group of the other, `name`.

    Attributes
    ----------
    adjusted_rand
        1 for the same groups, and about 0 for unrelated ones.
    pairs, matched
        The best one-to-one pairing of subtypes with groups, and the patients who fit it.
    """

    name: str
    counts: pd.DataFrame
    adjusted_rand: float
    pairs: dict[Any, Any]
    matched: int

    @classmethod
    def of(cls, subtypes: pd.Series, others: pd.Series) -> Self | None:
        """None if no patient is in both."""
        both = pd.concat({"subtype": subtypes, "other": others}, axis=1).dropna()
        if both.empty:
            return None
        counts = pd.crosstab(both["subtype"], both["other"])
        rows, columns = linear_sum_assignment(counts.to_numpy(), maximize=True)
        return cls(
            str(others.name),
            counts,
            float(adjusted_rand_score(*(pd.factorize(both[name])[0] for name in both))),
            dict(zip(counts.index[rows], counts.columns[columns], strict=True)),
            int(counts.to_numpy()[rows, columns].sum()),
        )

    @property
    def patients(self) -> int:
        return int(self.counts.to_numpy().sum())

    def summary(self) -> dict[str, Any]:
        return {n: getattr(self, n) for n in ("name", "patients", "matched", "adjusted_rand")}
