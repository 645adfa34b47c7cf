"""The command that tests features against survival."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option, Typer, echo

import moltwin as mt
from moltwin.cli.messages import tell
from moltwin.cli.options import (
    CohortPath,
    Jobs,
    Overwrite,
    Scheduler,
    asks,
    refuse_results_among_data,
)
from moltwin.cli.pathways import Pathways, PathwaysFrom, read_scored
from moltwin.cli.running import running

commands = Typer()

_DIGITS = 6


@commands.command()
@asks()
def marker(
    cohort: CohortPath,
    feature: Annotated[
        str | None,
        Option(
            metavar="NAME", help="A clinical column, or a feature such as rna.KRAS; all by default."
        ),
    ] = None,
    quantiles: Annotated[
        str | None,
        Option(
            metavar="A,B",
            help="Where to cut it for the curves, such as 0.33,0.67; the median by default.",
        ),
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="A folder for the report, table and figures.")
    ] = None,
    pathways: Pathways = None,
    pathways_from: PathwaysFrom = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    overwrite: Overwrite = False,
    **question: Any,
) -> None:
    """Print hazard ratios adjusted for the clinical baseline, as CSV.

    The report has one feature's survival curves, or a volcano plot of all. The endpoint is always
    the time to an event.
    """
    from moltwin.markers.analysis import marker as analyse
    from moltwin.report.marker_verdict import marker_verdict
    from moltwin.report.markers import marker_folder
    from moltwin.storage.tables import to_csv

    if out:
        refuse_results_among_data(out, cohort)
    folder = marker_folder(out, overwrite=overwrite) if out else None
    seed = question.pop("seed") or 0
    patients = read_scored([cohort], pathways, pathways_from, question)
    with running(jobs, scheduler, folder) as runner:
        result = analyse(
            patients, feature, quantiles=quantiles, seed=seed, runner=runner, **question
        )
        report = mt.write_marker_report(result, out, overwrite=overwrite) if out else None
    echo(to_csv(result.table, digits=_DIGITS), nl=False)
    tell(marker_verdict(result), result.notes, report)
