"""Running the queued jobs one at a time, each in a process of its own."""

import json
import os
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from moltwin.errors import InputError
from moltwin.web import limits, worker
from moltwin.web.cohorts import Cohorts
from moltwin.web.errors import Conflict, QueueFull, described
from moltwin.web.findings import short
from moltwin.web.guard import TOKEN_VARIABLE, log
from moltwin.web.jobs import MODEL, Job, Jobs
from moltwin.web.patients import Patients
from moltwin.web.records import now
from moltwin.web.runs import Run, Validation

_TRIES = 2
_KILLED = "The run was stopped from outside, most likely for want of memory."


class Dispatcher:
    """Only this writes a job's record, and only a worker its progress and outcome."""

    def __init__(self, jobs: Jobs, cohorts: Cohorts, patients: Patients) -> None:
        self._jobs, self._cohorts, self._patients = jobs, cohorts, patients
        self._changed = threading.Condition()
        self._current: tuple[str, subprocess.Popen[bytes]] | None = None
        self._open = False

    @contextmanager
    def running(self) -> Iterator[None]:
        """Jobs left unfinished by an earlier server go on. So will those unfinished at the end."""
        self._open = True
        thread = threading.Thread(target=self._work, name="dispatcher", daemon=True)
        thread.start()
        try:
            yield
        finally:
            with self._changed:
                self._open = False
                self._stop_worker()
                self._changed.notify()
            thread.join()

    def add(self, run: Run) -> Job:
        cohort = self._cohorts.ready(run.cohort)
        with self._changed, self._jobs.scratch() as scratch:
            self._require_room()
            if isinstance(run, Validation):  # a copy, so that the model's job may be deleted
                self._patients.copy_model(run.model, scratch / MODEL)
            self._changed.notify()
            return self._jobs.add(Job(run=run, cohort_name=cohort.name), scratch)

    def cancel(self, id_: str) -> None:
        with self._changed:
            if not (job := self._jobs.get(id_)).is_active:
                raise Conflict("This run has already ended.")
            self._stop_worker(id_)
            self._update(job, state="cancelled", finished=now())

    def resume(self, id_: str) -> None:
        with self._changed:
            if (job := self._jobs.get(id_)).state not in ("cancelled", "failed"):
                raise Conflict("Only a run that was cancelled or has failed can be resumed.")
            self._cohorts.get(job.run.cohort)
            self._require_room()
            (self._jobs.folder(id_) / worker.OUTCOME).unlink(missing_ok=True)
            self._update(job, state="queued", queued=now(), finished=None, error=None)
            self._changed.notify()

    def delete(self, id_: str) -> None:
        with self._changed:
            self._stop_worker(id_)
            self._jobs.delete(id_)

    def _require_room(self) -> None:
        if len(self._jobs.active()) >= limits.MAX_WAITING_JOBS:
            raise QueueFull(
                f"{limits.MAX_WAITING_JOBS} runs are already waiting. Let one end, or cancel one."
            )

    def _update(self, job: Job, **changes: Any) -> Job:
        return self._jobs.save(job.model_copy(update=changes))

    def _stop_worker(self, id_: str | None = None) -> None:
        """Whatever it writes is renamed into place, so it may be killed at any moment."""
        if self._current and id_ in (None, self._current[0]):
            (_, process), self._current = self._current, None
            process.kill()
            process.wait()

    def _work(self) -> None:
        with self._changed:
            while self._open:
                try:
                    if waiting := self._jobs.active():
                        self._see_through(waiting[0])
                    else:
                        self._changed.wait()
                except Exception as error:  # such as a full disk, which may pass
                    log.error("%s", described(error))
                    self._changed.wait(10)

    def _see_through(self, job: Job) -> None:
        """Called holding the lock, which it gives up while the worker works."""
        folder = self._jobs.folder(job.id)
        try:
            cohort = self._cohorts.path(job.run.cohort)
        except InputError as error:
            self._update(job, state="failed", finished=now(), error=str(error))
            return
        options = job.run.options()
        if isinstance(job.run, Validation):
            options["model"] = str(folder / MODEL)
        step = {"analysis": job.run.analysis, "cohort": str(cohort), "options": options}
        job = self._update(job, state="running", started=now())
        for _ in range(_TRIES):
            if not (folder / worker.OUTCOME).exists() and not self._performed(job.id, folder, step):
                return
        outcome: dict[str, Any] = {"error": _KILLED}
        with suppress(OSError, ValueError):
            outcome = json.loads((folder / worker.OUTCOME).read_bytes())
        if "log" in outcome:
            log.error("%s", outcome.pop("log"))
        if "error" in outcome:
            message = short(outcome["error"], cohort).replace(f"{folder}{os.sep}", "")
            self._update(job, state="failed", finished=now(), error=message)
        else:
            if isinstance(job.run, Validation):
                outcome["notes"] += self._patients.keep_validation(folder)
            self._update(job, state="done", finished=now(), **outcome)

    def _performed(self, id_: str, folder: Path, step: dict[str, Any]) -> bool:
        """False if the job was cancelled or deleted meanwhile, or the server is stopping."""
        (folder / worker.PROGRESS).unlink(missing_ok=True)
        with _start_worker(folder) as process:
            assert process.stdin
            self._current = id_, process
            with suppress(OSError):  # it has died already
                process.stdin.write(f"{json.dumps(step)}\n".encode())
            self._changed.release()
            try:
                process.wait()
            finally:
                self._changed.acquire()
        undisturbed, self._current = self._current is not None, None
        return undisturbed


def _start_worker(folder: Path) -> subprocess.Popen[bytes]:
    """In a group of its own, out of reach of Ctrl-C. What it prints might quote a patient."""
    apart: dict[str, Any] = {"process_group": 0}
    if sys.platform == "win32":
        flags = subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.BELOW_NORMAL_PRIORITY_CLASS
        apart = {"creationflags": flags}
    return subprocess.Popen(
        [sys.executable, "-P", "-m", worker.__name__, str(folder)],
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env={name: value for name, value in os.environ.items() if name != TOKEN_VARIABLE},
        **apart,
    )
