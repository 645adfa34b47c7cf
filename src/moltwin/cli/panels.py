"""The command that finds a small panel."""

from typing import Annotated, Any

from typer import Option, Typer

import moltwin as mt
from moltwin.cli.messages import tell
from moltwin.cli.options import (
    CohortPaths,
    Jobs,
    OutFolder,
    Overwrite,
    Scheduler,
    Seed,
    SharedWith,
    asks,
    read_pooled,
    refuse_results_among_data,
)
from moltwin.cli.running import running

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
    from moltwin.report.panels import panel_folder, verdict

    for cohort in cohorts:
        refuse_results_among_data(out, cohort)
    folder, patients = panel_folder(out, overwrite=overwrite), read_pooled(cohorts, question)
    with running(jobs, scheduler, folder) as runner:
        result = mt.panel(
            patients,
            max_size=max_size,
            rule=rule,
            force=force,
            only=only,
            cost=cost,
            feature_cost=feature_cost,
            cv=cv,
            shared_with=[*map(mt.read, shared_with or [])],
            seed=seed,
            runner=runner,
            **question,
        )
        report = mt.write_panel_report(result, out, overwrite=overwrite)
    tell(verdict(result), result.notes, report)
