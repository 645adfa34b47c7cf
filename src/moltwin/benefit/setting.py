"""Where and when patients were treated: it can confound, but is no ground for advice."""

import re
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from moltwin.arrays import Floats, Indices, Mask
from moltwin.benefit.comparison import Comparison
from moltwin.benefit.eligibility import is_later
from moltwin.benefit.explanation import BenefitRule
from moltwin.benefit.imbalance import common_levels, differs
from moltwin.cohort import cells
from moltwin.cohort.names import plain
from moltwin.cohort.question import listed
from moltwin.cohort.roles import Role
from moltwin.errors import some
from moltwin.storage.objects import require, storable

_MOST_COLUMNS = 10_000
# Any other date may have come after treatment, and so carry its effect.
_AT_THE_START = re.compile(
    r"^(calendar_|treatment_)?(year|yr|era)(_of_treatment)?$"
    r"|diagnos|(^|_)dx(_|$)|surgery|resect|operation|start|enrol|entry|baseline|index"
)
_YEAR = r"(?<!\d)((?:19|20)\d\d)"


@dataclass(frozen=True, eq=False)
class Setting:
    """The sites and years in which unrandomised arms differ, as patients x standardised columns.

    `owners` has the clinical column behind each, and `names` a name for each.
    """

    x: Floats
    owners: list[str]
    names: list[str]

    @classmethod
    def of(cls, comparison: Comparison, covariates: list[str]) -> Self:
        """It has none of the `covariates`, which are adjusted for as they are."""
        cohort, arm = comparison.study.cohort, comparison.arm
        barred = [*listed(comparison.study.question.get("exclude")), comparison.arms.column]
        skipped = {*map(plain, [*barred, *covariates])}
        columns, owners = dict[str, pd.Series](), list[str]()
        for name, role in () if comparison.randomised else cohort.roles.items():
            if plain(name) in skipped or role not in (Role.SITE, Role.CALENDAR) or is_later(name):
                continue
            column = cohort.clinical[name]
            if role == Role.CALENDAR and not _AT_THE_START.search(plain(name)):
                continue
            found = _as_site(column) if role == Role.SITE else _as_time(column)
            if differs(found, arm):
                columns |= (own := _expanded(found))
                owners += [name] * len(own)
        table = pd.DataFrame(columns, cohort.patients, dtype=float)
        x = ((table - table.mean()) / table.std()).fillna(0.0).to_numpy()
        return cls(x, owners, list(columns))

    def __len__(self) -> int:
        return len(self.names)

    def before(self, x: Floats) -> Floats:
        """First, since an estimator that must choose among many columns keeps the first."""
        return np.hstack([self.x, x]) if len(self) else x

    @property
    def notes(self) -> list[str]:
        note = (
            f"The arms differ in {some(dict.fromkeys(self.owners))}, so they are compared with "
            "that adjusted for. No patient's advice depends on it."
        )
        return [note] if len(self) else []


def _as_site(column: pd.Series) -> pd.Series:
    return cells.categories(column)  # hospital 3 does not lie between hospitals 2 and 4


def _as_time(column: pd.Series) -> pd.Series:
    """A number, or the year of each date; eras that have names stay categories."""
    if cells.is_numeric(column):
        return column
    texts = cells.categories(column)
    years = texts.str.extract(_YEAR)[0].astype(float).rename(str(column.name))
    return years if years.count() > (texts != "").sum() / 2 else texts


def _expanded(column: pd.Series) -> dict[str, pd.Series]:
    if cells.is_numeric(column):
        return {str(column.name): column}
    return {f"{column.name}={level}": column == level for level in common_levels(column)}


@storable("benefit.averaged_rule")
@dataclass(frozen=True, eq=False)
class InAverageSetting:
    """A rule that was learned with a setting in its first `width` columns, and is applied without.

    `shift` keeps the training patients' mean benefit what it was in their own settings.
    """

    rule: BenefitRule
    width: int
    shift: float

    def check(self) -> None:
        require(0 < self.width <= _MOST_COLUMNS, "setting")

    @classmethod
    def of(cls, rule: BenefitRule, x: Floats, width: int) -> BenefitRule:
        if not width:
            return rule
        moved = rule.benefit(x) - cls(rule, width, 0.0).benefit(x[:, width:])
        return cls(rule, width, float(moved.mean()))

    @property
    def columns(self) -> Indices:
        columns = self.rule.columns - self.width
        return columns[columns >= 0]

    def benefit(self, x: Floats) -> Floats:
        return self.rule.benefit(self._widened(x)) + self.shift

    def interval(self, x: Floats) -> tuple[Floats, Floats]:
        low, high = self.rule.interval(self._widened(x))
        return low + self.shift, high + self.shift

    def recommends(self, x: Floats) -> Mask:
        return self.benefit(x) > 0

    def _widened(self, x: Floats) -> Floats:
        return np.pad(x, ((0, 0), (self.width, 0)))
