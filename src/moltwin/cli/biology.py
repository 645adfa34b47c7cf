"""The command that correlates two analytes, and the option that names gene sets."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer

from moltwin.cli.options import CohortPath, Jobs, Overwrite, Scheduler, asks
from moltwin.cli.performing import carry_out

commands = Typer()

GENE_SETS = Option(
    metavar="FILE|NAME",
    help="A GMT file, or a collection to download, such as hallmark, reactome or go_bp.",
)
GeneSets = Annotated[str | None, GENE_SETS]
ReportFolder = Annotated[
    Path | None, Option(metavar="DIR", help="A folder for the report, tables and figures.")
]
Top = Annotated[
    int | None, Option(metavar="N", help="How many of the model's features; up to 50 by default.")
]


@commands.command()
@asks("where")
def correlate(
    cohort: CohortPath,
    first: Annotated[str, Argument(metavar="FIRST", help="An analyte, such as pathology.")],
    second: Annotated[str, Argument(metavar="SECOND", help="Another, such as rna.")],
    features: Annotated[
        str | None, Option(metavar="A,B", help="Only these features of the first analyte.")
    ] = None,
    model: Annotated[
        Path | None, Option(metavar="FILE", help="Only this model's top features of the first.")
    ] = None,
    top: Top = None,
    gene_sets: GeneSets = None,
    fdr: Annotated[float, Option(metavar="RATE", help="The false discovery rate.")] = 0.05,
    out: ReportFolder = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    overwrite: Overwrite = False,
    **question: Any,
) -> None:
    """Print the most strongly correlated pairs of two analytes' features, as CSV.

    With --gene-sets, the report also says which sets the correlated genes belong to.
    """
    carry_out("correlate", locals())
