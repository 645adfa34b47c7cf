"""A module for each part of the app, with the routers `pages` and `api` over the same calls."""

from typing import Any

from fastapi import APIRouter
from pydantic import BaseModel, Field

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


def routers(tag: str) -> tuple[APIRouter, APIRouter]:
    api = APIRouter(prefix="/api", tags=[tag], responses=refusals(401, 403, 422))
    return APIRouter(include_in_schema=False), api
