"""One patient's stage in words, and as a filled structured report."""

from pathlib import Path
from typing import Any

from moltwin.report.output import write_numbers, write_page
from moltwin.staging import tnmor
from moltwin.staging.findings import shown
from moltwin.staging.stage import OWN_MOR, Stage
from moltwin.storage.folder import ResultFolder
from moltwin.storage.tables import to_json
from moltwin.tasks import fingerprint_of
from moltwin.version import versions

LABELS = {
    "procedure": "Procedure",
    "site": "Site",
    "histology": "Histological type",
    "size_mm": "Size, mm",
    "arterial": "Arterial involvement",
    "nodes_positive": "Nodes positive",
    "nodes_examined": "Nodes examined",
    "t_reported": "T as reported",
    "n_reported": "N as reported",
    "m_reported": "M as reported",
    "margin": "Margin",
    "pretreated": "Treated before surgery",
    "grade": "Grade",
    "lvi": "Lymphovascular invasion",
    "pni": "Perineural invasion",
    "appearance": "Histological appearance",
}


def stage_verdict(result: Stage) -> list[str]:
    categories = " ".join(filter(None, (result.t, result.n, result.m)))
    first = f"AJCC 8 stage {result.ajcc8}" if result.ajcc8 else "No AJCC 8 stage"
    first += f" ({categories})" if categories else ""
    if result.outside_tnmor:
        return [f"{first}; outside TNMor.", f"This case is: {'; '.join(result.outside_tnmor)}."]
    if not result.tnmor:
        return [f"{first}; too little is known for a TNMor stage."]
    sentences = [f"{first}; TNMor stage {result.tnmor}."]
    if len(result.tnmor_candidates) > 1:
        sentences.append("It is {} if Mor is low, and {} if high.".format(*result.tnmor_candidates))
    for name, figures in result.survival.items():
        median, *rates = figures.values()
        yearly = "; {:.1%}, {:.1%} and {:.1%} were alive at one, two and three years"
        sentences.append(
            f"The published median survival in TNMor {name} is {median} months"
            f"{yearly.format(*rates) if rates else ''}."
        )
    if result.mor_from_model:
        sentences.append(f"Mor is {result.mor}. {OWN_MOR}")
    return sentences


def write_stage_report(result: Stage, out: str | Path, *, overwrite: bool = False) -> Path:
    """Write report.html and summary.json; return the report."""
    out, summary = Path(out), result.summary()
    with ResultFolder(out, ["report.html", "summary.json"], overwrite).writing(
        fingerprint_of("stage", to_json(summary))
    ):
        write_numbers(out, {}, summary | {"versions": versions()}, digits=6)
        return write_page(out, "stage.html", {}, **stage_context(result))


def stage_context(result: Stage) -> dict[str, Any]:
    """What stage.html shows."""
    rows = {
        label: result.findings[name] for name, label in LABELS.items() if name in result.findings
    }
    verdict = stage_verdict(result)
    return {"result": result, "verdict": verdict, "rows": rows, "shown": shown, "tnmor": tnmor}
