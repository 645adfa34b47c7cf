"""Digests of inputs and settings, which say whether two runs are the same."""

import dataclasses
import hashlib
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from moltwin.version import versions


def fingerprint_of(analysis: str, *parts: object) -> str:
    """What identifies a run: the analysis, all that decides its result, and the versions."""
    return digest(analysis, parts, versions())


def digest(*parts: object) -> str:
    """Of arrays, tables, dataclasses and containers in full, and of anything else by its repr."""
    found = hashlib.sha256()
    for piece in _pieces(parts):
        found.update(piece.encode(errors="backslashreplace") if isinstance(piece, str) else piece)
    return found.hexdigest()


def _pieces(part: Any) -> Iterator[str | memoryview]:
    if isinstance(part, np.ndarray):
        yield f"{part.dtype}{part.shape}"
        plain = not part.dtype.hasobject
        yield part.ravel().view(np.uint8).data if plain else repr(part.tolist())
    elif isinstance(part, list | tuple) and all(type(item) is str for item in part):
        yield repr([*part])  # far quicker, for long lists of genes
    elif isinstance(part, list | tuple):
        yield f"[{len(part)}:"
        for item in part:
            yield from _pieces(item)
    elif isinstance(part, Mapping):
        yield from _pieces([*part.items()])
    elif isinstance(part, set | frozenset):
        yield from _pieces(sorted(map(digest, part)))
    elif isinstance(part, type) or (callable(part) and hasattr(part, "__qualname__")):
        yield f"{part.__qualname__},"
    elif dataclasses.is_dataclass(part):
        yield from _pieces([type(part), *(getattr(part, f.name) for f in dataclasses.fields(part))])
    elif hasattr(part, "to_numpy"):  # pandas, whose repr leaves most values out
        yield from _pieces([getattr(part, "axes", ()), part.to_numpy()])
    else:
        yield f"{part!r},"
