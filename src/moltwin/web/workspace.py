"""The folder that one server serves, and everything that pages and the API can do to it."""

import asyncio
import threading
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

from fastapi import Depends, Request
from filelock import FileLock, Timeout

from moltwin.errors import InputError
from moltwin.twins.store import TwinStore
from moltwin.web.cohorts import Cohorts
from moltwin.web.dispatcher import Dispatcher
from moltwin.web.errors import Conflict
from moltwin.web.jobs import Jobs, JobStatus
from moltwin.web.patients import Patients
from moltwin.web.runs import Run

_WRITERS = 8  # of the 40 threads that answer requests


class Workspace:
    def __init__(self, root: str | Path) -> None:
        self.root = Path(root).expanduser().resolve()
        if self.root.is_file():
            raise InputError(f"{root} is a file. Give --workspace a folder.")
        self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.cohorts, self.jobs = Cohorts(self.root / "cohorts"), Jobs(self.root / "jobs")
        self.patients = Patients(self.root, self.cohorts, self.jobs)
        self.dispatcher = Dispatcher(self.jobs, self.cohorts, self.patients)
        self.writers = asyncio.Semaphore(_WRITERS)
        self._server = FileLock(self.root / "server.lock", thread_local=False)
        self._cohorts_in_use = threading.Lock()

    @property
    def store(self) -> TwinStore:
        return self.patients.store

    @contextmanager
    def claimed(self) -> Iterator[None]:
        try:
            held = self._server.acquire(blocking=False)
        except Timeout:
            raise InputError(
                f"Another moltwin serve is using {self.root}. Use that one, or another --workspace."
            ) from None
        with held:
            yield

    @contextmanager
    def served(self) -> Iterator[None]:
        with self.claimed():
            self.cohorts.sweep()
            self.jobs.sweep()
            with self.dispatcher.running():
                yield

    @contextmanager
    def changing(self, cohort: str) -> Iterator[Cohorts]:
        """Around correcting or deleting a cohort, which no job may be reading."""
        with self._cohorts_in_use:
            if any(job.run.cohort == cohort for job in self.jobs.active()):
                raise Conflict("A run is using this cohort. Let it end, or cancel it.")
            yield self.cohorts

    def start(self, run: Run) -> JobStatus:
        with self._cohorts_in_use:
            return self.jobs.status(self.dispatcher.add(run).id)

    def resume(self, job: str) -> None:
        with self._cohorts_in_use:
            self.dispatcher.resume(job)


async def _served(request: Request) -> Workspace:
    workspace: Workspace = request.app.state.workspace
    return workspace


Served = Annotated[Workspace, Depends(_served)]


async def _turn_to_write(workspace: Served) -> AsyncIterator[None]:
    """Writers wait for a long import here, so that threads are left for those who only read."""
    async with workspace.writers:
        yield


WRITES = [Depends(_turn_to_write)]
