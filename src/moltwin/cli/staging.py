"""The commands that stage one patient, and derive a staging system from a cohort."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option, Typer, echo

import moltwin as mt
from moltwin.cli.messages import noted, print_json
from moltwin.cli.options import (
    OUTCOME,
    PREDICTORS,
    RUN,
    AsJson,
    CohortPath,
    Folds,
    MorModel,
    OutFolder,
    Overwrite,
    asks,
    option,
)
from moltwin.cli.performing import carry_out
from moltwin.errors import InputError

commands = Typer()
staging = Typer(no_args_is_help=True, help="Derive stages from T, N and morphology.")
commands.add_typer(staging, name="staging")


def _finding(name: str, metavar: str, description: str) -> Any:
    return Option(name, metavar=metavar, help=description)


def _pairs(option: str, given: list[str] | None) -> dict[str, str]:
    pairs = [text.partition("=") for text in given or []]
    for name, _, value in pairs:
        if not (name.strip() and value.strip()):
            raise InputError(f"{option} {name!r} needs a name, an equals sign and a value.")
    return {name.strip(): value.strip() for name, _, value in pairs}


@commands.command()
def stage(
    t: Annotated[str | None, _finding("--t", "T", "Such as T3, or ypT2 if pre-treated.")] = None,
    n: Annotated[str | None, _finding("--n", "N", "N0, N1 or N2.")] = None,
    m: Annotated[str | None, _finding("--m", "M", "M0 (assumed) or M1.")] = None,
    mor: Annotated[str | None, _finding("--mor", "CLASS", "low or high.")] = None,
    edition: Annotated[int, option("N", "The AJCC edition of --t and --n.")] = 8,
    size_mm: Annotated[str | None, _finding("--size-mm", "MM", "The greatest dimension.")] = None,
    nodes_positive: Annotated[int | None, option("N", "Regional nodes.")] = None,
    nodes_examined: Annotated[int | None, option("N", "Regional nodes.")] = None,
    arterial: Annotated[
        str | None,
        _finding("--arterial", "YES|NO", "Coeliac, superior mesenteric or common hepatic artery."),
    ] = None,
    histology: Annotated[
        str | None, _finding("--histology", "TYPE", "Such as ductal (assumed) or neuroendocrine.")
    ] = None,
    margin: Annotated[str | None, _finding("--margin", "R", "R0, R1 or R2.")] = None,
    pretreated: Annotated[bool, Option("--pretreated", help="Treated before surgery.")] = False,
    grade: Annotated[str | None, _finding("--grade", "N", "1 to 4.")] = None,
    lvi: Annotated[str | None, _finding("--lvi", "YES|NO", "Lymphovascular invasion.")] = None,
    pni: Annotated[str | None, _finding("--pni", "YES|NO", "Perineural invasion.")] = None,
    appearance: Annotated[str | None, _finding("--appearance", "TYPE", "I, II or III.")] = None,
    mor_model: MorModel = None,
    finding: Annotated[
        list[str] | None,
        _finding("--finding", "NAME=VALUE", "Another feature of that model. May be repeated."),
    ] = None,
    json: AsJson = False,
    out: Annotated[Path | None, option("DIR", "A folder for the structured report.")] = None,
    overwrite: Overwrite = False,
) -> None:
    """Give the AJCC 8 and TNMor stage of one pancreatic cancer.

    Size and node counts overrule --t and --n. Without --mor or --mor-model, both candidates are
    given where the TNMor stage depends on it.
    """
    from moltwin.report.stage import stage_verdict

    if not (t or n or m or size_mm or arterial) and nodes_positive is None:
        raise InputError(
            "There is nothing to stage. Give --t or --size-mm, and --n or --nodes-positive."
        )
    model = None
    if mor_model:
        from moltwin.staging.model import load_staging_model

        model = load_staging_model(mor_model)
    elif finding:
        raise InputError("--finding gives a feature to a model. Name the model with --mor-model.")
    result = mt.stage(
        t, n, m, mor=mor, edition=edition, size_mm=size_mm, nodes_positive=nodes_positive,
        nodes_examined=nodes_examined, arterial=arterial, histology=histology, margin=margin,
        pretreated=pretreated or None, grade=grade, lvi=lvi, pni=pni, appearance=appearance,
        mor_model=model, other_findings=_pairs("--finding", finding),
    )  # fmt: skip
    if out:
        echo(f"Report: {mt.write_report(result, out, overwrite=overwrite)}", err=True)
    if json:
        print_json(result.summary())
    else:
        echo(noted(stage_verdict(result), result.notes))


@staging.command()
@asks(*(name for name in OUTCOME if name != "outcome"), *PREDICTORS, *RUN)
def fit(
    cohort: CohortPath,
    out: OutFolder,
    features: Annotated[
        str | None,
        option("A,B", "Candidates for Mor; LVI, PNI, grade and the like by default."),
    ] = None,
    keep: Annotated[
        str | None, option("A,B", "Features that enter Mor without being screened.")
    ] = None,
    column: Annotated[
        list[str] | None,
        option("FINDING=NAME", "Such as size=dim1 or t=local. May be repeated."),
    ] = None,
    edition: Annotated[int | None, option("N", "The AJCC edition of reported T and N.")] = None,
    stages: Annotated[int, option("N", "The most stages to form.")] = 5,
    by: Annotated[
        str | None,
        option("A,B", "Compare within these subgroups; adjuvant therapy by default."),
    ] = None,
    cv: Folds = None,
    **shared: Any,
) -> None:
    """Derive a TNMor-like system, and compare it with AJCC 8 on held-out patients.

    The comparison is printed as CSV. --out receives the report and model.mtw.
    """
    carry_out("staging fit", locals(), column=_pairs("--column", column))
