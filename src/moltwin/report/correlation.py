"""The report of `correlate`, and the files beside it."""

from functools import partial
from pathlib import Path

from moltwin.biology.result import Correlation
from moltwin.report.output import report_folder, write_numbers, write_page

_TABLES = ("pairs", "features", "enrichment", "enrichment_by_feature")
_DIGITS = 6

correlation_folder = report_folder(_TABLES, ["correlations", "gene_sets"])


def correlation_verdict(result: Correlation) -> list[str]:
    count, linked = result.n_discoveries, result.linked
    lines = [
        f"{f'{count:,}' if count else 'None'} of {result.n_tested:,} pairs of {result.first} and "
        f"{result.second} features {'are' if count > 1 else 'is'} correlated in {result.patients} "
        f"patients, at a false discovery rate of {100 * result.fdr:g}%."
    ]
    if count:
        best = result.pairs.iloc[0]
        parts = (f"{own[1]:,} of {own[0]:,} in {name}" for name, *own in linked.itertuples())
        lines.append(
            f"The features involved are {' and '.join(parts)}. The strongest pair is "
            f"{best['first']} and {best['second']} (rho {best['rho']:.2f})."
        )
    if sets := result.enriched:
        lines.append(
            f"Among the correlated genes, {len(sets):,} gene set{'s are' if sets[1:] else ' is'} "
            f"over-represented, led by {sets[0]}."
        )
    elif result.enrichment is not None:
        lines.append("No gene set is over-represented among the correlated genes as a whole.")
    each = result.enrichment_by_feature
    if each is not None and len(each) and (best := each.iloc[0])["q_value"] < result.fdr:
        lines.append(
            f"For one feature, the clearest set is {best['gene_set']}, among the genes with a "
            f"{best['direction']} correlation with {best['feature']}."
        )
    return lines


def write_correlation_report(
    result: Correlation, out: str | Path, *, overwrite: bool = False
) -> Path:
    from moltwin.plots.correlation import heatmap  # slow to import
    from moltwin.plots.enrichment import enrichment_bars
    from moltwin.plots.style import as_svg

    out = Path(out)
    with correlation_folder(out, overwrite=overwrite).writing(result.fingerprint):
        write_numbers(
            out, {name: getattr(result, name) for name in _TABLES}, result.summary(), _DIGITS
        )
        figures = {"correlations": as_svg(heatmap, result), "gene_sets": None}
        if result.enrichment is not None and result.enrichment["p_value"].min() < result.fdr:
            figures["gene_sets"] = as_svg(
                partial(enrichment_bars, fdr=result.fdr), result.enrichment
            )
        return write_page(
            out, "correlation.html", figures, result=result, verdict=correlation_verdict(result)
        )
