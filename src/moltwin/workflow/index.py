"""The page that gives each step's verdict, and links to its report."""

import hashlib
import os
from pathlib import Path
from typing import Any

from moltwin.errors import InputError, some
from moltwin.files import clear_temporaries, write_text
from moltwin.storage.tables import to_json
from moltwin.tasks.fingerprints import digest
from moltwin.version import __version__
from moltwin.workflow.analyses import ANALYSES
from moltwin.workflow.ledger import Ledger
from moltwin.workflow.plan import Plan, Planned
from moltwin.workflow.result import StepResult, StudyResult
from moltwin.workflow.work import cohort_name

PAGE, SUMMARY = "report.html", "summary.json"


def claim_index(plan: Plan, ledger: Ledger, *, overwrite: bool) -> None:
    """A folder of results belongs to one study file."""
    if plan.out.exists() and not plan.out.is_dir():
        raise InputError(f"{plan.out} is a file. Give --out a folder.")
    stored, study = ledger.stored, ledger.key(plan.file)
    found = {name: ledger.digest(plan.out / name) for name in (PAGE, SUMMARY)}
    others = [name for name, now in found.items() if now and now not in stored.index]
    remedy = "Choose another --out, or pass --overwrite."
    if stored.steps and stored.study != study and not overwrite:
        raise InputError(f"{plan.out} holds the results of another study file. {remedy}")
    if others and not overwrite:
        raise InputError(f"{plan.out} holds {some(others)}, not from this study. {remedy}")
    stored.study = study


def write_index(plan: Plan, ledger: Ledger, result: StudyResult) -> Path:
    """Write report.html and summary.json, unless they already say this."""
    steps = {step.name: _entry(step, result.steps[step.name], ledger) for step in plan.steps}
    summary = {
        "study": cohort_name(plan.file),
        "complete": result.complete,
        "verdict": result.verdict,
        "simulated": any(step.get("simulated") for step in steps.values()),
        "steps": steps,
        "versions": {"moltwin": __version__},
    }
    text, out, stored = to_json(summary), plan.out, ledger.stored
    clear_temporaries(out, (PAGE, SUMMARY))
    now = [ledger.digest(out / name) for name in (PAGE, SUMMARY)]
    if now != stored.index or now[1] != _text_digest(text):
        from moltwin.report.page import render  # slow to import

        figures = {name: _figure(out / name, step) for name, step in steps.items()}
        page = render("study.html", figures=figures, **summary)
        written = [_text_digest(page), _text_digest(text)]
        stored.index = [*now, *written]  # whichever is there, if the run is killed now
        ledger.save()
        write_text(out / SUMMARY, text)
        write_text(out / PAGE, page)
        stored.index = [ledger.digest(out / name) for name in (PAGE, SUMMARY)]
    ledger.save()
    return out / PAGE


def link_to_index(folder: Path) -> None:
    """Head each of a step's pages with a link to the study's."""
    link = f'<main><nav class="aside"><a href="../{PAGE}">All analyses of this study</a></nav>'
    for page in folder.glob("*.html"):
        write_text(page, page.read_text(encoding="utf-8").replace("<main>", link, 1))


def _text_digest(text: str) -> str:
    """Of the file that holds it, with this system's line ends."""
    return hashlib.sha256(text.replace("\n", os.linesep).encode()).hexdigest()


def _entry(step: Planned, state: StepResult, ledger: Ledger) -> dict[str, Any]:
    record = ledger.stored.steps.get(step.name)
    entry = {
        "title": ANALYSES[state.analysis].title,
        "analysis": state.analysis,
        "cohorts": [cohort_name(path) for path in step.step.cohorts],
        "options": step.written.options,
        "uses": step.after,
    }
    if not (record and state.has_results):
        return entry | {"status": state.status, "reasons": state.reasons, "outdated": bool(record)}
    return entry | {
        "status": "done",
        "verdict": record.verdict,
        "notes": record.notes,
        "report": f"{step.name}/{record.report}",
        "files": list(record.files),
        "simulated": record.simulated,
        "digest": digest(record.files),
    }


def _figure(folder: Path, step: dict[str, Any]) -> str | None:
    """The first of the analysis's chosen figures that this step drew."""
    for name in ANALYSES[step["analysis"]].figures:
        if (file := f"figures/{name}.svg") in step.get("files", ()) and (folder / file).is_file():
            return (folder / file).read_text(encoding="utf-8")
    return None
