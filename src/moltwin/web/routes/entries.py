"""A patient's record: adding to it, and correcting or withdrawing an entry."""

from collections.abc import Callable, Mapping
from typing import Annotated, Any, Literal

from fastapi import Request, Response
from pydantic import Field
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import FormData

from moltwin.errors import InputError
from moltwin.report import twin_verdict
from moltwin.twins.result import Receipt
from moltwin.twins.typed import BASELINE, pairs_of
from moltwin.web import limits
from moltwin.web.errors import Conflict, NotFound
from moltwin.web.pages import Typed, address, checked, form_values, go, page
from moltwin.web.patients import lone_file
from moltwin.web.records import Given
from moltwin.web.routes import WITH_BODY, DateOrder, PatientId, multipart, refusals, routers
from moltwin.web.uploads import Upload, receive_upload
from moltwin.web.workspace import WRITES, Served, Workspace

pages, api = routers("Records")

_BOX = "value/"  # begins the name of a form's box for one feature


class _Dated(Given):
    date: str | None = Field(
        default=None, description="When measured: today by default, or baseline for time zero."
    )
    date_order: DateOrder = None
    analyte: str | None = Field(default=None, description="Where the names do not tell.")
    note: str = ""


class Results(_Dated):
    values: dict[str, float | str | None] = Field(
        default={}, description="Such as age or rna.KRAS. Null clears a value."
    )
    report: Annotated[str, Field(max_length=limits.MAX_REPORT_CHARACTERS)] | None = Field(
        default=None, description="A pathology report's text."
    )
    time_zero: str | None = Field(default=None, description="When follow-up began.")
    last_contact: str | None = None
    died: str | None = None


class ResultFile(_Dated):
    holds: Literal["table", "report"] = Field(default="table", description="A PDF is a report.")


class Withdrawal(Given):
    entry: int
    note: str = ""


@api.get("/patients/entries", responses=refusals(404))
def list_entries(patient: PatientId, workspace: Served) -> list[dict[str, Any]]:
    """A patient's record, in the order of recording. A wide table's values are only counted."""
    return workspace.store.entries(patient)


@api.post("/patients/entries", responses=refusals(*WITH_BODY), dependencies=WRITES)
def add_results(patient: PatientId, results: Results, workspace: Served) -> Receipt:
    """Append to a record, or start one. To correct a value, add it again with the same date."""
    return workspace.store.add(patient, **results.model_dump())


@api.post(
    "/patients/files",
    responses=refusals(413),
    dependencies=WRITES,
    openapi_extra=multipart(ResultFile, "A table with this patient's row, or a report."),
)
async def add_file(patient: PatientId, request: Request, workspace: Served) -> Receipt:
    """Append one file's results. The file is not kept, nor any other patient's rows."""
    return await _received(request, workspace, patient, Upload())


async def _received(request: Request, workspace: Workspace, patient: str, sent: Upload) -> Receipt:
    def add() -> Receipt:
        given = _checked(ResultFile, FormData(sent.fields)).model_dump()
        with lone_file(sent) as path:
            holds = given.pop("holds")
            given["report" if path.suffix.lower() == ".pdf" else holds] = path
            return workspace.store.add(patient, **given)

    with workspace.cohorts.scratch() as scratch:
        await receive_upload(request, scratch, sent)
        return await run_in_threadpool(add)


@api.post("/patients/withdrawals", responses=refusals(404, *WITH_BODY), dependencies=WRITES)
def withdraw_entry(patient: PatientId, asked: Withdrawal, workspace: Served) -> Receipt:
    """Strike out an entry. Past predictions keep it."""
    return workspace.store.withdraw(patient, asked.entry, note=asked.note)


def _checked(model: type[_Dated], form: FormData, **more: Any) -> Any:
    at_zero = {"date": BASELINE} if BASELINE in form else {}
    return checked(model, form_values(model, form) | at_zero | more)


def _typed_values(form: FormData, shown: Mapping[str, str] = {}) -> dict[str, Any]:
    """The boxes that differ from what was `shown` in them, and the lines of name=value."""
    boxes = {k.removeprefix(_BOX): str(v).strip() for k, v in form.items() if k.startswith(_BOX)}
    lines = pairs_of(str(form.get("lines", "")))
    changed = {name: text for name, text in boxes.items() if text != shown.get(name, "")}
    return changed | {name: value if value == value else None for name, value in lines.items()}


def _stored(
    patient: str, write: Callable[[], Receipt], refused: Callable[[InputError], Response]
) -> Response:
    try:
        receipt = write()
    except InputError as error:
        return refused(error)
    return _on_to_twin(patient, receipt)


def _on_to_twin(patient: str, receipt: Receipt) -> Response:
    said = f"Saved, as revision {receipt.revision}." if receipt.entries else "Nothing is new."
    return go(address("/patients/twin", patient=patient), said, *receipt.notes)


@pages.get("/patients/record")
def record(patient: PatientId, request: Request, workspace: Served) -> Response:
    entries = list_entries(patient, workspace)
    return page(request, "record.html", patient=patient, entries=entries, words=twin_verdict)


@pages.get("/patients/new")
def new_form(request: Request, workspace: Served, patient: str = "") -> Response:
    return _form(request, workspace, "new_patient.html", "", {"patient": patient})


def _form(
    request: Request,
    workspace: Workspace,
    template: str,
    patient: str,
    typed: Any,
    error: InputError | None = None,
) -> Response:
    context = {"patient": patient, "typed": typed, "features": workspace.store.features()}
    return page(request, template, error=error, **context)


@pages.post("/patients/new", dependencies=WRITES)
def new_patient(request: Request, form: Typed, workspace: Served) -> Response:
    patient = str(form.get("patient", ""))

    def write() -> Receipt:
        if workspace.store.stored([patient]):
            raise Conflict("A patient has that id already. Add to their record, or use another id.")
        date = form.get("time_zero") or BASELINE
        results = _checked(Results, form, values=_typed_values(form), date=date)
        return add_results(patient, results, workspace)

    return _stored(
        patient, write, lambda e: _form(request, workspace, "new_patient.html", "", form, e)
    )


@pages.get("/patients/add")
def add_form(patient: PatientId, request: Request, workspace: Served, way: str = "") -> Response:
    list_entries(patient, workspace)
    return _form(request, workspace, "add_results.html", patient, {"way": way})


@pages.post("/patients/add", dependencies=WRITES)
def add(patient: PatientId, request: Request, form: Typed, workspace: Served) -> Response:
    list_entries(patient, workspace)  # a form left open must not bring an erased patient back

    def write() -> Receipt:
        results = _checked(Results, form, values=_typed_values(form))
        return add_results(patient, results, workspace)

    return _stored(
        patient, write, lambda e: _form(request, workspace, "add_results.html", patient, form, e)
    )


@pages.post("/patients/files", dependencies=WRITES)
async def upload(patient: PatientId, request: Request, workspace: Served) -> Response:
    sent = Upload()
    await run_in_threadpool(list_entries, patient, workspace)
    try:
        return _on_to_twin(patient, await _received(request, workspace, patient, sent))
    except InputError as error:
        again = ("add_results.html", patient, sent.fields | {"way": "file"}, error)
        return await run_in_threadpool(_form, request, workspace, *again)


def _entry(workspace: Workspace, patient: str, id_: int) -> tuple[dict[str, Any], dict[str, str]]:
    """An entry, and its values as they stand after later corrections."""
    entries = list_entries(patient, workspace)
    if not (entry := next((own for own in entries if own["id"] == id_), None)):
        raise NotFound("This patient has no such entry.")
    values = dict(entry.get("values", {})) if entry["kind"] == "values" else {}
    for later in entries[entries.index(entry) + 1 :]:
        if all(later[key] == entry[key] for key in ("kind", "name", "date", "withdrawn")):
            values |= {k: v for k, v in later.get("values", {}).items() if k in values}
    return entry, {
        name: f"{value:.15g}" if isinstance(value, float) else " ".join((value or "").split())
        for name, value in values.items()
    }


@pages.get("/patients/entry")
def entry_form(patient: PatientId, entry: int, request: Request, workspace: Served) -> Response:
    return _entry_form(request, patient, *_entry(workspace, patient, entry), {})


def _entry_form(
    request: Request,
    patient: str,
    entry: dict[str, Any],
    shown: dict[str, str],
    typed: Any,
    error: InputError | None = None,
) -> Response:
    typed = {_BOX + name: text for name, text in shown.items()} | dict(typed)
    context = {"patient": patient, "entry": entry, "shown": shown, "words": twin_verdict}
    return page(request, "entry.html", error=error, typed=typed, **context)


@pages.post("/patients/entry", dependencies=WRITES)
def change(
    patient: PatientId, entry: int, request: Request, form: Typed, workspace: Served
) -> Response:
    own, shown = _entry(workspace, patient, entry)

    def write() -> Receipt:
        if "withdraw" in form:
            asked = checked(Withdrawal, {"entry": entry, "note": form.get("reason", "")})
            return withdraw_entry(patient, asked, workspace)
        if not (values := _typed_values(form, shown)):
            raise InputError("No value was changed.")
        same = {"analyte": own["name"], "date": own["date"] or BASELINE}
        return add_results(patient, _checked(Results, form, values=values, **same), workspace)

    return _stored(patient, write, lambda e: _entry_form(request, patient, own, shown, form, e))
