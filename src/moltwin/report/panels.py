"""A panel's report and the files beside it."""

from collections.abc import Callable, Hashable
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from moltwin.panels.result import PanelResult
from moltwin.plots import panels, performance
from moltwin.plots.style import as_svg
from moltwin.report.model_card import CARD_FILES, write_model_card
from moltwin.report.output import report_folder, write_numbers, write_page
from moltwin.report.words import counted, with_limits
from moltwin.stats.metrics import METRIC_NAMES

_TABLES = ("panel", "curve", "stand_ins", "predictions", "front", "next_assay")
_UNPROVEN = "unproven"
_FIGURES: dict[str, Callable[[PanelResult], Figure | None]] = {
    draw.__name__: draw
    for draw in (panels.elimination, panels.front, performance.risk_groups, performance.calibration)
}
_DIGITS = 10

panel_folder = report_folder([*_TABLES, _UNPROVEN], _FIGURES, ["model.mtw", *CARD_FILES])


def write_panel_report(result: PanelResult, out: str | Path, *, overwrite: bool = False) -> Path:
    out = Path(out)
    with panel_folder(out, overwrite=overwrite).writing(result.fingerprint):
        tables = {name: getattr(result, name) for name in _TABLES}
        tables[_UNPROVEN] = None if result.found else result.candidates
        write_numbers(out, tables, result.summary(), _DIGITS)
        result.model.save(out / "model.mtw", overwrite=True)
        write_model_card(result.model, out, overwrite=True)
        stand_ins = result.stand_ins.groupby(["analyte", "feature"])
        return write_page(
            out,
            "panels.html",
            {name: as_svg(draw, result) for name, draw in _FIGURES.items()},
            result=result,
            verdict=panel_verdict(result),
            metric_names=METRIC_NAMES,
            rows=_records(result.panel),
            stand_ins={marker: _records(rows) for marker, rows in stand_ins},
            front=[row for row in _records(result.front) if row["on_front"]],
            offers=_records(result.next_assay),
        )


def _records(table: pd.DataFrame | None) -> list[dict[Hashable, Any]]:
    return [] if table is None else table.to_dict("records")


def panel_verdict(result: PanelResult) -> list[str]:
    """Sentences, of which the first answers the question."""
    metric, baselines = result.metric, result.performance.baselines
    own, name = result.corrected, METRIC_NAMES[metric]
    compared = [f"{result.full.metrics[metric].estimate:.2f} for the full model"]
    if "clinical" in baselines:
        compared.append(
            f"{baselines['clinical'].metrics[metric].estimate:.2f} for clinical data alone"
        )
    expected = (
        f"On new patients like these, the expected {name} is {with_limits(own)}, against "
        f"{', '.join(compared)} and 0.50 for guessing."
    )
    if not result.found:
        return [
            f"There is no panel: markers chosen from these data do not predict {result.predicts} "
            "reliably better than guessing.",
            expected,
            "So panel.csv is empty. The best attempt is in unproven.csv and model.mtw, and its "
            "markers may be nothing but luck.",
        ]
    gap = result.full.difference[metric]
    doubt = ", which may be chance" * (gap.low < 0 < gap.high)
    sentences = [
        _answer(result),
        expected,
        f"The full model draws on {sum(result.features.values()):,} columns. The panel's {name} "
        f"differs from it by {gap:+z.3f}{doubt}.",
    ]
    if result.next_assay is not None and len(result.next_assay):
        sentences.append(_next(result.next_assay, name))
    return sentences


def _answer(result: PanelResult) -> str:
    size, references = len(result.panel), int((result.panel["role"] == "reference").sum())
    markers = size - references
    subject = f"panel of {counted(markers, 'marker')}"
    subject += f" and {references} reference features" * bool(references)
    if "clinical" not in result.performance.baselines:
        return f"A {subject} predicts {result.predicts} better than guessing."
    if result.beats_baselines:
        return f"A {subject} predicts {result.predicts} better than clinical data alone."
    return (
        f"Nothing beats the clinical baseline: a {subject} predicts {result.predicts} better than "
        "guessing, but not reliably better than clinical data alone."
    )


def _next(offers: pd.DataFrame, metric: str) -> str:
    first = offers.iloc[0]
    opening = f"With {first['having']} in hand" if first["having"] else "To begin with"
    if not first["gain"] > 0:
        return f"{opening}, no assay is worth ordering: none raises the {metric}."
    doubt = ", which may be chance" * (not first["low"] > 0)
    return (
        f"{opening}, the best value is {first['assay']}: for {first['added_cost']:,.6g} it adds "
        f"{first['gain']:.3f} ({first['low']:z.3f} to {first['high']:z.3f}) to the {metric}{doubt}."
    )
