"""Options that mean the same in every command."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, TypeVar

from typer import Argument, Option

Command = TypeVar("Command", bound=Callable[..., None])

CohortPath = Annotated[
    Path, Argument(metavar="COHORT", help="A folder, one file, a study.toml or an .h5mu file.")
]
CohortPaths = Annotated[
    list[Path],
    Argument(metavar="COHORT...", help="One or more folders, files or study.toml files."),
]
SharedWith = Annotated[
    list[Path] | None,
    Option(metavar="COHORT", help="Use only features that this cohort has too. May be repeated."),
]
OutFolder = Annotated[
    Path, Option(metavar="DIR", help="The folder for the report, tables and figures.")
]
Seed = Annotated[int, Option(metavar="N", help="Fixes the result, whatever the number of workers.")]
Jobs = Annotated[int | None, Option(metavar="N", help="Workers; all cores by default.")]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Run on this Dask cluster, such as tcp://node:8786.")
]
# Scripts may pass these two to any command, though some draw nothing and use one core.
UnusedSeed = Annotated[int | None, Option("--seed", hidden=True)]
UnusedJobs = Annotated[int | None, Option("--jobs", hidden=True)]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace other results at --out.")]


def _text(metavar: str, description: str) -> Any:
    return Annotated[str | None, Option(metavar=metavar, help=description)]


_QUESTION = {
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
        Option(metavar="MONTHS", help="Keep patients still followed then, and admit treatment."),
    ],
    "baseline": _text("A,B", "The columns of the clinical baseline model."),
    "include": _text("A,B", "Clinical columns to use although they are left out by default."),
    "exclude": _text("A,B", "Clinical columns to leave out."),
    "batch": _text("COLUMN", "Remove the offsets of these batches, learned in each training fold."),
    "normal_test": _text("TEST", "Tumour against normal samples: deseq2, mann-whitney or none."),
}


def asks(*names: str) -> Callable[[Command], Command]:
    """Give a command that takes `**question` these options of `Question`, or all of them."""

    def extend(command: Command) -> Command:
        signature = inspect.signature(command)
        own = [p for p in signature.parameters.values() if p.kind is not p.VAR_KEYWORD]
        shared = {name: _QUESTION[name] for name in names or _QUESTION}
        common = {"jobs": UnusedJobs, "seed": UnusedSeed}
        shared |= {n: option for n, option in common.items() if n not in signature.parameters}
        keyword = inspect.Parameter.KEYWORD_ONLY
        added = [
            inspect.Parameter(n, keyword, default=None, annotation=a) for n, a in shared.items()
        ]
        command.__signature__ = signature.replace(parameters=[*own, *added])  # type: ignore[attr-defined]
        command.__annotations__ |= shared
        return command

    return extend
