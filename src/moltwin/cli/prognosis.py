"""Commands that search for, fit and apply models."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option, Typer, echo

import moltwin as mt
from moltwin.cli.messages import print_table
from moltwin.cli.options import (
    QUESTION,
    RUN,
    CohortPath,
    CohortPaths,
    ImputeAbsent,
    ModelFile,
    ModelName,
    OptionalGeneSets,
    OutFolder,
    OutModel,
    SharedWith,
    asks,
    option,
)
from moltwin.cli.pathways import Pathways, PathwaysFrom, SubtypesOf
from moltwin.cli.performing import carry_out

commands = Typer()

Models = Annotated[
    str | None,
    option("A,B", "Model names, or the sets fast (the default), paper and all."),
]


@commands.command()
@asks(*QUESTION, *RUN)
def search(
    cohorts: CohortPaths,
    out: OutFolder,
    models: Models = None,
    cv: Annotated[
        str | None,
        option("loo|5x3", "Leave-one-out, or folds x repeats; by default, to suit the cohort."),
    ] = None,
    metric: Annotated[
        str | None,
        option(
            "NAME",
            "What picks the winner: c_index or uno_c; for other endpoints than survival, "
            "auc, accuracy or brier.",
        ),
    ] = None,
    paper: Annotated[
        bool,
        Option(
            "--paper",
            help="As the Molecular Twin paper: status, leave-one-out, complete cases, its "
            "preparation and its seven models.",
        ),
    ] = False,
    nested: Annotated[
        bool, Option(help="Cross-validate the whole selection, which gives the headline.")
    ] = True,
    complete_cases: Annotated[
        bool | None,
        Option(
            "--complete-cases/--all-patients",
            help="Use only patients who have a combination's every analyte.",
        ),
    ] = None,
    permutations: Annotated[int, option("N", "Repeat with shuffled outcomes, for a p-value.")] = 0,
    shared_with: SharedWith = None,
    pathways: Pathways = None,
    pathways_from: PathwaysFrom = None,
    subtypes: SubtypesOf = None,
    gene_sets: OptionalGeneSets = None,
    **shared: Any,
) -> None:
    """Try every combination of analytes with every model, and report how the winner will do.

    Run again with the same data and options, it resumes.
    """
    carry_out("search", locals())


@commands.command()
@asks("analytes", "endpoint", "where", *RUN)
def demo(
    out: OutFolder,
    models: Models = None,
    **shared: Any,
) -> None:
    """Run the search on a simulated cohort of 74 patients and ten analytes."""
    echo("The demo cohort is simulated; no patient in it is real.", err=True)
    cohort = Path("(simulated)")
    carry_out("search", locals(), read=lambda _: mt.simulate(seed=shared["seed"]).cohort)


@commands.command()
@asks(*QUESTION, *RUN)
def fit(
    cohorts: CohortPaths,
    out: OutModel,
    model: ModelName = None,
    shared_with: SharedWith = None,
    pathways: Pathways = None,
    pathways_from: PathwaysFrom = None,
    subtypes: SubtypesOf = None,
    **shared: Any,
) -> None:
    """Train one model on all patients and save it."""
    carry_out("fit", locals(), out=None, file=out)
    echo(f"Model: {out}", err=True)


@commands.command()
@asks("analytes", "where")
def predict(
    model: ModelFile,
    cohort: CohortPath,
    impute_absent: ImputeAbsent = False,
    months: Annotated[
        str | None, option("A,B", "When to give survival; 12,24,36 by default.")
    ] = None,
    **shared: Any,
) -> None:
    """Print each patient's risk and survival, subtype, stage or benefit. No outcomes are needed."""
    from moltwin.report.saved import describe_saved

    loaded = mt.load(model)
    options: dict[str, Any] = {"analytes": shared["analytes"], "impute_absent": impute_absent}
    if months is not None:
        if not isinstance(loaded, mt.Model):
            raise mt.InputError(f"{model} gives no survival curves. Leave out --months.")
        options["months"] = months
    table = loaded.predict(mt.read(cohort).where(shared["where"]), **options)
    echo(describe_saved(loaded), err=True)
    print_table(table)
