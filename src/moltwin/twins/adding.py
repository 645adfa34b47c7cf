"""What one `add` appends to a patient's record, once it is checked."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from moltwin.cohort import CLINICAL
from moltwin.cohort.names import plain
from moltwin.errors import InputError, some
from moltwin.pathology.sources import MAX_CHARACTERS, read_reports
from moltwin.twins import importing
from moltwin.twins.journal import Draft, value_drafts
from moltwin.twins.record import FOLLOW_UP, REPORT, Record
from moltwin.twins.typed import Names, one_row, pairs_of, patient_key
from moltwin.twins.view import names_in, readable

_FACTS = ("time_zero", "last_contact", "died")
_DATE_OPTIONS = {
    "time_zero": "time-zero", "last_contact": "last-contact", "died": "died", "date": "date",
    "date_of_death": "died", "death_date": "died", "last_contact_date": "last-contact",
}  # fmt: skip


class Addition:
    """Results of one `date` for one patient. `models` say where a bare name belongs."""

    def __init__(
        self, patient: str, date: str | None, models: Sequence[Any], record: Record | None
    ) -> None:
        self.patient, self.date, self.models = patient, date, models
        self.names = names_in(models, record)
        self.drafts: list[Draft] = []
        self.notes: list[str] = []

    def values(self, pairs: dict[str, Any], analyte: str | None, *, typed: bool = True) -> None:
        tables = self.names.placed(pairs, analyte)
        if typed:
            _refuse_dates(tables.get(CLINICAL, {}), self.names)
        tables = readable(self.models, tables, self.patient, typed=typed)
        for name, own in tables.items():
            row = one_row(self.patient, name, own)
            self.drafts += value_drafts(name, row, {self.patient: self.date}, typed=True)
        if self.models and typed:
            self.notes += names_in(self.models).unknown(tables)

    def table(
        self, source: importing.Source, analyte: str | None, order: str | None, *, dated: bool
    ) -> None:
        """Unless it is `dated` by the user, a table's own date stands."""
        if listed := importing.names_and_values(source, self.patient):
            stem = importing.stem_of(str(source))
            named = analyte or (stem if self.names.is_analyte(stem) else None)
            return self.values(pairs_of(listed), named, typed=False)
        cohort = importing.only(importing.as_cohort(source), self.patient)
        dates, measured = importing.dates_of(cohort, None, order)
        (id_,) = dates
        self.date = self.date if dated else dates[id_] or self.date
        tables = importing.tables_of(measured, analyte, self.names)
        drafts: list[Draft] = []
        if clinical := tables.pop(CLINICAL, None):
            row = pairs_of({str(name): value for name, value in clinical.table.iloc[0].items()})
            known = {name: value for name, value in row.items() if value == value}
            # One sheet alone may hold the features of several analytes.
            self.values(known, CLINICAL if tables else None, typed=False)
            drafts, notes = importing.follow_up_drafts(cohort, {"date_order": order})
            self.notes += notes
        drafts += importing.table_drafts(tables, {id_: self.date})
        self.drafts += (replace(draft, patient=self.patient) for draft in drafts)
        return None

    def note_unread(self) -> None:
        """A table under another name, or with other names for its genes, would change nothing."""
        read = names_in(self.models)
        for draft in self.drafts if self.models else []:
            name = read.analyte(draft.name) if draft.sample else ""
            if draft.sample and not read.spelt(name, draft.sample.layout.columns):
                tables = [table for table, columns in read.columns.items() if columns]
                self.notes.append(
                    f"No loaded model reads any value of this table, stored as {name}. They read "
                    f"{some(tables, 12)}: check its features' names, or give --analyte."
                )

    def report(self, given: str | Path) -> None:
        reports = [("", given)] if isinstance(given, str) else list(self._own_reports(given))
        for source, text in reports:
            self.drafts.append(report_draft(self.patient, text, source, self.date))

    def _own_reports(self, path: Path) -> Iterator[tuple[str, str]]:
        found = read_reports(path)
        if path.suffix.lower() not in (".txt", ".pdf"):  # which are one report, whatever their name
            own = (patient_key(self.patient), "")
            found = [report for report in found if patient_key(report.patient_id) in own]
        if not found:
            raise InputError(f"{path} has no report of {self.patient!r}. Check the id.")
        for report in found:
            if report.problem:
                raise InputError(f"{path}: {report.problem}")
            yield path.name, report.text

    def follow_up(self, *days: str | None) -> None:
        if facts := {name: day for name, day in zip(_FACTS, days, strict=True) if day}:
            self.drafts.append(Draft(self.patient, FOLLOW_UP, text=json.dumps(facts)))


def _refuse_dates(values: dict[str, Any], names: Names) -> None:
    """Stored as a value, `died=2024-05-01` would leave the patient alive.

    A column that the record or a model already has is no such slip.
    """
    for name in values.keys() - names.spelt(CLINICAL, values).keys():
        if option := _DATE_OPTIONS.get(plain(name)):
            raise InputError(f"{name!r} is no measurement. Give the date as --{option}.")


def report_draft(patient: str, text: str, source: str, date: str | None) -> Draft:
    if not 0 < len(text.strip()) <= MAX_CHARACTERS:
        raise InputError(f"A report needs from 1 to {MAX_CHARACTERS:,} characters. Check the text.")
    return Draft(patient, REPORT, source, date, text.encode(errors="replace").decode())
