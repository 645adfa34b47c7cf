"""The command that correlates two analytes, and the option that names gene sets."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer, echo

import moltwin as mt
from moltwin.cli.messages import tell
from moltwin.cli.options import (
    CohortPath,
    Jobs,
    Overwrite,
    Scheduler,
    asks,
    refuse_results_among_data,
)
from moltwin.cli.running import running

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


def show(table: Any, verdict: list[str], notes: list[str], report: Path | None) -> None:
    """The table to standard output, and the words to standard error."""
    from moltwin.storage.tables import to_csv

    echo(to_csv(table, digits=6), nl=False)
    tell(verdict, notes, report)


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
    from moltwin.report.correlation import (
        correlation_folder,
        correlation_verdict,
        write_correlation_report,
    )
    from moltwin.saved import load_risk_model

    if out:
        refuse_results_among_data(out, cohort)
    folder = correlation_folder(out, overwrite=overwrite) if out else None
    with running(jobs, scheduler, folder) as runner:
        result = mt.correlate(
            mt.read(cohort),
            first,
            second,
            features=features,
            model=load_risk_model(model) if model else None,
            top=top,
            gene_sets=gene_sets,
            fdr=fdr,
            where=question["where"],
            runner=runner,
        )
        report = write_correlation_report(result, out, overwrite=overwrite) if out else None
    show(result.pairs, correlation_verdict(result), result.notes, report)
