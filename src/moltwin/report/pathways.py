"""The report on pathway scores, and the files beside it."""

from pathlib import Path

from moltwin.pathways import PathwayResult
from moltwin.pathways.curves import STABLE
from moltwin.plots.pathways import MAX_PATHWAYS, heatmap
from moltwin.plots.style import as_svg
from moltwin.report.output import report_folder, write_numbers, write_page

_TABLES = ("scores", "normal_scores", "pathways")
DIGITS = 6

pathway_folder = report_folder(_TABLES, ["heatmap"])


def pathway_verdict(result: PathwayResult) -> list[str]:
    facts = result.summary()
    sentences = [
        f"Scored {facts['scored']:,} of {facts['gene_sets']:,} gene sets in "
        f"{facts['patients']:,} patients, from {result.analyte}."
    ]
    if facts["normal_samples"]:
        sentences.append(
            f"Scores rise from the {facts['normal_samples']} normal samples towards the tumours."
        )
    else:
        sentences.append(
            "With no normal samples, a score orders the patients along the pathway's main trend, "
            "turned to rise with its genes' mean level. It does not measure distance from health."
        )
    if facts["unstable"] is not None:
        sentences.append(
            f"Unstable pathways, whose scores move by more than {STABLE} when a fifth of the "
            f"patients are left out: {facts['unstable'] or 'none'}."
        )
    scored = result.pathways[result.pathways["skipped"] == ""]
    if (share := (scored["used"] / scored["genes"]).median()) < 0.5:
        sentences.append(
            f"A typical score rests on only {share:.0%} of its set's genes, so it may not stand "
            "for the whole pathway."
        )
    sentences.append(
        "These scores are fitted on all the patients. To predict from pathways, run moltwin "
        "search with --pathways FILE, which refits them in every fold."
    )
    return sentences


def write_pathway_report(
    result: PathwayResult, out: str | Path, *, overwrite: bool = False
) -> Path:
    out, facts = Path(out), result.summary()
    with pathway_folder(out, overwrite=overwrite).writing(result.fingerprint):
        tables = {name: getattr(result, name) for name in _TABLES}
        write_numbers(out, tables, facts, DIGITS)
        svg = as_svg(heatmap, result) or ""
        rows = result.pathways.assign(median=result.scores.median())
        if result.normal_scores is not None:
            rows = rows.assign(normal_median=result.normal_scores.median())
        return write_page(
            out,
            "pathways.html",
            {"heatmap": svg},
            result=result,
            facts=facts,
            verdict=pathway_verdict(result),
            heatmap=svg,
            shown=MAX_PATHWAYS,
            stable=STABLE,
            rows=rows.reset_index().to_dict("records"),
        )
