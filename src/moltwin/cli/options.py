"""Options that mean the same in every command."""

import inspect
from collections.abc import Callable, Mapping
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, TypeVar

from typer import Argument, Option

Command = TypeVar("Command", bound=Callable[..., None])


def option(metavar: str, description: str) -> Any:
    return Option(metavar=metavar, help=description)


def _text(metavar: str, description: str) -> Any:
    return Annotated[str | None, option(metavar, description)]


CohortPath = Annotated[
    Path, Argument(metavar="COHORT", help="A folder, one file, a study.toml or an .h5mu file.")
]
CohortPaths = Annotated[
    list[Path],
    Argument(metavar="COHORT...", help="Each a folder, one file, a study.toml or an .h5mu file."),
]
ModelFile = Annotated[Path, Argument(metavar="FILE", help="An .mtw file.")]

_OUT = option("DIR", "The folder for the report, tables and figures.")
OutFolder = Annotated[Path, _OUT]
OptionalFolder = Annotated[Path | None, _OUT]
OutModel = Annotated[Path, option("FILE", "The .mtw file to write.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace other results at --out.")]
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]

Seed = Annotated[int, option("N", "Fixes the result, whatever the number of workers.")]
Jobs = Annotated[int | None, option("N", "Workers; all cores by default.")]
Scheduler = Annotated[
    str | None, option("ADDRESS", "Run on this Dask cluster, such as tcp://node:8786.")
]

SharedWith = Annotated[
    list[Path] | None,
    option("COHORT", "Use only features that this cohort has too. May be repeated."),
]
ModelName = Annotated[
    str | None, option("NAME", "The model; by default fusion for survival, and else block_ridge.")
]
Folds = Annotated[str | None, option("5x3", "Folds x repeats; by default, to suit the cohort.")]
ImputeAbsent = Annotated[
    bool, Option("--impute-absent", help="Carry on although the cohort lacks columns of the model.")
]
MorModel = Annotated[Path | None, option("FILE", "Take Mor from this model of staging fit.")]

_GENE_SETS = option("FILE|NAME", "A GMT file, or a collection to download, such as hallmark.")
GeneSets = Annotated[str, _GENE_SETS]
OptionalGeneSets = Annotated[str | None, _GENE_SETS]
Top = Annotated[int | None, option("N", "How many of the model's features; up to 50 by default.")]

TrainingSeed = Annotated[int, option("N", "Fixes the result on one machine.")]
Steps = Annotated[int | None, option("N", "Stop after this many batches.")]

OUTCOME = (
    "endpoint", "time", "event", "time_unit", "start", "date_order", "outcome", "positive",
    "where", "landmark",
)  # fmt: skip
PREDICTORS = ("analytes", "include", "exclude")
QUESTION = (*OUTCOME, *PREDICTORS, "baseline", "batch", "normal_test")
WORKERS = ("jobs", "scheduler", "overwrite")
RUN = ("seed", *WORKERS)

_SHARED = {
    "analytes": _text("A,B", "The analytes to use, clinical being one; all by default."),
    "endpoint": _text("NAME", "survival (the default), status, or a horizon such as 24m."),
    "time": _text("COLUMN", "Follow-up time, or the event's and last contact's as A,B."),
    "event": _text("COLUMN", "Whether the event happened at that time."),
    "time_unit": _text("UNIT", "days, weeks, months or years, if the column's name does not say."),
    "start": _text("COLUMN", "The date at which follow-up begins, if --time holds dates."),
    "date_order": _text("ORDER", "day-first or month-first, for dates such as 01/02/2024."),
    "outcome": _text("COLUMN", "A column to predict, in place of an endpoint."),
    "positive": _text("VALUE", "The value of --event or --outcome that marks the event."),
    "where": _text("CONDITION", "A subgroup, such as \"margin == 'R0' and age < 70\"."),
    "landmark": Annotated[
        float | None,
        option("MONTHS", "Keep patients still followed then, and admit treatment."),
    ],
    "baseline": _text("A,B", "The columns of the clinical baseline model."),
    "include": _text("A,B", "Clinical columns to use although they are left out by default."),
    "exclude": _text("A,B", "Clinical columns to leave out."),
    "batch": _text("COLUMN", "Remove the offsets of these batches, learned in each training fold."),
    "normal_test": _text("TEST", "Tumour against normal samples: deseq2, mann-whitney or none."),
    "seed": Seed,
    "jobs": Jobs,
    "scheduler": Scheduler,
    "overwrite": Overwrite,
}
_DEFAULTS = {"seed": 0, "overwrite": False}


def asks(*names: str) -> Callable[[Command], Command]:
    """Give a command these options after its own. They reach it as `**shared`."""
    return lambda command: _extended(command, {name: _SHARED[name] for name in names})


def accepting_seed_and_jobs(command: Callable[..., None]) -> Callable[..., None]:
    """Scripts may pass these two to any command, though some draw nothing and use one core."""
    idle = [name for name in ("seed", "jobs") if name not in inspect.signature(command).parameters]

    @wraps(command)
    def without_them(**given: Any) -> None:
        command(**{name: value for name, value in given.items() if name not in idle})

    return _extended(without_them, dict.fromkeys(idle, Annotated[int | None, Option(hidden=True)]))


def _extended(command: Command, options: Mapping[str, Any]) -> Command:
    signature, keyword = inspect.signature(command), inspect.Parameter.KEYWORD_ONLY
    own = [p for p in signature.parameters.values() if p.kind is not p.VAR_KEYWORD]
    added = [
        inspect.Parameter(name, keyword, default=_DEFAULTS.get(name), annotation=annotation)
        for name, annotation in options.items()
    ]
    command.__signature__ = signature.replace(parameters=[*own, *added])  # type: ignore[attr-defined]
    command.__annotations__ = {**command.__annotations__, **options}
    return command
