"""The patients that a signature was derived from, as digests in its GMT file's descriptions."""

import base64
import json
import re
import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np

from moltwin.errors import InputError
from moltwin.prognosis.seen import Seen
from moltwin.readers.text import open_text
from moltwin.storage.objects import decode, encode

FORMAT_VERSION = 1

_TOKEN = re.compile(r"moltwin-origin-(\d+):([\w=-]*)")
_LONGEST_CELL = 32_000  # what a spreadsheet holds
_MOST_BYTES = 10_000_000
_DAMAGE = (
    ValueError, TypeError, LookupError, OverflowError, AttributeError, RecursionError, zlib.error,
)  # fmt: skip


def as_token(seen: Seen) -> str:
    arrays: list[np.ndarray] = []
    content = json.dumps([encode(seen, arrays), [array.tolist() for array in arrays]])
    packed = base64.urlsafe_b64encode(zlib.compress(content.encode(), 9)).decode()
    if len(packed) > _LONGEST_CELL and seen.measured:
        return as_token(replace(seen, measured=seen.measured[:-1]))
    return f"moltwin-origin-{FORMAT_VERSION}:{packed}"


def read_origins(path: Path) -> list[Seen]:
    with open_text(path) as stream:
        tokens = dict.fromkeys(token for line in stream for token in _TOKEN.findall(line))
    try:
        return [_from_token(int(version), packed) for version, packed in tokens]
    except _DAMAGE as error:
        raise InputError(
            f"{path}: the record of the patients that it was derived from is damaged, or from a "
            "newer moltwin. Use the file as it was written, or empty its second column."
        ) from error


def _from_token(version: int, packed: str) -> Seen:
    text = zlib.decompressobj().decompress(base64.urlsafe_b64decode(packed), _MOST_BYTES)
    content, arrays = json.loads(text)
    seen = decode(content, lambda at: np.array(arrays[at], dtype=np.intp))
    if version != FORMAT_VERSION or not isinstance(seen, Seen):
        raise ValueError("another format")
    return seen
