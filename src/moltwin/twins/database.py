"""The SQLite file: its schema, its upgrades, and transactions that are safe to share."""

import logging
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from moltwin.errors import InputError

log = logging.getLogger(__name__)

APPLICATION_ID = 0x4D54574E  # MTWN
# Step k takes a database of version k to version k + 1. Never edit a released step: add one.
MIGRATIONS: list[str] = [
    """
    CREATE TABLE revisions (id INTEGER PRIMARY KEY, recorded TEXT NOT NULL);
    CREATE TABLE patients (id INTEGER PRIMARY KEY, key TEXT NOT NULL UNIQUE, name TEXT NOT NULL);
    CREATE TABLE layouts (
        id INTEGER PRIMARY KEY, digest BLOB NOT NULL UNIQUE, about TEXT NOT NULL
    );
    CREATE TABLE entries (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        patient INTEGER NOT NULL REFERENCES patients,
        revision INTEGER NOT NULL REFERENCES revisions,
        kind TEXT NOT NULL, name TEXT NOT NULL, date TEXT, note TEXT NOT NULL,
        digest BLOB NOT NULL, layout INTEGER REFERENCES layouts, text TEXT NOT NULL, numbers BLOB
    );
    CREATE INDEX entries_by_patient ON entries (patient, digest);
    CREATE TABLE models (
        id INTEGER PRIMARY KEY, revision INTEGER NOT NULL REFERENCES revisions,
        name TEXT NOT NULL, version INTEGER NOT NULL, digest TEXT NOT NULL,
        unloaded INTEGER REFERENCES revisions, content BLOB NOT NULL, UNIQUE (name, version)
    );
    CREATE TABLE validations (
        model INTEGER NOT NULL REFERENCES models, revision INTEGER NOT NULL REFERENCES revisions,
        summary TEXT NOT NULL, UNIQUE (model, summary)
    );
    CREATE TABLE sketches (
        id INTEGER PRIMARY KEY, model INTEGER NOT NULL REFERENCES models,
        revision INTEGER NOT NULL REFERENCES revisions, digest BLOB NOT NULL, content BLOB NOT NULL
    );
    CREATE TABLE unscrubbed (revision INTEGER PRIMARY KEY)
    """,
]

_WAIT_SECONDS, _SPELL_SECONDS, _QUIET_SPELLS = 300.0, 1.0, 3
_OPENING = threading.Lock()  # closing a file drops the locks that other threads hold on it


class Busy(InputError):
    """Another program kept the store to itself for too long."""


def stamp(moment: datetime) -> str:
    """In UTC, and so that texts sort as times do."""
    return moment.astimezone(UTC).isoformat(timespec="microseconds").replace("+00:00", "Z")


@dataclass(frozen=True)
class Session:
    """A transaction, which sees the store as it was at `revision`."""

    sql: sqlite3.Connection
    revision: int
    recorded: str


class Database:
    """Each transaction has its own connection, so there is nothing to close or to hand on."""

    def __init__(self, path: Path) -> None:
        self.path, self._writing = path, threading.Lock()
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with _OPENING, suppress(FileExistsError):
            path.touch(mode=0o600, exist_ok=False)  # SQLite gives its log the same mode
        with self._connected() as sql:
            if self._version(sql) < len(MIGRATIONS):
                self._upgrade(sql)
            unfinished = sql.execute("SELECT 1 FROM unscrubbed").fetchone()
        if unfinished:
            self.scrub()

    def _version(self, sql: sqlite3.Connection) -> int:
        owner, version, tables = sql.execute(
            "SELECT *, (SELECT count(*) FROM sqlite_master) "
            "FROM pragma_application_id, pragma_user_version"
        ).fetchone()
        if tables and owner != APPLICATION_ID:
            raise InputError(f"{self.path} is not a twin store. Choose another workspace.")
        if version > len(MIGRATIONS):
            raise InputError(
                f"{self.path} has schema version {version}, and this moltwin reads up to "
                f"{len(MIGRATIONS)}. Upgrade moltwin."
            )
        return int(version)

    def _upgrade(self, sql: sqlite3.Connection) -> None:
        for _ in range(500):  # SQLite does not wait its turn for this one
            with suppress(sqlite3.OperationalError):
                sql.execute("PRAGMA journal_mode = WAL")
                break
            time.sleep(0.01)
        sql.execute("BEGIN IMMEDIATE")
        for step in MIGRATIONS[self._version(sql) :]:
            for statement in step.split(";"):
                sql.execute(statement)
        sql.execute(f"PRAGMA application_id = {APPLICATION_ID}")
        sql.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")
        sql.execute("COMMIT")

    @contextmanager
    def _connected(self) -> Iterator[sqlite3.Connection]:
        address = f"{self.path.as_uri()}?mode=rw"
        try:
            with closing(
                sqlite3.connect(address, _WAIT_SECONDS, isolation_level=None, uri=True)
            ) as sql:
                sql.executescript("PRAGMA synchronous = FULL; PRAGMA secure_delete = ON")
                yield sql
        except sqlite3.OperationalError as error:
            raise OSError(f"{self.path}: {error}.") from error
        except sqlite3.DatabaseError as error:
            if type(error) is not sqlite3.DatabaseError:
                raise
            raise InputError(
                f"{self.path} is damaged or not a twin store ({error}). Restore it from a copy."
            ) from error

    @contextmanager
    def reading(self, as_of: int | datetime | None = None) -> Iterator[Session]:
        """`as_of` is a revision, or a time at which to take the latest."""
        with self._connected() as sql:
            sql.execute("BEGIN")
            session = _latest(sql)
            if isinstance(as_of, datetime):
                session = _latest(sql, "recorded <= ?", stamp(as_of))
            elif as_of is not None:
                if not 1 <= as_of <= session.revision:
                    raise InputError(
                        f"There is no revision {as_of}; the last is {session.revision}."
                    )
                session = _latest(sql, "id <= ?", as_of)
            yield session

    @contextmanager
    def writing(self) -> Iterator[Session]:
        """A new revision: all of it or none, and on the disk once the block has ended."""
        with self._writing, self._connected() as sql:
            _take_turn(sql)
            self._version(sql)
            last = _latest(sql)
            now = max(stamp(datetime.now(UTC)), last.recorded)  # a clock can be set back
            yield Session(sql, last.revision + 1, now)
            if sql.total_changes:
                sql.execute("INSERT INTO revisions VALUES (?, ?)", (last.revision + 1, now))
                sql.execute("COMMIT")

    def scrub(self) -> None:
        """Rewrite the file and empty its log, since moved rows leave copies in both."""
        with self._writing, self._connected() as sql:
            due = sql.execute("SELECT revision FROM unscrubbed").fetchall()
            sql.execute("VACUUM")
            end = time.monotonic() + _WAIT_SECONDS
            while sql.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                if time.monotonic() > end:
                    raise OSError(
                        f"Another program is reading {self.path}, so erased data may remain in its "
                        "log. Close that program; the next twin command finishes the erasure."
                    )
                time.sleep(0.01)
            sql.executemany("DELETE FROM unscrubbed WHERE revision = ?", due)


def _take_turn(sql: sqlite3.Connection) -> None:
    """Begin to write. The wait is in short spells, as Ctrl-C cannot stop SQLite's own."""
    sql.execute(f"PRAGMA busy_timeout = {_SPELL_SECONDS * 1000:.0f}")
    for spell in range(round(_WAIT_SECONDS / _SPELL_SECONDS)):
        if spell == _QUIET_SPELLS:
            log.warning("Waiting for another write to the twin store, such as an import.")
        try:
            sql.execute("BEGIN IMMEDIATE")
            return
        except sqlite3.OperationalError as error:
            if not error.sqlite_errorname.startswith("SQLITE_BUSY"):
                raise
    raise Busy(
        "Another program is still writing to the twin store, as in a large import. Nothing was "
        "changed. Try again once it has finished."
    )


def _latest(sql: sqlite3.Connection, condition: str = "1", *values: object) -> Session:
    query = f"SELECT id, recorded FROM revisions WHERE {condition} ORDER BY id DESC LIMIT 1"
    return Session(sql, *(sql.execute(query, values).fetchone() or (0, "")))
