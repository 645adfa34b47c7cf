"""A cohort's other endpoints, which may favour the other arm."""

import re
from collections.abc import Iterator
from contextlib import suppress
from copy import copy
from dataclasses import dataclass

import numpy as np
import pandas as pd

from moltwin.arrays import Floats, Indices, Mask
from moltwin.benefit.comparison import (
    FEWEST_EVENTS,
    FEWEST_PER_ARM,
    NO_UNIT,
    Comparison,
    in_any_unit,
)
from moltwin.benefit.contrasts import arm_benefit, supported
from moltwin.benefit.measure import Measure, is_welcome
from moltwin.benefit.trial import Trial
from moltwin.cohort import Binary, Cohort, Continuous, Outcome, Question
from moltwin.cohort.endpoints import read_outcome
from moltwin.cohort.follow_up import NoUnit
from moltwin.cohort.names import plain
from moltwin.cohort.roles import Role
from moltwin.errors import InputError
from moltwin.stats.intervals import Interval

SURVIVAL = "survival"
EARLY = "3m"  # the paper's horizon of early progression

_AN_EVENT = re.compile(r"_(event|status)$", re.IGNORECASE)
_PROGRESSION = re.compile(r"progress|(^|_)(pfs|pfi|ttp|pd)(_|$)")


@dataclass(frozen=True, eq=False)
class Endpoint:
    """The average benefit of arm 1 by one outcome. `rows` are the patients who have it."""

    measure: Measure
    outcome: Outcome
    rows: Indices
    trial: Trial
    benefit: Interval

    @property
    def name(self) -> str:
        column, words = self.outcome.columns[0], self.measure.outcome.removesuffix(" = 1")
        if self.measure.kind == "survival":
            stem = _AN_EVENT.sub("", column) if column != "event" else "the event"
            return SURVIVAL if words.endswith(" death") else f"time to {stem}"
        early = _PROGRESSION.search(plain(column)) and re.search(r"\d|early", words)
        return f"early progression ({words})" if early else words


def other_endpoints(comparison: Comparison, weights: Floats) -> list[Endpoint]:
    """Overall survival, other times to events, and the outcomes whose names say what is good.

    Early progression is worked out from the time to it where no column holds it.
    """
    own, patients = comparison.study.outcome, comparison.study.outcome.patients
    found, seen = [], {(own.columns, own.name)}
    for outcome, unit in _outcomes(comparison):
        rows = patients.get_indexer(outcome.patients)
        arm, key = comparison.arm[rows], (outcome.columns, outcome.name)
        if key in seen or np.bincount(arm, minlength=2).min() < FEWEST_PER_ARM:
            continue
        seen.add(key)
        if isinstance(outcome, Continuous) or np.nansum(outcome.labels) < FEWEST_EVENTS:
            continue
        with suppress(InputError):
            measure = Measure.of(outcome, arm, time_unit=unit)
            trial = measure.trial(outcome, np.empty((len(rows), 0)), arm, randomised=False)
            benefit = arm_benefit(trial, weights[rows]).interval
            found.append(Endpoint(measure, outcome, rows, trial, benefit))
    return found


def _outcomes(comparison: Comparison) -> Iterator[tuple[Outcome, str]]:
    study = comparison.study
    cohort: Cohort = copy(study.cohort)
    cohort.question = {}
    names = [name for name, role in cohort.roles.items() if role == Role.OUTCOME]
    events = [name for name in names if _AN_EVENT.search(plain(name))]
    flags = [name for name in names if name not in events and is_welcome(name) is not None]
    questions: list[Question] = [{"endpoint": "survival"}]
    questions += [{"endpoint": "survival", "event": name} for name in events]
    if not any(_PROGRESSION.search(plain(name)) for name in flags):
        progression = [name for name in events if _PROGRESSION.search(plain(name))]
        questions += [{"endpoint": EARLY, "event": name} for name in progression]
    stated = study.question.get("time_unit") if comparison.measure.time_unit != NO_UNIT else None

    def read(question: Question) -> tuple[Outcome, list[str]]:
        """A time whose name gives no unit is in the one that was stated."""
        try:
            return read_outcome(cohort, question)
        except NoUnit:
            if not stated:
                raise
            return read_outcome(cohort, {**question, "time_unit": stated})

    timed: set[str] = set()
    for question in [*questions, *(Question(outcome=name) for name in flags)]:
        if question.get("outcome") in timed:
            continue
        with suppress(InputError):
            (outcome, _), unit = in_any_unit(read, question)
            timed |= set() if isinstance(outcome, Binary) else set(outcome.columns)
            yield outcome, unit


def conflict_among(own: Endpoint, others: list[Endpoint]) -> list[list[str]]:
    """The endpoints that clearly favour arm 0, and arm 1, if there are both.

    Against a clear gain in survival, the outcome itself need only lean the other way.
    """
    clear = [each for each in (own, *others) if supported(each.benefit)]
    sides = [[e.name for e in clear if (e.benefit.estimate > 0) == arm] for arm in (False, True)]
    leaning = int(own.benefit.estimate > 0)
    if not sides[leaning] and SURVIVAL in sides[1 - leaning]:
        sides[leaning] = [f"{own.name}, though not clearly,"]
    return sides if all(sides) else []


def endpoint_table(own: Endpoint, others: list[Endpoint], inside: Mask) -> pd.DataFrame:
    """`favours` is the arm whose advantage has an interval clear of zero, if any."""
    rows = [
        {
            "endpoint": each.name,
            "quantity": each.measure.quantity,
            "unit": each.measure.unit,
            "patients": int(inside[each.rows].sum()),
            "benefit": each.benefit.estimate,
            "low": each.benefit.low,
            "high": each.benefit.high,
            "favours": 1 if each.benefit.low > 0 else 0 if each.benefit.high < 0 else None,
        }
        for each in (own, *others)
    ]
    return pd.DataFrame(rows).astype({"favours": "Int64"})
