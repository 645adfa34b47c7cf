"""Which patients a question leaves out, and why."""

import numpy as np

from moltwin.cohort import cells
from moltwin.cohort.cohort import Cohort
from moltwin.cohort.common_outcome import READING
from moltwin.cohort.endpoints import NoOutcome, read_outcome
from moltwin.cohort.omissions import Omission
from moltwin.cohort.outcomes import Outcome
from moltwin.cohort.question import Question
from moltwin.errors import InputError


def outcome_if_any(cohort: Cohort, question: Question) -> tuple[Outcome | None, list[str]]:
    """The outcome that an analysis would read. A fault in one that nobody named is only a note."""
    try:
        return read_outcome(cohort, question)
    except InputError as error:
        named = any(
            question.get(option) is not None for option in (*READING, "endpoint", "landmark")
        )
        if named and not isinstance(error, NoOutcome):
            raise
        fault = str(error)
    try:
        return read_outcome(cohort, {**question, "endpoint": "status"})[0], [fault]
    except InputError:
        return None, [fault]


def excluded_patients(
    cohort: Cohort, subgroup: Cohort, outcome: Outcome | None, question: Question
) -> list[Omission]:
    """Each patient outside the subgroup or without the outcome, under the first reason to hold."""
    outside = cohort.patients.difference(subgroup.patients)
    reasons = {f"outside the subgroup {question.get('where')}": outside}
    if outcome is not None:
        left = subgroup.patients.difference(outcome.patients)
        event, *times = outcome.columns
        for names in filter(None, ([event], times)):
            texts = [cells.categories(subgroup.clinical.loc[left, name]) for name in names]
            blank = np.all([text == "" for text in texts], axis=0)
            reasons[f"no value in {' or '.join(names)}"], left = left[blank], left[~blank]
        reason = f"a negative or unusable value in {' or '.join(times or [event])}"
        if landmark := question.get("landmark"):
            reason = f"not known to be followed beyond the landmark, month {landmark:g}"
        reasons[reason] = left
    return [
        Omission("patient", "clinical", tuple(names), reason)
        for reason, names in reasons.items()
        if len(names)
    ]
