"""Starting runs, following them, and fetching their results."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

from fastapi import Body, Request, Response
from fastapi.responses import FileResponse, StreamingResponse

from moltwin.errors import InputError
from moltwin.web.errors import NotFound
from moltwin.web.jobs import Job, JobStatus
from moltwin.web.pages import REPORT_HEADERS, Typed, checked, form_values, go, page
from moltwin.web.patients import default_name
from moltwin.web.routes import WITH_BODY, content_of, refusals, routers
from moltwin.web.runs import RUNS, Run
from moltwin.web.workspace import Served, Workspace

pages, api = routers("Jobs")


@api.get("/jobs")
def list_jobs(workspace: Served) -> list[Job]:
    """The jobs, newest first."""
    return workspace.jobs.all()


@api.post("/jobs", status_code=202, responses=refusals(404, 409, 429, *WITH_BODY))
def start_job(run: Annotated[Run, Body()], workspace: Served) -> JobStatus:
    """Queue an analysis. Options that do not suit the cohort make the job fail, with the cause."""
    return workspace.start(run)


@api.get("/jobs/{id}", responses=refusals(404, 409))
def get_job(id: str, workspace: Served) -> JobStatus:
    """Its state, and its progress or results."""
    return workspace.jobs.status(id)


@api.post("/jobs/{id}/cancel", responses=refusals(404, 409))
def cancel_job(id: str, workspace: Served) -> JobStatus:
    """Stop it, and keep its checkpoints."""
    workspace.dispatcher.cancel(id)
    return workspace.jobs.status(id)


@api.post("/jobs/{id}/resume", responses=refusals(404, 409, 429))
def resume_job(id: str, workspace: Served) -> JobStatus:
    """Queue a cancelled or failed job again."""
    workspace.resume(id)
    return workspace.jobs.status(id)


@api.delete("/jobs/{id}", status_code=204, responses=refusals(404))
def delete_job(id: str, workspace: Served) -> None:
    """Stop it if need be, and delete its results."""
    workspace.dispatcher.delete(id)


@pages.get("/jobs/{id}/files/{name:path}")
@api.get(
    "/jobs/{id}/files/{name:path}", response_class=Response, responses=content_of("*/*", 404, 409)
)
def get_result_file(id: str, name: str, workspace: Served) -> Response:
    """One of the job's `files`."""
    path = workspace.jobs.file(id, name)
    shown = "inline" if path.suffix in (".html", ".svg") else "attachment"
    return FileResponse(
        path, headers=REPORT_HEADERS, filename=Path(name).name, content_disposition_type=shown
    )


@pages.get("/jobs/{id}/results.zip")
@api.get(
    "/jobs/{id}/results.zip",
    response_class=Response,
    responses=content_of("application/zip", 404, 409),
)
def get_all_results(id: str, workspace: Served) -> Response:
    """All its files, as a zip."""
    name = f"moltwin-{workspace.jobs.get(id).run.analysis}-{id}.zip"
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    return StreamingResponse(workspace.jobs.zipped(id), 200, headers, "application/zip")


@pages.get("/jobs")
def jobs(request: Request, workspace: Served) -> Response:
    return page(request, "jobs.html", jobs=workspace.jobs.all())


@pages.get("/cohorts/{id}/runs/{analysis}")
def run_form(id: str, analysis: str, request: Request, workspace: Served) -> Response:
    return _run_form(request, workspace, id, analysis, dict(request.query_params))


def _kind(analysis: str) -> Any:
    if analysis not in RUNS:
        raise NotFound("There is no such kind of run.")
    return RUNS[analysis]


def _run_form(
    request: Request,
    workspace: Workspace,
    id_: str,
    analysis: str,
    typed: dict[str, Any],
    error: InputError | None = None,
) -> Response:
    kind, cohort = _kind(analysis), workspace.cohorts.get(id_)
    if "like" in typed:  # an earlier job, whose options are to be changed
        typed = workspace.jobs.get(typed["like"]).run.options()
    defaults = {name: f.default for name, f in kind.model_fields.items() if not f.is_required()}
    context = {"analysis": analysis, "kind": kind, "cohort": cohort}
    if analysis == "validate":
        context |= _to_validate(workspace, id_)
    return page(request, "run.html", error=error, typed=defaults | typed, **context)


def _to_validate(workspace: Workspace, cohort: str) -> dict[str, Any]:
    """Other cohorts' jobs, and the models in use that no job has."""
    makers, uploaded = workspace.jobs.with_models(), []
    with suppress(InputError):
        made = {workspace.patients.name_in_use(job) for job in makers}
        in_use = [m["name"] for m in workspace.store.models() if m["kind"] in ("risk", "benefit")]
        uploaded = [name for name in in_use if name not in made]
    return {"makers": [job for job in makers if job.run.cohort != cohort], "uploaded": uploaded}


@pages.post("/cohorts/{id}/runs/{analysis}")
def start(id: str, analysis: str, request: Request, form: Typed, workspace: Served) -> Response:
    kind = _kind(analysis)
    typed = form_values(kind, form) | {"analysis": analysis, "cohort": id}
    try:
        if typed.get("analytes") == []:
            raise InputError("Tick at least one analyte.")
        return go(f"/jobs/{workspace.start(checked(kind, typed)).id}")
    except InputError as error:
        return _run_form(request, workspace, id, analysis, typed, error)


@pages.get("/jobs/{id}")
def job(id: str, request: Request, workspace: Served) -> Response:
    status = workspace.jobs.status(id)
    cohorts = {cohort.id: cohort for cohort in workspace.cohorts.all()}
    own = cohorts.pop(status.run.cohort, None)
    has_model = any(job.id == id for job in workspace.jobs.with_models())
    others = [c for c in cohorts.values() if has_model and not c.found.problems]
    twins: dict[str, Any] = {}
    with suppress(InputError):  # the report is shown even if the twin store is refused
        if maker := workspace.patients.maker(status):
            twins = {"in_use": workspace.patients.name_in_use(maker), "name": default_name(maker)}
            twins["maker"] = maker.id
    return page(request, "job.html", job=status, cohort=own, others=others, twins=twins)


@pages.post("/jobs/{id}/cancel")
def cancel(id: str, workspace: Served) -> Response:
    if workspace.jobs.get(id).is_active:  # it may have ended since the page was drawn
        cancel_job(id, workspace)
    return go(f"/jobs/{id}")


@pages.post("/jobs/{id}/resume")
def resume(id: str, workspace: Served) -> Response:
    resume_job(id, workspace)
    return go(f"/jobs/{id}")


@pages.post("/jobs/{id}/delete")
def delete(id: str, workspace: Served) -> Response:
    delete_job(id, workspace)
    return go("/jobs")
