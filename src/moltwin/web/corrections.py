"""Changes to how a cohort is read, as changes to its study file."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

from pydantic import Field

from moltwin.errors import InputError, unknown_name
from moltwin.web.findings import Table
from moltwin.web.records import Given


class TableCorrection(Given):
    holds: Literal["clinical", "analyte", "samples", "nothing"] | None = None
    analyte: str | None = Field(
        default=None, description="The analyte's name, which suggests its kind."
    )
    patients_in: Literal["rows", "columns"] | None = None
    id_column: str | None = None
    decimal: Literal[".", ","] | None = None
    encoding: str | None = None


class QuestionCorrection(Given):
    endpoint: str | None = Field(
        default=None, description="survival, status, or a horizon such as 24m."
    )
    time: str | None = None
    event: str | None = None
    positive: str | None = Field(default=None, description="The value that marks the event.")
    time_unit: Literal["days", "weeks", "months", "years"] | None = None
    start: str | None = Field(
        default=None, description="The column of dates at which follow-up begins."
    )
    date_order: Literal["day-first", "month-first"] | None = None
    outcome: str | None = Field(
        default=None, description="A column to predict, in place of an endpoint."
    )
    landmark: float | None = Field(default=None, gt=0, description="In months.")
    include: list[str] | None = Field(
        default=None, description="Columns to use despite their role."
    )
    exclude: list[str] | None = Field(default=None, description="Clinical columns to leave out.")


class Corrections(Given):
    """A setting that is left out stays as it is, and one that is null is detected again."""

    tables: dict[str, TableCorrection] = Field(default={}, description="By each table's name.")
    question: QuestionCorrection = QuestionCorrection()
    sample_pattern: str | None = Field(default=None, description="As `pattern` in the study file.")


def changed(settings: Mapping[str, Any], changes: Given) -> dict[str, Any]:
    given = changes.model_dump(exclude_unset=True)
    kept = {key: value for key, value in settings.items() if key not in given}
    return kept | {key: value for key, value in given.items() if value}


def corrected_study(
    study: dict[str, Any], corrections: Corrections, tables: Sequence[Table]
) -> dict[str, Any]:
    """`study` is a checked study file's settings, and `tables` what it read."""
    study = study | {"question": changed(study.get("question", {}), corrections.question)}
    if "sample_pattern" in corrections.model_fields_set:
        samples = study.get("samples", {}) | {"pattern": corrections.sample_pattern}
        study["samples"] = {key: value for key, value in samples.items() if value}
    known = {table.name: table for table in tables}
    for name, correction in corrections.tables.items():
        if name not in known:
            raise unknown_name("table", name, known)
        if not known[name].correctable:
            raise InputError(f"{name} is no table of its own. Change it in the study file.")
        study |= _with_table(study, name, correction)
    return {key: value for key, value in study.items() if value}


def _with_table(study: dict[str, Any], name: str, correction: TableCorrection) -> dict[str, Any]:
    path, mark, sheet = name.rpartition("#")
    is_sheet = mark and path.lower().rpartition(".")[2].startswith(("xls", "ods"))
    place = {"path": [path], "sheet": sheet} if is_sheet else {"path": [name]}
    sources, ignore = list(study.get("source", [])), study.get("ignore", [])
    own = next((s for s in sources if place.items() <= s.items()), None)
    section = changed(own or place | ({"holds": "nothing"} if name in ignore else {}), correction)
    left_out = section.get("holds") == "nothing"
    at = sources.index(own) if own else len(sources)
    sources[at : at + 1] = [] if left_out or section == place else [section]
    return {"source": sources, "ignore": [n for n in ignore if n != name] + [name] * left_out}
