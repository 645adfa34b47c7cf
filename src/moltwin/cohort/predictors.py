"""Which clinical columns may predict a given outcome, and which make up the baseline."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from moltwin.cohort import cells
from moltwin.cohort.cohort import Cohort
from moltwin.cohort.outcomes import Outcome
from moltwin.cohort.question import Question, listed
from moltwin.cohort.roles import REASONS, Role
from moltwin.errors import InputError, some

_ENOUGH_TO_RULE_OUT_CHANCE = 20
_EACH_SIDE = 5


@dataclass(frozen=True)
class Predictors:
    used: list[str]
    baseline: list[str]
    excluded: dict[str, str]  # with the reason


def choose_predictors(cohort: Cohort, outcome: Outcome | None, question: Question) -> Predictors:
    baseline, include, exclude = (
        [str(cohort.column(name).name) for name in listed(names)]
        for names in (question.get("baseline"), question.get("include"), question.get("exclude"))
    )
    own = outcome.columns if outcome else ()
    if circular := [name for name in (*baseline, *include) if name in own]:
        raise InputError(
            f"{some(circular)} is the outcome, so it cannot also predict. "
            "Remove it from --include and --baseline."
        )
    allowed = {Role.PREDICTOR, Role.MOLECULAR}
    if question.get("landmark"):
        allowed.add(Role.TREATMENT)
    originals = {name: _comparable(cohort.clinical[name]) for name in own}

    def reason(name: str, role: Role) -> str | None:
        if name in own:
            return "the outcome of this analysis"
        if name in exclude:
            return "left out with --exclude"
        if name in include or name in baseline:
            return None
        if role not in allowed:
            return REASONS[role]
        values = _comparable(cohort.clinical[name])
        copied = [other for other in own if _restates(values, originals[other])]
        return f"it restates the outcome in {copied[0]}" if copied else None

    reasons = {name: reason(name, role) for name, role in cohort.roles.items()}
    used = [name for name, why in reasons.items() if why is None]
    return Predictors(
        used,
        [name for name in used if name in baseline]
        or [name for name in used if cohort.roles[name] != Role.MOLECULAR],
        {name: why for name, why in reasons.items() if why is not None},
    )


def _comparable(column: pd.Series) -> np.ndarray:
    """Numbers as they are and categories as codes, with NaN for missing."""
    if cells.is_numeric(column):
        return column.to_numpy(dtype=float, na_value=np.nan)
    texts = cells.categories(column)
    return np.where(texts == "", np.nan, pd.factorize(texts)[0])


def _restates(values: np.ndarray, outcome: np.ndarray) -> bool:
    """Whether a column is the outcome recoded or in another unit, or is filled in for one class."""
    values, outcome = values[~np.isnan(outcome)], outcome[~np.isnan(outcome)]
    known = ~np.isnan(values)
    if len(outcome) < _ENOUGH_TO_RULE_OUT_CHANCE:
        return False
    classes = np.unique(outcome)
    if len(classes) == 2:
        first = outcome == classes[0]
        if min(first.sum(), (~first).sum()) < _EACH_SIDE:
            return False
        if (known == first).all() or (known != first).all():
            return True
        sides = np.unique(values[known & first]), np.unique(values[known & ~first])
        recoded = len(sides[0]) == len(sides[1]) == 1 and sides[0][0] != sides[1][0]
        return bool(recoded and known.sum() >= _ENOUGH_TO_RULE_OUT_CHANCE)
    if known.sum() < _ENOUGH_TO_RULE_OUT_CHANCE or not np.ptp(values[known]) * np.ptp(
        outcome[known]
    ):
        return False
    return bool(abs(np.corrcoef(values[known], outcome[known])[0, 1]) > 0.999)
