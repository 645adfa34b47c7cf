"""The models that every twin consults: putting them to use, and taking them out of it."""

from typing import Annotated

from fastapi import Query, Request, Response
from pydantic import BaseModel, ConfigDict, Field
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import FormData

import moltwin as mt
from moltwin.errors import InputError
from moltwin.report import twin_verdict
from moltwin.web.errors import NotFound
from moltwin.web.jobs import MODEL
from moltwin.web.pages import Typed, checked, form_values, go, page
from moltwin.web.patients import RunModel, lone_file
from moltwin.web.records import Given
from moltwin.web.routes import WITH_BODY, multipart, refusals, routers
from moltwin.web.uploads import Upload, receive_upload
from moltwin.web.workspace import WRITES, Served, Workspace

pages, api = routers("Models")


class ModelFile(Given):
    name: str | None = Field(default=None, description="By default, the file's or its kind.")


class LoadedModel(BaseModel):
    """As `moltwin twin models --json` gives, with what it predicts and its performance."""

    model_config = ConfigDict(extra="allow")

    name: str
    version: int
    kind: str
    active: bool
    notes: list[str] = []


@api.get("/models")
def list_models(
    workspace: Served,
    past: Annotated[bool, Query(description="Earlier and unloaded versions too.")] = False,
) -> list[LoadedModel]:
    """The models in use for twins."""
    return [LoadedModel(**model) for model in workspace.store.models(past=past)]


@api.post("/models", responses=refusals(404, 409, *WITH_BODY), dependencies=WRITES)
def use_model(asked: RunModel, workspace: Served) -> LoadedModel:
    """Use a job's model and validations, and import its cohort unless that was done before."""
    return LoadedModel(**workspace.patients.use(asked))


@api.post(
    "/models/files",
    responses=refusals(413),
    dependencies=WRITES,
    openapi_extra=multipart(ModelFile, "An .mtw file of any kind."),
)
async def upload_model(request: Request, workspace: Served) -> LoadedModel:
    """Use a model's file. Another under the same name is its next version."""
    sent = Upload()

    def load() -> LoadedModel:
        name = checked(ModelFile, form_values(ModelFile, FormData(sent.fields))).name
        with lone_file(sent) as path:
            name = name or (None if path.name == MODEL else path.stem)  # as every run calls its own
            return LoadedModel(**workspace.store.load_model(mt.load(path), name))

    with workspace.cohorts.scratch() as scratch:
        await receive_upload(request, scratch, sent)
        return await run_in_threadpool(load)


@api.delete("/models", status_code=204, responses=refusals(404), dependencies=WRITES)
def unload_model(name: str, workspace: Served) -> None:
    """Stop showing a model. Its versions stay, for past predictions."""
    if all(model.name != name for model in list_models(workspace)):
        raise NotFound("No model of that name is in use.")
    workspace.store.unload_model(name)


@pages.get("/models")
def models(request: Request, workspace: Served) -> Response:
    return _models(request, workspace)


def _models(request: Request, workspace: Workspace, error: InputError | None = None) -> Response:
    patients, loaded = workspace.patients, workspace.store.models(past=True)
    makers = [job for job in workspace.jobs.all() if patients.maker(job) is job]
    unused = [job for job in makers if not patients.name_in_use(job)]
    return page(request, "models.html", error=error, models=loaded, runs=unused, words=twin_verdict)


def _in_use(model: LoadedModel, onward: str) -> Response:
    version = f", as version {model.version} in place of any earlier" * (model.version > 1)
    return go(onward, f"Every twin now uses {model.name}{version}.", *model.notes)


@pages.post("/models", dependencies=WRITES)
def use(request: Request, form: Typed, workspace: Served) -> Response:
    try:
        model = use_model(checked(RunModel, form_values(RunModel, form)), workspace)
    except InputError as error:
        return _models(request, workspace, error)
    return _in_use(model, "/patients")


@pages.post("/models/files", dependencies=WRITES)
async def upload(request: Request, workspace: Served) -> Response:
    try:
        return _in_use(await upload_model(request, workspace), "/models")
    except InputError as error:
        return await run_in_threadpool(_models, request, workspace, error)


@pages.post("/models/unload", dependencies=WRITES)
def unload(name: str, workspace: Served) -> Response:
    unload_model(name, workspace)
    return go("/models", f"{name} is no longer used. Past predictions keep it.")
