"""The reports of a derived signature and of its scores, and the files beside them."""

from pathlib import Path

from moltwin.plots.signatures import TOP, among_random, curves, gene_effects
from moltwin.plots.style import as_svg
from moltwin.report.marker_verdict import in_words
from moltwin.report.output import write_numbers, write_page
from moltwin.report.signature_verdict import holds, signature_verdict
from moltwin.signatures.result import Signature, SignatureScores
from moltwin.signatures.scoring import MOST_DETAILS
from moltwin.storage.folder import ResultFolder
from moltwin.version import versions

_DIGITS = 8
_DRAWINGS = {"curves": curves, "random": among_random}
_DERIVED = ("signature.gmt", "genes.csv", "figures/genes.svg")
_SCORED = (
    *(f"{name}.csv" for name in ("signatures", "scores", "coverage")),
    *(f"figures/{name}_{k + 1}.svg" for name in _DRAWINGS for k in range(MOST_DETAILS)),
)


def signature_folder(path: Path, *, overwrite: bool, derived: bool = False) -> ResultFolder:
    files = _DERIVED if derived else _SCORED
    return ResultFolder(path, ["report.html", "summary.json", *files], overwrite)


def write_signature_report(
    result: Signature | SignatureScores, out: str | Path, *, overwrite: bool = False
) -> Path:
    """Write report.html, summary.json, the tables, the figures and any GMT; return the report."""
    out, derived = Path(out), isinstance(result, Signature)
    with signature_folder(out, overwrite=overwrite, derived=derived).writing(result.fingerprint):
        if isinstance(result, Signature):
            tables, figures = {"genes": result.table}, {"genes": as_svg(gene_effects, result)}
            if result.sets:
                result.save(out / "signature.gmt", overwrite=True)
        else:
            tables = {
                "signatures": result.table,
                "scores": result.scores,
                "coverage": result.coverage,
            }
            figures = {
                f"{kind}_{k}": as_svg(draw, (result, name))
                for kind, draw in _DRAWINGS.items()
                for k, name in enumerate(result.details, 1)
            }
        write_numbers(out, tables, result.summary(), _DIGITS)
        return write_page(
            out,
            "signature.html" if derived else "signature_scores.html",
            figures,
            result=result,
            verdict=signature_verdict(result),
            holds=holds(result),
            rows=result.table.head(TOP).reset_index().to_dict("records"),
            in_words=in_words,
            versions=versions(),
        )
