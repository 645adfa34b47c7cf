"""The printable page of one patient's twin."""

from pathlib import Path

from moltwin.cohort.names import plain
from moltwin.cohort.roles import role_by_name
from moltwin.files import refuse_to_replace, replacing
from moltwin.plots.twin import benefit_bars, survival_plot
from moltwin.report import twin_verdict as words
from moltwin.report.page import render
from moltwin.report.stage import LABELS
from moltwin.storage.folder import ResultFolder
from moltwin.storage.tables import to_json
from moltwin.tasks import fingerprint_of
from moltwin.twins.result import Twin

_CLINICAL_SHOWN = 8


def twin_page(twin: Twin) -> str:
    """A whole, self-contained page."""
    return _rendered("twin.html", twin)


def twin_fragment(twin: Twin) -> str:
    """The page's `<article>`, which needs only the rules of `twin_style`, and no script."""
    return _rendered("twin_body.html", twin)


def twin_style() -> str:
    """CSS whose rules all lie within `.twin`."""
    return render("twin.css")


def _rendered(template: str, twin: Twin) -> str:
    clinical = [item for item in twin.clinical.items() if not role_by_name(plain(item[0]))]
    return render(
        template,
        twin=twin,
        words=words,
        clinical=clinical[:_CLINICAL_SHOWN],
        more_clinical=max(len(clinical) - _CLINICAL_SHOWN, 0),
        labels=LABELS,
        survival_plot=survival_plot,
        benefit_bars=benefit_bars,
    )


def write_private(path: Path, text: str, *, overwrite: bool) -> Path:
    """A file that only its owner can read."""
    refuse_to_replace(path, overwrite=overwrite)
    with replacing(path) as temporary:
        temporary.touch(mode=0o600)
        temporary.write_text(text, encoding="utf-8")
    return path


def write_twin_report(twin: Twin, out: str | Path, *, overwrite: bool = False) -> Path:
    """Write the page to an `.html` file, or with summary.json to a folder; return the page."""
    out = Path(out)
    if out.suffix.lower() in (".html", ".htm"):
        return write_private(out, twin_page(twin), overwrite=overwrite)
    files = {"report.html": twin_page(twin), "summary.json": to_json(twin.summary())}
    fingerprint = fingerprint_of("twin", files["summary.json"])
    with ResultFolder(out, list(files), overwrite).writing(fingerprint):
        for name, text in files.items():
            write_private(out / name, text, overwrite=True)
    return out / "report.html"
