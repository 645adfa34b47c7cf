"""Analyses that turn pathology reports or slides into an analyte."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import moltwin as mt
from moltwin.readers.study_file import FEEDING
from moltwin.workflow.work import Done, Work

_SHOWN = 20


def reports_extract(
    work: Work, files: Sequence[Path], mor_model: Path | None = None, **options: Any
) -> Done:
    from moltwin.report.pathology import DIGITS, extraction_verdict

    if mor_model:
        from moltwin.staging.model import load_staging_model

        options["mor_model"] = load_staging_model(mor_model)
    result = mt.extract_reports(files, **options)
    notes = result.notes + [f"{p.id}: {note}" for p in result.patients for note in p.notes]
    if len(notes) > _SHOWN:
        notes[_SHOWN:] = [f"There are {len(notes) - _SHOWN} more notes, in the column notes."]
    return Done(extraction_verdict(result), notes, work.write(result), result.table, DIGITS)


def slides_features(
    work: Work, folder: Path, table: Path | None = None, tiles: str | None = None, **options: Any
) -> Done:
    from moltwin.report.slides import slide_folder, slide_verdict

    table = table or (work.out and work.out / FEEDING["slides features"])
    count: Any = int(tiles) if tiles and tiles.isdecimal() else tiles and tiles.lower()
    cohort = work.cohort() if work.cohorts else None
    with work.running(partial(slide_folder, table=table)) as runner:
        result = mt.slide_features(folder, tiles=count, cohort=cohort, runner=runner, **options)
        report = work.write(result, table=table)
    problems = [f"Left out {name}: {why}" for name, why in result.left_out.items()]
    if len(problems) > _SHOWN:
        problems[_SHOWN:] = ["The report lists the others that were left out."]
    return Done(slide_verdict(result), [*problems, *result.notes], report)
