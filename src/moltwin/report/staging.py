"""The report of `staging fit`, and the files beside it."""

from pathlib import Path

from moltwin.plots import staging as plots
from moltwin.plots.style import as_svg
from moltwin.report.output import report_folder, write_numbers, write_page
from moltwin.report.staging_verdict import staging_verdict
from moltwin.staging.result import StagingFit

DIGITS = 6

_TABLES = ("comparison", "subgroups", "migration", "log_rank", "features", "cells", "patients")
_FIGURES = {
    "gains": plots.gains,
    "fitted_curves": plots.fitted_curves,
    "ajcc8_curves": plots.ajcc_curves,
    "cut_point": plots.cut_point,
    "cells": plots.cells,
}

staging_folder = report_folder([*_TABLES, "left_out"], _FIGURES, ["model.mtw"])


def write_staging_report(result: StagingFit, out: str | Path, *, overwrite: bool = False) -> Path:
    out = Path(out)
    with staging_folder(out, overwrite=overwrite).writing(result.fingerprint):
        tables = {name: getattr(result, name) for name in _TABLES}
        tables["left_out"] = result.left_out.to_frame("reason")
        filled = {name: table for name, table in tables.items() if not table.empty}
        write_numbers(out, filled, result.summary(), DIGITS)
        result.model.save(out / "model.mtw", overwrite=True)
        return write_page(
            out,
            "staging.html",
            {name: as_svg(draw, result) for name, draw in _FIGURES.items()},
            result=result,
            verdict=staging_verdict(result),
            systems=plots.SYSTEM_NAMES,
            metrics=plots.METRIC_NAMES,
        )
