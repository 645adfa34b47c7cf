"""The page on which a person checks what was read from each report, and the files beside it."""

import json
from collections import defaultdict
from itertools import pairwise
from pathlib import Path

from moltwin.files import write_text
from moltwin.pathology.patients import FIELDS, Reading
from moltwin.pathology.result import Extraction
from moltwin.report.output import write_numbers, write_page
from moltwin.report.stage import LABELS, stage_verdict
from moltwin.report.words import counted
from moltwin.staging.findings import shown
from moltwin.storage.folder import ResultFolder
from moltwin.tasks import fingerprint_of
from moltwin.version import versions

DIGITS = 6
_FILES = (
    "report.html", "summary.json", "reports.csv", "evidence.csv", "pathology.csv",
    "annotations.jsonl",
)  # fmt: skip
FIELD_LABELS = LABELS | {
    "metastasis": "Liver or peritoneal metastasis",
    "organ": "Organ",
    "mor": "Mor",
}


def extraction_verdict(result: Extraction) -> list[str]:
    summary = result.summary()
    ajcc8, tnmor = (summary[name] for name in ("stage_ajcc8", "stage_tnmor"))
    two = sum(count for name, count in tnmor.items() if " or " in name)
    read = counted(summary["reports"] - summary["unreadable"], "report")
    flagged = f"{summary['flagged']:,} flagged for review" if summary["flagged"] else "none flagged"
    sentences = [
        f"Read {read}: {counted(summary['patients'], 'patient')}, {flagged}.",
        f"There is an AJCC 8 stage for {counted(sum(ajcc8.values()), 'patient')}, and a TNMor "
        f"stage for {sum(tnmor.values()):,}."
        + f" For {two:,} it is one of two, depending on Mor."
        * bool(two),
    ]
    if summary["unreadable"]:
        sentences.append(f"{counted(summary['unreadable'], 'report')} could not be read.")
    if summary["corrections"]:
        sentences.append(f"The table includes {counted(summary['corrections'], 'correction')}.")
    return sentences


def write_extraction_report(
    result: Extraction, out: str | Path, *, overwrite: bool = False
) -> Path:
    """Write report.html, which holds the reports' whole text, and the tables; return the page."""
    out, summary, used = Path(out), result.summary(), versions()
    with ResultFolder(out, _FILES, overwrite).writing(
        fingerprint_of("reports", result.input_hashes)
    ):
        tables = {
            "reports": result.table,
            "evidence": result.evidence,
            "pathology": result.analyte.table,
        }
        write_numbers(out, tables, summary | {"versions": used}, DIGITS)
        lines = (json.dumps(document) + "\n" for document in result.annotations())
        write_text(out / "annotations.jsonl", "".join(lines))
        return write_page(
            out,
            "pathology.html",
            {},
            result=result,
            summary=summary,
            patients=sorted(result.patients, key=lambda p: not (p.flags or p.notes)),
            verdict=extraction_verdict(result),
            labels={
                name: label for name, label in FIELD_LABELS.items() if name in (*FIELDS, "mor")
            },
            stage_verdict=stage_verdict,
            highlighted=highlighted,
            shown=shown,
            versions=used,
        )


def highlighted(reading: Reading) -> list[tuple[str, str, bool, list[str]]]:
    """The text in pieces: words, the fields that cite them, whether against, and anchors."""
    edges: dict[int, list[tuple[str, bool, int]]] = defaultdict(list)
    for name, found in reading.findings.items():
        for against, spans in ((False, found.spans), (True, found.against)):
            for start, end in spans:
                edges[start].append((name, against, 1))
                edges[end].append((name, against, -1))
    text, pieces = reading.report.text, []
    depth: dict[tuple[str, bool], int] = defaultdict(int)
    anchored: set[str] = set()
    for start, end in pairwise(sorted({0, len(text), *edges})):
        for name, against, step in edges.get(start, ()):
            depth[name, against] += step
        open_ = [key for key, count in depth.items() if count]
        first = [name for name, against in open_ if not against and name not in anchored]
        anchored.update(first)
        title = ", ".join(dict.fromkeys(FIELD_LABELS[name] for name, _ in open_))
        pieces.append((text[start:end], title, any(against for _, against in open_), first))
    return pieces
