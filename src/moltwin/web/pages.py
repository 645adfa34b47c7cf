"""Rendering pages, and reading their forms."""

import base64
import hashlib
import re
import secrets
from collections.abc import AsyncIterator, Mapping, Sequence
from datetime import datetime
from http import HTTPStatus
from importlib.resources import files
from typing import Annotated, Any, TypeVar
from urllib.parse import urlencode

from fastapi import Depends, Request
from fastapi.responses import HTMLResponse, RedirectResponse
from jinja2 import ChoiceLoader, PackageLoader
from pydantic import BaseModel, ValidationError
from starlette.datastructures import FormData

from moltwin.errors import InputError
from moltwin.report.page import new_environment
from moltwin.report.words import counted
from moltwin.version import __version__
from moltwin.web import limits
from moltwin.web.errors import in_words, status_of

NAVIGATION = {
    "/cohorts": "Cohorts",
    "/jobs": "Runs",
    "/models": "Models",
    "/patients": "Patients",
    "/pathology": "Pathology",
    "/stage": "Stage",
}
# The forms' labels for the options that the library's messages name.
LABELS = {
    "endpoint": "Endpoint",
    "time": "Follow-up time",
    "event": "Event",
    "positive": "Value that marks the event",
    "time_unit": "Unit of time",
    "start": "Start date",
    "date_order": "Order in dates",
    "outcome": "Column to predict",
    "landmark": "Landmark",
    "include": "Use anyway",
    "exclude": "Leave out",
    "patients_in": "Patients are in",
    "id_column": "Column of ids",
    "holds": "Holds",
    "decimal": "Decimal mark",
    "encoding": "Encoding",
    "where": "Subgroup",
    "analyte": "Analyte",
    "analytes": "Analytes",
    "models": "Models",
    "max_size": "Most features",
    "impute_absent": "Do without features that this cohort lacks",
    "arm": "Treatment column",
    "treated": "New treatment",
    "control": "Compared with",
    "randomised": "Treatment was randomised",
    "better": "Better outcome",
    "name": "Name",
    "date": "Measured on",
    "time_zero": "Time zero",
    "last_contact": "Last contact",
    "died": "Date of death",
    "as_of": "As known at",
    "same_patients": "The same ids are the same people",
}
# For a report, which is one file with its own styles and pictures, and may be shown in a frame.
REPORT_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; img-src data:; style-src 'unsafe-inline'; "
    "form-action 'none'; base-uri 'none'; frame-ancestors 'self'"
}

_STATIC = files("moltwin.web") / "static"
STYLES = "".join(
    sheet.read_text(encoding="utf-8")
    for sheet in (
        files("moltwin.report") / "templates" / "report.css",
        *sorted((f for f in _STATIC.iterdir() if f.name.endswith(".css")), key=lambda f: f.name),
        files("moltwin.report") / "templates" / "twin.css",
    )
)

# What the next page is to say. It may name a patient, so it is put in no address or cookie.
_notices: dict[str, Sequence[str]] = {}
_MOST_NOTICES = 100


def _for_forms(message: str) -> str:
    """A message of the library's, with the forms' labels in place of the command's options."""

    def label(found: re.Match[str]) -> str:
        name = LABELS.get((found[1] or found[2]).replace("-", "_"))
        return (
            f"\N{LEFT DOUBLE QUOTATION MARK}{name}\N{RIGHT DOUBLE QUOTATION MARK}"
            if name
            else found[0]
        )

    return re.sub(r"--([a-z-]+)\b|`([a-z_]+)`(?: in study\.toml)?", label, message)


def address(path: str, **query: Any) -> str:
    return f"{path}?{urlencode(query, doseq=True)}"


def _when(moment: datetime | str) -> str:
    moment = datetime.fromisoformat(str(moment))
    return moment.astimezone().strftime("%d %b %Y, %H:%M").lstrip("0")


# The reports' macros and templates serve here too: under our base.html, one gives only its body.
_environment = new_environment()
_environment.loader = ChoiceLoader([*map(PackageLoader, ("moltwin.web", "moltwin.report"))])
_environment.filters |= {"for_forms": _for_forms, "when": _when, "counted": counted}
_environment.globals |= {"navigation": NAVIGATION, "labels": LABELS, "version": __version__}
_environment.globals["address"] = address


def _section(request: Request) -> str:
    return "/" + str(request.scope["path"]).lstrip("/").partition("/")[0]


def page(
    request: Request, template: str, *, error: InputError | None = None, **context: Any
) -> HTMLResponse:
    """With an `error`, the layout shows it above the form, and the status is the error's."""
    context["section"] = _section(request)
    context["notice"] = _notices.pop(request.query_params.get("notice", ""), ())
    html = _environment.get_template(template).render(context, error=error)
    return HTMLResponse(html, status_of(error) if error else 200)


def refusal_page(request: Request, status: int, message: str) -> HTMLResponse:
    """It carries its own styles, as whoever is refused could not fetch them."""
    template = _environment.get_template("refusal.html")
    section = None if status in (401, 403) else _section(request)
    html = template.render(
        status=HTTPStatus(status), message=message, styles=STYLES, section=section
    )
    digest = base64.b64encode(hashlib.sha256(STYLES.encode()).digest()).decode()
    policy = (
        f"default-src 'none'; style-src 'sha256-{digest}'; img-src data:; form-action 'self'; "
        "base-uri 'none'; frame-ancestors 'none'"
    )
    return HTMLResponse(html, status, {"Content-Security-Policy": policy})


def go(path: str, *notice: str) -> RedirectResponse:
    """The next page shows the `notice` once: what was done, then any notes on it."""
    if notice:
        for stale in list(_notices)[:-_MOST_NOTICES]:
            _notices.pop(stale, None)
        _notices[key := secrets.token_hex(6)] = notice
        path += f"{'&' if '?' in path else '?'}notice={key}"
    return RedirectResponse(path, 303)


async def _typed(request: Request) -> AsyncIterator[FormData]:
    async with request.form(max_files=0, max_fields=limits.MAX_FORM_FIELDS) as form:
        yield form


Typed = Annotated[FormData, Depends(_typed)]
Model = TypeVar("Model", bound=BaseModel)


def form_values(model: type[BaseModel], form: FormData, prefix: str = "") -> dict[str, Any]:
    """What was typed for a model's fields. Boxes that share a name give a list."""
    values: dict[str, Any] = {}
    for name, field in model.model_fields.items():
        if "list[" in str(field.annotation):
            values[name] = form.getlist(prefix + name)
        elif prefix + name in form:
            values[name] = str(form[prefix + name]).strip()
    return values


def checked(model: type[Model], values: Mapping[str, Any]) -> Model:
    """An empty field stands for its default."""
    fields = model.model_fields
    given = {
        name: fields[name].default if value == "" else value
        for name, value in values.items()
        if value != "" or not fields[name].is_required()
    }
    try:
        return model.model_validate(given)
    except ValidationError as error:
        raise InputError(in_words(error.errors(), LABELS)) from None
