"""The command that correlates two analytes."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Typer

from moltwin.cli.options import (
    WORKERS,
    CohortPath,
    OptionalFolder,
    OptionalGeneSets,
    Top,
    asks,
    option,
)
from moltwin.cli.performing import carry_out

commands = Typer()


@commands.command()
@asks("where", *WORKERS)
def correlate(
    cohort: CohortPath,
    first: Annotated[str, Argument(metavar="FIRST", help="An analyte, such as pathology.")],
    second: Annotated[str, Argument(metavar="SECOND", help="Another, such as rna.")],
    features: Annotated[
        str | None, option("A,B", "Only these features of the first analyte.")
    ] = None,
    model: Annotated[
        Path | None, option("FILE", "Only this model's top features of the first.")
    ] = None,
    top: Top = None,
    gene_sets: OptionalGeneSets = None,
    fdr: Annotated[float, option("RATE", "The false discovery rate.")] = 0.05,
    out: OptionalFolder = None,
    **shared: Any,
) -> None:
    """Print the most strongly correlated pairs of two analytes' features, as CSV.

    With --gene-sets, the report also says which sets the correlated genes belong to.
    """
    carry_out("correlate", locals())
