"""The command that finds molecular subtypes."""

from pathlib import Path
from typing import Annotated, Any

from typer import Typer

from moltwin.cli.groups import GeneList, SurvivalWhere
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


@commands.command()
@asks(*OUTCOME, *PREDICTORS, *RUN)
def subtypes(
    cohort: CohortPath,
    out: OutFolder,
    analyte: Annotated[
        list[str] | None, option("NAME", "What to cluster; give several as A,B.")
    ] = None,
    method: Annotated[
        str, option("NAME", "nmf, consensus (resampled k-means) or snf (network fusion).")
    ] = "nmf",
    ranks: Annotated[str, option("A-B", "The numbers of subtypes to try.")] = "2-6",
    k: Annotated[int | None, option("N", "Use this many, whatever the evidence.")] = None,
    runs: Annotated[
        int | None, option("N", "Runs at each rank; 30 for nmf, 100 for consensus, 50 for snf.")
    ] = None,
    max_features: Annotated[
        int, option("N", "How many of each analyte's most variable features to use.")
    ] = 1500,
    labels: Annotated[str | None, option("COLUMN", "Known subtypes to compare with.")] = None,
    replicate: Annotated[
        list[Path] | None,
        option("COHORT", "Assign this cohort's patients, and cluster them again. May be repeated."),
    ] = None,
    gene_sets: OptionalGeneSets = None,
    gene_list: GeneList = None,
    survival_where: SurvivalWhere = None,
    **shared: Any,
) -> None:
    """Find molecular subtypes, describe them, and save a model that assigns new patients.

    No outcome is needed. Run again with the same data and options, it resumes.
    """
    carry_out("subtypes", locals())
