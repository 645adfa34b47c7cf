"""Commands that derive and score gene signatures."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer

from moltwin.cli.options import QUESTION, RUN, CohortPath, OptionalFolder, OutFolder, asks, option
from moltwin.cli.performing import carry_out

commands = Typer()
signature = Typer(no_args_is_help=True, help="Derive a gene signature, or test one in a cohort.")
commands.add_typer(signature, name="signature")

GeneTable = Annotated[
    str | None, Option("--analyte", metavar="NAME", help="The table of genes; RNA by default.")
]


@signature.command()
@asks(*QUESTION, "seed", "overwrite")
def derive(
    cohort: CohortPath,
    out: OutFolder,
    analyte: GeneTable = None,
    max_size: Annotated[int, option("N", "The largest size of each set.")] = 40,
    model: Annotated[
        str | None, option("NAME", "Choose only among the genes that it uses.")
    ] = None,
    paper: Annotated[
        bool, Option("--paper", help="As the Molecular Twin paper: status, and l1_forest's genes.")
    ] = False,
    **shared: Any,
) -> None:
    """Choose poor- and good-prognosis genes, write them to signature.gmt, and print them as CSV."""
    carry_out("signature derive", locals())


@signature.command()
@asks(*QUESTION, *RUN)
def score(
    genes: Annotated[Path, Argument(metavar="FILE", help="A GMT file, or a list of genes.")],
    cohort: CohortPath,
    down: Annotated[
        Path | None, option("FILE", "A list of genes that count against the score.")
    ] = None,
    analyte: GeneTable = None,
    random: Annotated[int, option("N", "Random signatures to compare with.")] = 1000,
    out: OptionalFolder = None,
    **shared: Any,
) -> None:
    """Print each signature's hazard or odds ratio, and its place among random ones, as CSV."""
    carry_out("signature score", locals())
