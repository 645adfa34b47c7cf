"""Commands that derive and score gene signatures."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer

from moltwin.cli.options import CohortPath, Jobs, OutFolder, Overwrite, Scheduler, Seed, asks
from moltwin.cli.performing import carry_out

commands = Typer()
signature = Typer(no_args_is_help=True, help="Derive a gene signature, or test one in a cohort.")
commands.add_typer(signature, name="signature")

GeneTable = Annotated[
    str | None, Option("--analyte", metavar="NAME", help="The table of genes; RNA by default.")
]


@signature.command()
@asks()
def derive(
    cohort: CohortPath,
    out: OutFolder,
    analyte: GeneTable = None,
    most: Annotated[int, Option(metavar="N", help="The largest size of each set.")] = 40,
    model: Annotated[
        str | None, Option(metavar="NAME", help="Choose only among the genes that it uses.")
    ] = None,
    paper: Annotated[
        bool, Option("--paper", help="As the Molecular Twin paper: status, and l1_forest's genes.")
    ] = False,
    seed: Seed = 0,
    overwrite: Overwrite = False,
    **question: Any,
) -> None:
    """Choose poor- and good-prognosis genes, write them to signature.gmt, and print them as CSV."""
    carry_out("signature derive", locals())


@signature.command()
@asks()
def score(
    genes: Annotated[Path, Argument(metavar="FILE", help="A GMT file, or a list of genes.")],
    cohort: CohortPath,
    down: Annotated[
        Path | None, Option(metavar="FILE", help="A list of genes that count against the score.")
    ] = None,
    analyte: GeneTable = None,
    random: Annotated[int, Option(metavar="N", help="Random signatures to compare with.")] = 1000,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="A folder for the report and each patient's score.")
    ] = None,
    seed: Seed = 0,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    overwrite: Overwrite = False,
    **question: Any,
) -> None:
    """Print each signature's hazard or odds ratio, and its place among random ones, as CSV."""
    carry_out("signature score", locals())
