"""Writing files so that a reader never sees half of one, or half of a set."""

import errno
import os
import re
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path

from moltwin.errors import InputError

_TEMPORARY = re.compile(r"\.[0-9a-f]{32}\.(.+)")
_NO_ROOM = [os.strerror(code) for code in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)]


class DiskFull(OSError):
    """It is no `InputError`, so no analysis carries on past it."""


@dataclass
class Batch:
    """Files that wait to appear together: `new` in order, once all of `old` have gone in order."""

    new: dict[Path, Path] = field(default_factory=dict)  # each name's temporary file
    old: list[Path] = field(default_factory=list)


_batch: ContextVar[Batch | None] = ContextVar("batch", default=None)


def refuse_to_replace(path: Path, *, overwrite: bool) -> None:
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give the name of a file to write.")
    if path.exists() and not overwrite:
        raise InputError(f"{path} already exists. Choose another name, or pass --overwrite.")


@contextmanager
def needing_room(path: Path) -> Iterator[None]:
    """Say plainly when the disk is full. Some libraries pass on only the system's words."""
    try:
        yield
    except Exception as error:
        reason = next((words for words in _NO_ROOM if words in str(error)), None)
        if reason is None or isinstance(error, DiskFull):
            raise
        raise DiskFull(
            f"There is no room to write {path} ({reason.lower()}). Earlier results are unchanged. "
            "Free some space, and run it again."
        ) from error


@contextmanager
def replacing(path: Path, *, durable: bool = True) -> Iterator[Path]:
    """Yield a temporary name beside `path`, which becomes `path` if the block succeeds.

    A `durable` file survives a power failure, and waits for the others if within `together`.
    """
    temporary, batch = _beside(path), _batch.get() if durable else None
    try:
        with needing_room(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            yield temporary
            if durable:
                _flush(temporary)
            if batch is None:
                temporary.replace(path)
                if durable:
                    _flush(path.parent)
            else:
                if earlier := batch.new.get(path.absolute()):
                    earlier.unlink()
                batch.new[path.absolute()] = temporary
    except BaseException:
        with suppress(OSError):
            temporary.unlink()
        raise


def write_text(path: Path, text: str) -> None:
    with replacing(path) as temporary:
        temporary.write_text(text, encoding="utf-8")


def move(source: Path, path: Path) -> None:
    """Put a finished file in its place, which may be on another disk."""
    with replacing(path) as temporary:
        shutil.move(source, temporary)


@contextmanager
def together() -> Iterator[Batch]:
    """The files written in this block appear at its end, or not at all. An inner block joins it."""
    if outer := _batch.get():
        yield outer
        return
    token = _batch.set(batch := Batch())
    try:
        yield batch
        _publish(batch)
    finally:
        _batch.reset(token)
        for temporary in batch.new.values():
            temporary.unlink(missing_ok=True)


def _publish(batch: Batch) -> None:
    """Renaming takes next to no room or time. If it fails all the same, the old files go back."""
    aside = {path: _beside(path) for path in batch.old if path.is_file()}
    added = {path for path in batch.new if path in aside or not path.exists()}
    moves, done = [*aside.items(), *((own, path) for path, own in batch.new.items())], 0
    try:
        for source, target in moves:
            with needing_room(target):
                source.replace(target)
            done += 1
    except BaseException:
        for source, target in reversed(moves[:done]):
            if source in aside or target in added:
                target.replace(source)
        raise
    for path in aside.values():
        path.unlink()
    for folder in {path.parent for path in batch.new}:
        clear_temporaries(folder, {path.name for path in batch.new if path.parent == folder})
        _flush(folder)


def clear_temporaries(folder: Path, names: Iterable[str] | None = None) -> None:
    """Remove what a killed run left half-written in this folder, or only of these files."""
    for path in folder.glob(".*"):
        if (match := _TEMPORARY.fullmatch(path.name)) and (names is None or match[1] in names):
            path.unlink(missing_ok=True)


def _beside(path: Path) -> Path:
    return path.with_name(f".{uuid.uuid4().hex}.{path.name}")


def _flush(path: Path) -> None:
    # Windows cannot flush a folder, nor can every network file system; and it is only a safeguard.
    is_folder = path.is_dir()
    with suppress(*[OSError] * is_folder):
        descriptor = os.open(path, os.O_RDONLY if is_folder else os.O_RDWR)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
