"""The API's reference, drawn from its OpenAPI document, and the pages' styles and script."""

import json
from collections import defaultdict
from importlib.resources import files
from typing import Any

from fastapi import Request, Response
from pydantic import BaseModel

from moltwin.version import __version__
from moltwin.web.pages import STYLES, page
from moltwin.web.routes import routers

pages, api = routers("Server")

_SCRIPT = (files("moltwin.web") / "static" / "app.js").read_bytes()


class Status(BaseModel):
    version: str


@api.get("/status")
async def status() -> Status:
    """It does nothing, and so shows that the server is up and the token right."""
    return Status(version=__version__)


@pages.get("/static/app.css")
async def styles() -> Response:
    return Response(STYLES, media_type="text/css")


@pages.get("/static/app.js")
async def script() -> Response:
    return Response(_SCRIPT, media_type="text/javascript")


@pages.get("/docs")
def reference(request: Request) -> Response:
    document, groups = request.app.openapi(), defaultdict(list)
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            groups[operation["tags"][0]].append((method.upper(), path, operation))
    schemas = document["components"]["schemas"]
    return page(request, "reference.html", groups=groups, schemas=schemas, spelt=_spelt)


def _spelt(schema: dict[str, Any]) -> list[tuple[str, bool]]:
    """A type in words, and whether each names a schema."""
    if "$ref" in schema:
        return [(schema["$ref"].rpartition("/")[2], True)]
    if options := schema.get("anyOf") or schema.get("oneOf"):
        return [word for option in options for word in [("or", False), *_spelt(option)]][1:]
    if values := schema.get("enum") or [schema[key] for key in schema.keys() & {"const"}]:
        return [(", ".join(map(json.dumps, values)), False)]
    for key, word in (("items", "list of"), ("additionalProperties", "names to")):
        if isinstance(schema.get(key), dict):
            return [(word, False), *_spelt(schema[key])]
    return [(schema.get("format") or schema.get("type", "anything"), False)]
