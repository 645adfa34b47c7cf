"""Reading each cohort's outcome by its own rules, into columns that all of them share."""

import re
from collections.abc import Mapping
from contextlib import suppress
from copy import copy
from typing import Any, cast

import pandas as pd

from moltwin.cohort.cohort import Cohort
from moltwin.cohort.endpoints import read_outcome
from moltwin.cohort.follow_up import NoOutcome, find_follow_up
from moltwin.cohort.names import plain
from moltwin.cohort.outcomes import Outcome, Survival
from moltwin.cohort.question import Question
from moltwin.cohort.roles import Role
from moltwin.errors import InputError, some

READING = ("outcome", "time", "event", "time_unit", "start", "date_order", "positive")

_NOT_DEATH = re.compile(r"(^|_)([a-z]{1,3}fs|pfi|dfi|b?[cd]ss|tt[fpr])(_|$)|recur|relaps|progress")


def with_common_outcome(
    cohorts: Mapping[str, Cohort], notes: list[str]
) -> tuple[dict[str, Cohort], Question]:
    """The cohorts with their outcomes written alike, and the options that read them."""
    own = {name: _read_only_by(cohort, cohort.question) for name, cohort in cohorts.items()}
    if declared := [c.question for c in own.values() if "outcome" in c.question]:
        own |= {n: _read_only_by(c, declared[0]) for n, c in own.items() if not c.question}
        return _named(own)
    outcomes, faults = {}, []
    for name, cohort in own.items():
        try:
            outcomes[name], told = read_outcome(cohort, {})
            notes += [f"In {name}: {note}" for note in told]
        except NoOutcome as error:
            faults.append(NoOutcome(f"In {name}, {error}"))
    if not outcomes:
        return own, {}
    if faults:
        raise faults[0]
    return _followed(own, outcomes)


def _read_only_by(cohort: Cohort, question: Mapping[str, Any]) -> Cohort:
    narrower = copy(cohort)
    narrower.question = cast(Question, {key: question[key] for key in READING if key in question})
    return narrower


def _different(cohorts: Mapping[str, Cohort]) -> InputError:
    return InputError(
        f"{some(cohorts)} have different outcomes. Declare the same in each study.toml, or name "
        "one with --outcome, or --time and --event."
    )


def _named(cohorts: dict[str, Cohort]) -> tuple[dict[str, Cohort], Question]:
    if not all("outcome" in cohort.question for cohort in cohorts.values()):
        raise _different(cohorts)
    outcomes = {name: read_outcome(cohort, {})[0] for name, cohort in cohorts.items()}
    if len({type(outcome) for outcome in outcomes.values()}) > 1:
        raise _different(cohorts)
    first, *others = (cohort.question for cohort in cohorts.values())
    if all(question == first for question in others):
        return cohorts, first
    column = next(iter(outcomes.values())).name
    question: Question = {"outcome": column}
    return {
        name: _written(cohorts[name], outcome, {column: outcome.data.iloc[:, 0]}, question)
        for name, outcome in outcomes.items()
    }, question


def _followed(
    cohorts: dict[str, Cohort], outcomes: dict[str, Outcome]
) -> tuple[dict[str, Cohort], Question]:
    """Status is the default if it is any cohort's, as when its times are placeholders."""
    events = [find_follow_up(cohort, cohort.question) for cohort in cohorts.values()]
    names = [plain(each.event or each.times[0]) for each in events]
    others = [name for name in names if _NOT_DEATH.search(name)]
    if others and any(each.is_of_death for each in events):
        raise _different(cohorts)
    stem = "os" if any(each.is_of_death for each in events) else (others or names)[0]
    stem = re.sub(r"_?(event|status)$", "", stem)
    time, event = (f"{stem}_months", f"{stem}_event") if stem else ("time_months", "event")
    months = {}
    for name, cohort in cohorts.items():
        with suppress(InputError):
            months[name] = read_outcome(cohort, {"endpoint": "survival"})[0].data["time"]
    timed = len(months) == len(cohorts)
    question: Question = {"event": event, "time": time} if timed else {"event": event}
    written = {}
    for name, cohort in cohorts.items():
        columns = {event: read_outcome(cohort, {"endpoint": "status"})[0].data["event"]}
        columns |= {time: months[name]} if timed else {}
        written[name] = _written(cohort, outcomes[name], columns, question)
    if not all(isinstance(outcome, Survival) for outcome in outcomes.values()):
        question = {**question, "endpoint": "status"}
    return written, question


def _written(
    cohort: Cohort, outcome: Outcome, columns: Mapping[str, pd.Series], question: Question
) -> Cohort:
    """With these columns in place of any namesakes. Those that they came from never predict."""
    new, keys = copy(cohort), {plain(name) for name in columns}
    kept = [name for name in cohort.clinical.columns if plain(name) not in keys]
    new.clinical, new.question = cohort.clinical[kept].assign(**columns), question
    barred = [name for name in (*outcome.columns, *columns) if name in new.clinical.columns]
    new.roles = {name: cohort.roles[name] for name in kept} | dict.fromkeys(barred, Role.OUTCOME)
    return new
