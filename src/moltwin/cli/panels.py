"""The command that finds a small panel."""

from typing import Annotated, Any

from typer import Option, Typer

from moltwin.cli.options import (
    CohortPaths,
    Jobs,
    OutFolder,
    Overwrite,
    Scheduler,
    Seed,
    SharedWith,
    asks,
)
from moltwin.cli.performing import carry_out

commands = Typer()


def _prices(description: str) -> Any:
    return Option(metavar="A=N,B=N", help=description)


@commands.command()
@asks()
def panel(
    cohorts: CohortPaths,
    out: OutFolder,
    max_size: Annotated[
        int, Option(metavar="N", help="The most columns to measure, reference features included.")
    ] = 50,
    rule: Annotated[
        str, Option(metavar="NAME", help="What picks the size: plateau, best, knee or one-se.")
    ] = "plateau",
    force: Annotated[
        str | None, Option(metavar="A,B", help="Features to keep, as feature or analyte:feature.")
    ] = None,
    only: Annotated[
        str | None,
        Option(metavar="NAME", help="blood or before-surgery, judged from the data's names."),
    ] = None,
    cost: Annotated[str | None, _prices("The price of ordering each analyte's assay.")] = None,
    feature_cost: Annotated[str | None, _prices("The price of each feature measured.")] = None,
    cv: Annotated[
        str | None, Option(metavar="5x3", help="Folds x repeats; by default, to suit the cohort.")
    ] = None,
    shared_with: SharedWith = None,
    seed: Seed = 0,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    overwrite: Overwrite = False,
    **question: Any,
) -> None:
    """Find a few markers that predict nearly as well as everything, and report how they will do.

    Run again with the same data and options, it resumes.
    """
    carry_out("panel", locals())
