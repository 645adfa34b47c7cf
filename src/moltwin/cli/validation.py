"""Commands that test a model in other cohorts, and recalibrate it."""

from typing import Annotated, Any

from typer import Option, Typer, echo

from moltwin.cli.options import (
    OUTCOME,
    PREDICTORS,
    QUESTION,
    RUN,
    CohortPaths,
    ImputeAbsent,
    ModelFile,
    ModelName,
    OutFolder,
    OutModel,
    asks,
    option,
)
from moltwin.cli.performing import carry_out
from moltwin.cli.treatment import Control, Randomised, Treated

commands = Typer()


Marker = Annotated[
    str | None, option("NAME", "A column or feature to compare with, such as ca19_9.")
]
LowerIsWorse = Annotated[
    bool, Option("--lower-is-worse", help="Low values of --marker mean higher risk.")
]
By = Annotated[str | None, option("A,B", "Clinical columns that give subgroups.")]
Horizon = Annotated[float | None, option("MONTHS", "When to judge survival; chosen by default.")]


@commands.command()
@asks(*OUTCOME, *PREDICTORS, "baseline", *RUN)
def validate(
    model: ModelFile,
    cohorts: CohortPaths,
    out: OutFolder,
    marker: Marker = None,
    lower_is_worse: LowerIsWorse = False,
    by: By = None,
    horizon: Horizon = None,
    impute_absent: ImputeAbsent = False,
    arm: Annotated[
        str | None, option("COLUMN", "For a treatment model, if not as in training.")
    ] = None,
    treated: Treated = None,
    control: Control = None,
    randomised: Randomised = False,
    **shared: Any,
) -> None:
    """Judge a saved model, unchanged, on new patients in one or more cohorts.

    The endpoint is the model's own, and patients seen in training are left out.
    """
    carry_out("validate", locals())


@commands.command()
@asks(*QUESTION, *RUN)
def cross_validate(
    cohorts: CohortPaths,
    out: OutFolder,
    site: Annotated[
        str | None, option("COLUMN", "The column of sites; by default, each cohort.")
    ] = None,
    model: ModelName = None,
    marker: Marker = None,
    lower_is_worse: LowerIsWorse = False,
    by: By = None,
    horizon: Horizon = None,
    **shared: Any,
) -> None:
    """Leave out each cohort or site in turn: fit on the others, and validate on it."""
    carry_out("cross-validate", locals())


@commands.command()
@asks(*OUTCOME, "analytes", "overwrite")
def recalibrate(
    model: ModelFile,
    cohorts: CohortPaths,
    out: OutModel,
    keep_slope: Annotated[
        bool, Option("--keep-slope", help="Refit only the level of risk, as suits few events.")
    ] = False,
    impute_absent: ImputeAbsent = False,
    **shared: Any,
) -> None:
    """Save a new model with the same ranking, and risks that suit these patients."""
    carry_out("recalibrate", locals(), out=None, file=out)
    echo(f"Model: {out}", err=True)
