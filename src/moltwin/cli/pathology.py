"""The commands for free-text pathology reports."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Typer

from moltwin.cli import pgmrc
from moltwin.cli.options import MorModel, Overwrite, option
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
        option("DIR", "A folder for the review page, evidence and analyte."),
    ] = None,
    corrections: Annotated[
        Path | None, option("FILE", "A CSV file of patient_id, field and value.")
    ] = None,
    model: Annotated[
        Path | None, option("DIR", "A model from reports train; rules by default.")
    ] = None,
    mor_model: MorModel = None,
    overwrite: Overwrite = False,
) -> None:
    """Print each patient's findings and stage as CSV, empty where the report is silent.

    A text or PDF file is one report, named after its patient. JSONL and CSV have patient_id and
    text.
    """
    carry_out("reports extract", locals())


reports.command()(pgmrc.train)
reports.command()(pgmrc.evaluate)
