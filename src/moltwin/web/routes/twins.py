"""One patient's twin: on a date, with other values, or as it was known in the past."""

from typing import Annotated, Any

from fastapi import Query, Request, Response
from fastapi.responses import HTMLResponse
from markupsafe import Markup
from pydantic import Field

from moltwin.cohort import CLINICAL
from moltwin.errors import InputError
from moltwin.report.twin import twin_fragment, twin_page
from moltwin.twins.record import UnknownPatient
from moltwin.twins.result import Predictions, Twin
from moltwin.web.pages import REPORT_HEADERS, address, checked, page
from moltwin.web.records import Given
from moltwin.web.routes import DateOrder, PatientId, as_json, content_of, refusals, routers
from moltwin.web.workspace import Served

pages, api = routers("Twins")

_CHOICES = ("date", "month", "as_of")


class PredictionQuestion(Given):
    patient: str = Field(description="The patient's id.")
    date: str | None = Field(default=None, description="By default, the record's latest.")
    date_order: DateOrder = None
    month: float | None = Field(default=None, description="In place of a date: from time zero.")
    as_of: str | None = Field(default=None, description="As known at this revision or time.")
    models: str | None = Field(default=None, description="Only these, as a,b or a@2.")
    token: str | None = Field(default=None, exclude=True, description="In place of the header.")


class TwinQuestion(PredictionQuestion):
    what_if: list[str] = Field(default=[], description="Values to suppose, each as age=50.")


@api.get("/patients/prediction", response_model=Predictions, responses=refusals(404))
def get_prediction(asked: Annotated[PredictionQuestion, Query()], workspace: Served) -> Response:
    """The risk models' numbers for one patient, and nothing else."""
    return as_json(workspace.store.predict(**asked.model_dump()).summary())


@api.get("/patients/twin", response_model=Twin, responses=refusals(404))
def get_twin(asked: Annotated[TwinQuestion, Query()], workspace: Served) -> Response:
    """Every loaded model's view of one patient."""
    return as_json(workspace.store.show(**asked.model_dump()).summary())


@pages.get("/patients/twin.html")
@api.get("/patients/twin.html", response_class=Response, responses=content_of("text/html", 404))
def get_printable_twin(asked: Annotated[TwinQuestion, Query()], workspace: Served) -> Response:
    """The twin as one page that needs no other file."""
    return HTMLResponse(twin_page(workspace.store.show(**asked.model_dump())), 200, REPORT_HEADERS)


@pages.get("/patients/twin")
def twin(patient: PatientId, request: Request, workspace: Served) -> Response:
    query, store, error = request.query_params, workspace.store, None
    typed: dict[str, Any] = {name: query.get(name, "").strip() for name in _CHOICES}
    pairs = zip(query.getlist("feature"), query.getlist("value"), strict=False)
    supposed = [(feature, value) for feature, value in pairs if feature.strip()]
    try:
        what_if = ["=".join(pair) for pair in supposed]
        asked = checked(TwinQuestion, typed | {"patient": patient, "what_if": what_if})
        found = store.show(**asked.model_dump())
    except InputError as refused:
        if isinstance(refused, UnknownPatient) and not typed["as_of"]:
            raise
        asked, found, error = TwinQuestion(patient=patient), store.show(patient), refused
    same = asked.model_dump(exclude_defaults=True) | {"as_of": found.revision}
    return page(
        request,
        "patient_twin.html",
        error=error,
        patient=found.patient,
        twin=found,
        article=Markup(twin_fragment(found)),
        typed=typed,
        supposed=supposed,
        features=_worth_supposing(found),
        is_past=bool(asked.as_of),
        printable=address("/patients/twin.html", **same),
    )


def _worth_supposing(found: Twin) -> list[str]:
    drivers = [driver for view in found.risks for driver in view.drivers]
    names = [d.feature if d.analyte == CLINICAL else f"{d.analyte}.{d.feature}" for d in drivers]
    return list(dict.fromkeys(filter(None, names)))
