"""Adding cohorts, confirming how they were read, and deleting them."""

from typing import Annotated, Any

from fastapi import Request, Response
from pydantic import Field
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import FormData
from starlette.exceptions import HTTPException

from moltwin.errors import InputError
from moltwin.web import limits
from moltwin.web.cohorts import StoredCohort
from moltwin.web.corrections import Corrections, QuestionCorrection, TableCorrection
from moltwin.web.errors import TooLarge
from moltwin.web.guard import size_in_words
from moltwin.web.pages import Typed, checked, form_values, go, page
from moltwin.web.records import Given
from moltwin.web.routes import WITH_BODY, multipart, refusals, routers
from moltwin.web.runs import RUNS
from moltwin.web.uploads import Upload, receive_upload
from moltwin.web.workspace import Served, Workspace

pages, api = routers("Cohorts")


class _Named(Given):
    name: str = ""


class StudyText(Given):
    text: Annotated[str, Field(max_length=limits.MAX_BODY_BYTES, description="A study.toml.")]


async def _received(request: Request, workspace: Workspace, upload: Upload) -> StoredCohort:
    with workspace.cohorts.scratch() as scratch:
        await receive_upload(request, scratch, upload)
        return await run_in_threadpool(workspace.cohorts.add_upload, upload, scratch)


@api.get("/cohorts")
def list_cohorts(workspace: Served) -> list[StoredCohort]:
    """The cohorts, newest first."""
    return workspace.cohorts.all()


@api.post(
    "/cohorts",
    status_code=201,
    responses=refusals(413),
    openapi_extra=multipart(_Named, "Tables, a zip or an .h5mu. Names may hold folders."),
)
async def upload_cohort(request: Request, workspace: Served) -> StoredCohort:
    """Add a cohort. One that is read only in part is kept, with its `found.problems`."""
    return await _received(request, workspace, Upload())


@api.post("/demo")
def add_demo(workspace: Served) -> list[StoredCohort]:
    """Add two simulated hospitals, unless they are there."""
    return workspace.cohorts.add_demo()


@api.get("/cohorts/{id}", responses=refusals(404, 409))
def get_cohort(id: str, workspace: Served) -> StoredCohort:
    return workspace.cohorts.get(id)


@api.patch("/cohorts/{id}", responses=refusals(404, 409, *WITH_BODY))
def correct_cohort(id: str, corrections: Corrections, workspace: Served) -> StoredCohort:
    """Change how it is read, and read it again."""
    with workspace.changing(id) as cohorts:
        return cohorts.correct(id, corrections)


@api.delete("/cohorts/{id}", status_code=204, responses=refusals(404, 409))
def delete_cohort(id: str, workspace: Served) -> None:
    """Delete its files. Its jobs stay."""
    with workspace.changing(id) as cohorts:
        cohorts.delete(id)


@api.get("/cohorts/{id}/study", responses=refusals(404, 409))
def get_study_file(id: str, workspace: Served) -> StudyText:
    return StudyText.model_construct(text=workspace.cohorts.study(id))


@api.put("/cohorts/{id}/study", responses=refusals(404, 409, *WITH_BODY))
def set_study_file(id: str, study: StudyText, workspace: Served) -> StoredCohort:
    """Replace its study.toml, and read it again."""
    with workspace.changing(id) as cohorts:
        return cohorts.set_study(id, study.text)


@pages.get("/")
@pages.get("/cohorts")
def home(request: Request, workspace: Served) -> Response:
    return _home(request, workspace)


def _home(
    request: Request, workspace: Workspace, name: str = "", error: InputError | None = None
) -> Response:
    most = limits.MAX_UPLOAD_BYTES
    context = {"cohorts": workspace.cohorts.all(), "most": most, "most_text": size_in_words(most)}
    return page(request, "cohorts.html", error=error, name=name, **context)


@pages.post("/cohorts")
async def upload(request: Request, workspace: Served) -> Response:
    sent = Upload()
    try:
        return go(f"/cohorts/{(await _received(request, workspace, sent)).id}")
    except (InputError, HTTPException) as refused:
        error = TooLarge(refused.detail) if isinstance(refused, HTTPException) else refused
        return _home(request, workspace, sent.fields.get("name", ""), error)


@pages.post("/demo")
def demo(workspace: Served) -> Response:
    return go(f"/cohorts/{add_demo(workspace)[0].id}")


@pages.get("/cohorts/{id}")
def cohort(id: str, request: Request, workspace: Served) -> Response:
    stored = workspace.cohorts.get(id)
    if stored.found.problems:
        return go(f"/cohorts/{id}/correct")
    jobs = [job for job in workspace.jobs.all() if job.run.cohort == id]
    return page(request, "cohort.html", cohort=stored, jobs=jobs, runs=RUNS)


@pages.get("/cohorts/{id}/correct")
def correction_form(id: str, request: Request, workspace: Served) -> Response:
    return _correction_form(request, workspace.cohorts.get(id))


def _correction_form(
    request: Request,
    stored: StoredCohort,
    typed: dict[str, Any] | None = None,
    error: InputError | None = None,
) -> Response:
    found = stored.found
    typed = typed or {
        "question": found.question,
        "tables": {table.name: table.settings for table in found.tables},
    }
    return page(request, "correct.html", error=error, cohort=stored, typed=typed)


def _typed_corrections(stored: StoredCohort, form: FormData) -> dict[str, Any]:
    tables = {t.name: form_values(TableCorrection, form, f"{t.name}/") for t in stored.found.tables}
    question = form_values(QuestionCorrection, form)
    if "predictors" not in form:  # no boxes were shown, so none was cleared
        del question["include"], question["exclude"]
    return {"question": question, "tables": {name: t for name, t in tables.items() if t}}


@pages.post("/cohorts/{id}/correct")
def correct(id: str, request: Request, form: Typed, workspace: Served) -> Response:
    stored = workspace.cohorts.get(id)
    typed = _typed_corrections(stored, form)
    try:
        corrections = Corrections(
            question=checked(QuestionCorrection, typed["question"]),
            tables={name: checked(TableCorrection, t) for name, t in typed["tables"].items()},
        )
        if "use_pattern" in form:
            corrections.sample_pattern = stored.found.suggested_pattern
        found = correct_cohort(id, corrections, workspace).found
    except InputError as error:
        return _correction_form(request, stored, typed, error)
    unsettled = found.outcome_problem and found.question
    return go(f"/cohorts/{id}/correct" if unsettled else f"/cohorts/{id}")


@pages.get("/cohorts/{id}/study")
def study_form(id: str, request: Request, workspace: Served) -> Response:
    cohorts = workspace.cohorts
    return page(request, "study.html", cohort=cohorts.get(id), text=cohorts.study(id))


@pages.post("/cohorts/{id}/study")
def save_study(id: str, request: Request, form: Typed, workspace: Served) -> Response:
    stored, text = workspace.cohorts.get(id), str(form.get("text", ""))
    try:
        set_study_file(id, checked(StudyText, {"text": text or "\n"}), workspace)
    except InputError as error:
        return page(request, "study.html", error=error, cohort=stored, text=text)
    return go(f"/cohorts/{id}")


@pages.post("/cohorts/{id}/delete")
def delete(id: str, workspace: Served) -> Response:
    delete_cohort(id, workspace)
    return go("/cohorts")
