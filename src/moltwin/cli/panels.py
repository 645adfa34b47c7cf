"""The command that finds a small panel."""

from typing import Annotated, Any

from typer import Typer

from moltwin.cli.options import (
    QUESTION,
    RUN,
    CohortPaths,
    Folds,
    OutFolder,
    SharedWith,
    asks,
    option,
)
from moltwin.cli.performing import carry_out

commands = Typer()


@commands.command()
@asks(*QUESTION, *RUN)
def panel(
    cohorts: CohortPaths,
    out: OutFolder,
    max_size: Annotated[
        int, option("N", "The most columns to measure, reference features included.")
    ] = 50,
    rule: Annotated[
        str, option("NAME", "What picks the size: plateau, best, knee or one-se.")
    ] = "plateau",
    force: Annotated[
        str | None, option("A,B", "Features to keep, as feature or analyte:feature.")
    ] = None,
    only: Annotated[
        str | None,
        option("NAME", "blood or before-surgery, judged from the data's names."),
    ] = None,
    cost: Annotated[
        str | None, option("A=N,B=N", "The price of ordering each analyte's assay.")
    ] = None,
    feature_cost: Annotated[
        str | None, option("A=N,B=N", "The price of each feature measured.")
    ] = None,
    cv: Folds = None,
    shared_with: SharedWith = None,
    **shared: Any,
) -> None:
    """Find a few markers that predict nearly as well as everything, and report how they will do.

    Run again with the same data and options, it resumes.
    """
    carry_out("panel", locals())
