"""The command that tests features against survival."""

from typing import Annotated, Any

from typer import Typer

from moltwin.cli.options import QUESTION, RUN, CohortPath, OptionalFolder, asks, option
from moltwin.cli.pathways import Pathways, PathwaysFrom
from moltwin.cli.performing import carry_out

commands = Typer()


@commands.command()
@asks(*QUESTION, *RUN)
def marker(
    cohort: CohortPath,
    feature: Annotated[
        str | None,
        option("NAME", "A clinical column, or a feature such as rna.KRAS; all by default."),
    ] = None,
    quantiles: Annotated[
        str | None,
        option("A,B", "Where to cut it for the curves, such as 0.33,0.67; the median by default."),
    ] = None,
    out: OptionalFolder = None,
    pathways: Pathways = None,
    pathways_from: PathwaysFrom = None,
    **shared: Any,
) -> None:
    """Print hazard ratios adjusted for the clinical baseline, as CSV.

    The report has one feature's survival curves, or a volcano plot of all. The endpoint is always
    the time to an event.
    """
    carry_out("marker", locals())
