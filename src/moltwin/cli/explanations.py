"""Commands that explain and document a saved model."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer, echo

import moltwin as mt
from moltwin.cli.options import (
    CohortPath,
    Jobs,
    OutFolder,
    Overwrite,
    Scheduler,
    UnusedJobs,
    UnusedSeed,
    asks,
    refuse_results_among_data,
)
from moltwin.cli.running import running
from moltwin.cli.treatment import tell_benefit_explanation

commands = Typer()

ModelFile = Annotated[
    Path, Argument(metavar="FILE", help="An .mtw file from fit, search or panel.")
]

_DIGITS = 10


@commands.command()
@asks("analytes", "where")
def explain(
    model: ModelFile,
    cohort: CohortPath,
    patient: Annotated[
        str | None, Option(metavar="ID", help="One patient, or several as A,B; all by default.")
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="A folder for the report, tables and waterfalls.")
    ] = None,
    impute_absent: Annotated[
        bool,
        Option("--impute-absent", help="Fill columns that the cohort lacks with training medians."),
    ] = False,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    overwrite: Overwrite = False,
    **question: Any,
) -> None:
    """Print what each analyte adds to each patient's risk, as CSV. No outcomes are needed.

    With --patient, it prints what each feature adds. For a model from treatment, it prints what
    each covariate adds to the benefit.
    """
    import pandas as pd

    from moltwin.report.explanations import explanation_folder, explanation_verdict
    from moltwin.saved import load_risk_or_benefit_model
    from moltwin.storage.tables import to_csv

    if out:
        refuse_results_among_data(out, cohort)
    loaded = load_risk_or_benefit_model(model)
    patients = mt.read(cohort).where(question["where"])
    options = {"analytes": question["analytes"], "impute_absent": impute_absent}
    if isinstance(loaded, mt.BenefitModel):
        with running(jobs, scheduler) as runner:
            shares = loaded.explain(patients, patients=patient, runner=runner, **options)
        return tell_benefit_explanation(shares, loaded, out, overwrite)
    folder = explanation_folder(out, overwrite=overwrite) if out else None
    with running(jobs, scheduler, folder) as runner:
        result = mt.explain(loaded, patients, patients=patient, runner=runner, **options)
        report = mt.write_explanation_report(result, out, overwrite=overwrite) if out else None
    lines = [" ".join(explanation_verdict(result))]
    lines.append(f"Contributions add to a base {result.scale} of {result.base:.6g}.")
    if report:
        lines.append(f"Report: {report}")
    table = result.patients
    if patient is not None:
        each = {id_: result.of(id_) for id_ in table.index}
        table = pd.concat(each, names=[table.index.name]).droplevel(1)
    echo(to_csv(table, digits=_DIGITS), nl=False)
    echo("\n".join(lines), err=True)


@commands.command()
def card(
    model: ModelFile,
    out: OutFolder,
    validation: Annotated[
        list[Path] | None,
        Option(metavar="DIR", help="The results of validate for this model; give it for each."),
    ] = None,
    overwrite: Overwrite = False,
    _seed: UnusedSeed = None,
    _jobs: UnusedJobs = None,
) -> None:
    """Write a model card and a TRIPOD+AI checklist, with the author's items left as fields.

    Type your answers in tripod_ai.md and run it again: they are kept, and appear on the page.
    """
    from moltwin.saved import load_risk_model

    loaded, validations = load_risk_model(model), validation or []
    page = mt.write_model_card(loaded, out, validations=validations, overwrite=overwrite)
    echo(f"Model card: {page}\nChecklist to complete: {page.with_name('tripod_ai.md')}", err=True)
