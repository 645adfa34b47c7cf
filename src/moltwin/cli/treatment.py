"""The command that finds who gains from which treatment."""

from typing import Annotated, Any

from typer import Option, Typer

from moltwin.cli.options import OUTCOME, PREDICTORS, RUN, CohortPath, OutFolder, asks, option
from moltwin.cli.performing import carry_out

commands = Typer()

Treated = Annotated[
    str | None, option("VALUE", "The value of --arm that is arm 1; several as A,B.")
]
Control = Annotated[
    str | None, option("VALUE", "The value of --arm that is arm 0; several as A,B.")
]
Randomised = Annotated[
    bool, Option("--randomised", "--randomized", help="The arms were allocated at random.")
]


@commands.command()
@asks(*OUTCOME, *PREDICTORS, "batch", *RUN)
def treatment(
    cohort: CohortPath,
    arm: Annotated[str, option("COLUMN", "The treatment that each patient had.")],
    out: OutFolder,
    randomised: Randomised = False,
    covariates: Annotated[
        str | None,
        option("A,B", "Columns, features or analytes; by default, all from baseline."),
    ] = None,
    better: Annotated[
        str | None,
        option("high|low", "Which outcomes are better; by default, as the name says."),
    ] = None,
    treated: Treated = None,
    control: Control = None,
    horizon: Annotated[
        float | None,
        option("MONTHS", "Count time without the event up to then; chosen by default."),
    ] = None,
    method: Annotated[
        str, option("NAME", "default, or the paper's a-step, s-step or h-step.")
    ] = "default",
    **shared: Any,
) -> None:
    """Estimate who gains from which of two treatments, and test that on held-out patients."""
    carry_out("treatment", locals())
