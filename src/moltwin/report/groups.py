"""The report of `describe_groups`, in parts that other reports can include."""

from functools import partial
from pathlib import Path

import pandas as pd

from moltwin.groups.labels import MOST_GROUPS
from moltwin.groups.result import GroupsResult
from moltwin.plots.enrichment import enrichment_bars
from moltwin.plots.groups import curves, marker_boxes, marker_heatmap, mutation_bars
from moltwin.plots.style import as_svg
from moltwin.report.group_verdict import groups_verdict
from moltwin.report.output import report_folder, write_numbers, write_page
from moltwin.stats.inference import LEVEL

_TABLES = (
    "survival", "log_rank", "outcome", "characteristics", "markers", "sam", "mutations", "gsea",
    "overlap",
)  # fmt: skip
_CURVES = ("survival", "survival_subgroup")
_DRAWN = {
    "marker_heatmap": marker_heatmap,
    "marker_boxes": marker_boxes,
    "mutations": mutation_bars,
}
_GSEA = [f"gsea_{place + 1}" for place in range(MOST_GROUPS)]
_SETS_DRAWN = 10
_DIGITS = 6

GROUP_OUTPUTS = (
    *(f"{name}.csv" for name in _TABLES),
    *(f"figures/{name}.svg" for name in (*_CURVES, *_DRAWN, *_GSEA)),
)

groups_folder = report_folder(["groups"], others=GROUP_OUTPUTS)


def group_tables(result: GroupsResult) -> dict[str, pd.DataFrame | None]:
    """By file name, less `.csv`; None where there is nothing to write."""
    medians, tests = [], []
    for own in result.survival:
        overall = {"statistic": own.log_rank.statistic, "p_value": own.log_rank.p_value}
        rows = pd.DataFrame([overall, *own.pairs.to_dict("records")], columns=own.pairs.columns)
        tests.append(rows.assign(where=own.where, valid=result.outcome_valid))
        medians.append(own.table.assign(where=own.where))
    tables = (
        *(pd.concat(parts) if parts else None for parts in (medians, tests)),
        result.outcome_table,
        result.characteristics if len(result.characteristics) else None,
        result.markers if result.contrasts else None,
        result.contrasts.table if result.contrasts else None,
        result.mutations if len(result.mutations) else None,
        result.enrichment,
        result.overlap,
    )
    return dict(zip(_TABLES, tables, strict=True))


def group_figures(result: GroupsResult) -> dict[str, str | None]:
    """The SVGs that the macro `sections` shows."""
    figures = {name: as_svg(draw, result) for name, draw in _DRAWN.items()}
    for name, survival in zip(_CURVES, result.survival, strict=False):
        figures[name] = as_svg(partial(curves, result), survival)
    if result.enrichment is not None:
        for name, (_, own) in zip(
            _GSEA, result.enrichment.groupby("group", sort=False), strict=False
        ):
            figures[name] = as_svg(enrichment_bars, own.head(_SETS_DRAWN))
    return figures


def write_groups_report(result: GroupsResult, out: str | Path, *, overwrite: bool = False) -> Path:
    out = Path(out)
    with groups_folder(out, overwrite=overwrite).writing(result.fingerprint):
        tables = {"groups": result.labels.to_frame("group"), **group_tables(result)}
        write_numbers(out, tables, result.summary(), _DIGITS)
        return write_page(
            out,
            "groups.html",
            group_figures(result),
            result=result,
            verdict=groups_verdict(result),
            found=result.outcome_valid and result.outcome_p_value < LEVEL,
        )
