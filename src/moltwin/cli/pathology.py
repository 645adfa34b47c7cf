"""The commands for free-text pathology reports."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from moltwin.cli import pgmrc
from moltwin.cli.options import Overwrite, UnusedJobs, UnusedSeed
from moltwin.cli.performing import carry_out

commands = Typer()
reports = Typer(no_args_is_help=True, help="Read pathology reports, or train a model to read them.")
commands.add_typer(reports, name="reports")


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
    carry_out("reports extract", locals())


reports.command()(pgmrc.train)
reports.command()(pgmrc.evaluate)
