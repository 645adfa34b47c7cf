"""Versioned records in the workspace, each in a folder of its own beside its files."""

import json
import re
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Generic, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from moltwin.files import write_text
from moltwin.web.errors import Conflict, NotFound

FORMAT_VERSION = 1
RECORD = "record.json"

_ID = re.compile(r"[0-9a-f]{12}")
_UNFINISHED = ".unfinished"


class Given(BaseModel):
    """What a request may say. The limit on length also makes pydantic refuse broken Unicode."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, str_max_length=2000)


def now() -> datetime:
    return datetime.now(UTC)


class Record(BaseModel):
    version: int = Field(default=FORMAT_VERSION, description="The format of this record.")
    id: str = Field(default_factory=lambda: secrets.token_hex(6))
    created: datetime = Field(default_factory=now)


Kept = TypeVar("Kept", bound=Record)


class Shelf(Generic[Kept]):
    """A record's folder appears and disappears in one step, so none is ever seen in part."""

    def __init__(self, root: Path, kind: type[Kept], noun: str) -> None:
        self.root, self._kind, self._noun = root, kind, noun
        root.mkdir(mode=0o700, exist_ok=True)

    def folder(self, id_: str) -> Path:
        if not (_ID.fullmatch(id_) and (self.root / id_ / RECORD).is_file()):
            raise self._absent()
        return self.root / id_

    def get(self, id_: str) -> Kept:
        try:
            stored = json.loads((self.folder(id_) / RECORD).read_bytes())
            if stored["version"] <= FORMAT_VERSION:
                return self._kind.model_validate(stored)
        except FileNotFoundError:
            raise self._absent() from None
        except (json.JSONDecodeError, ValidationError):
            raise Conflict(f"The record of this {self._noun} is damaged. Delete it.") from None
        raise Conflict(f"This {self._noun} was stored by a newer moltwin. Upgrade moltwin.")

    def all(self) -> list[Kept]:
        """Those that can be read, newest first."""
        records = []
        for folder in self.root.iterdir():
            with suppress(NotFound, Conflict):
                records.append(self.get(folder.name))
        return sorted(records, key=lambda record: record.created, reverse=True)

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """A folder in which to gather a new record's files. It goes, unless `add` takes it."""
        folder = self.root / f"{secrets.token_hex(6)}{_UNFINISHED}"
        folder.mkdir()
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    def add(self, record: Kept, scratch: Path) -> Kept:
        write_text(scratch / RECORD, record.model_dump_json())
        scratch.rename(self.root / record.id)
        return record

    def save(self, record: Kept) -> Kept:
        write_text(self.folder(record.id) / RECORD, record.model_dump_json())
        return record

    def delete(self, id_: str) -> None:
        shutil.rmtree(self.folder(id_).rename(self.root / f"{id_}{_UNFINISHED}"))

    def sweep(self) -> None:
        """Remove what a killed server left half added or half deleted."""
        for folder in self.root.glob(f"*{_UNFINISHED}"):
            shutil.rmtree(folder, ignore_errors=True)

    def _absent(self) -> NotFound:
        return NotFound(f"There is no such {self._noun}. It may have been deleted.")
