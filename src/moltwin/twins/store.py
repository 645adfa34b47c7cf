"""`TwinStore`: the patients and models of one workspace."""

import datetime as dt
import json
import math
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, Unpack

from moltwin.cohort import CLINICAL, Question
from moltwin.cohort.question import listed
from moltwin.errors import InputError, some
from moltwin.pathology.sources import Paths, read_reports
from moltwin.prognosis.model import Model
from moltwin.saved import load
from moltwin.storage.tables import to_json
from moltwin.twins import catalogue, importing, reference, shelf, typed
from moltwin.twins.adding import Addition, report_draft
from moltwin.twins.browsing import page_of
from moltwin.twins.database import Database, Session
from moltwin.twins.journal import Draft, Journal, delete_patient, keep_corrections, repeats
from moltwin.twins.reading import reader_of
from moltwin.twins.record import REFERENCE, SIMULATED, WITHDRAWAL, find, record_of
from moltwin.twins.result import Predictions, Receipt, Twin
from moltwin.twins.typed import Day, Values
from moltwin.twins.view import LISTED_VALUES, Viewing, names_in, opened
from moltwin.validation.result import Validation
from moltwin.validation.summaries import read_validation
from moltwin.version import __version__

AsOf = int | str | dt.datetime | None

EXPORT_VERSION = 1
_LONGEST_MONTHS = 1200


class TwinStore:
    """Patients' records and the models that read them, in `WORKSPACE/twins.sqlite`.

    Any number of threads and processes may use it at once. A write that has returned is on the
    disk. Nothing is overwritten, so `as_of` gives the store as it was at any revision or time.
    """

    def __init__(self, workspace: str | Path) -> None:
        self.workspace = Path(workspace).expanduser().resolve()
        if self.workspace.is_file():
            raise InputError(f"{workspace} is a file. Give --workspace a folder.")
        self._database = Database(self.workspace / "twins.sqlite")

    def __repr__(self) -> str:
        return f"TwinStore({str(self.workspace)!r})"

    def __reduce__(self) -> tuple[type, tuple[Path]]:
        return type(self), (self.workspace,)

    def add(
        self,
        patient: str,
        values: Values | None = None,
        *,
        analyte: str | None = None,
        table: importing.Source | None = None,
        report: str | Path | None = None,
        date: Day = None,
        time_zero: Day = None,
        last_contact: Day = None,
        died: Day = None,
        date_order: str | None = None,
        note: str = "",
    ) -> Receipt:
        """Append to a record, or start one. To correct a value, add it again with the same date.

        Parameters
        ----------
        values
            A mapping, or texts such as `age=61` and `rna.KRAS=7.2`. An empty value clears one.
        analyte
            That of the values or the table, where their names do not tell.
        table
            A file, folder, data frame or cohort, of which this patient's rows are taken.
        report
            A pathology report's text or, as a `Path`, its file.
        date
            When they were measured, or `baseline` for time zero. By default it is today, or time
            zero for a new patient who is given one.
        """
        patient, pairs = typed.checked_name("patient's id", patient), typed.pairs_of(values)
        baseline = str(date).strip().casefold() == typed.BASELINE
        day = None if baseline else typed.checked_day("date", date or "today", date_order)
        facts = {"time zero": time_zero, "last contact": last_contact, "date of death": died}
        days = [typed.checked_day(name, own, date_order) for name, own in facts.items()]
        with self._database.reading() as session:
            known = record_of(session, patient) if find(session, patient) else None
            if days[0] and not (date or known):  # today would claim that they are alive today
                day = None
            addition = Addition(patient, day, opened(session, shelf.in_use(session)), known)
        if table is not None:
            addition.table(table, analyte, date_order, dated=bool(date))
            addition.note_unread()
        if pairs:
            addition.values(pairs, analyte)
        if report:
            addition.report(report)
        addition.follow_up(*days)
        if not addition.drafts:
            raise InputError("There is nothing to add. Give values, a table, a report or a date.")
        with self._database.writing() as session:
            known = record_of(session, patient) if find(session, patient) else None
            journal = Journal(session, typed.checked_text("note", note))
            journal.append((d for d in addition.drafts if not repeats(d, known)), once=False)
            record = record_of(session, patient)
            if any(days):
                record.follow_up.check()
            # A later result leaves a reference patient's baseline as it was.
            early = any((draft.date or "") <= record.joined for draft in addition.drafts)
            moved = early and bool(record.standing(REFERENCE))
            return _finished(journal, addition.notes, index=moved)

    def withdraw(self, patient: str, entry: int, *, note: str = "") -> Receipt:
        """Strike out an entry, such as one with the wrong date. It stays in the past."""
        with self._database.writing() as session:
            record = record_of(session, typed.checked_name("patient's id", patient))
            if not any(e.id == entry and e.kind != WITHDRAWAL for e in record.entries):
                raise InputError(f"{record.patient!r} has no entry {entry}. See their record.")
            journal = Journal(session, typed.checked_text("note", note))
            journal.append([Draft(record.patient, WITHDRAWAL, text=str(entry))], once=True)
            return _finished(journal, [])

    def import_cohort(
        self,
        cohort: importing.Source,
        *,
        analyte: str | None = None,
        date: Day = None,
        reports: Paths | None = None,
        reference: bool = True,
        same_patients: bool = False,
        **question: Unpack[Question],
    ) -> Receipt:
        """Store every patient's values and overall survival. What is already there is skipped.

        Parameters
        ----------
        analyte
            The one table to take, or the name of a lone table.
        date
            When the values were measured, or a clinical column of dates; by default, at time zero.
        reports
            Files or folders of pathology reports. Those of other patients are left out.
        reference
            Whether these patients may be shown as similar to others.
        same_patients
            Whether stored patients with these ids are the same people. It need not be said when
            most of what the cohort has of them is already stored.
        question
            `where`, and the options that read the follow-up, such as `time` and `start`.
        """
        cohort = importing.as_cohort(cohort)
        cohort = cohort.where(question.get("where"))
        ids = typed.keyed(cohort.patients)
        order = cohort.asked(question).get("date_order")
        dates, measured = importing.dates_of(cohort, date, order)
        with self._database.reading() as session:
            names = names_in(opened(session, shelf.in_use(session)))
        tables = importing.tables_of(measured, analyte, names)
        drafts, notes = (
            importing.follow_up_drafts(cohort, question) if CLINICAL in tables else ([], [])
        )
        found = read_reports(reports) if reports else []
        own = [
            (ids.get(typed.patient_key(r.patient_id)), r)
            for r in found
            if not r.problem and r.text.strip()
        ]
        texts = [report_draft(i, r.text, Path(r.source).name, dates[i]) for i, r in own if i]
        if left := len(found) - len(texts):
            notes.append(f"{left} reports are unreadable or of other patients, and are left out.")
        if reference:
            mark = SIMULATED if cohort.simulated else ""
            drafts += (Draft(id_, REFERENCE, date=day, text=mark) for id_, day in dates.items())
        with self._database.writing() as session:
            session.sql.execute("PRAGMA cache_size = -100000")
            journal = Journal(session)
            journal.append(importing.table_drafts(tables, dates), once=True)
            if kept := keep_corrections(journal):
                notes.append(f"For {some(kept)}, earlier corrections stand over the files' values.")
            journal.append([*texts, *drafts], once=True)
            if not same_patients:
                journal.refuse_namesakes()
            return _finished(journal, notes)

    def load_model(
        self,
        model: Any,
        name: str | None = None,
        *,
        validations: Sequence[str | Path | Validation] = (),
    ) -> dict[str, Any]:
        """Keep a copy of a model or its file, as the next version of `name`; return its listing.

        `validations` are results of `validate` for a risk model, or their folders.
        """
        if isinstance(model, str | Path):
            path, model = Path(model).resolve(), load(model)
            name = name or (path.parent.name if path.stem == "model" else path.stem)
        if type(model) not in catalogue.KINDS:
            raise InputError("Give a model of risk, subtype, stage or benefit, or its .mtw file.")
        name = typed.checked_name("model's name", name or catalogue.KINDS[type(model)])
        if "@" in name or "," in name:
            raise InputError(f"A model cannot be called {name!r}. Give a --name without @ or ,.")
        if validations and not isinstance(model, Model):
            raise InputError("Only a risk model keeps validations. Load this one without.")
        summaries = [read_validation(each, model).model_dump_json() for each in validations]
        content = shelf.file_of(model)
        with self._database.reading() as session:  # slow, so not while others wait to write
            sketches = None
            if isinstance(model, Model) and not shelf.holds(session, name, content):
                sketches = reference.Sketches.of(session, reader_of(model))
        with self._database.writing() as session:
            shelved, is_new = shelf.shelve(session, name, content)
            rows = [(shelved.id, session.revision, summary) for summary in summaries]
            session.sql.executemany("INSERT OR IGNORE INTO validations VALUES (?, ?, ?)", rows)
            notes = []
            if is_new and isinstance(model, Model):
                sketches = sketches or reference.Sketches.of(session, reader_of(model))
                notes = sketches.store(session, shelved)
            return _plain(catalogue.described(session, shelved) | {"notes": notes})

    def unload_model(self, name: str) -> None:
        """Stop showing a model. Its versions stay, for past predictions."""
        with self._database.writing() as session:
            (shelved,) = shelf.in_use(session, [typed.checked_name("model's name", name)])
            if not shelved.active:
                raise InputError(f"{name} is not in use, so it cannot be unloaded.")
            shelf.unload(session, shelved.name)

    def model(self, name: str) -> Any:
        """The model in use under that name or, as `os@2`, a version of it."""
        with self._database.reading() as session:
            (shelved,) = shelf.in_use(session, [typed.checked_name("model's name", name)])
            return shelved.open(session)

    def models(self, *, past: bool = False) -> list[dict[str, Any]]:
        """Those in use or, with `past`, every version; each with its performance."""
        with self._database.reading() as session:
            found = shelf.versions(session) if past else shelf.in_use(session)
            return [_plain(catalogue.described(session, each)) for each in found]

    def patients(self, search: str = "", *, offset: int = 0, limit: int = 50) -> dict[str, Any]:
        """The `total` whose ids contain `search`, and a page of those `patients`, by id."""
        with self._database.reading() as session:
            return page_of(session, typed.checked_text("search", search), offset, limit)

    def stored(self, patients: Iterable[str]) -> list[str]:
        """Those of these ids that have a record."""
        with self._database.reading() as session:
            return [id_ for id_ in patients if find(session, typed.checked_name("id", id_))]

    def features(self) -> dict[str, dict[str, list[str]]]:
        """By analyte, what the loaded models read that is few enough to type, with categories."""
        with self._database.reading() as session:
            return catalogue.typeable(opened(session, shelf.in_use(session)))

    def entries(self, patient: str) -> list[dict[str, Any]]:
        """A record, in the order of recording. A wide table's values are only counted."""
        with self._database.reading() as session:
            record = record_of(session, typed.checked_name("patient's id", patient))
        return [record.listed(entry, most_values=LISTED_VALUES) for entry in record.entries]

    def predict(
        self,
        patient: str,
        date: Day = None,
        *,
        month: float | None = None,
        as_of: AsOf = None,
        models: str | Sequence[str] | None = None,
        date_order: str | None = None,
    ) -> Predictions:
        """The risk models' numbers alone, as `show` gives them, but more quickly."""
        with self._database.reading(typed.checked_as_of(as_of)) as session:
            return _viewing(session, patient, date, month, models, date_order).predictions()

    def show(
        self,
        patient: str,
        date: Day = None,
        *,
        month: float | None = None,
        what_if: Values | None = None,
        as_of: AsOf = None,
        models: str | Sequence[str] | None = None,
        date_order: str | None = None,
    ) -> Twin:
        """Every loaded model's view of a patient, from the results up to a date.

        Parameters
        ----------
        date, month
            A date, or else the months since time zero. By default, the record's latest date.
        what_if
            Values to suppose, as `add` takes them. They are not stored.
        as_of
            A revision or a time: use only the entries and model versions recorded by then.
        models
            Only these, as `os` or, for a version, `os@2`.
        """
        with self._database.reading(typed.checked_as_of(as_of)) as session:
            return _viewing(session, patient, date, month, models, date_order).twin(what_if)

    def export(self, patient: str) -> dict[str, Any]:
        """All that is stored of a patient, with every value, correction and withdrawal."""
        with self._database.reading() as session:
            record = record_of(session, typed.checked_name("patient's id", patient))
        return {
            "format": "moltwin-patient",
            "version": EXPORT_VERSION,
            "written_by": __version__,
            "patient": record.patient,
            "follow_up": asdict(record.follow_up),
            "entries": [record.listed(entry, most_values=math.inf) for entry in record.entries],
        }

    def erase(self, patient: str) -> int:
        """Remove every trace of a patient from the store, for good; return how many entries."""
        with self._database.writing() as session:
            record = record_of(session, typed.checked_name("patient's id", patient))
            reference.remove_from_indexes(session, record.id)
            delete_patient(session, record.id)
        self._database.scrub()
        return len(record.entries)


def _plain(content: dict[str, Any]) -> dict[str, Any]:
    return dict(json.loads(to_json(content)))


def _viewing(
    session: Session,
    patient: str,
    date: Day,
    month: float | None,
    models: str | Sequence[str] | None,
    order: str | None,
) -> Viewing:
    on = typed.checked_day("date", date, order, future=True)
    if month is not None and (on or not 0 <= month <= _LONGEST_MONTHS):
        raise InputError(f"Give either a date, or a month from 0 to {_LONGEST_MONTHS:,}.")
    record = record_of(session, typed.checked_name("patient's id", patient))
    names = [typed.checked_name("model's name", name) for name in listed(models)]
    return Viewing(session, record, on, month, names)


def _indexed(session: Session, ids: list[int]) -> list[str]:
    notes = []
    for shelved in shelf.in_use(session) if ids else []:
        for model in opened(session, [shelved]):
            if isinstance(model, Model):
                sketches = reference.Sketches.of(session, reader_of(model), ids)
                notes += sketches.store(session, shelved)
    return notes


def _finished(journal: Journal, notes: list[str], *, index: bool = True) -> Receipt:
    session, changed = journal.session, list(journal.changed)
    if index:
        notes = notes + _indexed(session, changed)
    revision = session.revision - (not changed)
    return Receipt(revision, len(journal.entries), len(changed), journal.new_patients, notes)
