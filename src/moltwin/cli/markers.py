"""The command that tests features against survival."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option, Typer

from moltwin.cli.options import CohortPath, Jobs, Overwrite, Scheduler, asks
from moltwin.cli.pathways import Pathways, PathwaysFrom
from moltwin.cli.performing import carry_out

commands = Typer()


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
    carry_out("marker", locals())
