"""Rendering a template as one self-contained page, with all users' text escaped."""

import base64
import math
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined


def _number(value: float | None, spec: str = ".2f") -> str:
    return "\N{EN DASH}" if value is None or math.isnan(value) else format(value, spec)


def _data_url(svg: str) -> str:
    return "data:image/svg+xml;base64," + base64.b64encode(svg.encode()).decode()


def _model_label(name: str) -> str:
    from moltwin.report.verdict import model_label  # most pages can do without scikit-learn

    return model_label(name)


def new_environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("moltwin.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"number": _number, "data_url": _data_url, "model_label": _model_label}
    return environment


_environment = cache(new_environment)


def render(template: str, **context: Any) -> str:
    return _environment().get_template(template).render(context)
