"""Commands that explain and document a saved model."""

from pathlib import Path
from typing import Annotated, Any

from typer import Typer, echo

from moltwin.cli.options import (
    WORKERS,
    CohortPath,
    ImputeAbsent,
    ModelFile,
    OptionalFolder,
    OutFolder,
    Overwrite,
    asks,
    option,
)
from moltwin.cli.performing import carry_out

commands = Typer()


@commands.command()
@asks("analytes", "where", *WORKERS)
def explain(
    model: ModelFile,
    cohort: CohortPath,
    patient: Annotated[
        str | None, option("ID", "One patient, or several as A,B; all by default.")
    ] = None,
    out: OptionalFolder = None,
    impute_absent: ImputeAbsent = False,
    **shared: Any,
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
        option("DIR", "The results of validate for this model. May be repeated."),
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Write a model card and a TRIPOD+AI checklist, with the author's items left as fields.

    Type your answers in tripod_ai.md and run it again: they are kept, and appear on the page.
    """
    carry_out("card", locals())
    echo(f"Checklist to complete: {out / 'tripod_ai.md'}", err=True)
