"""A folder of results, which belongs to one run."""

import json
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from moltwin.errors import InputError, some
from moltwin.files import write_text
from moltwin.tasks import Runner

FORMAT_VERSION = 1


@dataclass(frozen=True)
class ResultFolder:
    """A run will write the files named in `outputs`. Nothing else in the folder is touched."""

    path: Path
    outputs: Sequence[str]
    overwrite: bool = False

    @property
    def checkpoints(self) -> Path:
        return self.path / ".moltwin" / "checkpoints"

    @contextmanager
    def running(self, runner: Runner) -> Iterator[Runner]:
        """The runner for an analysis that claims this folder and keeps its checkpoints here."""
        yield replace(runner, checkpoints=self.checkpoints, on_start=self.claim)

    @contextmanager
    def writing(self, fingerprint: str) -> Iterator[None]:
        """Write the results in this block: they appear together, or not at all."""
        self.claim(fingerprint)
        yield

    def claim(self, fingerprint: str) -> None:
        """The same run may come back to resume; another needs `overwrite` to replace results."""
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"{self.path} is a file. Give --out a folder.")
        marker = self.path / ".moltwin" / "run.json"
        claim = json.dumps({"version": FORMAT_VERSION, "fingerprint": fingerprint})
        if marker.is_file() and marker.read_text(encoding="utf-8") == claim:
            return
        existing = [name for name in self.outputs if (self.path / name).exists()]
        unfinished = any(self.checkpoints.glob("*.npy"))
        if (existing or unfinished) and not self.overwrite:
            held = f"results ({some(existing, 3)})" if existing else "an unfinished run"
            raise InputError(
                f"{self.path} holds {held} from other data or settings. "
                "Choose another --out, or pass --overwrite."
            )
        for name in existing:
            (self.path / name).unlink()
        shutil.rmtree(self.checkpoints, ignore_errors=True)
        write_text(marker, claim)
