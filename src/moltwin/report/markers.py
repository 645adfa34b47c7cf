"""The report of `marker`, and the files beside it."""

from pathlib import Path

from moltwin.markers.result import LEVEL, Marker, MarkerScreen
from moltwin.plots.markers import TOP, curves, forest, volcano
from moltwin.plots.style import as_svg
from moltwin.report.marker_verdict import in_words, marker_verdict
from moltwin.report.output import write_numbers, write_page
from moltwin.storage.folder import ResultFolder
from moltwin.version import versions

_FIGURES = ("curves", "forest", "volcano")
_DIGITS = 10


def marker_folder(path: Path, *, overwrite: bool) -> ResultFolder:
    figures = (f"figures/{name}.svg" for name in _FIGURES)
    return ResultFolder(path, ["report.html", "summary.json", "markers.csv", *figures], overwrite)


def write_marker_report(
    result: Marker | MarkerScreen, out: str | Path, *, overwrite: bool = False
) -> Path:
    """Write report.html, summary.json, markers.csv and the figures; return the report."""
    out = Path(out)
    with marker_folder(out, overwrite=overwrite).writing(result.fingerprint):
        used = versions()
        write_numbers(
            out, {"markers": result.table}, result.summary() | {"versions": used}, _DIGITS
        )
        figures = {"forest": as_svg(forest, result)}
        if isinstance(result, Marker):
            figures["curves"] = as_svg(curves, result)
            found, rows = result.p_value < LEVEL, result.table
        else:
            figures["volcano"] = as_svg(volcano, result)
            found, rows = not result.discoveries.empty, result.table.head(TOP)
        return write_page(
            out,
            "markers.html",
            figures,
            result=result,
            single=isinstance(result, Marker),
            verdict=marker_verdict(result),
            found=found,
            rows=rows.to_dict("records"),
            in_words=in_words,
            versions=used,
        )
