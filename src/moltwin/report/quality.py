"""The quality report, and the files beside it."""

import re
from functools import partial
from pathlib import Path

import pandas as pd

from moltwin.plots.inputs import who_has_what
from moltwin.plots.quality import analyte_panels, follow_up
from moltwin.plots.style import as_svg
from moltwin.quality import batches, outliers, profiles
from moltwin.quality.result import Quality
from moltwin.report.output import report_folder, write_numbers, write_page
from moltwin.report.quality_findings import concerns, findings
from moltwin.stats.inference import LEVEL

_DIGITS = 6


def write_quality_report(result: Quality, out: str | Path, *, overwrite: bool = False) -> Path:
    out, tables = Path(out), _tables(result)
    stems = {
        name: f"analyte-{k}-{re.sub(r'[^A-Za-z0-9]+', '_', name)[:60]}"
        for k, name in enumerate(result.profiles, 1)
    }
    earlier = (path.stem for path in (out / "figures").glob("analyte-[0-9]*.svg"))
    drawn = dict.fromkeys(["coverage", "follow_up", *stems.values(), *earlier])
    with report_folder(tables, drawn)(out, overwrite=overwrite).writing(result.fingerprint):
        summary = {"findings": concerns(result), **result.summary()}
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
