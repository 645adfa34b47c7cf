"""The command that scores pathways."""

from typing import Annotated, Any

from typer import Typer

from moltwin.cli.options import RUN, CohortPath, GeneSets, OptionalFolder, asks, option
from moltwin.cli.performing import carry_out

commands = Typer()

Pathways = Annotated[
    str | None,
    option("FILE|NAME", "Gene sets, whose Pathifier scores become the analyte pathways."),
]
PathwaysFrom = Annotated[
    str | None,
    option("NAME", "The analyte to score; by default the one with most of the genes."),
]
SubtypesOf = Annotated[
    str | None,
    option("A,B", "Add the analyte subtypes, found in these analytes in each fold."),
]


@commands.command()
@asks("where", *RUN)
def pathways(
    cohort: CohortPath,
    gene_sets: GeneSets,
    analyte: Annotated[
        str | None,
        option("NAME", "By default, the one with most of the genes, DNA aside."),
    ] = None,
    out: OptionalFolder = None,
    scale: Annotated[
        str, option("NAME", "The values' scale: auto, linear, log2 or other.")
    ] = "auto",
    refits: Annotated[
        int, option("N", "Refits to check stability, if there are normal samples.")
    ] = 100,
    **shared: Any,
) -> None:
    """Print each patient's Pathifier score for each pathway as CSV.

    The scores are fitted on all the patients. To predict from them, use search --pathways FILE.
    """
    carry_out("pathways", locals())
