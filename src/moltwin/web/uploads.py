"""Receiving files straight into the workspace, under names that cannot lead out of it."""

import os
import re
import shutil
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO

from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request

from moltwin.errors import InputError, some
from moltwin.web import limits
from moltwin.web.errors import TooLarge
from moltwin.web.guard import allow_upload, size_in_words

Name = tuple[str, ...]

_FORBIDDEN = re.compile(r"[\x00-\x1f\x7f:]")
_MAX_NAME_BYTES = 200
_MAX_FIELD_BYTES = 2000


@dataclass
class Upload:
    """`files` holds each file's name as sent, and where it lies."""

    fields: dict[str, str] = field(default_factory=dict)
    files: list[tuple[Name, Path]] = field(default_factory=list)


async def receive_upload(request: Request, folder: Path, upload: Upload) -> None:
    """Fill `upload`. Starlette's own parser would spool patients' files outside the workspace."""
    allow_upload(request)
    kind, options = parse_options_header(request.headers.get("content-type"))
    if kind != b"multipart/form-data" or not options.get(b"boundary"):
        raise InputError("Send the files as multipart/form-data.")
    parts = _Parts(folder, upload)
    try:
        parser = parts.parser(options[b"boundary"])
        async for chunk in request.stream():
            await run_in_threadpool(parser.write, chunk)
    except FormParserError:
        raise InputError("The upload is malformed. Send it again.") from None
    finally:
        parts.close_file()
    if not parts.ended:
        raise InputError("The upload was cut short. Send it again.")


class _Parts:
    def __init__(self, folder: Path, upload: Upload) -> None:
        self.folder, self.upload, self.count, self.ended = folder, upload, 0, False
        self.file: BinaryIO | None = None
        self.field = ""
        self.headers, self.value = bytearray(), bytearray()

    def parser(self, boundary: bytes) -> MultipartParser:
        return MultipartParser(
            boundary,
            {
                "on_header_field": self.header,
                "on_header_value": self.header,
                "on_header_end": lambda: self.header(b"\n", 0, 1),
                "on_headers_finished": self.begin,
                "on_part_data": self.data,
                "on_part_end": self.finish,
                "on_end": lambda: setattr(self, "ended", True),
            },
        )

    def header(self, data: bytes, start: int, end: int) -> None:
        self.headers += data[start:end]
        if len(self.headers) > 4 * _MAX_FIELD_BYTES:
            raise TooLarge("A file's name is too long. Shorten it.")

    def begin(self) -> None:
        self.count += 1
        _check_count(self.count - 1)  # one part is the cohort's name
        found = re.search(rb"(?im)^content-disposition(.*)", self.headers)
        _, options = parse_options_header(bytes(found[1]) if found else b"")
        self.field = options.get(b"name", b"").decode(errors="replace")
        if name := _name(options.get(b"filename", b"").decode(errors="replace")):
            path = self.folder / f".part{self.count}"
            self.upload.files.append((name, path))
            self.file = path.open("wb")
        elif b"filename" in options:  # a hidden file, or a chooser left empty
            self.file = Path(os.devnull).open("wb")  # noqa: SIM115

    def data(self, data: bytes, start: int, end: int) -> None:
        if self.file:
            self.file.write(data[start:end])
            return
        self.value += data[start:end]
        if len(self.value) > _MAX_FIELD_BYTES:
            raise TooLarge(f"The field {some([self.field])} is too long, or lacks a file name.")

    def finish(self) -> None:
        if not self.file:
            self.upload.fields[self.field] = self.value.decode(errors="replace")
        self.close_file()
        self.headers, self.value = bytearray(), bytearray()

    def close_file(self) -> None:
        if self.file:
            self.file.close()
        self.file = None


def _name(written: str) -> Name:
    """Its folders and file; empty for a hidden file."""
    parts = tuple(part for part in written.replace("\\", "/").split("/") if part not in ("", "."))
    if written.startswith(("/", "\\")) or ".." in parts or _FORBIDDEN.search(written):
        raise InputError(f"{some([written])} cannot be a file's name here. Rename it.")
    if len(parts) > limits.MAX_FOLDER_DEPTH or any(
        len(part.encode()) > _MAX_NAME_BYTES for part in parts
    ):
        raise TooLarge(f"The name {some([written])} is too long, or in too many folders.")
    return () if any(part.startswith((".", "__MACOSX")) for part in parts) else parts


def _check_count(count: int) -> None:
    if count > limits.MAX_FILES:
        raise TooLarge(f"That is past the limit of {limits.MAX_FILES:,} files.")


def lay_out(upload: Upload, folder: Path) -> None:
    """Move the files into `folder`, zips unpacked, without the folders that hold them all."""
    if not upload.files:
        raise InputError("No file was chosen. Choose the cohort's tables, its folder or a zip.")
    count, size = len(upload.files), 0
    for name, (_, path) in zip(_bared([n for n, _ in upload.files]), upload.files, strict=True):
        if len(name) > 1 or not name[0].lower().endswith(".zip"):
            path.rename(_vacant(folder, name))
            continue
        with _opened(path, name[0]) as archive:
            entries = [e for e in archive.infolist() if not e.is_dir() and _name(e.filename)]
            count, size = count + len(entries), size + sum(e.file_size for e in entries)
            _check_count(count)
            if size > limits.MAX_UNPACKED_BYTES:  # zipfile gives no more than an entry declares
                limit = size_in_words(limits.MAX_UNPACKED_BYTES)
                raise TooLarge(f"{name[0]} is past the limit of {limit}, unpacked.")
            for inner, e in zip(_bared([_name(e.filename) for e in entries]), entries, strict=True):
                with archive.open(e) as source, _vacant(folder, inner).open("wb") as target:
                    shutil.copyfileobj(source, target)  # so a link becomes a plain file
        path.unlink()


@contextmanager
def _opened(path: Path, name: str) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(path) as archive:
            yield archive
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, UnicodeError):
        raise InputError(
            f"{name} is damaged, locked with a password or not a zip. Upload the files themselves."
        ) from None


def _bared(names: list[Name]) -> list[Name]:
    while names and all(len(name) > 1 and name[0] == names[0][0] for name in names):
        names = [name[1:] for name in names]
    return names


def _vacant(folder: Path, name: Name) -> Path:
    path = folder.joinpath(*name)
    if path.exists() or any(parent.is_file() for parent in path.parents):
        raise InputError(f"{some(['/'.join(name)])} is given twice. Upload each file once.")
    path.parent.mkdir(parents=True, exist_ok=True)
    return path
