"""Every feature of the chosen analytes, with the false discovery rate over all of them."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from moltwin.cohort import cells
from moltwin.cohort.cohort import CLINICAL
from moltwin.errors import InputError, some
from moltwin.markers import features
from moltwin.markers.adjustment import Adjustment
from moltwin.markers.effects import MIN_EVENTS, UNADJUSTED, effects
from moltwin.markers.result import MarkerScreen
from moltwin.markers.setting import Setting, left_out_notes
from moltwin.stats.inference import LEVEL, q_values
from moltwin.tasks import Silent

_MANY = 10  # discoveries


def all_markers(setting: Setting) -> MarkerScreen:
    outcome, runner = setting.outcome, replace(setting.runner, progress=Silent())
    tables, adjusted_for, skipped = [], {}, []
    left_out: dict[str, None] = {}
    with setting.runner.progress.stage("Testing features", len(setting.study.analytes)) as advance:
        for analyte in setting.study.analytes:
            measured = features.measurements(setting.study, analyte, setting.seed)
            if measured.empty or outcome.data.loc[measured.index, "event"].sum() < MIN_EVENTS:
                skipped.append(analyte)
                continue
            baseline = setting.baseline.among(measured.index)
            adjusted_for[analyte] = baseline.columns
            left_out |= dict.fromkeys(baseline.left_out)
            for coded, adjustment in _batches(setting, analyte, measured, baseline):
                tables.append(effects(coded, outcome, adjustment, runner))
                tables[-1].insert(0, "analyte", analyte)
            advance(1)
    if not any(table["unadjusted_p_value"].notna().any() for table in tables):
        raise InputError(
            f"Nothing in {some(setting.study.analytes)} varies among patients with at least "
            f"{MIN_EVENTS} events, so there is nothing to test. Choose other --analytes."
        )
    table = pd.concat(tables).sort_values("p_value", kind="stable", ignore_index=True)
    for prefix in ("", UNADJUSTED):
        p_values = table[f"{prefix}p_value"].to_numpy(dtype=float)
        after = list(table.columns).index(f"{prefix}p_value") + 1
        table.insert(after, f"{prefix}q_value", q_values(p_values))
    notes = left_out_notes(list(left_out), " for some or all analytes")
    if skipped:
        notes.append(f"{some(skipped)}: not tested, with fewer than {MIN_EVENTS} events.")
    notes += [*_crowded_notes(setting, table), *_untested_notes(table)]
    return MarkerScreen(table=table, adjusted_for=adjusted_for, **setting.shared(notes))


def _batches(
    setting: Setting, analyte: str, table: pd.DataFrame, baseline: Adjustment
) -> Iterator[tuple[features.Coded, Adjustment]]:
    """The features that share an adjustment, then each clinical column that needs its own."""
    apart = [
        name
        for name in (table.columns if analyte == CLINICAL else [])
        if name in baseline.columns or not cells.is_numeric(table[name])
    ]
    if len(apart) < table.shape[1]:
        yield features.as_numbers(table.drop(columns=apart)), baseline
    for name in apart:
        values = features.read(table[name], setting.study.cohort.source)
        if values.nunique() > 1:
            yield features.code(values), setting.baseline.among(values.index).without(name)


def _crowded_notes(setting: Setting, table: pd.DataFrame) -> list[str]:
    """One hypermutated tumour can make hundreds of rare mutations look prognostic."""
    rare = table[(table["q_value"] < LEVEL) & (table["with_level"] < table["patients"] / 10)]
    notes = []
    for analyte, rows in rare[rare["analyte"] != CLINICAL].groupby("analyte"):
        if len(rows) < _MANY:
            continue
        values = features.measurements(setting.study, str(analyte), setting.seed)[rows["feature"]]
        share = (values > values.min()).mean(axis=1)
        if len(carriers := share.index[share > 0.5]):
            notes.append(
                f"Most of the {len(rows)} rare features that pass in {analyte} occur in the same "
                f"patients ({some(carriers)}), so they may be one finding, such as a hypermutated "
                "tumour. Check it by leaving those patients out with --where."
            )
    return notes


def _untested_notes(table: pd.DataFrame) -> list[str]:
    tested = table["p_value"].notna()
    reasons = {
        "Constant, explained by the baseline or too often missing, and so not tested": ~tested,
        "With a p-value but no hazard ratio, as when no patient of a level had the event": tested
        & ~table["estimable"],
    }
    names = table["analyte"] + "." + table["feature"]
    return [
        f"{why}: {some(names[rows].unique(), 3)}." for why, rows in reasons.items() if rows.any()
    ]
