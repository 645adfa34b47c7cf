"""Handing a command's arguments to its analysis, which a study's step would call too."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import moltwin as mt
from moltwin.cli.messages import print_table, tell
from moltwin.cli.running import running

if TYPE_CHECKING:
    from moltwin.workflow import Done


def performed(
    name: str,
    arguments: Mapping[str, Any],
    *,
    read: Callable[[Path], "mt.Cohort"] | None = None,
    **instead: Any,
) -> "Done":
    """`arguments` are the command's `locals()`, with the options of `asks` under `shared`.

    The analysis gets those that `ANALYSES` lists for it, and any given `instead`.
    """
    from moltwin.workflow import ANALYSES
    from moltwin.workflow.work import Work

    analysis, given = ANALYSES[name], {**arguments, **arguments.get("shared", {}), **instead}
    cohorts = given.get("cohorts") or [*filter(None, [given.get("cohort")])]
    taken = {*analysis.options, *instead} - {"out"}
    options = {key: given[key] for key in given if key in taken and given[key] is not None}
    resumes = arguments["out"] is not None and "scheduler" in given
    with running(given.get("jobs"), given.get("scheduler"), resumes=resumes) as runner:
        work = Work(cohorts, given["out"], runner, given["overwrite"], read or mt.read)
        return analysis.function(work, **options)


def carry_out(name: str, arguments: Mapping[str, Any], **instead: Any) -> None:
    """Perform it, and print its table to standard output and its words to standard error."""

    done = performed(name, arguments, **instead)
    if done.table is not None:
        print_table(done.table, digits=done.digits)
    tell(done.verdict, done.notes, done.report)
