"""A patient's entries as they were known at one revision, and what they amount to."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from moltwin.cohort.names import plain
from moltwin.errors import InputError
from moltwin.twins.database import Session
from moltwin.twins.samples import Layout, Sample, unpacked
from moltwin.twins.timeline import FollowUp
from moltwin.twins.typed import patient_key

VALUES, REPORT, FOLLOW_UP = "values", "report", "follow_up"
REFERENCE, WITHDRAWAL = "reference", "withdrawal"
SIMULATED = "simulated"  # the text of a simulated patient's reference entry


class UnknownPatient(InputError):
    """No patient has that id."""


class SharedIds(InputError):
    """A cohort has ids that are stored, and may be other people's."""


@dataclass(frozen=True, eq=False)
class Entry:
    """`name` is the analyte, or where a report came from. No `date` means at time zero."""

    id: int
    revision: int
    recorded: str
    kind: str
    name: str
    date: str | None
    note: str
    text: str
    sample: Sample | None

    @cached_property
    def key(self) -> str:
        return plain(self.name)


@dataclass(frozen=True, eq=False)
class Record:
    id: int
    patient: str
    entries: list[Entry]

    @cached_property
    def withdrawn(self) -> set[int]:
        return {int(entry.text) for entry in self.entries if entry.kind == WITHDRAWAL}

    def standing(self, *kinds: str) -> list[Entry]:
        """In the order in which they were recorded."""
        return [e for e in self.entries if e.kind in kinds and e.id not in self.withdrawn]

    def day(self, date: str | None) -> str:
        """A date that sorts. No date is time zero or, if that is unknown, before all others."""
        return date or self.follow_up.time_zero or ""

    def results(self, on: str | None = None) -> list[Entry]:
        """Values and reports up to a date, in order of date. A correction follows its original."""
        found = [e for e in self.standing(VALUES, REPORT) if not on or self.day(e.date) <= on]
        return sorted(found, key=lambda entry: self.day(entry.date))

    def corrects(self, later: Entry, earlier: Entry) -> bool:
        """Whether one gives a value that the other gave for the same date."""
        same = later.key == earlier.key and self.day(later.date) == self.day(earlier.date)
        if not (same and later.sample and earlier.sample):
            return False
        given = earlier.sample.layout.index[earlier.sample.known]
        return bool(later.sample.layout.index.isin(given).any())

    @property
    def joined(self) -> str:
        """The date of the import that made them a reference patient."""
        return max((self.day(e.date) for e in self.standing(REFERENCE)), default=self.day(None))

    @cached_property
    def follow_up(self) -> FollowUp:
        facts: dict[str, Any] = {}
        for entry in self.standing(FOLLOW_UP):
            facts |= json.loads(entry.text)
        return FollowUp.of(facts, [entry.date for entry in self.standing(VALUES, REPORT)])

    def listed(self, entry: Entry, *, most_values: float) -> dict[str, Any]:
        """An entry in plain values. One with more than `most_values` gives only their count."""
        names = ("id", "revision", "recorded", "kind", "name", "date", "note")
        row = {name: getattr(entry, name) for name in names}
        row["withdrawn"] = entry.id in self.withdrawn
        if sample := entry.sample:
            row["count"] = int(sample.known.sum())
            if len(sample.numbers) <= most_values:
                row["values"] = sample.values()
        elif entry.kind == REPORT:
            row["text"] = entry.text
        elif entry.kind == FOLLOW_UP:
            row["values"] = json.loads(entry.text)
        elif entry.kind == WITHDRAWAL:
            row["withdraws"] = int(entry.text)
        return row


def merged(entries: Iterable[Entry], earlier: Mapping[str, Sample] = {}) -> dict[str, Sample]:
    """The latest value of each feature, by analyte."""
    samples = dict(earlier)
    for entry in entries:
        if sample := entry.sample:
            samples[entry.key] = samples[entry.key].then(sample) if entry.key in samples else sample
    return samples


def find(session: Session, patient: str) -> int | None:
    query = "SELECT id FROM patients WHERE key = ?"
    row = session.sql.execute(query, (patient_key(patient),)).fetchone()
    return int(row[0]) if row else None


def record_of(session: Session, patient: str) -> Record:
    found = find(session, patient)
    if found is None:
        raise UnknownPatient(
            f"There is no patient {patient!r} in this workspace. Check the id, or add them first."
        )
    if not (records := read_records(session, [found])):
        raise UnknownPatient(
            f"Nothing had been recorded of {patient!r} by then. Give a later time."
        )
    return records[0]


def read_records(session: Session, ids: Sequence[int], *, values: bool = True) -> list[Record]:
    """In the order of `ids`, without those of whom nothing was yet known."""
    rows = session.sql.execute(
        f"""SELECT p.id, p.name, e.layout, {"e.numbers" if values else "NULL"},
            e.id, e.revision, coalesce(r.recorded, ?), e.kind, e.name, e.date, e.note, e.text
        FROM json_each(?) AS wanted CROSS JOIN patients AS p ON p.id = wanted.value
        CROSS JOIN entries AS e ON e.patient = p.id LEFT JOIN revisions AS r ON r.id = e.revision
        WHERE e.revision <= ?""",
        (session.recorded, json.dumps(list(ids)), session.revision),
    )
    records: dict[int, Record] = {}
    layouts: dict[int, Layout] = {}
    for id_, patient, layout, numbers, *rest in rows:
        sample = None
        if numbers is not None:
            if layout not in layouts:
                query = session.sql.execute("SELECT about FROM layouts WHERE id = ?", (layout,))
                layouts[layout] = Layout(**json.loads(query.fetchone()[0]))
            texts = json.loads(rest[-1]) if rest[-1] else {}
            sample = Sample(layouts[layout], unpacked(numbers), texts)
        if id_ not in records:
            records[id_] = Record(id_, patient, [])
        fields: list[Any] = [*rest, sample]
        records[id_].entries.append(Entry(*fields))
    for record in records.values():
        record.entries.sort(key=lambda entry: entry.id)
    return [records[id_] for id_ in ids if id_ in records]
