"""The report of `reports evaluate`, and the files beside it."""

import math
from pathlib import Path
from typing import TYPE_CHECKING

from moltwin.pathology.pgmrc.scores import FEWEST_FOR_INTERVAL, SUBSETS, Evaluation
from moltwin.plots.pgmrc import f1_bars
from moltwin.plots.style import as_svg
from moltwin.report.output import write_numbers, write_page
from moltwin.report.words import counted
from moltwin.storage.folder import ResultFolder
from moltwin.tasks import fingerprint_of

if TYPE_CHECKING:
    from moltwin.pathology.pgmrc.model import Training

_OUTPUTS = ("report.html", "summary.json", "scores.csv", "figures/f1.svg")
_DIGITS = 10


def training_summary(training: "Training") -> str:
    return (
        f"The model was trained from {training.base} on {sum(training.entities.values()):,} "
        f"entities in {counted(len(training.texts), 'text')}, for {training.steps:,} steps "
        f"({training.passes:.1f} passes). That took {training.seconds / 60:.1f} minutes on "
        f"{'a GPU' if training.device == 'cuda' else 'the CPU'} "
        f"({training.cpu_seconds / 60:.1f} CPU minutes)."
    )


def evaluation_verdict(result: Evaluation) -> list[str]:
    model, baseline, gain = result.scores("pgmrc"), result.scores("dictionary"), result.gain
    if gain["low"] > 0:
        outcome = "beats"
    else:
        outcome = "is not shown to beat" if gain["estimate"] > 0 else "does not beat"
    sentences = [
        f"The model {outcome} a dictionary of its training entities: F1 {model['f1']:.2f} against "
        f"{baseline['f1']:.2f}.",
        f"It found {model['recall']:.0%} of the {model['annotated']:,} entities in "
        f"{counted(result.documents, 'text')} that it had not seen"
        + (f", and {model['precision']:.0%} of its answers were right." if model["found"] else "."),
        f"An interval for the difference needs {FEWEST_FOR_INTERVAL} texts."
        if math.isnan(gain["low"])
        else "The difference is {estimate:+.3f} (95% interval {low:+.3f} to {high:+.3f}).".format(
            **gain
        ),
    ]
    for subset in SUBSETS[1:]:
        model, baseline = result.scores("pgmrc", subset), result.scores("dictionary", subset)
        if model["annotated"]:
            sentences.append(
                f"On {subset} entities ({model['annotated']:,}), F1 is {model['f1']:.2f} against "
                f"{baseline['f1']:.2f}."
            )
    return sentences


def write_evaluation_report(
    result: Evaluation, out: str | Path, *, overwrite: bool = False
) -> Path:
    out = Path(out)
    with ResultFolder(out, _OUTPUTS, overwrite).writing(
        fingerprint_of("evaluate", result.input_hashes)
    ):
        write_numbers(out, {"scores": result.table}, result.summary(), _DIGITS)
        return write_page(
            out,
            "pgmrc.html",
            {"f1": as_svg(f1_bars, result)},
            result=result,
            verdict=evaluation_verdict(result),
            training=training_summary(result.training),
        )
