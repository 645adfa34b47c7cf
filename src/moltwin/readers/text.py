"""Opening text files, gzipped or not, within limits of size."""

import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO, TextIO

from moltwin.errors import InputError, unknown_name
from moltwin.readers.grid import too_large as too_large

MAX_BYTES = 16 * 2**30
MAX_LINE_BYTES = 64 * 2**20
# A sparse table of zeros may pack 500-fold, so that alone is no reason to refuse a file.
MAX_EXPANSION, MAX_EXPANDED_BYTES = 500, 2 * 2**30

_GZIP_SUFFIXES = (".gz", ".bgz", ".tgz")
_HEAD_CHARACTERS = 4_000_000


class _Limited(io.RawIOBase):
    """A file's unpacked bytes, refused as soon as they are seen to pass a limit."""

    def __init__(self, path: Path, file: BinaryIO) -> None:
        self.path, self.file, self.size = path, file, path.stat().st_size
        packed = path.suffix.lower() in _GZIP_SUFFIXES
        self.unpacked = gzip.GzipFile(fileobj=file) if packed else file
        self.count = self.line = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self.unpacked.read(len(buffer))
        self.count += len(data)
        last_break = data.rfind(b"\n") if b"\n" in data else data.rfind(b"\r")
        self.line = len(data) - last_break - 1 + (self.line if last_break < 0 else 0)
        if max(self.size, self.count) > MAX_BYTES:
            raise too_large(self.path, f"{MAX_BYTES >> 30} GB, unpacked")
        if self.line > MAX_LINE_BYTES:
            raise too_large(self.path, f"{MAX_LINE_BYTES >> 20} MB in one line")
        expansion = self.count / max(self.file.tell(), 1)
        if expansion > MAX_EXPANSION and expansion * self.size > MAX_EXPANDED_BYTES:
            limit = f"{MAX_EXPANDED_BYTES >> 30} GB for text packed over {MAX_EXPANSION}-fold"
            raise too_large(self.path, limit)
        buffer[: len(data)] = data
        return len(data)


@contextmanager
def open_binary(path: Path) -> Iterator[BinaryIO]:
    """The file's bytes, unpacked if its name says gzip. The stream cannot seek."""
    try:
        with path.open("rb") as file, io.BufferedReader(_Limited(path, file), 2**16) as stream:
            yield stream
    except (gzip.BadGzipFile, zlib.error, EOFError) as error:
        raise InputError(f"{path} is truncated or not gzip ({error}). Copy it again.") from error
    except OSError as error:
        if error.filename != str(path):
            raise
        raise InputError(f"{path} cannot be opened ({error.strerror}). Check the path.") from error


@contextmanager
def open_text(path: Path, encoding: str | None = None) -> Iterator[TextIO]:
    """The file's text, in which every kind of line end is `\\n`."""
    with open_binary(path) as stream:
        try:
            text = io.TextIOWrapper(stream, encoding or "utf-8-sig")
        except (LookupError, ValueError):
            usual = ("utf-8", "utf-16", "cp1252", "latin-1", "mac-roman")
            raise unknown_name("encoding", str(encoding), usual, str(path)) from None
        try:
            yield text
        except UnicodeError as error:
            raise InputError(
                f"{path} is not {encoding or 'UTF-8'} text. Save it as 'CSV UTF-8' or, for a "
                'table, set `encoding` in study.toml, such as encoding = "cp1252" or "utf-16".'
            ) from error


def head(path: Path, lines: int = 60, encoding: str | None = None) -> list[str]:
    """The first lines, without their line ends; fewer if they are very long."""
    with open_text(path, encoding) as stream:
        found, size = [], 0
        for line in islice(stream, lines):
            found.append(line.removesuffix("\n"))
            size += len(line)
            if size > _HEAD_CHARACTERS and len(found) > 5:
                break
        return found
