"""A question about two arms applied to a cohort: its patients, their arms and their outcome."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self, TypeVar

import numpy as np

from moltwin.arrays import Floats, Mask
from moltwin.benefit.arms import Arms
from moltwin.benefit.measure import MONTHS, Measure
from moltwin.benefit.trial import Trial
from moltwin.cohort import Binary, Continuous, Question, Study
from moltwin.cohort.follow_up import NoUnit
from moltwin.cohort.outcomes import class_sizes
from moltwin.errors import InputError, some

T = TypeVar("T")

FEWEST_PER_ARM, FEWEST_EVENTS = 15, 10
NO_UNIT = "units of follow-up time"


def in_any_unit(
    read: Callable[[Question], T], question: Question, horizon: float | None = None
) -> tuple[T, str]:
    """What `read` gives, and the unit of its times. Those with no stated unit stay as they are."""
    try:
        return read(question), MONTHS
    except NoUnit:
        if horizon or question.get("landmark") or (question.get("endpoint") or "")[:1].isdigit():
            raise
        return read({**question, "time_unit": MONTHS}), NO_UNIT


def in_two_arms(study: Study, arms: Arms) -> tuple[Study, Mask]:
    """The study of the patients in either arm, and who among them is in arm 1."""
    column = study.cohort.column(arms.column)
    if column.name in study.outcome.columns:
        raise InputError(f"{arms.column!r} is both the arm and the outcome. Name another as one.")
    arm = arms.read(column)
    if (neither := arm.isna().to_numpy()).any():
        others = column[neither]
        values = [some(others.dropna().unique()), "empty" * bool(others.isna().any())]
        study.notes.append(
            f"{neither.sum()} patients are in neither arm and are left out: {column.name} is "
            f"{' or '.join(filter(None, values))} for them."
        )
    study = study.narrowed(~neither, "are in one of the two arms")
    treated = arm[~neither].to_numpy() == 1
    require_enough(study, treated, arms)
    return study, treated


def require_enough(study: Study, arm: Mask, arms: Arms) -> None:
    outcome, place = study.outcome, study.cohort.source
    zeros, ones = np.bincount(arm, minlength=2)
    if min(zeros, ones) < FEWEST_PER_ARM:
        fault = "one arm is too small" if min(zeros, ones) else "there is only one arm"
        raise InputError(
            f"{place}: {fault}: {ones} with an outcome had {arms.names[1]} and {zeros} "
            f"had {arms.names[0]}, and {FEWEST_PER_ARM} of each are needed. Add patients, widen "
            "--where, or choose the arms with --treated and --control."
        )
    if isinstance(outcome, Continuous):
        return
    events, others = class_sizes(outcome.labels)
    if events < FEWEST_EVENTS or (isinstance(outcome, Binary) and others < FEWEST_EVENTS):
        raise InputError(
            f"{place}: {events} patients have the event in {outcome.columns[0]!r} and {others} do "
            f"not, too few to compare treatments; {FEWEST_EVENTS} are needed. Choose another "
            "outcome, or add patients."
        )


@dataclass(frozen=True, eq=False)
class Comparison:
    """`arm` marks those of the study's patients who are in arm 1."""

    study: Study
    arms: Arms
    arm: Mask
    measure: Measure
    randomised: bool

    def trial(self, x: Floats) -> Trial:
        return self.measure.trial(self.study.outcome, x, self.arm, randomised=self.randomised)

    def narrowed(self, kept: Mask, step: str) -> Self:
        study = self.study.narrowed(kept, step)
        return type(self)(study, self.arms, self.arm[kept], self.measure, self.randomised)
