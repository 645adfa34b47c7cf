"""Which columns hold an endpoint, and the months of follow-up that they give."""

from dataclasses import dataclass

import pandas as pd

from moltwin.cohort import cells
from moltwin.cohort.cohort import Cohort
from moltwin.cohort.dates import as_days, is_dated
from moltwin.cohort.names import first_named, plain, resolve
from moltwin.cohort.question import Question, listed
from moltwin.errors import InputError, some

MONTHS_PER = {"days": 1 / 30.4375, "weeks": 7 / 30.4375, "months": 1.0, "years": 12.0}


def _dates_of(*facts: str) -> tuple[str, ...]:
    return tuple(
        form.format(fact) for fact in facts for form in ("{}_date", "date_of_{}", "date_{}")
    )


def _times_to(*facts: str) -> tuple[str, ...]:
    forms = ("{1}_to_{0}", "{0}_{1}_to", "{0}_{1}", "{1}_{0}", "time_to_{0}_{1}")
    return tuple(form.format(f, unit) for f in facts for unit in MONTHS_PER for form in forms)


_DEATH_NAMES = (
    "os_event", "os_status", "vital_status", "overall_survival_status", "overall_survival_event",
    "survival_status", "death_event", "death_status", "death", "dead", "died", "deceased",
)  # fmt: skip
_EVENT_NAMES = (*_DEATH_NAMES, "event", "status")
_UNIT_OF = {
    **{spelling: unit for unit in MONTHS_PER for spelling in (unit, unit[:-1])},
    "mo": "months", "mos": "months", "mths": "months", "wks": "weeks", "yrs": "years",
}  # fmt: skip
_TIME_STEMS = ("os", "overall_survival", "survival", "surv", "time")
_TIME_ENDINGS = (
    *(f"{link}{unit}" for link in ("", "time_", "in_", "time_in_", "delay_") for unit in _UNIT_OF),
    "time",
    "delay",
)
_FOLLOWED = tuple(f"{stem}_{end}" for stem in ("follow_up", "fu") for end in _TIME_ENDINGS)
_TIME_NAMES = (*(f"{s}_{end}" for s in _TIME_STEMS for end in _TIME_ENDINGS), *_FOLLOWED, "time")
_CONTACTS = ("last_follow_up", "last_contact", "last_fu", "last_known_alive", "last_seen")
_DEATH_TIMES = (*_times_to("death"), "time_to_death", *_dates_of("death"))
_CONTACT_TIMES = (*_times_to(*_CONTACTS), *_dates_of(*_CONTACTS), *_CONTACTS)
_END_DATES = _dates_of("death_or_last_contact", "death_or_last_follow_up", "end")
_START_DATES = _dates_of(
    "start", "diagnosis", "dx", "surgery", "resection", "operation", "randomisation",
    "randomization", "enrolment", "enrollment", "entry", "baseline", "index",
)  # fmt: skip


class NoOutcome(InputError):
    """The question names no outcome, and the table has none under a usual name."""


class NoUnit(InputError):
    """Neither the question nor the time column's name gives the unit."""


@dataclass(frozen=True)
class FollowUp:
    """`times` is empty, one column for everyone, or the event's and then last contact's.

    Without an `event` column, the event happened to those who have a time for it.
    """

    event: str | None
    times: tuple[str, ...]

    @property
    def is_of_death(self) -> bool:
        if self.event is None:
            return first_named(self.times, _DEATH_TIMES) is not None
        return first_named([self.event], (*_DEATH_NAMES, "os")) is not None


def find_follow_up(cohort: Cohort, question: Question) -> FollowUp:
    names = list(cohort.clinical.columns)
    event, time = question.get("event"), question.get("time")
    given = [time] if time and first_named(names, [plain(time)]) else listed(time)
    if len(given) > 2:
        raise InputError("--time takes one column, or the event's and last contact's as A,B.")
    times = tuple(str(cohort.column(name).name) for name in given)
    usual = (*_TIME_NAMES, *_DEATH_TIMES, *_CONTACT_TIMES, *_END_DATES)
    if not event and times and not first_named(times[:1], usual):
        # pfi_months goes with pfi_event, never with the event column of overall survival.
        stem = plain(times[0]).rpartition("_")[0]
        event = first_named(names, [f"{stem}_event", f"{stem}_status"])
    elif not event:
        # The TCGA Clinical Data Resource has OS beside OS.time.
        bare = ["os"] if first_named(names, ["os_time"]) else []
        event = first_named(names, [*_EVENT_NAMES, *bare])
    if event and not times:
        stem = plain(event).rpartition("_")[0] or plain(event)
        own = [f"{stem}_{ending}" for ending in _TIME_ENDINGS]
        overall = first_named([event], (*_EVENT_NAMES, "os")) is not None
        if overall:  # death_days is no time for the living
            own = [*(name for name in own if name not in _DEATH_TIMES), *_TIME_NAMES]
        one = first_named(names, own)
        times = (one,) if one else _split_times(names) if overall else ()
        if overall and one and first_named(times, _FOLLOWED):
            times = _death_and_follow_up(cohort, question) or times
    elif not times:
        split = _split_times(names)
        times = split if len(split) == 2 else _death_and_follow_up(cohort, question)
    if not event and len(times) < 2:
        raise (InputError if time else NoOutcome)(
            f"{cohort.source}: no outcome column was found among {some(names, 8) or 'none'}. "
            "Call it os_event, or name it with --event (and --time) or --outcome."
        )
    return FollowUp(str(cohort.column(event).name) if event else None, times)


def _split_times(names: list[str]) -> tuple[str, ...]:
    if end := first_named(names, _END_DATES[:6]):
        return (end,)
    death, contact = first_named(names, _DEATH_TIMES), first_named(names, _CONTACT_TIMES)
    if death and contact:
        return death, contact
    lone = contact or first_named(names, _END_DATES) or death
    return (lone,) if lone else ()


def _death_and_follow_up(cohort: Cohort, question: Question) -> tuple[str, ...]:
    """Beside a time of death, the length of follow-up is only that to last contact."""
    names = cohort.clinical.columns
    death, followed = first_named(names, _DEATH_TIMES), first_named(names, _FOLLOWED)
    if not (death and followed) or (cells.categories(cohort.clinical[death]) == "").all():
        return ()
    has_start = question.get("start") or first_named(names, _START_DATES)
    return (death, followed) if has_start or not holds_dates(cohort, death) else ()


def holds_dates(cohort: Cohort, name: str) -> bool:
    return "date" in plain(name).split("_") or is_dated(cohort.clinical[name])


def start_column(cohort: Cohort, follow_up: FollowUp, question: Question) -> str | None:
    """The date from which follow-up is counted, if it is given as dates."""
    dated = [name for name in follow_up.times if holds_dates(cohort, name)]
    if start := question.get("start"):
        if not dated:
            raise InputError("--start needs dates at which follow-up ends. Name them with --time.")
        return str(cohort.column(start).name)
    if not dated:
        return None
    found = [name for name in cohort.clinical.columns if first_named([name], _START_DATES)]
    if len(found) != 1:
        raise InputError(
            f"{cohort.source}: {some(dated)} holds dates, and it is unclear from which date "
            f"follow-up is counted{f' ({some(found)})' if found else ''}. Name that column with "
            "--start (start in study.toml)."
        )
    return found[0]


def read_months(
    cohort: Cohort, follow_up: FollowUp, happened: pd.Series, question: Question
) -> tuple[pd.Series, list[str]]:
    """Months to the event where it happened, and to last contact otherwise; and notes."""
    start, notes = start_column(cohort, follow_up, question), []
    months = {}
    if start:
        dated = [name for name in follow_up.times if holds_dates(cohort, name)]
        columns = [cohort.clinical[name] for name in (start, *dated)]
        first, *ends = as_days(columns, question.get("date_order"), cohort.source)
        months = {n: (end - first) * MONTHS_PER["days"] for n, end in zip(dated, ends, strict=True)}
        notes.append(f"Follow-up is counted from {start} to {' or '.join(dated)}.")
    for name in follow_up.times:
        if name not in months:
            months[name] = _in_months(cohort.clinical[name], question, cohort.source)
    at_event, at_contact = (months[follow_up.times[k]][happened.index] for k in (0, -1))
    times = at_event.where(happened == 1, at_contact)

    def tell(faulty: pd.Series, sentence: str) -> None:
        if faulty.any():
            notes.append(f"{sentence}: {some(times.index[faulty], 20)}.")

    if len(follow_up.times) == 2:
        event, contact = follow_up.times
        tell(
            (happened == 0) & at_event.notna(),
            f"Patients without the event who have a value in {event} are censored at {contact}",
        )
        tell(
            (happened == 1) & (at_contact > at_event),
            f"Where {contact} comes after {event}, the event's time stands",
        )
    elif follow_up.is_of_death and first_named(follow_up.times, _CONTACT_TIMES):
        notes.append(f"No times of death were found, so {follow_up.times[0]} stands for them.")
    tell(times < 0, f"Negative times in {' or '.join(follow_up.times)} count as missing")
    return times.where(times >= 0), notes


def _in_months(column: pd.Series, question: Question, place: str) -> pd.Series:
    times = pd.Series(cells.as_numbers(column, "number", place), index=column.index)
    name = plain(str(column.name))
    words = [*name.split("_"), *(u for u in MONTHS_PER if name.endswith(u))]
    unit = question.get("time_unit") or next((_UNIT_OF[w] for w in _UNIT_OF if w in words), None)
    if unit is None:
        raise NoUnit(
            f"{place}: the name of column {column.name!r} gives no unit. "
            "Pass --time-unit days, weeks, months or years (time_unit in study.toml)."
        )
    return times * MONTHS_PER[resolve("time unit", unit, MONTHS_PER)]
