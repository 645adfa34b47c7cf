"""A module for each part of the app, with the routers `pages` and `api` over the same calls."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, Field

from moltwin.storage.tables import to_json

# In the query, since browsers would rewrite an id such as a/../b in a path.
PatientId = Annotated[str, Query(description="The patient's id.")]
DateOrder = Annotated[str | None, Field(description="day-first or month-first, for 01/02/2024.")]

_MEANINGS = {
    400: "The body cannot be parsed.",
    401: "The token is missing or wrong.",
    403: "The Host or Origin is foreign.",
    404: "There is no such thing.",
    409: "It cannot be done in the present state.",
    413: "The request is past a limit of size.",
    422: "The input cannot be used.",
    429: "Too many jobs are waiting.",
}


class Refusal(BaseModel):
    detail: str = Field(description="The cause and the remedy.")


def refusals(*statuses: int) -> dict[int | str, dict[str, Any]]:
    """For a route's `responses`."""
    return {status: {"model": Refusal, "description": _MEANINGS[status]} for status in statuses}


WITH_BODY = (400, 413)


def content_of(media_type: str, *statuses: int) -> dict[int | str, dict[str, Any]]:
    """For the `responses` of a route that gives a file. FastAPI would give refusals its type."""
    content = {media_type: {"schema": {"type": "string", "format": "binary"}}}
    refusal = {"application/json": {"schema": {"$ref": "#/components/schemas/Refusal"}}}
    refused: dict[int | str, dict[str, Any]] = {
        status: {"description": _MEANINGS[status], "content": refusal} for status in statuses
    }
    return {200: {"content": content}, **refused}


def multipart(fields: type[BaseModel], files: str) -> dict[str, Any]:
    """For the `openapi_extra` of a route that reads an upload itself."""
    binary = {"type": "array", "items": {"type": "string", "format": "binary"}}
    properties = {"files": binary | {"description": files}} | {
        name: {"type": "string", "description": field.description or ""}
        for name, field in fields.model_fields.items()
    }
    schema = {"type": "object", "required": ["files"], "properties": properties}
    content = {"multipart/form-data": {"schema": schema}}
    return {"requestBody": {"required": True, "content": content}}


def as_json(content: Any) -> Response:
    """As the commands print it."""
    return Response(to_json(content), media_type="application/json")


def routers(tag: str) -> tuple[APIRouter, APIRouter]:
    api = APIRouter(prefix="/api", tags=[tag], responses=refusals(401, 403, 422))
    return APIRouter(include_in_schema=False), api
