"""The command that describes groups of patients."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option, Typer, echo

import moltwin as mt
from moltwin.cli.options import (
    CohortPath,
    Jobs,
    OutFolder,
    Overwrite,
    Seed,
    asks,
    refuse_results_among_data,
)

commands = Typer()


def _text(metavar: str, description: str) -> Any:
    return Option(metavar=metavar, help=description)


@commands.command()
@asks(
    *("analytes", "endpoint", "time", "event", "time_unit", "start", "date_order", "outcome"),
    *("positive", "where", "landmark", "include", "exclude"),
)
def groups(
    cohort: CohortPath,
    by: Annotated[
        str, _text("COLUMN|FILE", "A clinical column, a table of ids and groups, or a model file.")
    ],
    out: OutFolder,
    analyte: Annotated[
        str | None, _text("NAME", "Where to seek markers; the widest RNA by default.")
    ] = None,
    gene_sets: Annotated[
        str | None, _text("FILE|NAME", "A GMT file, or a collection such as hallmark, for GSEA.")
    ] = None,
    gene_list: Annotated[
        Path | None, _text("FILE", "Published genes to compare the markers with.")
    ] = None,
    survival_where: Annotated[
        str | None, _text("CONDITION", "Compare survival again here, as in \"margin == 'R0'\".")
    ] = None,
    clustered_on: Annotated[
        str, _text("A,B", "The analytes that the groups were made from, and outcome if it was.")
    ] = "",
    compare: Annotated[str | None, _text("A,B", "The groups to keep; all by default.")] = None,
    seed: Seed = 0,
    jobs: Jobs = None,
    overwrite: Overwrite = False,
    **question: Any,
) -> None:
    """Compare groups of patients in survival, clinical facts, markers, mutations and gene sets."""
    from moltwin.report.group_verdict import groups_verdict
    from moltwin.report.groups import groups_folder

    refuse_results_among_data(out, cohort)
    claim = groups_folder(out, overwrite=overwrite).claim
    grouping: Any = mt.load(by) if by.lower().endswith(".mtw") else by
    result = mt.describe_groups(
        mt.read(cohort),
        grouping,
        analyte=analyte,
        gene_sets=gene_sets,
        gene_list=gene_list,
        clustered_on=clustered_on,
        survival_where=survival_where,
        compare=compare,
        seed=seed,
        runner=mt.Runner(jobs, mt.TerminalProgress(), on_start=claim),
        **question,
    )
    lines = [" ".join(groups_verdict(result)), *(f"Note: {note}" for note in result.notes)]
    echo("\n".join([*lines, f"Report: {mt.write_groups_report(result, out)}"]), err=True)
