"""The workspace's cohorts. Each is a folder or an `.h5mu` that `mt.read` opens as it stands."""

import re
import threading
from contextlib import suppress
from pathlib import Path

import tomlkit
from pydantic import Field

import moltwin as mt
from moltwin.cohort import CLINICAL
from moltwin.cohort.demo import demo_cohorts
from moltwin.errors import InputError
from moltwin.files import replacing, write_text
from moltwin.readers.assemble import Assembly
from moltwin.readers.init import drafted, survey
from moltwin.readers.sources import sources_in_file, study_file_in
from moltwin.readers.study_file import StudyFile, read_study_file
from moltwin.readers.tables import table_name
from moltwin.web import findings
from moltwin.web.confinement import confine_hdf5, confine_study
from moltwin.web.corrections import Corrections, changed, corrected_study
from moltwin.web.errors import Conflict
from moltwin.web.findings import Findings
from moltwin.web.records import Record, Shelf
from moltwin.web.uploads import Upload, lay_out

MAX_NAME = 80
_DRAFT = "draft.toml"


class StoredCohort(Record):
    name: str
    data: str = Field(description="Its folder or file, in WORKSPACE/cohorts/ID.")
    demo: bool = False
    found: Findings

    @property
    def is_one_file(self) -> bool:
        return self.data.endswith(".h5mu")


class Cohorts(Shelf[StoredCohort]):
    def __init__(self, root: Path) -> None:
        super().__init__(root, StoredCohort, "cohort")
        self._adding_demo = threading.Lock()

    def path(self, id_: str) -> Path:
        """What to give `mt.read`."""
        return self.folder(id_) / self.get(id_).data

    def ready(self, id_: str) -> StoredCohort:
        if (cohort := self.get(id_)).found.problems:
            raise Conflict(f"Settle this in the cohort first: {cohort.found.problems[0]}")
        return cohort

    def add_upload(self, upload: Upload, scratch: Path) -> StoredCohort:
        first = upload.files[0][0] if upload.files else ("",)
        implied = first[0].partition(".")[0] if len(first) > 1 or len(upload.files) == 1 else ""
        name = " ".join(upload.fields.get("name", "").split()) or implied or "My cohort"
        data = scratch / _slug(name)
        data.mkdir()
        lay_out(upload, data)
        files = [path for path in data.rglob("*") if path.is_file()]
        for path in files:
            confine_hdf5(path)
        try:
            if len(files) == 1 and files[0].suffix.lower() == ".h5mu":
                data = files[0].rename(data.with_suffix(".h5mu"))
                found = findings.of_cohort(mt.read(data)).without(data)
            else:
                if len(files) == 1 and table_name(files[0]):
                    _read_as_if_alone(files[0])
                found = _surveyed(data, _study_of(data))
        except InputError as error:
            raise InputError(findings.short(str(error), data)) from None
        return self.add(StoredCohort(name=name[:MAX_NAME], data=data.name, found=found), scratch)

    def add_demo(self) -> list[StoredCohort]:
        """The two simulated hospitals, each added unless it is there."""
        with self._adding_demo:
            present = {cohort.name: cohort for cohort in self.all() if cohort.demo}
            cohorts = demo_cohorts()
            for name in reversed([name for name in cohorts if name not in present]):
                with self.scratch() as scratch:
                    data, found = f"{_slug(name)}.h5mu", findings.of_cohort(cohorts[name])
                    mt.write_h5mu(cohorts[name], scratch / data)
                    record = StoredCohort(name=name, data=data, demo=True, found=found)
                    present[name] = self.add(record, scratch)
        return [present[name] for name in cohorts]

    def correct(self, id_: str, corrections: Corrections) -> StoredCohort:
        stored, data = self.get(id_), self.path(id_)
        if not stored.is_one_file:
            settings = _study_of(data).model_dump(mode="json", exclude_defaults=True)
            study = corrected_study(settings, corrections, stored.found.tables)
            return self.set_study(id_, tomlkit.dumps({"version": StudyFile().version} | study))
        if corrections.tables or corrections.sample_pattern:
            raise Conflict("This cohort is one .h5mu file, so only its question can be changed.")
        cohort = mt.read(data)
        cohort.question = changed(cohort.question, corrections.question)  # type: ignore[assignment]
        stored.found = findings.of_cohort(cohort).without(data)
        mt.write_h5mu(cohort, data, overwrite=True)
        return self.save(stored)

    def study(self, id_: str) -> str:
        """The study file or, while there is none, what `moltwin init` would write."""
        path = self._study_file(id_)
        return (path if path.is_file() else self.folder(id_) / _DRAFT).read_text("utf-8-sig")

    def set_study(self, id_: str, text: str) -> StoredCohort:
        """A study file that is invalid, or leaves nothing to read, is refused whole."""
        stored, path = self.get(id_), self._study_file(id_)
        with replacing(path) as temporary:
            temporary.write_text(text, encoding="utf-8", newline="")
            try:
                stored.found = _surveyed(path.parent, read_study_file(temporary))
            except InputError as error:
                message = str(error).replace(str(temporary), path.name)
                raise InputError(findings.short(message, path.parent)) from None
        return self.save(stored)

    def _study_file(self, id_: str) -> Path:
        if self.get(id_).is_one_file:
            raise Conflict("This cohort is one .h5mu file, which has no study file.")
        return study_file_in(self.path(id_))


def _slug(name: str) -> str:
    """Reports call a cohort after its folder."""
    return re.sub(r"\W+", "-", name)[:40].strip("-") or "cohort"


def _study_of(folder: Path) -> StudyFile:
    path = study_file_in(folder)
    if path.is_dir():
        raise InputError(f"{path} is a folder. Rename it.")
    return read_study_file(path) if path.is_file() else StudyFile()


def _surveyed(folder: Path, study: StudyFile) -> Findings:
    confine_study(study)
    reading, cohort = survey(folder, study)
    found = findings.of_folder(reading, cohort).without(folder)
    if not study_file_in(folder).is_file():
        write_text(folder.parent / _DRAFT, findings.short(drafted(reading, cohort), folder))
    return found


def _read_as_if_alone(table: Path) -> None:
    """A table on its own is taken for a clinical one more readily than a table in a folder."""
    with suppress(InputError):
        reading = Assembly(table, StudyFile(), *sources_in_file(table))
        reading.read_sources()
        if [holds for holds, _ in reading.layouts.values()] == [CLINICAL]:
            section = {"path": table.name, **reading.sources[0].settings, "holds": CLINICAL}
            write_text(study_file_in(table.parent), tomlkit.dumps({"source": [section]}))
