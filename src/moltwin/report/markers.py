"""The report of `marker`, and the files beside it."""

from pathlib import Path

from moltwin.markers.result import Marker, MarkerScreen
from moltwin.plots.markers import TOP, curves, forest, volcano
from moltwin.plots.style import as_svg
from moltwin.report.marker_verdict import marker_verdict
from moltwin.report.output import report_folder, write_numbers, write_page
from moltwin.report.words import in_words
from moltwin.stats.inference import LEVEL

_DIGITS = 10

marker_folder = report_folder(["markers"], ["curves", "forest", "volcano"])


def write_marker_report(
    result: Marker | MarkerScreen, out: str | Path, *, overwrite: bool = False
) -> Path:
    out = Path(out)
    with marker_folder(out, overwrite=overwrite).writing(result.fingerprint):
        write_numbers(out, {"markers": result.table}, result.summary(), _DIGITS)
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
        )
