"""The report of `enrich`, and the files beside it."""

from functools import partial
from pathlib import Path

from moltwin.enrichment.result import Enrichment
from moltwin.report.output import report_folder, write_numbers, write_page
from moltwin.stats.inference import LEVEL

_DIGITS = 10

enrichment_folder = report_folder(["enrichment", "tested_genes"], ["gene_sets", "running_sums"])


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
    if result.fdr > LEVEL:
        sure = int((found["q_value"] < LEVEL).sum())
        lines.append(
            f"At a rate of {LEVEL:.0%}, {sure:,} remain{'s' * (sure == 1)}."
            if sure
            else f"None remains at a rate of {LEVEL:.0%}, so these are leads and no more."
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


def write_enrichment_report(
    result: Enrichment, out: str | Path, *, overwrite: bool = False
) -> Path:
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
