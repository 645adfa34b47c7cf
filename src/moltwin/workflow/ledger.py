"""What a study's folder of results remembers between runs."""

import hashlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from moltwin.errors import InputError
from moltwin.files import write_text
from moltwin.tasks.fingerprints import digest

FORMAT_VERSION = 1


class Basis(BaseModel):
    """All that a step's results follow from. `inputs` holds digests of content."""

    moltwin: str
    analysis: str
    options: dict[str, Any]
    inputs: dict[str, str]


class Record(BaseModel):
    """A finished step, with the digest of each file that it wrote."""

    basis: Basis
    files: dict[str, str]
    verdict: list[str]
    notes: list[str]
    report: str
    simulated: bool


class _Stored(BaseModel):
    version: int = FORMAT_VERSION
    study: str = ""
    index: list[str] = []  # digests of the study's own page and summary
    steps: dict[str, Record] = {}
    # The digests of a step's new files, from before the first is in place until the last is.
    arriving: dict[str, dict[str, str]] = {}
    # The digest of a file or cohort, after the stamp that it had then.
    digests: dict[str, tuple[str, str]] = {}


class Ledger:
    """If it is lost or damaged, the results count as another's, and so are not replaced."""

    def __init__(self, out: Path) -> None:
        self.out, self.path = out, out / ".moltwin" / "study.json"
        self._text = self.path.read_bytes() if self.path.is_file() else b""
        try:
            self.stored = _Stored.model_validate_json(self._text)
        except ValidationError:
            self.stored = _Stored()
        if self.stored.version > FORMAT_VERSION:
            raise InputError(f"{out} was written by a newer moltwin. Upgrade moltwin.")

    def save(self) -> None:
        text = self.stored.model_dump_json()
        if text.encode() != self._text:
            write_text(self.path, text)
            self._text = text.encode()

    def key(self, path: Path) -> str:
        """The same wherever the study is run from, or moved to with its results."""
        try:
            return os.path.relpath(path.resolve(), self.out.resolve())
        except ValueError:  # another drive
            return str(path.resolve())

    def recall(self, key: str, now: str) -> str | None:
        then, found = self.stored.digests.get(key, ("", None))
        return found if then == now else None

    def digest(self, path: Path) -> str:
        """Of a file's or a folder's content; empty if it is not there."""
        if path.is_dir():
            files = files_under(path, apart=self.out)
            return digest([(p.relative_to(path).as_posix(), self.digest(p)) for p in files])
        if not path.is_file():
            return ""
        key, now = self.key(path), stamp(path)
        if (found := self.recall(key, now)) is None:
            with path.open("rb") as stream:
                found = hashlib.file_digest(stream, "sha256").hexdigest()
            self.stored.digests[key] = now, found
        return found


def stamp(path: Path) -> str:
    """It changes whenever the file does, even if the time of modification is put back."""
    status = path.stat()
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}"


def files_under(folder: Path, apart: Path | None = None) -> Iterator[Path]:
    """In a fixed order, without hidden ones or those in the folder set `apart`."""
    seen = {apart.resolve()} if apart else set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        if (place := Path(parent).resolve()) in seen:
            folders.clear()
            continue
        seen.add(place)
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        paths = (Path(parent, name) for name in sorted(names) if not name.startswith("."))
        yield from filter(Path.is_file, paths)
