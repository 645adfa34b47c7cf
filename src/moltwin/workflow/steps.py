"""One declared analysis, checked before any work, and performing it."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import moltwin as mt
from moltwin.errors import InputError, unknown_name
from moltwin.readers.study_file import analysis_key, checked_settings
from moltwin.workflow.analyses import ANALYSES, File
from moltwin.workflow.work import Done, Work

_Path = str | os.PathLike[str]


@dataclass(frozen=True)
class Step:
    """An analysis as its command names it, its cohort or cohorts, and the command's options.

    A wrong name or type raises `InputError`. `dataclasses.asdict` gives JSON, from which
    `Step(**stored)` makes the step again.
    """

    analysis: str
    cohort: _Path | Sequence[_Path] = ()
    options: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        name = analysis_named(self.analysis)
        analysis = ANALYSES[name]
        types = {key: _type(kind) for key, kind in analysis.options.items()}
        given = {
            re.sub("^--", "", key).replace("-", "_"): value
            for key, value in self.options.items()
            if value is not None
        }
        spelt = {key: _spelt(value, analysis.options.get(key)) for key, value in given.items()}
        options = checked_settings(spelt, types)
        for key in analysis.needs:
            if not options.get(key):
                raise InputError(f"{name} needs the setting {key}. Add it.")
        cohorts = {"cohort": _spelt(self.cohort, File(several=True))}
        cohort = checked_settings(cohorts, {"cohort": list[str]})["cohort"]
        if not cohort and analysis.cohorts in ("one", "several"):
            raise InputError(f"{name} needs a cohort. Give one.")
        if cohort and analysis.cohorts == "none":
            raise InputError(f"{name} reads no cohort. Leave out the setting cohort.")
        if len(cohort) > 1 and analysis.cohorts != "several":
            raise InputError(f"{name} reads one cohort, but {len(cohort)} are given.")
        for key, value in {"analysis": name, "cohort": cohort, "options": options}.items():
            object.__setattr__(self, key, value)

    @property
    def cohorts(self) -> list[Path]:
        return [*map(Path, _several(self.cohort))]

    @property
    def files(self) -> dict[str, list[str]]:
        """The options that name a file or folder, or may."""
        named = ANALYSES[self.analysis].files
        return {key: _several(value) for key, value in self.options.items() if key in named}


def analysis_named(written: str) -> str:
    for name in ANALYSES:
        if analysis_key(name) == analysis_key(written):
            return name
    raise unknown_name("analysis", written, ANALYSES)


def _several(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def _type(kind: Any) -> Any:
    return kind if not isinstance(kind, File) else list[str] if kind.several else str


def _spelt(value: Any, kind: Any) -> Any:
    """Paths as text, and `positive = true` as the command line has it."""
    if isinstance(kind, File) and kind.several:
        return [_spelt(item, None) for item in _several(value)]
    if isinstance(value, bool) and kind == str | None:
        return str(value).lower()
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def perform(
    step: Step,
    out: str | Path,
    *,
    runner: "mt.Runner | None" = None,
    overwrite: bool = False,
    read: Callable[[Path], "mt.Cohort"] | None = None,
) -> Done:
    """Read, analyse and write the report into `out`, as the step's command does.

    Checkpoints are kept in `out`, so the same step performed again resumes. `read` opens a cohort.
    """
    analysis, options = ANALYSES[step.analysis], dict(step.options)
    for key, written in step.files.items():
        if not (kind := analysis.files[key]).or_name:
            options[key] = [*map(Path, written)] if kind.several else Path(written[0])
    work = Work(step.cohorts, Path(out), runner or mt.Runner(), overwrite, read or mt.read)
    return analysis.function(work, **options)
