"""Commands that test a model in other cohorts, and recalibrate it."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer, echo

from moltwin.cli.options import CohortPaths, Jobs, OutFolder, Overwrite, Scheduler, Seed, asks
from moltwin.cli.performing import carry_out
from moltwin.cli.treatment import Control, Randomised, Treated

commands = Typer()

_READING = (
    "analytes", "endpoint", "time", "event", "time_unit", "start", "date_order", "outcome",
    "positive", "where", "landmark",
)  # fmt: skip

ModelPath = Annotated[
    Path, Argument(metavar="FILE", help="An .mtw file from fit, search, panel or treatment.")
]
Marker = Annotated[
    str | None, Option(metavar="NAME", help="A column or feature to compare with, such as ca19_9.")
]
LowerIsWorse = Annotated[
    bool, Option("--lower-is-worse", help="Low values of --marker mean higher risk.")
]
By = Annotated[str | None, Option(metavar="A,B", help="Clinical columns that give subgroups.")]
Horizon = Annotated[
    float | None, Option(metavar="MONTHS", help="When to judge survival; chosen by default.")
]
ImputeAbsent = Annotated[
    bool,
    Option("--impute-absent", help="Do without columns that carry up to half the model's weight."),
]


@commands.command()
@asks(*_READING, "baseline", "include", "exclude")
def validate(
    model: ModelPath,
    cohorts: CohortPaths,
    out: OutFolder,
    marker: Marker = None,
    lower_is_worse: LowerIsWorse = False,
    by: By = None,
    horizon: Horizon = None,
    impute_absent: ImputeAbsent = False,
    arm: Annotated[
        str | None, Option(metavar="COLUMN", help="For a treatment model, if not as in training.")
    ] = None,
    treated: Treated = None,
    control: Control = None,
    randomised: Randomised = False,
    seed: Seed = 0,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    overwrite: Overwrite = False,
    **question: Any,
) -> None:
    """Judge a saved model, unchanged, on new patients in one or more cohorts.

    The endpoint is the model's own, and patients seen in training are left out.
    """
    carry_out("validate", locals())


@commands.command()
@asks()
def cross_validate(
    cohorts: CohortPaths,
    out: OutFolder,
    site: Annotated[
        str | None, Option(metavar="COLUMN", help="The column of sites; by default, each cohort.")
    ] = None,
    model: Annotated[str | None, Option(metavar="NAME", help="As for fit.")] = None,
    marker: Marker = None,
    lower_is_worse: LowerIsWorse = False,
    by: By = None,
    horizon: Horizon = None,
    seed: Seed = 0,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    overwrite: Overwrite = False,
    **question: Any,
) -> None:
    """Leave out each cohort or site in turn: fit on the others, and validate on it."""
    carry_out("cross-validate", locals())


@commands.command()
@asks(*_READING)
def recalibrate(
    model: ModelPath,
    cohorts: CohortPaths,
    out: Annotated[Path, Option(metavar="FILE", help="The new .mtw file to write.")],
    keep_slope: Annotated[
        bool, Option("--keep-slope", help="Refit only the level of risk, as suits few events.")
    ] = False,
    impute_absent: ImputeAbsent = False,
    overwrite: Overwrite = False,
    **question: Any,
) -> None:
    """Save a new model with the same ranking, and risks that suit these patients."""
    carry_out("recalibrate", locals(), out=None, file=out)
    echo(f"Model: {out}", err=True)
