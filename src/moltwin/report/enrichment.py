"""The report of `enrich`, and the files beside it."""

from functools import partial
from pathlib import Path

from moltwin.enrichment.result import STRICT, Enrichment
from moltwin.report.output import write_numbers, write_page
from moltwin.storage.folder import ResultFolder

_OUTPUTS = (
    "report.html", "summary.json", "enrichment.csv", "tested_genes.csv", "figures/gene_sets.svg",
    "figures/running_sums.svg",
)  # fmt: skip
_DIGITS = 10


def enrichment_verdict(result: Enrichment) -> list[str]:
    found, tested = result.discoveries, len(result.table)
    count = (
        f"{len(found):,} of {tested:,} gene sets" if len(found) else f"None of {tested:,} gene sets"
    )
    lines = [
        f"{count} {'are' if len(found) > 1 else 'is'} {result.subject}, at a false discovery rate "
        f"of {result.fdr:.0%}."
    ]
    if found.empty:
        return lines
    if result.fdr > STRICT:
        sure = (found["q_value"] < STRICT).sum()
        lines.append(
            f"At a rate of {STRICT:.0%}, {sure:,} remain{'s' * (sure == 1)}."
            if sure
            else f"None remains at a rate of {STRICT:.0%}, so these are leads and no more."
        )
    if result.method == "overlap":
        best = found.iloc[0]
        return [
            *lines,
            f"The strongest is {best['gene_set']}, with {best['overlap']} genes where chance gives "
            f"{best['expected']:.2g}.",
        ]
    for end, sign in (("positive", 1), ("negative", -1)):
        if len(side := found[sign * found["nes"] > 0]):
            best = side.iloc[0]
            lines.append(f"The strongest {end} one is {best['gene_set']} (NES {best['nes']:.2f}).")
    return lines


def enrichment_folder(path: Path, *, overwrite: bool) -> ResultFolder:
    return ResultFolder(path, _OUTPUTS, overwrite)


def write_enrichment_report(
    result: Enrichment, out: str | Path, *, overwrite: bool = False
) -> Path:
    """Write report.html, summary.json, the tables and the figures; return the report."""
    from moltwin.plots.enrichment import MAX_SETS, enrichment_bars, running_sums  # slow to import
    from moltwin.plots.style import as_svg

    out = Path(out)
    with enrichment_folder(out, overwrite=overwrite).writing(result.fingerprint):
        tables = {"enrichment": result.table, "tested_genes": result.genes}
        write_numbers(out, tables, result.summary(), _DIGITS)
        figures = {
            "gene_sets": as_svg(partial(enrichment_bars, fdr=result.fdr), result.table),
            "running_sums": as_svg(running_sums, result),
        }
        return write_page(
            out,
            "enrichment.html",
            figures,
            result=result,
            verdict=enrichment_verdict(result),
            rows=result.table.head(MAX_SETS).to_dict("records"),
        )
