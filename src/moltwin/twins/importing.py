"""Entries from files: a whole cohort, or one patient's part of a table."""

import datetime as dt
import json
from collections.abc import Iterator
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

import pandas as pd

from moltwin.cohort import CLINICAL, Analyte, Cohort, Question
from moltwin.cohort.analyte import kind_from_name
from moltwin.cohort.dates import as_days
from moltwin.cohort.endpoints import read_outcome
from moltwin.cohort.follow_up import NoOutcome, find_follow_up, holds_dates, start_column
from moltwin.cohort.names import first_named, plain
from moltwin.cohort.tables import all_numbers
from moltwin.errors import InputError, some
from moltwin.prognosis.new_patients import source_tables
from moltwin.readers import read
from moltwin.readers.tables import open_table, table_name
from moltwin.twins.journal import Draft, value_drafts
from moltwin.twins.record import FOLLOW_UP
from moltwin.twins.typed import BASELINE, Day, Names, checked_day, keyed, patient_key

Source = Cohort | pd.DataFrame | str | Path
Dates = dict[str, str | None]

_READING = ("time", "event", "time_unit", "positive", "start", "date_order")
_DATE_COLUMNS = ("date", "sample_date", "date_measured", "measurement_date", "collection_date")
_VALUE_HEADINGS = ("value", "values", "result")


def as_cohort(source: Source) -> Cohort:
    if isinstance(source, pd.DataFrame):
        return Cohort(source)
    return source if isinstance(source, Cohort) else read(source)


def stem_of(path: str) -> str:
    return table_name(Path(path)) or ""


def tables_of(cohort: Cohort, analyte: str | None, names: Names) -> dict[str, Analyte]:
    """As measured, without the lipid totals of reading. A lone table may be named by `analyte`."""
    tables = {}
    if cohort.analytes:
        for name, own in source_tables(cohort, {n: [] for n in cohort.analytes}, []).items():
            tables[name] = (
                replace(own, table=own.table.select_dtypes("number")) if own.moved else own
            )
    if cohort.roles:
        tables = {CLINICAL: Analyte(cohort.clinical, CLINICAL), **tables}
    stem = stem_of(cohort.source)
    if not analyte and list(tables) == [CLINICAL] and plain(stem) in names.analytes:
        analyte = stem  # a narrow table alone is read as clinical, whatever its name
    if analyte:
        name = names.analyte(analyte)
        if len(tables) > 1:
            chosen = first_named(tables, [plain(name)])
            if chosen is None:
                raise InputError(f"There is no table {analyte!r} among {some(tables, 12)}.")
            tables = {name: tables[chosen]}
        elif name != CLINICAL:
            (own,) = tables.values()
            kind = kind_from_name(name) if own.kind in (CLINICAL, "other") else own.kind
            tables = {name: replace(own, table=all_numbers(own.table, cohort.source), kind=kind)}
        else:
            tables = {name: Analyte(next(iter(tables.values())).table, CLINICAL)}
    return {names.analyte(name): own for name, own in tables.items()}


def dates_of(cohort: Cohort, date: Day, order: str | None) -> tuple[Dates, Cohort]:
    """When each patient's values were measured, and the cohort without the column that says so.

    That is one date, a clinical column, or else time zero.
    """
    wanted = [plain(date)] if date and isinstance(date, str) else () if date else _DATE_COLUMNS
    if name := first_named(cohort.clinical.columns, wanted):
        rest = copy(cohort)
        rest.clinical = cohort.clinical.drop(columns=name)
        rest.roles = {column: role for column, role in cohort.roles.items() if column != name}
        return _column_of_dates(cohort, name, order), rest
    day = None if str(date).casefold() == BASELINE else checked_day("date", date, order)
    return dict.fromkeys(cohort.patients, day), cohort


def _column_of_dates(cohort: Cohort, name: str, order: str | None) -> Dates:
    (days,) = as_days([cohort.column(name)], order, cohort.source)
    if (late := days > dt.date.today().toordinal() + 1).any():
        raise InputError(f"{name!r} is in the future for {some(days.index[late])}. Check the year.")
    return {
        str(patient): dt.date.fromordinal(int(day)).isoformat() if day == day else None
        for patient, day in days.items()
    }


def follow_up_drafts(cohort: Cohort, question: Question) -> tuple[list[Draft], list[str]]:
    """Overall survival and time zero, where the clinical table has them; and notes."""
    asked = cast(Question, {k: v for k, v in cohort.asked(question).items() if k in _READING})
    cohort = copy(cohort)
    cohort.question = {}
    start, facts = asked.get("start"), dict[str, dict[str, Any]]()
    try:
        columns = find_follow_up(cohort, asked)
        if asked.get("event") and not (question.get("event") or columns.is_of_death):
            asked = {"start": start, "date_order": asked.get("date_order")}  # another endpoint's
            columns = find_follow_up(cohort, asked)
        if not any(holds_dates(cohort, name) for name in columns.times):
            asked.pop("start", None)
        start = start or start_column(cohort, columns, asked)
        outcome, notes = read_outcome(cohort, asked)
        times = outcome.data["time"] if "time" in outcome.data else [None] * len(outcome.data)
        for patient, months, dead in zip(
            outcome.patients, times, outcome.data["event"], strict=True
        ):
            facts[patient] = {"months": months, "dead": bool(dead)}
    except InputError as error:
        if question.get("time") or question.get("event"):
            raise
        notes = [] if isinstance(error, NoOutcome) else [f"No follow-up is stored. {error}"]
    if start:
        for patient, day in _column_of_dates(cohort, start, asked.get("date_order")).items():
            if day:
                facts.setdefault(patient, {})["time_zero"] = day
    return [Draft(id_, FOLLOW_UP, text=json.dumps(own)) for id_, own in facts.items()], notes


def table_drafts(tables: dict[str, Analyte], dates: Dates) -> Iterator[Draft]:
    for name, analyte in tables.items():
        yield from value_drafts(name, analyte, dates)


def names_and_values(source: Source, patient: str) -> dict[str, Any] | None:
    """A file of two columns, the second headed `value` or with the patient's id."""
    if not isinstance(source, str | Path) or not Path(source).is_file():
        return None
    try:
        table = open_table(Path(source)).read("rows")
    except InputError:
        return None
    key, headings = patient_key(patient), [patient_key(str(name)) for name in table.columns]
    if len(headings) != 1 or headings[0] not in (key, *_VALUE_HEADINGS):
        return None
    if table.index.has_duplicates or key in map(patient_key, table.index):
        return None
    return {str(name): value for name, value in table.iloc[:, 0].items()}


def only(cohort: Cohort, patient: str) -> Cohort:
    """A row under another id is never taken, as it may be another patient's."""
    key = patient_key(patient)
    own = list(keyed(id_ for id_ in cohort.patients if patient_key(id_) == key).values())
    if not own:
        raise InputError(
            f"The table has no patient {patient!r}: it has {some(cohort.patients, 3)}. Write the "
            "same id in both, or give two columns headed name and value."
        )
    return cohort.take(own)
