"""The `.mtw` file: a zip of `manifest.json` and `.npy` arrays."""

import io
import json
import zipfile
import zlib
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np
from numpy.typing import NDArray

from moltwin.errors import InputError, require_known_format
from moltwin.files import refuse_to_replace, replacing
from moltwin.storage.objects import decode, encode, require
from moltwin.version import __version__

FORMAT = "moltwin-model"
FORMAT_VERSION = 1
MAX_UNPACKED_BYTES = 2 << 30
MAX_MANIFEST_BYTES = 128 << 20  # as Python objects, JSON takes up to twenty times its size

_MANIFEST = "manifest.json"
_PACKINGS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
_DAMAGE = (
    zipfile.BadZipFile, zlib.error, EOFError, OSError, ValueError, LookupError, TypeError,
    AttributeError, RuntimeError, MemoryError, ArithmeticError, SyntaxError, TokenError,
)  # fmt: skip


def write_archive(content: object, path: Path, *, overwrite: bool) -> None:
    refuse_to_replace(path, overwrite=overwrite)
    arrays: list[NDArray[Any]] = []
    manifest = {
        "format": FORMAT,
        "version": FORMAT_VERSION,
        "written_by": __version__,
        "content": encode(content, arrays),
    }
    members = {_MANIFEST: json.dumps(manifest, allow_nan=False).encode()}
    for number, array in enumerate(arrays):
        buffer = io.BytesIO()
        np.save(buffer, np.ascontiguousarray(array), allow_pickle=False)
        members[f"arrays/{number}.npy"] = buffer.getvalue()
    with replacing(path) as temporary, zipfile.ZipFile(temporary, "w") as archive:
        for name, data in members.items():
            # A bare ZipInfo has a fixed date, so the same model always gives the same bytes.
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)


class Saveable:
    """A model that `load` can open again."""

    def save(self, path: str | Path, *, overwrite: bool = False) -> None:
        """Write an `.mtw` file, which needs no training files."""
        write_archive(self, Path(path), overwrite=overwrite)


def _member(archive: zipfile.ZipFile, name: str) -> bytes:
    """No more than its stated size is unpacked, which `ZipFile.read` does not see to."""
    with archive.open(name) as stream:
        return stream.read(archive.getinfo(name).file_size)


def read_archive(path: Path) -> object:
    if not path.is_file():
        raise InputError(f"{path}: there is no such file. Give the .mtw file that `fit` wrote.")
    try:
        with zipfile.ZipFile(path) as archive:
            unpacked = sum(member.file_size for member in archive.infolist())
            if unpacked > MAX_UNPACKED_BYTES:
                raise ValueError(f"it unpacks to more than {MAX_UNPACKED_BYTES >> 30} GiB")
            if archive.getinfo(_MANIFEST).file_size > MAX_MANIFEST_BYTES:
                raise ValueError(f"its manifest is over {MAX_MANIFEST_BYTES >> 20} MiB")
            # Other methods unpack without regard to the size that a member states.
            require(all(m.compress_type in _PACKINGS for m in archive.infolist()), "compression")
            manifest = json.loads(_member(archive, _MANIFEST))
            require(manifest["format"] == FORMAT, "format name")
            require_known_format(manifest["version"], FORMAT_VERSION, path)
            unread = set(archive.namelist())

            def read_array(number: int) -> NDArray[Any]:
                name = f"arrays/{number}.npy"
                unread.remove(name)  # reading one array many times would defeat the size limit
                content = io.BytesIO(_member(archive, name))
                return np.ascontiguousarray(np.lib.format.read_array(content, allow_pickle=False))

            return decode(manifest["content"], read_array)
    except InputError:
        raise
    except _DAMAGE as error:
        raise InputError(
            f"{path} is truncated, damaged or not a moltwin model ({error}). "
            "Copy the file again, or make it anew with `moltwin fit`."
        ) from error
