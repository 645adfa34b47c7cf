"""The files of every report, written to a folder that the run has claimed."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from moltwin.files import write_text
from moltwin.report.page import render
from moltwin.storage.folder import ResultFolder
from moltwin.storage.tables import to_csv, to_json


def report_folder(
    tables: Iterable[str] = (), figures: Iterable[str] = (), others: Iterable[str] = ()
) -> Callable[..., ResultFolder]:
    """From a path and `overwrite` to the folder of a report with these files."""
    named = [*(f"{name}.csv" for name in tables), *(f"figures/{name}.svg" for name in figures)]
    return partial(ResultFolder, outputs=["report.html", "summary.json", *others, *named])


def write_numbers(
    out: Path, tables: Mapping[str, pd.DataFrame | None], summary: Mapping[str, Any], digits: int
) -> None:
    for name, table in tables.items():
        if table is not None:
            write_text(out / f"{name}.csv", to_csv(table, digits=digits))
    write_text(out / "summary.json", to_json(summary))


def write_page(out: Path, template: str, figures: Mapping[str, str | None], **context: Any) -> Path:
    """Write each figure's SVG, and the page that is given them as `figures`; return the page."""
    for name, svg in figures.items():
        if svg is not None:
            write_text(out / "figures" / f"{name}.svg", svg)
    write_text(out / "report.html", render(template, figures=figures, **context))
    return out / "report.html"
