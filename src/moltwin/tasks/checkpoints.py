"""Finished tasks on disk, so that a stopped run goes on where it was."""

import hashlib
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from moltwin.files import replacing


class Checkpoints:
    """One array per task. A task's name and the run's fingerprint together name its file."""

    def __init__(self, folder: Path, fingerprint: str) -> None:
        self._folder, self._fingerprint = folder, fingerprint

    def _path(self, name: str) -> Path:
        digest = hashlib.sha256(f"{self._fingerprint}/{name}".encode()).hexdigest()
        return self._folder / f"{digest[:32]}.npy"

    def load(self, name: str) -> NDArray[Any] | None:
        try:
            result: NDArray[Any] = np.load(self._path(name), allow_pickle=False)
        except (OSError, ValueError, EOFError):  # absent, or cut short by a power failure
            return None
        return result

    def save(self, name: str, result: NDArray[Any]) -> None:
        with replacing(self._path(name)) as temporary:
            np.save(temporary, result, allow_pickle=False)
