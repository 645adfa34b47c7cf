"""The web app as an ASGI application."""

import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from fastapi import FastAPI, Request, Response, Security
from fastapi.exceptions import RequestValidationError
from fastapi.security import HTTPBearer
from starlette.exceptions import HTTPException

from moltwin.errors import InputError
from moltwin.version import __version__
from moltwin.web.errors import in_words, status_of
from moltwin.web.guard import Guard, is_api
from moltwin.web.pages import refusal_page
from moltwin.web.routes import cohorts, entries, jobs, models, pathology, patients, reference, twins
from moltwin.web.workspace import Workspace

_PARTS = (cohorts, jobs, models, patients, entries, twins, pathology, reference)


def create_app(workspace: str | Path, token: str) -> FastAPI:
    """The app for one workspace. Jobs run while its lifespan lasts."""
    if not (token and token.isascii() and token.isprintable() and token == token.strip()):
        raise InputError("The token must be ASCII letters, digits or signs, and not empty.")
    served = Workspace(workspace)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        with served.served():
            yield

    app = FastAPI(
        title="moltwin",
        version=__version__,
        docs_url=None,  # these two pages load scripts from other sites
        redoc_url=None,
        redirect_slashes=False,
        separate_input_output_schemas=False,
        generate_unique_id_function=lambda route: route.name,
        lifespan=lifespan,
    )
    app.state.workspace = served
    app.add_middleware(Guard, token=token, refusal=_refusal)
    for kind in (InputError, RequestValidationError, HTTPException):
        app.add_exception_handler(kind, _refuse)
    documented = Security(HTTPBearer(scheme_name="token", auto_error=False))  # the guard checks it
    for part in _PARTS:
        app.include_router(part.pages)
        app.include_router(part.api, dependencies=[documented])
    return app


def _refusal(request: Request, status: int, message: str) -> Response:
    message = message.encode(errors="replace").decode()  # it may quote broken Unicode
    if is_api(request):
        return Response(json.dumps({"detail": message}), status, media_type="application/json")
    return refusal_page(request, status, message)


async def _refuse(request: Request, error: Exception) -> Response:
    if isinstance(error, InputError):
        return _refusal(request, status_of(error), str(error))
    if isinstance(error, RequestValidationError):
        return _refusal(request, 422, in_words(error.errors()))
    assert isinstance(error, HTTPException)
    message = "There is nothing at this address." if error.status_code == 404 else error.detail
    refusal = _refusal(request, error.status_code, message)
    refusal.headers.update(error.headers or {})
    return refusal
