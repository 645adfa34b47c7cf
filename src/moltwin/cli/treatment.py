"""The command that finds who gains from which treatment."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option, Typer, echo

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
    from moltwin.benefit.explanation import BenefitExplanation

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

_DIGITS = 8


def tell_treatment(result: "mt.TreatmentResult", out: Path, overwrite: bool) -> None:
    from moltwin.report.treatment_verdict import treatment_verdict
    from moltwin.storage.tables import to_csv

    report = mt.write_treatment_report(result, out, overwrite=overwrite)
    echo(to_csv(result.table, digits=_DIGITS), nl=False)
    tell(treatment_verdict(result), result.notes, report)


def tell_benefit_explanation(
    explanation: "BenefitExplanation", model: "mt.BenefitModel", out: Path | None, overwrite: bool
) -> None:
    from moltwin.report.treatment import contribution_table, write_benefit_explanation
    from moltwin.report.treatment_verdict import describe_benefit_model
    from moltwin.storage.tables import to_csv

    report = out and write_benefit_explanation(explanation, model, out, overwrite=overwrite)
    echo(to_csv(contribution_table(explanation), digits=_DIGITS), nl=False)
    tell([describe_benefit_model(model)], [], report)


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
    from moltwin.report.treatment import treatment_folder

    refuse_results_among_data(out, cohort)
    with running(jobs, scheduler, treatment_folder(out, overwrite=overwrite)) as runner:
        result = mt.treatment(
            mt.read(cohort),
            arm=arm,
            randomised=randomised,
            covariates=covariates,
            better=better,
            treated=treated,
            control=control,
            horizon=horizon,
            method=method,
            seed=seed,
            runner=runner,
            **question,
        )
        tell_treatment(result, out, overwrite)
