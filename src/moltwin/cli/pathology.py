"""The commands for free-text pathology reports."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer, echo

from moltwin.cli import pgmrc
from moltwin.cli.options import Overwrite, UnusedJobs, UnusedSeed

commands = Typer()
reports = Typer(no_args_is_help=True, help="Read pathology reports, or train a model to read them.")
commands.add_typer(reports, name="reports")

_SHOWN_NOTES = 20


@reports.command()
def extract(
    files: Annotated[
        list[Path], Argument(metavar="FILE...", help="Text, PDF, JSONL or CSV files, or folders.")
    ],
    out: Annotated[
        Path | None,
        Option(metavar="DIR", help="A folder for the review page, evidence and analyte."),
    ] = None,
    corrections: Annotated[
        Path | None, Option(metavar="FILE", help="A CSV file of patient_id, field and value.")
    ] = None,
    model: Annotated[
        Path | None, Option(metavar="DIR", help="A model from reports train; rules by default.")
    ] = None,
    mor_model: Annotated[
        Path | None, Option(metavar="FILE", help="Take Mor from this model of staging fit.")
    ] = None,
    overwrite: Overwrite = False,
    _seed: UnusedSeed = None,
    _jobs: UnusedJobs = None,
) -> None:
    """Print each patient's findings and stage as CSV, empty where the report is silent.

    A text or PDF file is one report, named after its patient. JSONL and CSV have patient_id and
    text.
    """
    from moltwin.pathology.extraction import extract_reports
    from moltwin.report.pathology import DIGITS, extraction_verdict, write_review_page
    from moltwin.storage.tables import to_csv

    fitted = None
    if mor_model:
        from moltwin.staging.model import load_staging_model

        fitted = load_staging_model(mor_model)
    result = extract_reports(files, corrections=corrections, model=model, mor_model=fitted)
    notes = result.notes + [f"{p.id}: {note}" for p in result.patients for note in p.notes]
    lines = [" ".join(extraction_verdict(result)), *(f"Note: {n}" for n in notes[:_SHOWN_NOTES])]
    if len(notes) > _SHOWN_NOTES:
        lines.append(f"There are {len(notes) - _SHOWN_NOTES} more notes, in the column notes.")
    if out:
        lines.append(f"Review page: {write_review_page(result, out, overwrite=overwrite)}")
    echo(to_csv(result.table, digits=DIGITS), nl=False)
    echo("\n".join(lines), err=True)


reports.command()(pgmrc.train)
reports.command()(pgmrc.evaluate)
