"""The command that tests gene sets."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Typer

from moltwin.cli.options import OUTCOME, RUN, GeneSets, OptionalFolder, Top, asks, option
from moltwin.cli.performing import carry_out

commands = Typer()


@commands.command()
@asks(*OUTCOME, *RUN)
def enrich(
    gene_sets: GeneSets,
    cohort: Annotated[
        Path | None,
        Argument(metavar="[COHORT]", help="Gives the genes to rank, or a list's background."),
    ] = None,
    ranking: Annotated[
        Path | None, option("FILE", "Genes with scores, for preranked GSEA.")
    ] = None,
    score: Annotated[str | None, option("COLUMN", "The column of --ranking to rank by.")] = None,
    genes: Annotated[
        Path | None, option("FILE", "A list of genes, for over-representation.")
    ] = None,
    model: Annotated[Path | None, option("FILE", "A model, whose top genes are the list.")] = None,
    top: Top = None,
    background: Annotated[
        Path | None, option("FILE", "All the genes measured, in place of COHORT.")
    ] = None,
    analyte: Annotated[
        str | None,
        option("NAME", "By default the one with most of the genes, or a model's all."),
    ] = None,
    min_size: Annotated[
        int | None, option("N", "A set's fewest measured genes: 15, or 5 for lists.")
    ] = None,
    max_size: Annotated[int, option("N", "A set's most measured genes.")] = 500,
    permutations: Annotated[int | None, option("N", "Shuffles for GSEA; 1,000 by default.")] = None,
    out: OptionalFolder = None,
    **shared: Any,
) -> None:
    """Print which gene sets stand out in a cohort, a ranking, a gene list or a model, as CSV.

    A cohort alone is ranked by survival; --outcome COLUMN --positive VALUE compares two groups.
    """
    carry_out("enrich", locals())
