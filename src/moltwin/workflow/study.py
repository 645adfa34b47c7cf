"""Running all the steps of a study, and only those whose results are out of date."""

from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path

from moltwin.errors import InputError
from moltwin.storage.folder import ResultFolder
from moltwin.tasks import Cancelled, Runner
from moltwin.version import __version__
from moltwin.workflow.choices import check_choices
from moltwin.workflow.index import claim_index, link_to_index, write_index
from moltwin.workflow.ledger import Basis, Ledger
from moltwin.workflow.plan import Plan, Planned, in_step, read_plan
from moltwin.workflow.result import Status, StepResult, StudyResult
from moltwin.workflow.shelf import Shelf
from moltwin.workflow.step_folder import CHECKLIST, NEVER_RUN, StepFolder, forget_deleted
from moltwin.workflow.steps import perform


def run(
    study: str | Path,
    *,
    out: str | Path | None = None,
    seed: int | None = None,
    dry_run: bool = False,
    overwrite: bool = False,
    runner: Runner | None = None,
    on_step: Callable[[StepResult], None] = lambda _: None,
) -> StudyResult:
    """Do the analyses that a `study.toml` declares, and write one page that links their reports.

    A step is done again only if its options, the content of what it reads or moltwin's version
    changed, or if its files are missing. A fault in the study file raises `InputError` before any
    work. A step that fails does not raise: see the result's `complete` and `steps`.

    Parameters
    ----------
    out, seed
        In place of those under `[run]`.
    dry_run
        Only find which steps are `due`, and why. Nothing is written.
    overwrite
        Replace files that the study did not write.
    on_step
        Called when a step is found to be `due`, and when it is settled.
    """
    plan = read_plan(Path(study).expanduser(), None if out is None else Path(out), seed)
    ledger = Ledger(plan.out)
    _check_new_choices(plan, ledger)
    claim_index(plan, ledger, overwrite=overwrite)
    with nullcontext() if dry_run else ResultFolder(plan.out, (), overwrite).held("study"):
        return _Run(plan, runner or Runner(), overwrite, dry_run, on_step).all_steps()


def _check_new_choices(plan: Plan, ledger: Ledger) -> None:
    """Those that have given results need no second look, which keeps an idle run quick."""
    for step in plan.steps:
        record = ledger.stored.steps.get(step.name)
        if record is None or record.basis.options != step.settings:
            with in_step(plan.file, step.name):
                check_choices(step.written)


class _Run:
    def __init__(
        self,
        plan: Plan,
        runner: Runner,
        overwrite: bool,
        dry: bool,
        tell: Callable[[StepResult], None],
    ) -> None:
        self.plan, self.runner, self.overwrite, self.dry = plan, runner, overwrite, dry
        self.tell, self.ledger = tell, Ledger(plan.out)
        self.shelf = Shelf(self.ledger, plan.file, plan.fed)
        self.unfed = Shelf(self.ledger, plan.file, {})  # for the steps that feed the cohort
        self.states = {step.name: _state(step, "due") for step in plan.steps}

    def all_steps(self) -> StudyResult:
        claim_index(self.plan, self.ledger, overwrite=self.overwrite)
        if not self.dry:
            forget_deleted(self.ledger, self.states)
        try:
            for position, step in enumerate(self.plan.steps, 1):
                self.states[step.name] = self._settle(step)
                self.tell(self.states[step.name])
                later = self.plan.steps[position:]
                self.shelf.keep_only([path for each in later for path in each.cohorts.values()])
                self.unfed.keep_only([])
        finally:
            report = None if self.dry else self._write_index()
        return StudyResult(self.states, report)

    def _write_index(self) -> Path:
        return write_index(self.plan, self.ledger, StudyResult(self.states))

    def _settle(self, step: Planned) -> StepResult:
        lacking = [self.states[name] for name in step.after if not self.states[name].has_results]
        if stuck := [each.name for each in lacking if each.status != "due"]:
            return _state(step, "blocked", [f"it needs {name}" for name in stuck])
        folder = StepFolder(self.ledger, step.name, self.overwrite)
        try:
            if self.dry and (lacking or not folder.record):
                folder.refuse_to_replace()
                follows = [f"it reads {each.name}, which may change" for each in lacking]
                return _state(step, "due", follows if folder.record else [NEVER_RUN])
            return self._bring_up_to_date(step, folder)
        except Cancelled:
            raise
        except Exception as error:  # whatever it is, the other steps go on
            known = isinstance(error, InputError | OSError)
            message = str(error) if known else f"{type(error).__name__}: {error}"
            return StepResult(step.name, step.step.analysis, "failed", [message], error=error)

    def _bring_up_to_date(self, step: Planned, folder: StepFolder) -> StepResult:
        shelf = self.unfed if step.name in self.plan.fed else self.shelf
        basis = self._basis(step, shelf)
        if reasons := folder.changes(basis):
            folder.refuse_to_replace()
            self.states[step.name] = _state(step, "due", reasons)
            if self.dry:
                return self.states[step.name]
            if self.runner.cancel.is_set():
                raise Cancelled
            self.tell(self.states[step.name])
            self._write_index()  # a killed run must not leave outdated verdicts on the page
            answers, bench = self.ledger.digest(folder.path / CHECKLIST), folder.bench()
            done = perform(step.step, bench, runner=self.runner, overwrite=True, read=shelf.read)
            link_to_index(bench)
            simulated = any(shelf.read(path).simulated for path in step.cohorts.values())
            folder.publish(bench, basis, done, answers=answers, simulated=simulated)
        record = self.ledger.stored.steps[step.name]
        status: Status = "done" if reasons else "current"
        report = folder.path / record.report
        return StepResult(
            step.name, basis.analysis, status, reasons, record.verdict, record.notes, report
        )

    def _basis(self, step: Planned, shelf: Shelf) -> Basis:
        inputs = {what: shelf.digest(path) for what, path in step.cohorts.items()}
        for what, path in step.files.items():
            if not path.exists():
                raise InputError(f"{what} is {path}, which was not made. See that step's report.")
            inputs[what] = self.ledger.digest(path)
        return Basis(
            moltwin=__version__, analysis=step.step.analysis, options=step.settings, inputs=inputs
        )


def _state(step: Planned, status: Status, reasons: list[str] | None = None) -> StepResult:
    return StepResult(step.name, step.step.analysis, status, reasons or ())
