"""Commands that derive and score gene signatures."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option, Typer, echo

import moltwin as mt
from moltwin.cli.messages import tell
from moltwin.cli.options import (
    CohortPath,
    Jobs,
    OutFolder,
    Overwrite,
    Scheduler,
    Seed,
    asks,
    refuse_results_among_data,
)
from moltwin.cli.running import running

if TYPE_CHECKING:
    from moltwin.signatures.result import Signature, SignatureScores

commands = Typer()
signature = Typer(no_args_is_help=True, help="Derive a gene signature, or test one in a cohort.")
commands.add_typer(signature, name="signature")

GeneTable = Annotated[
    str | None, Option("--analyte", metavar="NAME", help="The table of genes; RNA by default.")
]

_DIGITS = 6


def _present(result: "Signature | SignatureScores", out: Path | None, overwrite: bool) -> None:
    from moltwin.report.signature_verdict import signature_verdict
    from moltwin.storage.tables import to_csv

    report = mt.write_signature_report(result, out, overwrite=overwrite) if out else None
    echo(to_csv(result.table, digits=_DIGITS), nl=False)
    tell(signature_verdict(result), result.notes, report)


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
    refuse_results_among_data(out, cohort)
    del question["jobs"]
    question |= {"analyte": analyte, "most": most, "model": model, "paper": paper, "seed": seed}
    _present(mt.derive_signature(mt.read(cohort), **question), out, overwrite)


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
    from moltwin.report.signatures import signature_folder

    if out:
        refuse_results_among_data(out, cohort)
    question |= {"down": down, "analyte": analyte, "random": random, "seed": seed}
    folder = signature_folder(out, overwrite=overwrite) if out else None
    with running(jobs, scheduler, folder) as runner:
        _present(
            mt.score_signature(genes, mt.read(cohort), runner=runner, **question), out, overwrite
        )
