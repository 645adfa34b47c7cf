"""The workspace's jobs: what was asked, how far it has come, and the files that it made."""

import io
import zipfile
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field, ValidationError

from moltwin.web.errors import Conflict, NotFound
from moltwin.web.records import Record, Shelf, now
from moltwin.web.runs import Run
from moltwin.web.worker import PROGRESS, RESULTS

MODEL = "model.mtw"

State = Literal["queued", "running", "done", "failed", "cancelled"]


class Job(Record):
    run: Run
    cohort_name: str
    state: State = "queued"
    queued: datetime = Field(default_factory=now)
    started: datetime | None = None
    finished: datetime | None = None
    verdict: list[str] = Field(default=[], description="The report's opening sentences.")
    notes: list[str] = Field(default=[])
    error: str | None = None

    @property
    def is_active(self) -> bool:
        return self.state in ("queued", "running")


class Progress(BaseModel):
    stage: str = "Reading the cohort"
    share: float | None = Field(
        default=None, description="Of this stage, from 0 to 1, if it is known."
    )
    seconds_left: float | None = Field(default=None, description="In this stage.")


class JobStatus(Job):
    ahead: int | None = Field(
        default=None, description="How many jobs come first, while it is queued."
    )
    progress: Progress | None = None
    files: list[str] = Field(default=[], description="Its results, once it is done.")


class Jobs(Shelf[Job]):
    def __init__(self, root: Path) -> None:
        super().__init__(root, Job, "run")

    def active(self) -> list[Job]:
        """In the order in which they will run."""
        return sorted((job for job in self.all() if job.is_active), key=lambda job: job.queued)

    def status(self, id_: str) -> JobStatus:
        status = JobStatus(**dict(self.get(id_)))
        if status.state == "queued":
            status.ahead = sum(other.queued < status.queued for other in self.active())
        elif status.state == "running":
            try:
                progress = (self.folder(id_) / PROGRESS).read_bytes()
                status.progress = Progress.model_validate_json(progress)
            except (OSError, ValidationError):
                status.progress = Progress()
        elif status.state == "done":
            status.files = list(self.files(id_))
        return status

    def files(self, id_: str) -> dict[str, Path]:
        """Its results by name. Nothing else is ever served."""
        if self.get(id_).state != "done":
            raise Conflict("This run has not finished, so it has no results yet.")
        results = self.folder(id_) / RESULTS
        named = {path.relative_to(results).as_posix(): path for path in results.rglob("*")}
        return {
            name: path
            for name, path in sorted(named.items(), key=lambda item: ("/" in item[0], item[0]))
            if path.is_file() and "/." not in f"/{name}"
        }

    def file(self, id_: str, name: str) -> Path:
        if path := self.files(id_).get(name):
            return path
        raise NotFound("This run has no such file.")

    def zipped(self, id_: str) -> Iterator[bytes]:
        return _zipped(self.files(id_))

    def with_models(self) -> list[Job]:
        """The finished jobs whose models can be validated."""
        return [
            job
            for job in self.all()
            if job.state == "done" and job.run.analysis in ("search", "panel", "treatment")
            if (self.root / job.id / RESULTS / MODEL).is_file()
        ]


class _Spout(io.RawIOBase):
    """A file that cannot seek, so that a zip is written to it from front to back."""

    def __init__(self) -> None:
        self.pieces: list[bytes] = []

    def write(self, data: bytes) -> int:  # type: ignore[override]
        self.pieces.append(bytes(data))
        return len(data)

    def drained(self) -> bytes:
        pieces, self.pieces = self.pieces, []
        return b"".join(pieces)


def _zipped(files: dict[str, Path]) -> Iterator[bytes]:
    spout = _Spout()
    with zipfile.ZipFile(spout, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, path in files.items():
            archive.write(path, name)
            yield spout.drained()
    yield spout.drained()
