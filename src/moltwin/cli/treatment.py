"""The command that finds who gains from which treatment."""

from typing import Annotated, Any

from typer import Option, Typer

from moltwin.cli.options import CohortPath, Jobs, OutFolder, Overwrite, Scheduler, Seed, asks
from moltwin.cli.performing import carry_out

commands = Typer()

Treated = Annotated[
    str | None, Option(metavar="VALUE", help="The value of --arm that is arm 1; several as A,B.")
]
Control = Annotated[
    str | None, Option(metavar="VALUE", help="The value of --arm that is arm 0; several as A,B.")
]
Randomised = Annotated[
    bool, Option("--randomised", "--randomized", help="The arms were allocated at random.")
]


@commands.command()
@asks(
    "analytes", "endpoint", "time", "event", "time_unit", "start", "date_order", "outcome",
    "positive", "where", "landmark", "include", "exclude", "batch",
)  # fmt: skip
def treatment(
    cohort: CohortPath,
    arm: Annotated[str, Option(metavar="COLUMN", help="The treatment that each patient had.")],
    out: OutFolder,
    randomised: Randomised = False,
    covariates: Annotated[
        str | None,
        Option(metavar="A,B", help="Columns, features or analytes; by default, all from baseline."),
    ] = None,
    better: Annotated[
        str | None,
        Option(metavar="high|low", help="Which outcomes are better; by default, as the name says."),
    ] = None,
    treated: Treated = None,
    control: Control = None,
    horizon: Annotated[
        float | None,
        Option(
            metavar="MONTHS", help="Count time without the event up to then; chosen by default."
        ),
    ] = None,
    method: Annotated[
        str, Option(metavar="NAME", help="default, or the paper's a-step, s-step or h-step.")
    ] = "default",
    seed: Seed = 0,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    overwrite: Overwrite = False,
    **question: Any,
) -> None:
    """Estimate who gains from which of two treatments, and test that on held-out patients."""
    carry_out("treatment", locals())
