"""What reading a cohort found, for its owner to confirm."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field

import moltwin as mt
from moltwin.cohort.follow_up import find_follow_up
from moltwin.cohort.overview import Overview
from moltwin.cohort.study import define_study
from moltwin.errors import InputError
from moltwin.readers.assemble import Assembly
from moltwin.readers.paths import relative
from moltwin.readers.sources import IGNORED, TABLE, Source
from moltwin.readers.tables import open_table

_ID_CHOICES = 40


class Table(BaseModel):
    """A file, sheet or set of files, as it was read."""

    name: str
    format: str = TABLE
    holds: str | None = None
    patients_in: str | None = None
    id_column: str | None = None
    analytes: list[str] = []
    columns: list[str] = Field(default=[], description="The first few.")
    first_ids: list[str] = []
    settings: dict[str, Any] = Field(default={}, description="What the study file sets for it.")
    problem: str | None = None
    correctable: bool = Field(
        default=False, description="If not, only the study file can change it."
    )


class Findings(BaseModel):
    problems: list[str] = Field(default=[], description="What must be settled before any run.")
    tables: list[Table] = []
    suggested_pattern: str | None = Field(
        default=None, description="One that matches samples to patients."
    )
    simulated: bool = False
    first_ids: list[str] = []
    columns: list[str] = []
    question: dict[str, Any] = Field(default={}, description="The options that were set.")
    detected: dict[str, str] = Field(
        default={}, description="The endpoint and its columns, as in force."
    )
    outcome_problem: str | None = Field(
        default=None, description="If set, only subtypes can be found."
    )
    overview: Overview | None = Field(
        default=None, description="As `moltwin inspect --json` gives."
    )

    def without(self, folder: Path) -> "Findings":
        """With files named from their own folder, wherever the workspace is."""

        def shortened(value: Any) -> Any:
            if isinstance(value, dict):
                return {key: shortened(item) for key, item in value.items()}
            if isinstance(value, list):
                return [*map(shortened, value)]
            return short(value, folder) if isinstance(value, str) else value

        return Findings.model_validate(shortened(self.model_dump(mode="json")))


def short(message: str, data: Path) -> str:
    return message.replace(f"{data}{os.sep}", "").replace(f"{data.parent}{os.sep}", "")


def of_cohort(cohort: mt.Cohort) -> Findings:
    found = Findings(
        simulated=cohort.simulated,
        first_ids=list(cohort.patients[:3]),
        columns=list(cohort.roles),
        question=dict(cohort.question),
    )
    with suppress(InputError):
        follow_up = find_follow_up(cohort, cohort.question)
        found.detected = {"event": follow_up.event or "", "time": ",".join(follow_up.times)}
    try:
        outcome = define_study(cohort, {}).outcome
        found.detected |= {"endpoint": outcome.name, "description": outcome.description}
    except InputError as error:
        found.outcome_problem = str(error)
    try:
        found.overview = mt.inspect(cohort)
    except InputError as error:
        found.outcome_problem = str(error)
    return found


def of_folder(reading: Assembly, cohort: mt.Cohort | None) -> Findings:
    found = of_cohort(cohort) if cohort else Findings()
    found.problems = list(dict.fromkeys(reading.faults.values()))
    found.tables = [*(_table(reading, source) for source in reading.sources), *_ignored(reading)]
    found.suggested_pattern = reading.pattern
    return found


def _table(reading: Assembly, source: Source) -> Table:
    section, sheet = source.section, source.settings.get("sheet")
    name, more = relative(source.paths[0], reading.root), len(source.paths) - 1
    holds, side = reading.layouts.get(source, (None, None))
    own_section = section.path == [name] and (section.model_extra or {}).get("sheet") == sheet
    table = Table(
        name=name + (f"#{sheet}" if sheet else f" and {more} more" if more else ""),
        format=source.format,
        holds=holds,
        patients_in=side,
        analytes=reading.feeds.get(source, []),
        settings=section.model_dump(mode="json", exclude_none=True, exclude={"path"}),
        problem=reading.faults.get(source),
        correctable=source.format == TABLE and (own_section or not section.path),
    )
    if source.format == TABLE:
        with suppress(InputError):
            saved = open_table(source.paths[0], **source.settings)
            table.id_column, table.columns = saved.id_name, saved.raw.layout.header[:_ID_CHOICES]
            table.first_ids = (saved.header if side == "columns" else saved.first_ids)[:3]
    return table


def _ignored(reading: Assembly) -> Iterator[Table]:
    for omission in reading.omissions:
        for name in omission.names if omission.reason == IGNORED else ():
            if name in reading.study.ignore:
                left_out = {"holds": "nothing"}
                yield Table(name=name, holds="nothing", settings=left_out, correctable=True)
