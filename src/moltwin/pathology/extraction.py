"""From reports to a table of findings and stages."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from moltwin.errors import InputError, some
from moltwin.pathology.corrections import read_corrections
from moltwin.pathology.entities import FIELD_QUERIES, Entity, EntityFinder
from moltwin.pathology.fields.tnm import cites_eighth_edition
from moltwin.pathology.modelled import read_by_model
from moltwin.pathology.page import Page
from moltwin.pathology.patients import Reading, combine
from moltwin.pathology.result import Extraction
from moltwin.pathology.rules import in_original, read_by_rule
from moltwin.pathology.sources import MAX_CHARACTERS, Report, read_reports
from moltwin.staging.stage import OWN_MOR, MorModel
from moltwin.tasks.fingerprints import digest

Reports = str | Path | Mapping[str, str] | Iterable[str | Path | Report]


def extract_reports(
    reports: Reports,
    *,
    corrections: str | Path | None = None,
    model: EntityFinder | str | Path | None = None,
    mor_model: MorModel | None = None,
) -> Extraction:
    """Read each patient's findings, with the words that support them, and stage the cancer.

    Parameters
    ----------
    reports
        Files and folders, what `read_reports` gave, or a mapping from patient id to text.
    corrections
        A CSV file of `patient_id`, `field` and `value`, which overrules the reports.
    model
        A model from `reports train`, or its folder. It reads the fields that it was trained on,
        and the rules read the rest.
    mor_model
        A model from `fit_staging`, which gives each patient a Mor class.
    """
    if mor_model:
        mor_model.mor_of({})  # refuses a model that has no Mor
    given = [_checked(report) for report in _as_reports(reports)]
    problems = [f"{r.source or r.patient_id}: {r.problem}" for r in given if r.problem]
    if len(problems) == len(given):
        more = f" Nor can the other {len(problems) - 1} be read." * (len(problems) > 1)
        raise InputError(problems[0] + more if problems else "There is no report. Check the files.")
    notes = [f"{report.source}: {report.problem}" for report in given if not report.patient_id]
    names = {report.patient_id.casefold(): report.patient_id for report in reversed(given)}
    distinct = {(r.patient_id.casefold(), r.text, r.problem): r for r in given if r.patient_id}
    changes = read_corrections(Path(corrections), [*names.values()]) if corrections else {}

    texts = [report.text for report in distinct.values() if not report.problem]
    fields, entities = _ask(model, texts)
    by_patient: dict[str, list[Reading]] = {}
    for (key, *_), report in distinct.items():
        reading = Reading(report) if report.problem else _read(report, fields, entities)
        by_patient.setdefault(names[key], []).append(reading)
    patients = [
        combine(name, own, changes.get(name, {}), mor_model) for name, own in by_patient.items()
    ]
    inputs = {"reports": [*distinct], "corrections": changes, "entities": [*entities.values()]}
    if mor_model:
        notes.insert(0, OWN_MOR)
        inputs["mor"] = [(p.stage.mor, p.stage.notes) for p in patients if p.stage]
    hashes = {name: digest(content) for name, content in inputs.items() if content}
    return Extraction(patients, notes, {"fields_by_model": fields}, hashes)


def _as_reports(reports: Reports) -> list[Report]:
    if isinstance(reports, Mapping):
        return [Report(str(name), text) for name, text in reports.items()]
    items = [reports] if isinstance(reports, str | Path) else list(reports)
    paths = [item for item in items if not isinstance(item, Report)]
    return [item for item in items if isinstance(item, Report)] + read_reports(paths)


def _checked(report: Report) -> Report:
    if report.problem:
        return report
    if not report.patient_id:
        return replace(report, text="", problem="it has no patient_id. Add one.")
    if not isinstance(report.text, str) or not report.text.strip():
        return replace(report, text="", problem="the report is empty.")
    if len(report.text) > MAX_CHARACTERS:
        problem = f"the report is past the limit of {MAX_CHARACTERS:,} characters. Split it."
        return replace(report, text="", problem=problem)
    return report


def _ask(
    model: EntityFinder | str | Path | None, texts: list[str]
) -> tuple[list[str], dict[str, list[Entity]]]:
    """The fields that the model knows, and its entities in each text."""
    if model is None:
        return [], {}
    if isinstance(model, str | Path):
        from moltwin.pathology.pgmrc import load_model  # needs torch

        model = load_model(model)
    fields = [name for name in FIELD_QUERIES if name in model.types]
    if not fields:
        raise InputError(
            f"The model marks {some(model.types)}, and none is a field. Train it on entity types "
            f"among {some(FIELD_QUERIES, 20)}."
        )
    return fields, dict(zip(texts, model.find(texts), strict=True))


def _read(report: Report, fields: list[str], entities: dict[str, list[Entity]]) -> Reading:
    page = Page(report.text)
    found = read_by_rule(page)
    if fields:
        found = {name: finding for name, finding in found.items() if name not in fields}
        found |= read_by_model(page, entities[report.text], fields)
    findings = {name: in_original(page, finding) for name, finding in found.items()}
    return Reading(report, findings, cites_eighth_edition(page))
