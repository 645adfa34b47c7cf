"""Commands that explain and document a saved model."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer, echo

from moltwin.cli.options import (
    CohortPath,
    Jobs,
    OutFolder,
    Overwrite,
    Scheduler,
    UnusedJobs,
    UnusedSeed,
    asks,
)
from moltwin.cli.performing import carry_out

commands = Typer()

ModelFile = Annotated[
    Path, Argument(metavar="FILE", help="An .mtw file from fit, search or panel.")
]


@commands.command()
@asks("analytes", "where")
def explain(
    model: ModelFile,
    cohort: CohortPath,
    patient: Annotated[
        str | None, Option(metavar="ID", help="One patient, or several as A,B; all by default.")
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="A folder for the report, tables and waterfalls.")
    ] = None,
    impute_absent: Annotated[
        bool,
        Option("--impute-absent", help="Fill columns that the cohort lacks with training medians."),
    ] = False,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    overwrite: Overwrite = False,
    **question: Any,
) -> None:
    """Print what each analyte adds to each patient's risk, as CSV. No outcomes are needed.

    With --patient, it prints what each feature adds. For a model from treatment, it prints what
    each covariate adds to the benefit.
    """
    carry_out("explain", locals())


@commands.command()
def card(
    model: ModelFile,
    out: OutFolder,
    validation: Annotated[
        list[Path] | None,
        Option(metavar="DIR", help="The results of validate for this model; give it for each."),
    ] = None,
    overwrite: Overwrite = False,
    _seed: UnusedSeed = None,
    _jobs: UnusedJobs = None,
) -> None:
    """Write a model card and a TRIPOD+AI checklist, with the author's items left as fields.

    Type your answers in tripod_ai.md and run it again: they are kept, and appear on the page.
    """
    carry_out("card", locals())
    echo(f"Checklist to complete: {out / 'tripod_ai.md'}", err=True)
