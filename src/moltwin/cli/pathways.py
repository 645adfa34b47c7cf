"""The command that scores pathways."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option, Typer

from moltwin.cli.options import CohortPath, Jobs, Overwrite, Scheduler, Seed, asks
from moltwin.cli.performing import carry_out

commands = Typer()

Pathways = Annotated[
    Path | None,
    Option(metavar="FILE", help="A GMT file, whose Pathifier scores become the analyte pathways."),
]
PathwaysFrom = Annotated[
    str | None,
    Option(metavar="NAME", help="The analyte to score; by default the one with most of the genes."),
]
SubtypesOf = Annotated[
    str | None,
    Option(metavar="A,B", help="Add the analyte subtypes, found in these analytes in each fold."),
]


@commands.command()
@asks("where")
def pathways(
    cohort: CohortPath,
    gmt: Annotated[Path, Option(metavar="FILE", help="The gene sets, as a GMT file.")],
    analyte: Annotated[
        str | None,
        Option(metavar="NAME", help="By default, the one with most of the genes, DNA aside."),
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="A folder for a report, tables and the heatmap.")
    ] = None,
    scale: Annotated[
        str, Option(metavar="NAME", help="The values' scale: auto, linear, log2 or other.")
    ] = "auto",
    refits: Annotated[
        int, Option(metavar="N", help="Refits to check stability, if there are normal samples.")
    ] = 100,
    seed: Seed = 0,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    overwrite: Overwrite = False,
    **question: Any,
) -> None:
    """Print each patient's Pathifier score for each pathway as CSV.

    The scores are fitted on all the patients. To predict from them, use search --pathways FILE.
    """
    carry_out("pathways", locals())
