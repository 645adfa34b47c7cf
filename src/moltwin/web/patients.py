"""The workspace's twin store, and how its cohorts, runs and uploads get into it."""

import hashlib
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import Field

from moltwin.errors import InputError
from moltwin.twins.result import Receipt
from moltwin.twins.store import TwinStore
from moltwin.web.cohorts import Cohorts
from moltwin.web.confinement import confine_hdf5
from moltwin.web.errors import Conflict, NotFound
from moltwin.web.findings import short
from moltwin.web.jobs import MODEL, Job, Jobs
from moltwin.web.records import Given
from moltwin.web.runs import Validation
from moltwin.web.uploads import Upload
from moltwin.web.worker import RESULTS

_IMPORTED = "patients.imported"  # an empty file, under a name that no cohort's folder can have


class Import(Given):
    cohort: str = Field(description="The cohort's id.")
    date: str | None = Field(
        default=None, description="When measured, or a column of dates; time zero by default."
    )
    reference: bool = Field(default=True, description="Let them be shown as similar patients.")
    same_patients: bool = Field(
        default=False, description="Ids that the store has from elsewhere are the same people."
    )


class RunModel(Given):
    job: str = Field(description="The id of the finished job that made or validated the model.")
    name: str | None = Field(default=None, description="By default, after the cohort and the run.")


class Patients:
    def __init__(self, root: Path, cohorts: Cohorts, jobs: Jobs) -> None:
        self._root, self._cohorts, self._jobs = root, cohorts, jobs

    @cached_property
    def store(self) -> TwinStore:
        """Opened when first needed, so that a store which is refused leaves the rest working."""
        return TwinStore(self._root)

    def is_imported(self, cohort: str) -> bool:
        return (self._cohorts.folder(cohort) / _IMPORTED).exists()

    def import_cohort(self, asked: Import) -> Receipt:
        self._cohorts.ready(asked.cohort)
        path = self._cohorts.path(asked.cohort)
        with _named_from(path):
            receipt = self.store.import_cohort(
                path,
                date=asked.date,
                reference=asked.reference,
                same_patients=asked.same_patients or self.is_imported(asked.cohort),
            )
        with suppress(NotFound):  # it was deleted meanwhile
            (self._cohorts.folder(asked.cohort) / _IMPORTED).touch()
        return replace(receipt, notes=[short(note, path) for note in receipt.notes])

    def maker(self, job: Job) -> Job | None:
        """The job that has the model which this one made or validated."""
        with suppress(NotFound, Conflict):
            made = self._jobs.get(job.run.model) if isinstance(job.run, Validation) else job
            if job.state == "done" and MODEL in self._jobs.files(made.id):
                return made
        return None

    def name_in_use(self, maker: Job) -> str | None:
        return next((m["name"] for m in self._using(self._jobs.file(maker.id, MODEL))), None)

    def _using(self, file: Path) -> list[dict[str, Any]]:
        digest = hashlib.sha256(file.read_bytes()).hexdigest()
        return [model for model in self.store.models() if model["digest"] == digest]

    def copy_model(self, source: str, to: Path) -> None:
        """That of a job, or the one in use under a name."""
        if any(job.id == source for job in self._jobs.all()):
            shutil.copyfile(self._jobs.file(source, MODEL), to)
        elif any(model["name"] == source for model in self.store.models()):
            self.store.model(source).save(to)
        else:
            raise NotFound("There is no such run, and no model of that name is in use.")

    def keep_validation(self, folder: Path) -> list[str]:
        """Show a job's validation on the twins that use its model, good or bad. Returns notes."""
        try:
            for model in self._using(folder / MODEL):
                if model["kind"] == "risk":
                    self.store.load_model(
                        folder / MODEL, model["name"], validations=[folder / RESULTS]
                    )
        except InputError as error:
            return [f"Twins do not show this validation. {short(str(error), folder)}"]
        return []

    def use(self, asked: RunModel) -> dict[str, Any]:
        """A cohort is imported only once, so that no later model brings an erased patient back."""
        if not (maker := self.maker(self._jobs.get(asked.job))):
            raise Conflict("This run has no model. It may be unfinished, or its model deleted.")
        name = asked.name or self.name_in_use(maker) or default_name(maker)
        validations = [
            self._jobs.file(job.id, "summary.json")
            for job in reversed(self._jobs.all())
            if job.state == "done" and maker.run.analysis in ("search", "panel")
            if isinstance(job.run, Validation) and job.run.model == maker.id
        ]
        model = self.store.load_model(
            self._jobs.file(maker.id, MODEL), name, validations=validations
        )
        try:
            if not self.is_imported(maker.run.cohort):
                notes = self.import_cohort(Import(cohort=maker.run.cohort)).notes
                model["notes"] += [f"{maker.cohort_name} is imported, to compare with.", *notes]
        except InputError as error:
            model["notes"].append(f"{maker.cohort_name} was not imported as patients. {error}")
        return model


def default_name(maker: Job) -> str:
    name = f"{maker.cohort_name} {maker.run.analysis}"
    return " ".join(name.replace("@", " ").replace(",", " ").split())


@contextmanager
def _named_from(data: Path) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise type(error)(short(str(error), data)) from None


@contextmanager
def lone_file(upload: Upload) -> Iterator[Path]:
    """The one file of an upload, under its own name. It may name no other."""
    if len(upload.files) != 1:
        raise InputError("Choose one file.")
    ((name, part),) = upload.files
    path = part.rename(part.with_name(name[-1]))
    if path.suffix.lower() == ".toml":
        raise InputError(f"{path.name} is a study file. Give the table itself.")
    confine_hdf5(path)
    with _named_from(path):
        yield path
