"""The command that describes groups of patients."""

from pathlib import Path
from typing import Annotated, Any

from typer import Typer

from moltwin.cli.options import (
    OUTCOME,
    PREDICTORS,
    RUN,
    CohortPath,
    OptionalGeneSets,
    OutFolder,
    asks,
    option,
)
from moltwin.cli.performing import carry_out

commands = Typer()


GeneList = Annotated[Path | None, option("FILE", "Published genes to compare the markers with.")]
SurvivalWhere = Annotated[
    str | None, option("CONDITION", "Compare survival again here, as in \"margin == 'R0'\".")
]


@commands.command()
@asks(*OUTCOME, *PREDICTORS, *RUN)
def groups(
    cohort: CohortPath,
    by: Annotated[
        str, option("COLUMN|FILE", "A clinical column, a table of ids and groups, or a model file.")
    ],
    out: OutFolder,
    analyte: Annotated[
        str | None, option("NAME", "Where to seek markers; the widest RNA by default.")
    ] = None,
    gene_sets: OptionalGeneSets = None,
    gene_list: GeneList = None,
    survival_where: SurvivalWhere = None,
    clustered_on: Annotated[
        str, option("A,B", "The analytes that the groups were made from, and outcome if it was.")
    ] = "",
    compare: Annotated[str | None, option("A,B", "The groups to keep; all by default.")] = None,
    **shared: Any,
) -> None:
    """Compare groups of patients in survival, clinical facts, markers, mutations and gene sets."""
    carry_out("groups", locals())
