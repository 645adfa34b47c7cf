"""The models of a workspace. Each version is a copy of its file that never changes."""

import hashlib
import json
import tempfile
import threading
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

from moltwin.errors import InputError, unknown_name
from moltwin.saved import load
from moltwin.twins.database import Session

T = TypeVar("T")


class Recent(Generic[T]):
    """The last few things that were slow to make, shared by all threads."""

    def __init__(self, size: int) -> None:
        self._size, self._lock, self._kept = size, threading.Lock(), dict[Hashable, T]()

    def get(self, key: Hashable, make: Callable[[], T]) -> T:
        with self._lock:
            self._kept[key] = found = self._kept.pop(key) if key in self._kept else make()
            if len(self._kept) > self._size:
                del self._kept[next(iter(self._kept))]
            return found

    def clear(self) -> None:
        with self._lock:
            self._kept.clear()


_OPENED = Recent[Any](32)


@dataclass(frozen=True)
class Shelved:
    id: int
    name: str
    version: int
    digest: str
    loaded: str
    active: bool

    def open(self, session: Session) -> Any:
        def read() -> Any:
            query = session.sql.execute("SELECT content FROM models WHERE id = ?", (self.id,))
            with tempfile.TemporaryDirectory() as folder:
                (path := Path(folder, "model.mtw")).write_bytes(query.fetchone()[0])
                try:
                    return load(path)
                except InputError as error:
                    own = f"The stored copy of {self.name}@{self.version}"
                    raise InputError(str(error).replace(str(path), own)) from None

        return _OPENED.get(self.digest, read)

    def validations(self, session: Session) -> list[dict[str, Any]]:
        query = "SELECT summary FROM validations WHERE model = ? AND revision <= ? ORDER BY rowid"
        return [json.loads(s) for (s,) in session.sql.execute(query, (self.id, session.revision))]


def versions(session: Session) -> list[Shelved]:
    """All that had been loaded by the session's revision, the oldest first."""
    rows = session.sql.execute(
        """SELECT m.id, name, version, digest, coalesce(recorded, :now), unloaded
        FROM models AS m LEFT JOIN revisions AS r ON r.id = m.revision
        WHERE m.revision <= :revision ORDER BY m.id""",
        {"now": session.recorded, "revision": session.revision},
    )
    return [
        Shelved(id_, name, version, digest, loaded, not gone or gone > session.revision)
        for id_, name, version, digest, loaded, gone in rows
    ]


def in_use(session: Session, names: Sequence[str] = ()) -> list[Shelved]:
    """In the order in which their names were first loaded, or those named, as `os` or `os@2`."""
    everything = versions(session)
    by_name = dict.fromkeys(each.name for each in everything)
    current = {each.name: each for each in everything if each.active}
    known = current | {f"{each.name}@{each.version}": each for each in everything}
    folded = {name.casefold(): each for name, each in known.items()}
    for name in names:
        if not known:
            raise InputError("No model is loaded. Load one with `moltwin twin load`.")
        if name.casefold() not in folded:
            raise unknown_name("loaded model", name, known)
    return [folded[name.casefold()] for name in names] or [
        current[name] for name in by_name if name in current
    ]


def file_of(model: Any) -> bytes:
    """The same bytes for the same model, however it was saved."""
    with tempfile.TemporaryDirectory() as folder:
        model.save(path := Path(folder, "model.mtw"))
        return path.read_bytes()


def holds(session: Session, name: str, content: bytes) -> bool:
    """Whether that very model is in use under that name."""
    wanted = name.casefold(), hashlib.sha256(content).hexdigest()
    return any((each.name.casefold(), each.digest) == wanted for each in in_use(session))


def shelve(session: Session, name: str, content: bytes) -> tuple[Shelved, bool]:
    """The next version of `name`, unless that in use is the same; and whether it is new."""
    digest = hashlib.sha256(content).hexdigest()
    earlier = [each for each in versions(session) if each.name.casefold() == name.casefold()]
    if holds(session, name, content):
        return earlier[-1], False
    name = earlier[-1].name if earlier else name
    unload(session, name)
    session.sql.execute(
        "INSERT INTO models VALUES (NULL, ?, ?, ?, ?, NULL, ?)",
        (session.revision, name, len(earlier) + 1, digest, content),
    )
    return versions(session)[-1], True


def unload(session: Session, name: str) -> None:
    query = "UPDATE models SET unloaded = ? WHERE name = ? AND unloaded IS NULL"
    session.sql.execute(query, (session.revision, name))
