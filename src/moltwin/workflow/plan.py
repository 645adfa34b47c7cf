"""The steps of a study file, checked, with their files located and put in a working order."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any

from moltwin.errors import InputError, some, unknown_name
from moltwin.readers.sources import study_file_in
from moltwin.readers.study_file import StudyFile, beside, read_study_file
from moltwin.workflow.analyses import ANALYSES, File
from moltwin.workflow.steps import Step, analysis_named
from moltwin.workflow.work import refuse_results_among_data

OWN = "."


@dataclass(frozen=True)
class Planned:
    """`written` is the step as declared, and `step` the same with paths that can be opened.

    `cohorts` and `files` hold all that it reads, each under the words that describe it.
    """

    name: str
    written: Step
    step: Step
    cohorts: dict[str, Path]
    files: dict[str, Path]
    after: list[str]

    @property
    def settings(self) -> dict[str, Any]:
        return {"cohort": self.written.cohort, **self.written.options}


@dataclass(frozen=True)
class Plan:
    """Each step comes after those that it reads. `fed` holds the tables that join the cohort."""

    file: Path
    out: Path
    steps: list[Planned]
    fed: Mapping[str, Path]


def read_plan(path: Path, out: Path | None = None, seed: int | None = None) -> Plan:
    file = study_file_in(path) if path.is_dir() else path
    if not file.is_file() or file.suffix.lower() != ".toml":
        raise InputError(f"{file} is no study file. Write one with: moltwin init FOLDER")
    study = read_study_file(file)
    if not study.steps:
        raise InputError(f"{file} declares no analysis. Add a section such as [steps.search].")
    planner = _Planner(file, study, out or beside(file.parent, study.run.out))
    written, planned = {}, {}
    for name in study.steps:
        with in_step(file, name):
            written[name] = planner.declare(name, study.run.seed if seed is None else seed)
    for name in study.steps:
        with in_step(file, name):
            planned[name] = planner.locate(name, written)
    for cohort in [file, *(path for step in planned.values() for path in step.cohorts.values())]:
        for folder in (planner.out, *(planner.out / name for name in planned)):
            refuse_results_among_data(folder, cohort)
    return Plan(file, planner.out, _in_order(planned, file), planner.fed)


@contextmanager
def in_step(file: Path, name: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{file}, step {name}: {error}") from None


class _Planner:
    def __init__(self, file: Path, study: StudyFile, out: Path) -> None:
        self.file, self.study, self.out = file, study, out
        self.fed = study.fed_tables(out)

    def declare(self, name: str, seed: int | None) -> Step:
        """With the study's cohort, seed and endpoint, where the step does not give its own."""
        section = self.study.steps[name]
        try:
            analysis = ANALYSES[analysis_named(section.analysis or name)]
        except InputError as error:
            hint = ' If that is only the step\'s name, add a line such as analysis = "search".'
            raise InputError(f"{error}{'' if section.analysis else hint}") from None
        options, cohort = section.options, section.cohort
        if cohort is None:
            cohort = [OWN] if analysis.cohorts != "none" and analysis.reads_cohort(options) else []
        shared: dict[str, Any] = {"seed": seed}
        # The study's own cohort carries its question, and a saved model its endpoint.
        if cohort != [OWN] and "model" not in analysis.needs and "outcome" not in options:
            shared["endpoint"] = self.study.question.get("endpoint")
        defaults = {key: shared[key] for key in shared if key in analysis.options}
        return Step(section.analysis or name, cohort, defaults | options)

    def locate(self, name: str, declared: Mapping[str, Step]) -> Planned:
        written, options = declared[name], dict(declared[name].options)
        own = {str(path): self._cohort(str(path)) for path in written.cohorts}
        cohorts = {self._label(text, path): path for text, path in own.items()}
        files = {}
        others = {key: step.analysis for key, step in declared.items() if key != name}
        for key, texts in written.files.items():
            kind, found = ANALYSES[written.analysis].files[key], []
            for text in texts:
                path = self._cohort(text) if kind.is_cohort else self._file(key, text, kind, others)
                found.append(str(path or text))
                if path and kind.is_cohort:
                    cohorts[self._label(text, path)] = path
                elif path:
                    files[f"{key} {text!r}"] = path
            options[key] = found if kind.several else found[0]
        after = [maker for path in files.values() if (maker := self._maker(path, self.out))]
        if self.file in cohorts.values() and name not in self.fed:
            after += self.fed
        step = Step(written.analysis, [own[str(path)] for path in written.cohorts], options)
        return Planned(name, written, step, cohorts, files, list(dict.fromkeys(after)))

    def _label(self, text: str, path: Path) -> str:
        return "the cohort" if path == self.file else f"the cohort {text!r}"

    def _cohort(self, text: str) -> Path:
        path = beside(self.file.parent, text)
        if not os.path.exists(path):  # noqa: PTH110 (Path.exists raises on impossible names)
            raise InputError(f"there is no cohort {str(path)!r}. Write it from the study's folder.")
        is_own = path.resolve() in (self.file.resolve(), self.file.parent.resolve())
        return self.file if is_own else path

    def _file(self, key: str, text: str, kind: File, steps: Mapping[str, str]) -> Path | None:
        """A step's product, or else a file, or else nothing if the text may be a name."""
        made_by, path = kind.made_by or {}, beside(self.file.parent, text)
        suitable = [name for name, analysis in steps.items() if analysis in made_by]
        if text in suitable:
            return self.out / text / made_by[steps[text]]
        usual = beside(self.file.parent, self.study.run.out)
        if self._maker(path, usual):  # with --out, the usual folder holds another run's results
            return self.out / _plain(path).relative_to(_plain(usual))
        exists = os.path.isfile if kind.or_name else os.path.exists
        if exists(path) or self._maker(path, self.out):
            return path
        if kind.or_name and kind.or_name(text):
            return None
        if made_by and text in steps:
            raise InputError(
                f"{key} cannot come from {text}, whose analysis is {steps[text]}. "
                f"Name a step of {some(made_by)}, or a file."
            )
        if suitable and not path.suffix:
            raise unknown_name("step or file", text, suitable, key)
        raise InputError(f"{key}: there is no {str(path)!r}. Write it from the study's folder.")

    def _maker(self, path: Path, out: Path) -> str | None:
        """The step in whose folder this lies, among the results in `out`."""
        inside = _plain(path).is_relative_to
        return next((name for name in self.study.steps if inside(_plain(out / name))), None)


def _plain(path: Path) -> Path:
    return Path(os.path.abspath(path))  # noqa: PTH100 (it need not exist)


def _in_order(steps: Mapping[str, Planned], file: Path) -> list[Planned]:
    """As declared, but with what a step reads brought before it."""
    try:
        TopologicalSorter({name: step.after for name, step in steps.items()}).prepare()
    except CycleError as error:
        circle = some(error.args[1][1:])
        raise InputError(f"{file}: the steps {circle} read their own results.") from None
    ordered: dict[str, Planned] = {}
    while len(ordered) < len(steps):
        waiting = (step for name, step in steps.items() if name not in ordered)
        step = next(step for step in waiting if ordered.keys() >= set(step.after))
        ordered[step.name] = step
    return list(ordered.values())
