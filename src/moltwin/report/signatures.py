"""The reports of a derived signature and of its scores, and the files beside them."""

from pathlib import Path

from moltwin.plots.signatures import TOP, among_random, curves, gene_effects
from moltwin.plots.style import as_svg
from moltwin.report.output import report_folder, write_numbers, write_page
from moltwin.report.signature_verdict import holds, signature_verdict
from moltwin.report.words import in_words
from moltwin.signatures.result import Signature, SignatureScores
from moltwin.signatures.scoring import MOST_DETAILS

_DIGITS = 8
_DRAWINGS = {"curves": curves, "random": among_random}

_derived_folder = report_folder(["genes"], ["genes"], ["signature.gmt"])
scores_folder = report_folder(
    ["signatures", "scores", "coverage"],
    [f"{name}_{k + 1}" for name in _DRAWINGS for k in range(MOST_DETAILS)],
)


def write_signature_report(
    result: Signature | SignatureScores, out: str | Path, *, overwrite: bool = False
) -> Path:
    out, derived = Path(out), isinstance(result, Signature)
    folder = _derived_folder if derived else scores_folder
    with folder(out, overwrite=overwrite).writing(result.fingerprint):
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
        )
