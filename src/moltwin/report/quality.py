"""The quality report, and the files beside it."""

import re
from functools import partial
from pathlib import Path

import pandas as pd

from moltwin.plots.inputs import who_has_what
from moltwin.plots.quality import analyte_panels, follow_up
from moltwin.plots.style import as_svg
from moltwin.quality import batches, outliers, profiles
from moltwin.quality.result import LEVEL, Quality
from moltwin.report.output import write_numbers, write_page
from moltwin.report.quality_findings import concerns, findings
from moltwin.storage.folder import ResultFolder
from moltwin.version import versions

_DIGITS = 6


def write_quality_report(result: Quality, out: str | Path, *, overwrite: bool = False) -> Path:
    """Write report.html, summary.json, the tables and the figures; return the report."""
    out, tables = Path(out), _tables(result)
    stems = {
        name: f"analyte-{k}-{re.sub(r'[^A-Za-z0-9]+', '_', name)[:60]}"
        for k, name in enumerate(result.profiles, 1)
    }
    earlier = (path.stem for path in (out / "figures").glob("analyte-[0-9]*.svg"))
    drawn = dict.fromkeys(["coverage", "follow_up", *stems.values(), *earlier])
    outputs = [*(f"{name}.csv" for name in tables), *(f"figures/{stem}.svg" for stem in drawn)]
    with ResultFolder(out, ["report.html", "summary.json", *outputs], overwrite).writing(
        result.fingerprint
    ):
        summary = {"findings": concerns(result), **result.summary(), "versions": versions()}
        write_numbers(out, tables, summary, _DIGITS)
        figures = {
            "coverage": as_svg(who_has_what, result.coverage) if result.coverage.size else None,
            "follow_up": as_svg(follow_up, result),
            **{stem: as_svg(partial(analyte_panels, result), name) for name, stem in stems.items()},
        }
        return write_page(
            out,
            "quality.html",
            figures,
            result=result,
            summary=summary,
            findings=findings(result),
            stems=stems,
            level=LEVEL,
            rules={"batches": batches, "outliers": outliers, "profiles": profiles},
        )


def _tables(result: Quality) -> dict[str, pd.DataFrame]:
    patients = {
        name: profile.patients.join(result.components[name].scores)
        for name, profile in result.profiles.items()
    }
    return {
        "coverage": result.coverage.astype(int),
        "analytes": result.analytes,
        "patients": _stacked(patients),
        "features": _stacked({name: p.features for name, p in result.profiles.items()}),
        "outliers": result.outliers,
        "batch_effects": result.batch_effects,
        "characteristics": result.characteristics.table,
        "dropped": result.dropped,
    }


def _stacked(tables: dict[str, pd.DataFrame]) -> pd.DataFrame:
    if not tables:
        return pd.DataFrame(columns=["analyte"])
    return pd.concat(tables, names=["analyte"]).reset_index()
