"""From the clinical table and a question to an outcome."""

import re

import numpy as np
import pandas as pd

from moltwin.cohort import cells
from moltwin.cohort.cohort import Cohort
from moltwin.cohort.follow_up import MONTHS_PER as MONTHS_PER
from moltwin.cohort.follow_up import FollowUp, find_follow_up, read_months
from moltwin.cohort.follow_up import NoOutcome as NoOutcome
from moltwin.cohort.names import plain
from moltwin.cohort.outcomes import Binary, Continuous, Horizon, Outcome, Survival
from moltwin.cohort.question import Question
from moltwin.errors import InputError, some
from moltwin.stats.horizons import MIN_FOLLOWED, even_horizon, require_supported

# Under these names a 1 or a yes is as likely to mark those without the event.
_REVERSED = re.compile(r"(^|_)(alive|living|survived|survivor|cens|censor|censored|cnsr)$")
_NEUTRAL = re.compile(r"(vital|survival)_?status|survival")
_LOPSIDED = 0.5  # the gap between the classes in their shares without a time


def read_outcome(
    cohort: Cohort, question: Question, *, binary: bool = False
) -> tuple[Outcome, list[str]]:
    """The outcome asked for, and notes on the choices made in reading it.

    If none is named, it is the time to event, or with `binary` a yes-or-no outcome.
    """
    question = cohort.asked(question)
    if name := question.get("outcome"):
        if any(question.get(key) for key in ("endpoint", "time", "event", "start", "landmark")):
            raise InputError("Give either --outcome, or --endpoint with its options, not both.")
        return _named_outcome(cohort, cohort.column(name), question.get("positive")), []

    follow_up = find_follow_up(cohort, question)
    happened, notes = _events(cohort, follow_up, question.get("positive"))
    event, times = follow_up.event or follow_up.times[0], follow_up.times
    what = "death" if follow_up.is_of_death else f"the event in {event}"
    columns = (event, *times)
    status = Binary(
        "status", f"{what} by the end of follow-up", columns, happened.to_frame("event")
    )
    endpoint, landmark = (question.get("endpoint") or "").strip().lower(), question.get("landmark")
    if landmark is not None and not 0 < landmark < np.inf:
        raise InputError(f"--landmark is {landmark}. Give a number of months above zero.")
    if endpoint not in ("", "status", "survival"):
        _horizon_months(endpoint)
    if not landmark and endpoint == "status":
        return status, notes
    if not landmark and not times and not endpoint:
        return status, ["No follow-up times were found, so the endpoint is status; see --time."]
    if not times:
        raise InputError(
            f"{cohort.source}: there are no follow-up times for {event!r}. "
            "Name their column with --time, or use --endpoint status."
        )

    months, more = read_months(cohort, follow_up, happened, question)
    notes += more
    untimed = months.isna()
    if untimed.any():
        fault = _count_untimed(" or ".join(times), untimed, happened)
        if np.ptp(untimed.groupby(happened).mean()) <= _LOPSIDED:
            notes.append(f"{fault}; they are left out: {some(months.index[untimed], 20)}.")
        elif endpoint or landmark:
            raise InputError(
                f"{cohort.source}: {fault}, so leaving them out would distort every risk. Give "
                "each patient the time of the event or of last contact, or use --endpoint status."
            )
        else:
            return status, [*notes, f"{fault}, so the endpoint is status."]
    data = pd.DataFrame({"time": months, "event": happened}).dropna()
    if landmark:
        data = data[data["time"] > landmark]
        status = Binary(status.name, status.description, columns, data[["event"]])
    survival = Survival("survival", f"the time to {what}", columns, data)
    if endpoint == "status":
        return status, notes
    censored = survival.time[~survival.event]
    placeholder = len(censored) >= MIN_FOLLOWED and np.ptp(censored) == 0
    if placeholder:
        notes.append(
            f"Everyone without the event has the same follow-up time, {censored[0]:g} months, "
            "which looks like a placeholder."
        )
    if endpoint == "survival" or not (endpoint or placeholder or binary):
        return survival, notes
    if endpoint:
        return _horizon(survival, _horizon_months(endpoint), what, cohort.source), notes
    even = None if placeholder else even_horizon(survival.time, survival.event)
    best = _horizon(survival, even, what, cohort.source) if even else status
    notes.append(
        f"No endpoint was named, so it is {best.name}"
        + (": the usual horizon that divides these patients most evenly." if even else ".")
    )
    return best, notes


def _events(
    cohort: Cohort, follow_up: FollowUp, positive: str | None
) -> tuple[pd.Series, list[str]]:
    if follow_up.event is None:
        event, contact = (cells.categories(cohort.clinical[name]) for name in follow_up.times)
        timed, seen = ~event.isin(["", "-"]), ~contact.isin(["", "-"])
        note = f"There is no status column, so the event is having a value in {follow_up.times[0]}."
        return timed[timed | seen].astype(float), [note]
    column, name = cohort.clinical[follow_up.event], plain(follow_up.event)
    values = set(cells.categories(column)) - {""}
    if positive is None and (
        (_REVERSED.search(name) and values <= {"0", "1", "yes", "no"})
        or (_NEUTRAL.fullmatch(name) and values and values <= {"yes", "no"})
    ):
        raise _unclear(column, cohort.source)
    return _happened(column, positive, cohort.source), []


def _named_outcome(cohort: Cohort, column: pd.Series, positive: str | None) -> Outcome:
    name, texts = str(column.name), cells.categories(column)
    if positive is None and texts[texts != ""].nunique() > 2 and cells.form_of(column) == "number":
        values = pd.Series(cells.as_numbers(column, "number", cohort.source), index=column.index)
        return Continuous(name, name, (name,), values.dropna().to_frame("value"))
    happened = _happened(column, positive, cohort.source)
    meant = column[happened.index[happened == 1]]
    value = cells.as_written(meant.iloc[0]) if len(meant) else "1"
    return Binary(name, f"{name} = {value}", (name,), happened.to_frame("event"))


def _happened(column: pd.Series, positive: str | None, place: str) -> pd.Series:
    """1 or 0 for each patient with a value."""
    texts = cells.categories(column).loc[lambda text: text != ""]
    spellings = column[texts.index].unique()
    if positive is not None:
        happened = texts == cells.category(positive)
        if not happened.any():
            raise InputError(
                f"{place}: column {column.name!r} never has the --positive value {positive!r}. "
                f"Choose from {some(spellings, 8)}."
            )
        return happened.astype(float)
    events = cells.as_events(texts)
    if events.isna().any():
        raise _unclear(column, place)
    return events


def _unclear(column: pd.Series, place: str) -> InputError:
    return InputError(
        f"{place}: column {column.name!r} holds {some(column.dropna().unique(), 8)}, so it is "
        "unclear what marks the event. Name that value with --positive (positive in study.toml)."
    )


def _count_untimed(name: str, untimed: pd.Series, happened: pd.Series) -> str:
    events, others = untimed[happened == 1], untimed[happened == 0]
    return (
        f"{name!r} is missing for {events.sum()} of {len(events)} patients with the event "
        f"and {others.sum()} of {len(others)} without"
    )


def _horizon_months(endpoint: str) -> float:
    match = re.fullmatch(r"(\d+(?:\.\d+)?) ?([a-z]+)", endpoint)
    for unit, months in MONTHS_PER.items():
        if match and unit.startswith(match[2]) and float(match[1]) > 0:
            return float(match[1]) * months
    raise InputError(
        f"--endpoint {endpoint!r} is not known. Use status, survival, or a horizon such as 24m; "
        "for another column, use --outcome."
    )


def _horizon(survival: Survival, months: float, what: str, place: str) -> Horizon:
    try:
        require_supported(survival.time, survival.event, months)
    except InputError as error:
        raise InputError(f"{place}, column {survival.columns[1]!r} in months: {error}") from None
    description = f"{what} within {months:.3g} months"
    return Horizon(f"{months:.3g}m", description, survival.columns, survival.data, months)
