"""A search's report and the files beside it."""

from collections.abc import Callable
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from moltwin.biology.result import Biology
from moltwin.errors import InputError
from moltwin.plots import combinations, inputs, performance
from moltwin.plots.style import as_svg
from moltwin.prognosis.result import SearchResult
from moltwin.prognosis.tables import TABLE_METRICS
from moltwin.report.biology import FOLDER, OUTPUTS, write_biology
from moltwin.report.methods import methods
from moltwin.report.model_card import CARD_FILES, write_model_card
from moltwin.report.output import report_folder, write_numbers, write_page
from moltwin.report.verdict import search_verdict
from moltwin.stats.metrics import METRIC_NAMES

_TABLES = ("results", "predictions", "nested_predictions", "analytes", "top_models", "features")
_FIGURES: dict[str, Callable[[SearchResult], Figure | None]] = {
    draw.__name__: draw
    for draw in (
        performance.headline,
        performance.risk_groups,
        performance.roc,
        performance.calibration,
        performance.decisions,
        inputs.coverage,
        inputs.over_clinical,
        inputs.drop_one,
        inputs.top_features,
        combinations.by_analyte_count,
        combinations.accuracy_against_ppv,
        combinations.analyte_shares,
    )
}
_TOP_COMBINATIONS = 3
_DIGITS = 10

search_folder = report_folder(
    _TABLES, _FIGURES, ["model.mtw", *CARD_FILES, *(f"{FOLDER}/{name}" for name in OUTPUTS)]
)


def write_search_report(
    result: SearchResult,
    out: str | Path,
    *,
    biology: Biology | None = None,
    overwrite: bool = False,
) -> Path:
    if biology and biology.search != result.fingerprint:
        raise InputError("That biology is of another search. Call interpret on this result.")
    out = Path(out)
    with search_folder(out, overwrite=overwrite).writing(result.fingerprint) as anew:
        section = biology and write_biology(biology, out, overwrite=overwrite or anew)
        write_numbers(
            out, {name: getattr(result, name) for name in _TABLES}, result.summary(), _DIGITS
        )
        result.model.save(out / "model.mtw", overwrite=True)
        write_model_card(result.model, out, overwrite=True)
        figures = {name: svg for name, draw in _FIGURES.items() if (svg := as_svg(draw, result))}
        return write_page(
            out,
            "search.html",
            figures,
            result=result,
            biology=section,
            verdict=search_verdict(result),
            methods=methods(result),
            metric_names=_metric_names(result),
            table_metrics=TABLE_METRICS[result.kind],
            leaders=_leaders(result).to_dict("records"),
            analytes=result.analytes.to_dict("records"),
        )


def _metric_names(result: SearchResult) -> dict[str, str]:
    names = {metric: METRIC_NAMES[metric] for metric in result.performance.metrics}
    if over_time := result.performance.over_time:
        names |= {m: f"{names[m]} at {over_time.horizon:.3g} months" for m in ("auc", "brier")}
        names["ibs"] += f" to {over_time.until:.3g} months"
    return names


def _leaders(result: SearchResult) -> pd.DataFrame:
    """The paper's Table 1: the best combinations, and the best model for each single analyte."""
    best = result.results.dropna(subset=result.metric).drop_duplicates("analytes")
    single = best["n_analytes"] == 1
    return pd.concat([best[~single].head(_TOP_COMBINATIONS), best[single]])
