"""The command that describes groups of patients."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option, Typer

from moltwin.cli.options import CohortPath, Jobs, OutFolder, Overwrite, Scheduler, Seed, asks
from moltwin.cli.performing import carry_out

commands = Typer()


def option(metavar: str, description: str) -> Any:
    return Option(metavar=metavar, help=description)


DESCRIBING = (
    "analytes", "endpoint", "time", "event", "time_unit", "start", "date_order", "outcome",
    "positive", "where", "landmark", "include", "exclude",
)  # fmt: skip
GseaSets = Annotated[
    str | None, option("FILE|NAME", "A GMT file, or a collection such as hallmark, for GSEA.")
]
GeneList = Annotated[Path | None, option("FILE", "Published genes to compare the markers with.")]
SurvivalWhere = Annotated[
    str | None, option("CONDITION", "Compare survival again here, as in \"margin == 'R0'\".")
]


@commands.command()
@asks(*DESCRIBING)
def groups(
    cohort: CohortPath,
    by: Annotated[
        str, option("COLUMN|FILE", "A clinical column, a table of ids and groups, or a model file.")
    ],
    out: OutFolder,
    analyte: Annotated[
        str | None, option("NAME", "Where to seek markers; the widest RNA by default.")
    ] = None,
    gene_sets: GseaSets = None,
    gene_list: GeneList = None,
    survival_where: SurvivalWhere = None,
    clustered_on: Annotated[
        str, option("A,B", "The analytes that the groups were made from, and outcome if it was.")
    ] = "",
    compare: Annotated[str | None, option("A,B", "The groups to keep; all by default.")] = None,
    seed: Seed = 0,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    overwrite: Overwrite = False,
    **question: Any,
) -> None:
    """Compare groups of patients in survival, clinical facts, markers, mutations and gene sets."""
    carry_out("groups", locals())
