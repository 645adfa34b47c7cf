"""Appending entries. Only erasure ever removes one."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from moltwin.cohort import CLINICAL, Analyte
from moltwin.cohort.names import plain
from moltwin.errors import some
from moltwin.twins.database import Session
from moltwin.twins.record import FOLLOW_UP, VALUES, Entry, Record, SharedIds, find, read_records
from moltwin.twins.samples import Layout, Sample, digest_of, samples_of
from moltwin.twins.typed import one_row, patient_key

_MOSTLY = 2 / 3


@dataclass(frozen=True, eq=False)
class Draft:
    """An entry that is not yet stored. A report's `name` is no part of what makes it the same."""

    patient: str
    kind: str
    name: str = ""
    date: str | None = None
    text: str = ""
    sample: Sample | None = None
    numbers: bytes | None = None

    @property
    def digest(self) -> bytes:
        parts = [self.kind.encode(), (self.date or "").encode(), self.text.encode()]
        if sample := self.sample:
            parts += [plain(self.name).encode(), sample.layout.digest, sample.numbers.tobytes()]
        return digest_of(*parts)


def value_drafts(
    name: str, analyte: Analyte, dates: dict[str, str | None], *, typed: bool = False
) -> Iterator[Draft]:
    """An empty clinical cell in a table says nothing, but one that was `typed` clears the value."""
    for patient, sample, numbers in samples_of(analyte, clears=typed or name != CLINICAL):
        if typed or sample.texts or (sample.numbers == sample.numbers).any():
            text = json.dumps(sample.texts) if sample.texts else ""
            yield Draft(patient, VALUES, name, dates[patient], text, sample, numbers)


class Journal:
    """Writes drafts within one transaction, and remembers what was new."""

    def __init__(self, session: Session, note: str = "") -> None:
        self.session, self.note = session, note
        self.entries: list[int] = []
        self.changed: dict[int, None] = {}
        self.new_patients = 0
        self._namesakes: dict[int, str] = {}
        self._already_stored: list[bool] = []
        self._patients: dict[str, int] = {}
        self._layouts: dict[bytes, int] = {}

    def append(self, drafts: Iterable[Draft], *, once: bool) -> None:
        """With `once`, skip whatever was ever stored, so that no import undoes a correction."""
        sql, revision = self.session.sql, self.session.revision
        for draft in drafts:
            patient, digest = self._patient(draft.patient), draft.digest
            query = "SELECT 1 FROM entries WHERE patient = ? AND digest = ?"
            stored = once and sql.execute(query, (patient, digest)).fetchone() is not None
            if patient in self._namesakes and draft.kind in (VALUES, FOLLOW_UP):
                self._already_stored.append(stored)
            if stored:
                continue
            layout = self._layout(draft.sample.layout) if draft.sample else None
            about = (patient, revision, draft.kind, draft.name, draft.date, self.note)
            added = sql.execute(
                "INSERT INTO entries VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                (*about, digest, layout, draft.text, draft.numbers),
            )
            self.entries.append(added.lastrowid or 0)
            self.changed[patient] = None

    def refuse_namesakes(self) -> None:
        """Two hospitals may each have a P1. A repeated or updated import is mostly stored."""
        if sum(self._already_stored) < _MOSTLY * len(self._already_stored):
            raise SharedIds(
                f"There are already patients with the ids {some(self._namesakes.values(), 3)}, "
                "and other results. If they are the same people, import it with --same-patients. "
                "If not, give these patients other ids."
            )

    def _patient(self, name: str) -> int:
        if name not in self._patients:
            if (found := find(self.session, name)) is None:
                query = "INSERT INTO patients VALUES (NULL, ?, ?)"
                found = self.session.sql.execute(query, (patient_key(name), name)).lastrowid or 0
                self.new_patients += 1
            elif found not in self.changed:
                self._namesakes[found] = name
            self._patients[name] = found
        return self._patients[name]

    def _layout(self, layout: Layout) -> int:
        if (digest := layout.digest) not in self._layouts:
            sql = self.session.sql
            sql.execute("INSERT OR IGNORE INTO layouts VALUES (NULL, ?, ?)", (digest, layout.text))
            query = sql.execute("SELECT id FROM layouts WHERE digest = ?", (digest,))
            self._layouts[digest] = query.fetchone()[0]
        return self._layouts[digest]


def repeats(draft: Draft, record: Record | None) -> bool:
    """Whether it would change nothing, as when a form is sent twice."""
    if record is None:
        return False
    rivals = [
        entry
        for entry in record.standing(draft.kind)
        if record.day(entry.date) == record.day(draft.date)
        and (not draft.sample or entry.key == plain(draft.name))
    ]
    return any(
        Draft("", e.kind, e.name, e.date, e.text, e.sample).digest == draft.digest
        for e in rivals[-1:]
    )


def keep_corrections(journal: Journal) -> list[str]:
    """Repeat each correction that a newly imported row would undo; return whose they are.

    A file that is updated in one column still has the old mistake in another.
    """
    session, patients = journal.session, []
    query = """SELECT DISTINCT patient FROM entries
        WHERE kind = ? AND patient IN (SELECT value FROM json_each(?))
        GROUP BY patient, name HAVING count(*) > 2"""
    for (id_,) in session.sql.execute(query, (VALUES, json.dumps([*journal.changed]))).fetchall():
        (record,) = read_records(session, [id_])
        for new in (e for e in record.standing(VALUES) if e.revision == session.revision):
            earlier = [
                e for e in record.standing(VALUES) if e.id < new.id and record.corrects(new, e)
            ]
            if kept := _undone(new, earlier):
                row, dates = one_row(record.patient, new.name, kept), {record.patient: new.date}
                drafts = value_drafts(new.name, row, dates, typed=True)
                Journal(session, "An earlier correction, kept").append(drafts, once=False)
                patients.append(record.patient)
    return list(dict.fromkeys(patients))


def _undone(new: Entry, earlier: list[Entry]) -> dict[str, Any]:
    """A correction has fewer values than the row that it corrects."""
    values, *rows = (entry.sample.values() for entry in (new, *earlier) if entry.sample)
    kept = {}
    for name, value in values.items():
        *before, last = [row for row in rows if name in row] or [values]
        if last[name] != value and any(r[name] == value and len(r) > len(last) for r in before):
            kept[name] = np.nan if last[name] is None else last[name]
    return kept


def delete_patient(session: Session, patient: int) -> None:
    """Also the column names that only they had, which could tell who they were."""
    sql = session.sql
    sql.execute("DELETE FROM entries WHERE patient = ?", (patient,))
    sql.execute("DELETE FROM patients WHERE id = ?", (patient,))
    sql.execute(
        "DELETE FROM layouts WHERE id NOT IN (SELECT layout FROM entries WHERE layout NOT NULL)"
    )
    sql.execute("INSERT INTO unscrubbed VALUES (?)", (session.revision,))
