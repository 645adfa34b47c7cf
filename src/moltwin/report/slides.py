"""The quality report of `slides features`, and the files beside it."""

import base64
import re
from collections.abc import Iterable
from pathlib import Path

from moltwin.files import replacing, write_text
from moltwin.plots.slides import COLOURS, close_up, fractions, overview
from moltwin.plots.style import as_svg
from moltwin.report.output import write_numbers, write_page
from moltwin.report.words import counted
from moltwin.slides.qupath import write_geojson
from moltwin.slides.result import SlideFeatures
from moltwin.storage.folder import ResultFolder
from moltwin.storage.tables import to_csv

_DIGITS = 7
_SHOWN = 30  # slides whose pictures are in the page
_FILES = ("report.html", "summary.json", "patients.csv", "slides.csv", "comparisons.csv")
_OF_EACH_SLIDE = ("overlays/*.overview.jpg", "overlays/*.close-up.jpg", "qupath/*.nuclei.geojson")


def slide_folder(path: Path, table: Path | None, *, overwrite: bool) -> ResultFolder:
    own = (file.relative_to(path) for pattern in _OF_EACH_SLIDE for file in path.glob(pattern))
    outputs = [*([table.absolute()] if table else []), *_FILES, "figures/fractions.svg", *own]
    return ResultFolder(path, [*map(str, outputs)], overwrite, lasting="tiles")


def slide_verdict(result: SlideFeatures) -> list[str]:
    found, lost = result.summary(), len(result.left_out)
    sentences = [
        f"{found['features']} features were measured for {counted(found['patients'], 'patient')}, "
        f"from {counted(found['nuclei'], 'nucleus', 'nuclei')} on "
        f"{counted(found['slides'], 'slide')}."
    ]
    if lost:
        sentences.append(f"{counted(lost, 'other slide was', 'other slides were')} left out.")
    if result.settings.finds_tumour:
        share = result.patients["tumour_fraction"].median()
        covered = f"which covers {share:.0%} of the median patient's tissue"
        return [*sentences, f"They describe {result.describes}, {covered}."]
    return [
        *sentences,
        f"There is no tumour mask, so the features describe {result.describes}: stromal, immune "
        "and normal cells as well as tumour.",
    ]


def write_slide_report(
    result: SlideFeatures,
    out: str | Path,
    *,
    table: str | Path | None = None,
    overwrite: bool = False,
) -> Path:
    out, analyte = Path(out), Path(table) if table else None
    with slide_folder(out, analyte, overwrite=overwrite).writing(result.fingerprint):
        if analyte:
            write_text(analyte, to_csv(result.table, digits=_DIGITS))
        tables = {"patients": result.patients, "slides": result.slides}
        write_numbers(out, tables | {"comparisons": result.comparisons}, result.summary(), _DIGITS)
        rows = result.slides.loc[list(result.views)]
        usable = rows["tissue_mm2"] / rows[["tissue_mm2", "pen_mm2", "blur_mm2"]].sum(axis=1)
        shown: dict[str, tuple[str, ...]] = dict.fromkeys(
            usable.fillna(0).round(2).sort_values(kind="stable").index[:_SHOWN], ()
        )
        for name, stem in _file_names(result.views).items():
            view = result.views[name]
            pictures = {"overview": overview(view), "close-up": close_up(view)}
            for kind, jpeg in pictures.items():
                with replacing(out / "overlays" / f"{stem}.{kind}.jpg") as temporary:
                    temporary.write_bytes(jpeg)
            if name in shown:
                shown[name] = tuple(base64.b64encode(jpeg).decode() for jpeg in pictures.values())
            if result.settings.qupath:
                path = out / "qupath" / f"{stem}.nuclei.geojson"
                write_geojson(view, path, has_tumour=result.settings.finds_tumour)
        tests = result.comparisons
        return write_page(
            out,
            "slides.html",
            {"fractions": as_svg(fractions, result)},
            result=result,
            verdict=slide_verdict(result),
            slides=rows[rows["problem"] == ""].to_dict("index"),
            shown=shown,
            tests=None if tests is None else tests.reset_index().to_dict("records"),
            colours=COLOURS,
        )


def _file_names(slides: Iterable[str]) -> dict[str, str]:
    """Distinct on any file system, and never outside the folder."""
    names: dict[str, str] = {}
    taken = set()
    for slide in slides:
        name = re.sub(r"[^\w.-]", "_", slide).lstrip(".")[-120:]
        while name.casefold() in taken:
            name += "_"
        taken.add(name.casefold())
        names[slide] = name
    return names
