"""One pathology report's evidence and stage, and the staging calculator. Neither stores a thing."""

from typing import Any, Literal

from fastapi import Request, Response
from pydantic import BaseModel, Field

import moltwin as mt
from moltwin.errors import InputError
from moltwin.pathology.patients import FIELDS, Patient
from moltwin.report.pathology import FIELD_LABELS, highlighted
from moltwin.report.stage import stage_context, stage_verdict
from moltwin.staging.findings import HISTOLOGIES, shown
from moltwin.staging.stage import Stage
from moltwin.web import limits
from moltwin.web.pages import Typed, checked, form_values, page
from moltwin.web.records import Given
from moltwin.web.routes import WITH_BODY, refusals, routers

pages, api = routers("Pathology")

Value = str | int | float | None

_EXAMPLE = """\
SPECIMEN: Pancreaticoduodenectomy (Whipple procedure). This example is invented.

DIAGNOSIS: Ductal adenocarcinoma of the head of the pancreas, poorly differentiated.
Tumour size: 3.2 cm in greatest dimension.
Perineural invasion is present. No lymphovascular invasion is identified.
All resection margins are free of tumour.
Metastatic carcinoma in 2 of 17 lymph nodes.
Pathological stage (AJCC 8th edition): pT2 pN1.
"""


class StageQuestion(Given):
    t: str | None = Field(
        default=None, description="Such as T3, or ypT2 if pre-treated.", examples=["T3"]
    )
    n: str | None = Field(default=None, examples=["N2"])
    m: str | None = Field(default=None, description="M0 is assumed.")
    mor: Literal["low", "high"] | None = None
    edition: int = Field(default=8, ge=6, le=8, description="The AJCC edition of t and n.")
    size_mm: float | str | None = Field(default=None, description="It overrules t.")
    nodes_positive: int | None = Field(default=None, ge=0, le=1000, description="It overrules n.")
    nodes_examined: int | None = Field(default=None, ge=0, le=1000)
    arterial: bool | None = None
    histology: str | None = None
    margin: str | None = None
    pretreated: bool | None = None
    grade: int | None = Field(default=None, ge=1, le=4)
    lvi: bool | None = None
    pni: bool | None = None
    appearance: str | None = None


class StageAnswer(BaseModel):
    """As `moltwin stage --json` gives, with the verdict in words."""

    verdict: list[str]
    ajcc8: str | None
    tnmor: str | None
    tnmor_candidates: list[str]
    outside_tnmor: list[str]
    t: str | None
    n: str | None
    m: str | None
    mor: str | None
    survival: dict[str, dict[str, float]]
    ajcc8_median_months: float | None
    findings: dict[str, Value]
    notes: list[str]


class ReportText(Given):
    text: str = Field(max_length=limits.MAX_REPORT_CHARACTERS, examples=[_EXAMPLE])


class Evidence(BaseModel):
    field: str
    role: Literal["supports", "contradicts"]
    words: str
    start: int
    end: int


class ReportAnswer(BaseModel):
    findings: dict[str, Value] = Field(description="Null where the report is silent.")
    flags: dict[str, str] = Field(description="What a person should check, by field.")
    evidence: list[Evidence]
    stage: StageAnswer | None
    notes: list[str]


def _staged(question: StageQuestion) -> Stage:
    given = question.model_dump(exclude_none=True)
    if not given.keys() & {"t", "n", "m", "size_mm", "nodes_positive", "arterial"}:
        raise InputError("There is nothing to stage. Give T or the size, and N or the nodes.")
    return mt.stage(**given)


def _answer(stage: Stage) -> StageAnswer:
    return StageAnswer(verdict=stage_verdict(stage), **stage.summary())


def _extracted(report: ReportText) -> tuple[Patient, list[dict[Any, Any]]]:
    if not report.text.strip():
        raise InputError("The report is empty. Paste its text.")
    result = mt.extract_reports({"The report": report.text})
    return result.patients[0], result.evidence.to_dict("records")


@api.post("/stage", responses=refusals(*WITH_BODY))
def stage(question: StageQuestion) -> StageAnswer:
    """The AJCC 8 and TNMor stage of one pancreatic cancer."""
    return _answer(_staged(question))


@api.post("/pathology", responses=refusals(*WITH_BODY))
def read_report(report: ReportText) -> ReportAnswer:
    """A report's findings, the words behind each, and its stage."""
    patient, evidence = _extracted(report)
    return ReportAnswer(
        findings=patient.values,
        flags=patient.flags,
        evidence=[Evidence(**row) for row in evidence],
        stage=_answer(patient.stage) if patient.stage else None,
        notes=patient.notes,
    )


@pages.get("/stage")
def calculator(request: Request) -> Response:
    return _calculator(request, {"edition": 8})


def _calculator(request: Request, typed: dict[str, Any], **context: Any) -> Response:
    return page(request, "calculator.html", typed=typed, histologies=HISTOLOGIES, **context)


@pages.post("/stage")
def calculate(request: Request, form: Typed) -> Response:
    typed = form_values(StageQuestion, form)
    try:
        staged = _staged(checked(StageQuestion, typed))
    except InputError as error:
        return _calculator(request, typed, error=error)
    return _calculator(request, typed, **stage_context(staged))


@pages.get("/pathology")
def report_form(request: Request) -> Response:
    return page(request, "report_text.html", text="")


@pages.post("/pathology")
def report_evidence(request: Request, form: Typed) -> Response:
    text = _EXAMPLE if "example" in form else str(form.get("text", "")).replace("\r\n", "\n")
    try:
        patient, _ = _extracted(checked(ReportText, {"text": text or " "}))
    except InputError as error:
        return page(request, "report_text.html", error=error, text=text)
    return page(
        request,
        "report_text.html",
        text=text,
        patient=patient,
        verdict=stage_verdict(patient.stage) if patient.stage else ["This report gives no stage."],
        fields={name: label for name, label in FIELD_LABELS.items() if name in FIELDS},
        pieces=highlighted(patient.readings[0]),
        shown=shown,
    )
