"""Finished tasks on disk, so that a stopped run goes on where it was.

A checkpoint is a zip of arrays and JSON, never a pickle. The zip's checksums expose one that a
power failure has damaged, so none need be flushed to the disk.
"""

import dataclasses
import json
import sys
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from moltwin.files import replacing
from moltwin.tasks.fingerprints import digest

_DAMAGE = (OSError, EOFError, zipfile.BadZipFile, ValueError, LookupError, TypeError, RuntimeError)


class Checkpoints:
    """One file per task, named by the task and the run's fingerprint together.

    A result is made of arrays, numbers, text, None, lists, tuples, dicts, and moltwin's own
    dataclasses and named tuples.
    """

    def __init__(self, folder: Path, fingerprint: str) -> None:
        self._folder, self._fingerprint = folder, fingerprint

    def _path(self, name: str) -> Path:
        return self._folder / f"{digest(self._fingerprint, name)[:32]}.npz"

    def load(self, name: str, default: Any = None) -> Any:
        """`default` if the checkpoint is absent or damaged."""
        try:
            with self._path(name).open("rb") as file, np.load(file, allow_pickle=False) as parts:
                return _built(json.loads(parts["layout"].tobytes()), parts)
        except _DAMAGE:
            return default

    def save(self, name: str, result: Any) -> None:
        arrays: dict[str, Any] = {}
        layout = np.frombuffer(json.dumps(_layout(result, arrays)).encode(), np.uint8)
        path = self._path(name)
        # One that replaces another is flushed, or a power failure could take both.
        with replacing(path, durable=path.exists()) as temporary, temporary.open("wb") as file:
            np.savez(file, layout=layout, **arrays)


def _layout(value: Any, arrays: dict[str, Any]) -> Any:
    """A JSON value: a plain one as it is, and any other as its kind and its parts."""
    kind = type(value)
    if isinstance(value, np.ndarray | np.generic) and not value.dtype.hasobject:
        arrays[name := str(len(arrays))] = value
        return ["array" if isinstance(value, np.ndarray) else "scalar", name]
    if value is None or kind in (bool, int, float, str):
        return value
    if isinstance(value, dict):
        return ["dict", [_layout(pair, arrays) for pair in value.items()]]
    if kind in (list, tuple):
        return [kind.__name__, [_layout(item, arrays) for item in value]]
    fields = {name: getattr(value, name) for name in _fields(kind)}
    return [f"{kind.__module__}:{kind.__name__}", _layout(fields, arrays)]


def _built(layout: Any, arrays: Mapping[str, Any]) -> Any:
    if not isinstance(layout, list):
        return layout
    kind, parts = layout
    if kind in ("array", "scalar"):
        return arrays[parts] if kind == "array" else arrays[parts][()]
    if container := {"dict": dict, "list": list, "tuple": tuple}.get(kind):
        return container(_built(part, arrays) for part in parts)
    module, name = kind.split(":")
    record, fields = vars(sys.modules[module])[name], _built(parts, arrays)
    return record(**{name: fields[name] for name in _fields(record)})


def _fields(kind: Any) -> list[str]:
    if isinstance(kind, type) and kind.__module__.startswith("moltwin."):
        if dataclasses.is_dataclass(kind):
            return [field.name for field in dataclasses.fields(kind)]
        if issubclass(kind, tuple) and hasattr(kind, "_fields"):
            return [*kind._fields]
    raise TypeError(f"A checkpoint cannot hold a {kind}.")
