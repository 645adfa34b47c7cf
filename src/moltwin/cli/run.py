"""The command that runs a whole study."""

import traceback
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option, Typer, echo

import moltwin as mt
from moltwin.cli.messages import tell
from moltwin.cli.options import Jobs, Scheduler, option
from moltwin.cli.running import running
from moltwin.errors import InputError

if TYPE_CHECKING:
    from moltwin.workflow.result import StepResult

commands = Typer()


def _say(step: "StepResult", *, dry_run: bool) -> None:
    why = "; ".join(step.reasons)
    words = {
        "current": "up to date.",
        "due": f"{'would run' if dry_run else 'running'}, as {why}.",
        "done": " ".join(step.verdict[:1]),
        "failed": f"FAILED. {why}",
        "blocked": f"not run, as {why}.",
    }
    echo(f"{step.name}: {words[step.status]}", err=not dry_run)
    if _is_our_fault(step):
        echo("".join(traceback.format_exception(step.error)), err=True)


def _is_our_fault(step: "StepResult") -> bool:
    return not isinstance(step.error, InputError | OSError | None)


@commands.command()
def run(
    study: Annotated[Path, Argument(metavar="STUDY", help="A study.toml, or its folder.")],
    out: Annotated[
        Path | None,
        option("DIR", "The folder for all results; by default, results beside STUDY."),
    ] = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Only say what would be done, and why.")
    ] = False,
    seed: Annotated[int | None, option("N", "In place of the study's seed.")] = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    overwrite: Annotated[
        bool, Option("--overwrite", help="Replace files that the study did not write.")
    ] = False,
) -> None:
    """Do all the analyses that a study declares, and link their reports from one page.

    Only what changed is done again, and a stopped run resumes. If a step fails, the others go on.
    """
    with running(jobs, None if dry_run else scheduler, resumes=not dry_run) as runner:
        result = mt.run(
            study,
            out=out,
            seed=seed,
            dry_run=dry_run,
            overwrite=overwrite,
            runner=runner,
            on_step=lambda step: _say(step, dry_run=dry_run),
        )
    tell(result.verdict, report=result.report)
    if result.named("failed"):
        raise Exit(1 if any(map(_is_our_fault, result.steps.values())) else 2)
