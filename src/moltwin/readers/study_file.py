"""study.toml: what the files of a cohort cannot say for themselves."""

import inspect
import os
import re
import tomllib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, cast, get_type_hints

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    TypeAdapter,
    ValidationError,
    field_validator,
    model_validator,
)

from moltwin.cohort import KINDS, Question
from moltwin.cohort.analyte import Scale
from moltwin.cohort.roles import Role
from moltwin.errors import InputError, require_known_format, some, unknown_name
from moltwin.readers.contents import Merge, Tissue
from moltwin.readers.genes import GeneId
from moltwin.readers.paths import is_possible_name
from moltwin.readers.text import open_text, too_large

STUDY_FILE = "study.toml"
FORMAT_VERSION = 1
MAX_CHARACTERS = 10 * 2**20
# tomllib's time and memory grow with the square of a key's parts.
_VAST_KEY = re.compile(r"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+){100}""")
# The steps that give the cohort an analyte, and the table in their folder that holds it.
FEEDING = {"reports extract": "pathology.csv", "slides features": "features.csv"}
# The options of steps whose files are not data of the cohort, though they may lie beside it.
STEP_FILES = (
    "files", "corrections", "folder", "manifest", "regions", "nuclei", "tumour_masks",
    "stain_reference", "gene_sets", "gene_list", "pathways", "genes", "down", "ranking",
    "background",
)  # fmt: skip


def _folded(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


def possible_path(written: str) -> str:
    if not is_possible_name(written.replace("\\", "/")):
        raise InputError(f"no file can be called {some([written])}. Correct it.")
    return written


def _known_kind(kind: str) -> str:
    if kind not in KINDS[1:]:
        raise unknown_name("kind", kind, KINDS[1:])
    return kind


_ANY_CASE = BeforeValidator(_folded)
_Path = Annotated[str, AfterValidator(possible_path)]
_Names = Annotated[list[str], BeforeValidator(lambda v: [v] if isinstance(v, str) else v)]
Rule = Literal["primary", "first", "nearest", "union"]


class _Section(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _only_known_keys(cls, given: Any) -> Any:
        if isinstance(given, dict) and cls.model_config.get("extra") != "allow":
            for key in given:
                if key not in cls.model_fields:
                    raise unknown_name("setting", key, cls.model_fields)
        return given


class SourceSection(_Section):
    """One file, or several of one format. Its other keys are that format's settings."""

    model_config = ConfigDict(extra="allow")

    path: _Names
    format: Annotated[str | None, _ANY_CASE] = None
    analyte: str | dict[str, str] | None = None
    holds: Annotated[Literal["analyte", "clinical", "samples"] | None, _ANY_CASE] = None
    patients_in: Annotated[Literal["rows", "columns"] | None, _ANY_CASE] = None
    tissue: Annotated[Tissue | None, _ANY_CASE] = None


class AnalyteSection(_Section):
    kind: Annotated[str, _ANY_CASE, AfterValidator(_known_kind)] | None = None
    scale: Annotated[Scale | None, _ANY_CASE] = None
    rule: Annotated[Rule | None, _ANY_CASE] = None
    merge: Annotated[Merge | None, _ANY_CASE] = None
    combine: Annotated[Literal["stack", "append"], _ANY_CASE] = "stack"
    thresholds: list[float] | None = None
    genes: bool = True

    @field_validator("thresholds")
    @classmethod
    def _rising(cls, cuts: list[float]) -> list[float]:
        if len(cuts) not in (2, 4) or cuts != sorted(set(cuts)):
            raise InputError("Give two or four rising numbers, such as [-0.3, 0.3].")
        return cuts


class SamplesSection(_Section):
    pattern: str | None = None
    tissues: dict[str, Annotated[Tissue, _ANY_CASE]] = {}
    rule: Annotated[Rule, _ANY_CASE] = "primary"
    nearest_to: str | None = None

    @field_validator("pattern")
    @classmethod
    def _names_the_patient(cls, pattern: str) -> str:
        example = "such as '(?P<patient>.+)-(?P<tissue>[TN])'"
        try:
            groups = re.compile(pattern).groupindex
        except (re.error, OverflowError, RecursionError) as error:
            raise InputError(f"It is no regular expression ({error}), {example}.") from None
        if "patient" not in groups or not groups.keys() <= {"patient", "tissue", "date"}:
            raise InputError(f"Name a group patient, and perhaps tissue and date, {example}.")
        return pattern


class GenesSection(_Section):
    hgnc: _Path
    to: Annotated[GeneId, _ANY_CASE] = "symbol"


class RunSection(_Section):
    out: _Path = "results"
    seed: int | None = None


class StepSection(_Section):
    """One analysis. Its other keys are that command's options, which `moltwin run` checks."""

    model_config = ConfigDict(extra="allow")

    analysis: str | None = None
    cohort: _Names | None = None

    @property
    def options(self) -> dict[str, Any]:
        return {key.replace("-", "_"): value for key, value in (self.model_extra or {}).items()}


class StudyFile(_Section):
    """With nothing set, it reads a folder as the folder's own names suggest."""

    version: Annotated[int, Field(ge=1, le=FORMAT_VERSION)] = FORMAT_VERSION
    ignore: _Names = []
    question: dict[str, Any] = {}
    roles: dict[str, Annotated[Role, _ANY_CASE]] = {}
    samples: SamplesSection = SamplesSection()
    genes: GenesSection | None = None
    source: Annotated[
        list[SourceSection], BeforeValidator(lambda v: [v] if isinstance(v, dict) else v)
    ] = []
    analyte: dict[str, AnalyteSection] = {}
    run: RunSection = RunSection()
    steps: dict[str, StepSection] = {}

    @field_validator("steps")
    @classmethod
    def _name_folders(cls, steps: dict[str, StepSection]) -> dict[str, StepSection]:
        for name in steps:
            if not re.fullmatch(r"\w[\w -]{0,58}\w|\w", name):
                raise InputError(
                    f"{some([name])} will name a folder. Use up to 60 letters, digits, - and _."
                )
        if len({name.casefold() for name in steps}) < len(steps):
            raise InputError("Two names differ only in letter case. Rename one.")
        return steps

    @field_validator("question")
    @classmethod
    def _options(cls, given: dict[str, Any]) -> dict[str, Any]:
        # `positive = true` and the command line's `time-unit` are natural to write.
        spelt = {
            key.replace("-", "_"): str(value).lower() if isinstance(value, bool) else value
            for key, value in given.items()
        }
        return checked_settings(spelt, get_type_hints(Question))

    @property
    def defaults(self) -> Question:
        return cast(Question, self.question)

    def fed_tables(self, out: Path) -> dict[str, Path]:
        """The analytes that steps make, and where in the results they are."""
        kinds = {name: analysis_key(step.analysis or name) for name, step in self.steps.items()}
        return {name: out / name / FEEDING[k] for name, k in kinds.items() if k in FEEDING}

    def not_data(self) -> list[str]:
        """The results, and the files that steps read for themselves, as written."""
        given = [step.options.get(key) for step in self.steps.values() for key in STEP_FILES]
        names = [n for each in given for n in (each if isinstance(each, list) else [each])]
        return [n for n in names if isinstance(n, str)] + [self.run.out] * bool(self.steps)


def read_study_file(path: Path) -> StudyFile:
    with open_text(path) as stream:
        text = stream.read(MAX_CHARACTERS + 1).replace("\xa0", " ")  # as pasted from a page
    if len(text) > MAX_CHARACTERS:
        raise too_large(path, f"{MAX_CHARACTERS >> 20} MB for a study file")
    if _VAST_KEY.search(text):
        raise too_large(path, "100 parts in a dotted key")
    try:
        given = tomllib.loads(text)
    except (ValueError, RecursionError) as error:  # a vast number is no TOMLDecodeError
        raise InputError(
            f'{path} is not valid TOML: {error}. Write each setting once, as key = "value" in '
            "straight quotes, with / in paths and single quotes around a pattern."
        ) from None
    if isinstance(version := given.get("version"), int):
        require_known_format(version, FORMAT_VERSION, path)
    try:
        return StudyFile.model_validate(given)
    except ValidationError as error:
        raise InputError(f"{path}{_fault(error)}") from None


def settings_of(read: Callable[..., object]) -> dict[str, Any]:
    """The types of a reading function's keyword-only arguments."""
    hints, arguments = get_type_hints(read), inspect.signature(read).parameters.values()
    return {a.name: hints[a.name] for a in arguments if a.kind is a.KEYWORD_ONLY}


def checked_settings(given: Mapping[str, Any], types: Mapping[str, Any]) -> dict[str, Any]:
    checked = {}
    for key, value in given.items():
        if key not in types:
            raise unknown_name("setting", key, types)
        try:
            adapter: Any = TypeAdapter(types[key], config=_Section.model_config)
            checked[key] = adapter.validate_python(value)
        except ValidationError as error:
            raise InputError(f"{key}{_fault(error, located=False)}") from None
    return checked


def _fault(error: ValidationError, *, located: bool = True) -> str:
    first = error.errors()[0]
    keys = [str(k + 1) if isinstance(k, int) else k for k in first["loc"] if "[" not in str(k)]
    place = f", at {'.'.join(keys)}" if keys and located else ""
    if cause := first.get("ctx", {}).get("error"):
        return f"{place}: {cause}"
    if first["type"] == "missing":
        return f"{place}: this setting is needed. Add it."
    expected = re.sub(r"dictionary.*", "[section]", first["msg"].removeprefix("Input "))
    return f"{place}: {repr(first['input'])[:80]} {expected}."


def beside(folder: Path, written: str | Path) -> Path:
    """A path from study.toml, in which Windows' separator also serves."""
    # Path.expanduser raises for a user who does not exist.
    return folder / os.path.expanduser(str(written).replace("\\", "/"))  # noqa: PTH111


def analysis_key(name: str) -> str:
    """`staging-fit` and `Staging fit` are one analysis."""
    return re.sub(r"[\s_-]+", " ", name.strip().lower())
