"""The command that tests gene sets."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer

from moltwin.cli.biology import GENE_SETS, ReportFolder, Top
from moltwin.cli.options import Jobs, Overwrite, Scheduler, Seed, asks
from moltwin.cli.performing import carry_out

commands = Typer()


@commands.command()
@asks(
    "outcome", "positive", "endpoint", "time", "event", "time_unit", "start", "date_order",
    "landmark", "where",
)  # fmt: skip
def enrich(
    gene_sets: Annotated[str, GENE_SETS],
    cohort: Annotated[
        Path | None,
        Argument(metavar="[COHORT]", help="Gives the genes to rank, or a list's background."),
    ] = None,
    ranking: Annotated[
        Path | None, Option(metavar="FILE", help="Genes with scores, for preranked GSEA.")
    ] = None,
    score: Annotated[
        str | None, Option(metavar="COLUMN", help="The column of --ranking to rank by.")
    ] = None,
    genes: Annotated[
        Path | None, Option(metavar="FILE", help="A list of genes, for over-representation.")
    ] = None,
    model: Annotated[
        Path | None, Option(metavar="FILE", help="A model, whose top genes are the list.")
    ] = None,
    top: Top = None,
    background: Annotated[
        Path | None, Option(metavar="FILE", help="All the genes measured, in place of COHORT.")
    ] = None,
    analyte: Annotated[
        str | None,
        Option(metavar="NAME", help="By default the one with most of the genes, or a model's all."),
    ] = None,
    min_size: Annotated[
        int | None, Option(metavar="N", help="A set's fewest measured genes: 15, or 5 for lists.")
    ] = None,
    max_size: Annotated[int, Option(metavar="N", help="A set's most measured genes.")] = 500,
    permutations: Annotated[
        int | None, Option(metavar="N", help="Shuffles for GSEA; 1,000 by default.")
    ] = None,
    out: ReportFolder = None,
    seed: Seed = 0,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    overwrite: Overwrite = False,
    **question: Any,
) -> None:
    """Print which gene sets stand out in a cohort, a ranking, a gene list or a model, as CSV.

    A cohort alone is ranked by survival; --outcome COLUMN --positive VALUE compares two groups.
    """
    carry_out("enrich", locals())
