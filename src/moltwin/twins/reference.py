"""The reference patients nearest to one patient, from a sketch of each made in advance.

Distance is between standardised features, weighted by their importance to the model. It is not
between risks: a training patient's own risk has learned their outcome, so neighbours by risk would
only seem to confirm the model.
"""

import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property, lru_cache
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from moltwin.arrays import Floats, Indices, Mask, Singles
from moltwin.errors import InputError
from moltwin.twins.database import Session
from moltwin.twins.hindsight import outcomes, seen_by
from moltwin.twins.reading import Block, Reader
from moltwin.twins.record import REFERENCE, SIMULATED, Record, merged, read_records
from moltwin.twins.remarks import overheard
from moltwin.twins.samples import digest_of
from moltwin.twins.shelf import Recent, Shelved

# Part of the stored format, with the signs in `_projections`.
_DIMENSIONS, _FEWEST, _FURTHEST = 128, 4, 6.0
_CELLS_AT_ONCE, _PATIENTS_AT_ONCE = 10_000_000, 5000


@lru_cache(32)
def _projections(reader: Reader) -> dict[str, Any]:
    """For each analyte, a count sketch in which its heaviest features never share a place."""
    found = {}
    for name, rows in reader.rows.items():
        weights = reader.weights[rows]
        room = _DIMENSIONS if len(reader.weights) <= _DIMENSIONS else _DIMENSIONS * weights.sum()
        size = min(len(weights), max(_FEWEST, round(room)))
        order = np.argsort(-weights, kind="stable")
        signs = np.random.RandomState(0).choice([-1, 1], len(order))  # a stream that never changes
        cells: Any = (signs * np.sqrt(weights[order]), (np.arange(len(order)) % size, order))
        found[name] = sparse.csr_array(cells, shape=(size, len(order)), dtype=np.float32)
    return found


def _sketch(reader: Reader, name: str, values: Singles) -> Singles:
    return np.asarray(_projections(reader)[name] @ values.clip(-_FURTHEST, _FURTHEST))


@dataclass(frozen=True, eq=False)
class Index:
    """The last axis of each array is the patients. `events` is NaN for one with no outcome."""

    patients: Indices
    sketches: NDArray[Any]
    present: Mask
    months: Floats
    events: Floats
    trained: Mask

    def take(self, rows: Indices | Mask) -> Self:
        return type(self)(*(getattr(self, f.name)[..., rows] for f in fields(self)))

    def packed(self) -> bytes:
        buffer = io.BytesIO()
        for each in fields(self):
            array = getattr(self, each.name)
            np.save(buffer, array.astype(np.float16) if each.name == "sketches" else array)
        return buffer.getvalue()

    @classmethod
    def of(cls, blobs: Sequence[bytes]) -> Self:
        """A patient's last row stands."""
        parts = [[np.load(buffer) for _ in fields(cls)] for buffer in map(io.BytesIO, blobs)]
        arrays = [np.concatenate(own, axis=-1) for own in zip(*parts, strict=True)]
        arrays[1] = arrays[1].astype(np.float32)
        whole, patients = cls(*arrays), arrays[0]
        last = len(patients) - 1 - np.unique(patients[::-1], return_index=True)[1]
        return whole if len(last) == len(patients) else whole.take(last)

    @cached_property
    def _lengths(self) -> dict[str, Singles]:
        return {}

    def distances(self, reader: Reader, blocks: Mapping[str, Block]) -> Floats:
        """Over the patient's analytes. One that a reference patient lacks is as far as usual."""
        total, start = np.zeros(len(self.patients), np.float32), 0
        for has, (name, projection) in zip(self.present, _projections(reader).items(), strict=True):
            theirs = self.sketches[start : (start := start + projection.shape[0])]
            if blocks[name].present:
                if name not in self._lengths:
                    usual = np.float32(reader.weights[reader.rows[name]].sum())
                    self._lengths[name] = np.where(
                        has, np.einsum("ij,ij->j", theirs, theirs), usual
                    )
                own = _sketch(reader, name, blocks[name].values)[:, 0]
                total += self._lengths[name] - 2 * own @ theirs + own @ own
        return np.asarray(np.sqrt(total.clip(min=0)), dtype=float)


_INDEXES = Recent[Index](8)


def index_of(session: Session, shelved: Shelved) -> Index | None:
    def column(name: str) -> list[bytes]:
        query = f"SELECT {name} FROM sketches WHERE model = ? AND revision <= ? ORDER BY id"
        return [row[0] for row in session.sql.execute(query, (shelved.id, session.revision))]

    digests = column("digest")
    if not digests:
        return None
    return _INDEXES.get((shelved.digest, *digests), lambda: Index.of(column("content")))


@dataclass(frozen=True)
class Sketches:
    """Of those who are, or were, in the reference cohort, as they stood at `revision`."""

    reader: Reader
    revision: int
    parts: list[bytes]
    unread: dict[str, str]

    @classmethod
    def of(cls, session: Session, reader: Reader, ids: Sequence[int] | None = None) -> Self:
        if ids is None:
            query = "SELECT DISTINCT patient FROM entries WHERE kind = ? ORDER BY patient"
            ids = [patient for (patient,) in session.sql.execute(query, (REFERENCE,))]
        found = cls(reader, session.revision, [], {})
        width = sum(map(len, reader.needs.values())) + 1
        step = min(max(_CELLS_AT_ONCE // width, 1), _PATIENTS_AT_ONCE)
        for start in range(0, len(ids) * bool(reader.rows), step):
            records = read_records(session, ids[start : start + step])
            if records := [r for r in records if any(e.kind == REFERENCE for e in r.entries)]:
                with overheard():
                    found.parts.append(_indexed(reader, records, found.unread).packed())
        return found

    def store(self, session: Session, shelved: Shelved) -> list[str]:
        """Allowing for whoever has been changed or erased since they were made. Returns notes."""
        parts, sql = self.parts, session.sql
        if self.revision < session.revision - 1:
            query = "SELECT patient, max(revision) > ? FROM entries GROUP BY patient"
            changed = dict(sql.execute(query, (self.revision,)))
            same = [patient for patient in changed if not changed[patient]]
            indexes = (Index.of([part]) for part in parts)
            parts = [index.take(np.isin(index.patients, same)).packed() for index in indexes]
            parts += self.of(session, self.reader, [p for p in changed if changed[p]]).parts
        rows = [(shelved.id, session.revision, digest_of(part), part) for part in parts]
        sql.executemany("INSERT INTO sketches VALUES (NULL, ?, ?, ?, ?)", rows)
        unused = "Model {!r} compares reference patients without {}. {}"
        return [unused.format(shelved.name, name, why) for name, why in self.unread.items()]


def baseline(record: Record) -> dict[str, Any]:
    """The values up to the date of the import that made them a reference patient."""
    last = record.joined
    return merged(entry for entry in record.results() if record.day(entry.date) <= last)


def _indexed(reader: Reader, records: list[Record], notes: dict[str, str]) -> Index:
    people = {record.patient: baseline(record) for record in records}
    sketches, present = [], []
    for name in reader.rows:
        try:
            values, has = reader.many(name, people)
        except InputError as error:
            notes.setdefault(name, str(error))
            values, has = reader.many(name, {patient: {} for patient in people})
        sketches.append(_sketch(reader, name, values))
        present.append(has)
    months, events = outcomes(reader, records, people)
    events[[not _is_comparable(record, reader) for record in records]] = np.nan
    ids = np.array([record.id for record in records], dtype=np.int64)
    trained = seen_by(reader.model, people)[0]
    return Index(ids, np.concatenate(sketches), np.array(present), months, events, trained)


def _is_comparable(record: Record, reader: Reader) -> bool:
    """Having tried the demo must not put invented outcomes beside a real model's prediction."""
    simulated = reader.model.details.get("simulated")
    return any(simulated or entry.text != SIMULATED for entry in record.standing(REFERENCE))


def remove_from_indexes(session: Session, patient: int) -> None:
    """From those of every version, past ones too."""
    sql = session.sql
    for (id_,) in sql.execute("SELECT id FROM sketches").fetchall():
        index = Index.of(
            sql.execute("SELECT content FROM sketches WHERE id = ?", (id_,)).fetchone()
        )
        if (index.patients == patient).any():
            content = index.take(index.patients != patient).packed()
            query = "UPDATE sketches SET digest = ?, content = ? WHERE id = ?"
            sql.execute(query, (digest_of(content), content, id_))
    _INDEXES.clear()
