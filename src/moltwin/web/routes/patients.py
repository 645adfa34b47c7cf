"""Finding patients, importing a cohort of them, and exporting or erasing one."""

from typing import Annotated, Any

from fastapi import Query, Request, Response
from pydantic import BaseModel, Field

from moltwin.errors import InputError
from moltwin.report.words import counted
from moltwin.twins.result import Receipt
from moltwin.web.pages import Typed, checked, form_values, go, page
from moltwin.web.patients import Import
from moltwin.web.routes import WITH_BODY, PatientId, as_json, refusals, routers
from moltwin.web.workspace import WRITES, Served, Workspace

pages, api = routers("Patients")

_ROWS = 25


class Listed(BaseModel):
    patient: str
    analytes: list[str]
    reports: int
    last_result: str | None
    time_zero: str | None
    months: float | None = Field(description="From time zero to death or last contact.")
    dead: bool | None
    reference: bool


class PatientPage(BaseModel):
    total: int
    offset: int
    limit: int
    patients: list[Listed]


class Erased(BaseModel):
    entries: int


@api.get("/patients")
def list_patients(
    workspace: Served,
    search: Annotated[str, Query(description="Only ids that contain this.")] = "",
    offset: Annotated[int, Query(ge=0, lt=2**31)] = 0,
    limit: Annotated[int, Query(ge=1, le=1000)] = 50,
) -> PatientPage:
    """A page of patients, in order of id."""
    return PatientPage(**workspace.store.patients(search, offset=offset, limit=limit))


@api.post("/patients/import", responses=refusals(404, 409, *WITH_BODY), dependencies=WRITES)
def import_cohort(asked: Import, workspace: Served) -> Receipt:
    """Store a cohort's patients, all or none. Repeating it adds nothing twice."""
    return workspace.patients.import_cohort(asked)


@pages.get("/patients/export")
@api.get("/patients/export", response_model=dict[str, Any], responses=refusals(404))
def export_patient(patient: PatientId, workspace: Served) -> Response:
    """All that is stored of one patient, with every correction and withdrawal."""
    answer = as_json(workspace.store.export(patient))
    answer.headers["Content-Disposition"] = 'attachment; filename="moltwin-patient.json"'
    return answer


@api.delete("/patients", responses=refusals(404), dependencies=WRITES)
def erase_patient(patient: PatientId, workspace: Served) -> Erased:
    """Remove one patient from the twin store, for good. Cohorts and jobs keep what they hold."""
    return Erased(entries=workspace.store.erase(patient))


@pages.get("/patients")
def browse(
    request: Request,
    workspace: Served,
    search: str = "",
    start: Annotated[int, Query(ge=0, lt=2**31)] = 0,
) -> Response:
    found = list_patients(workspace, search, start, _ROWS)
    models = workspace.store.models()
    return page(request, "patients.html", found=found, search=search, models=models)


@pages.get("/patients/import")
def import_form(request: Request, workspace: Served, cohort: str = "") -> Response:
    return _import_form(request, workspace, {"cohort": cohort, "reference": True})


def _import_form(
    request: Request, workspace: Workspace, typed: dict[str, Any], error: InputError | None = None
) -> Response:
    cohorts = {
        own.id: own.name + " (imported before)" * workspace.patients.is_imported(own.id)
        for own in workspace.cohorts.all()
        if not own.found.problems
    }
    return page(request, "import.html", error=error, cohorts=cohorts, typed=typed)


@pages.post("/patients/import", dependencies=WRITES)
def import_(request: Request, form: Typed, workspace: Served) -> Response:
    typed = {"reference": False} | form_values(Import, form)
    try:
        receipt = import_cohort(checked(Import, typed), workspace)
    except InputError as error:
        return _import_form(request, workspace, typed, error)
    said = f"Imported {counted(receipt.patients, 'patient')}, {receipt.new_patients:,} of them new."
    return go("/patients", said if receipt.entries else "Nothing in it is new.", *receipt.notes)


@pages.get("/patients/erase")
def erase_form(patient: PatientId, request: Request, workspace: Served) -> Response:
    return _erase_form(request, workspace, patient)


def _erase_form(
    request: Request, workspace: Workspace, patient: str, error: InputError | None = None
) -> Response:
    kept = {"cohorts": workspace.cohorts.all(), "jobs": workspace.jobs.all()}
    count = len(workspace.store.entries(patient))
    return page(request, "erase.html", error=error, patient=patient, count=count, **kept)


@pages.post("/patients/erase", dependencies=WRITES)
def erase(patient: PatientId, request: Request, form: Typed, workspace: Served) -> Response:
    if "confirmed" not in form:
        return _erase_form(request, workspace, patient, InputError("Tick the box to confirm it."))
    erase_patient(patient, workspace)
    return go("/patients", "The patient is erased. Cohorts and runs keep what they held.")
