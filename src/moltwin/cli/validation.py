"""Commands that test a model in other cohorts, and recalibrate it."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option, Typer, echo

import moltwin as mt
from moltwin.cli.messages import tell
from moltwin.cli.options import (
    CohortPaths,
    Jobs,
    OutFolder,
    Overwrite,
    Scheduler,
    Seed,
    asks,
    read_named,
    read_pooled,
    refuse_results_among_data,
)
from moltwin.cli.running import running
from moltwin.cli.treatment import Control, Randomised, Treated, tell_treatment
from moltwin.files import refuse_to_replace

if TYPE_CHECKING:
    from moltwin.validation.result import Validation

commands = Typer()

_READING = (
    "analytes", "endpoint", "time", "event", "time_unit", "start", "date_order", "outcome",
    "positive", "where", "landmark",
)  # fmt: skip
_DIGITS = 6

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


def _report(result: "Validation", out: Path, overwrite: bool) -> None:
    from moltwin.report.validation_verdict import validation_verdict
    from moltwin.storage.tables import to_csv

    report = mt.write_validation_report(result, out, overwrite=overwrite)
    echo(to_csv(result.table, digits=_DIGITS), nl=False)
    tell(validation_verdict(result), result.notes, report)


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
    from moltwin.report.treatment import treatment_folder
    from moltwin.report.validation import validation_folder
    from moltwin.saved import load_risk_or_benefit_model

    for cohort in cohorts:
        refuse_results_among_data(out, cohort)
    loaded, folder = load_risk_or_benefit_model(model), validation_folder(out, overwrite=overwrite)
    if isinstance(loaded, mt.BenefitModel):
        folder = treatment_folder(out, overwrite=overwrite, model=False)
    with running(jobs, scheduler, folder) as runner:
        result = mt.validate(
            loaded,
            read_named(cohorts),
            marker=marker,
            lower_is_worse=lower_is_worse,
            by=by,
            horizon=horizon,
            impute_absent=impute_absent,
            arm=arm,
            treated=treated,
            control=control,
            randomised=randomised,
            seed=seed,
            runner=runner,
            **question,
        )
        if isinstance(result, mt.TreatmentResult):
            tell_treatment(result, out, overwrite)
        else:
            _report(result, out, overwrite)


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
    from moltwin.cohort.pooling import COHORT
    from moltwin.report.validation import validation_folder
    from moltwin.validation.by_site import validate_by_site

    for cohort in cohorts:
        refuse_results_among_data(out, cohort)
    pooled = read_pooled(cohorts, question)
    if site is None and COHORT not in map(str.casefold, pooled.roles):
        raise mt.InputError("Give two or more cohorts, or name the column of sites with --site.")
    with running(jobs, scheduler, validation_folder(out, overwrite=overwrite)) as runner:
        result = validate_by_site(
            pooled,
            site or COHORT,
            model,
            marker=marker,
            lower_is_worse=lower_is_worse,
            by=by,
            horizon=horizon,
            seed=seed,
            runner=runner,
            **question,
        )
        _report(result, out, overwrite)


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
    from moltwin.report.verdict import describe_model
    from moltwin.saved import load_risk_model

    refuse_to_replace(out, overwrite=overwrite)
    del question["seed"], question["jobs"]
    old = load_risk_model(model)
    new = mt.recalibrate(
        old, read_named(cohorts), keep_slope=keep_slope, impute_absent=impute_absent, **question
    )
    new.save(out, overwrite=overwrite)
    notes = [f"Note: {note}" for note in new.details["notes"][len(old.details["notes"]) :]]
    echo("\n".join([describe_model(new), *notes, f"Model: {out}"]), err=True)
