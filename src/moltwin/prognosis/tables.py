"""The tables of a search result."""

import numpy as np
import pandas as pd
from scipy.special import expit
from scipy.stats import fisher_exact

from moltwin.arrays import Floats, Mask
from moltwin.cohort.outcomes import Dichotomous, class_sizes
from moltwin.prognosis.estimates import Estimates
from moltwin.prognosis.grid import Assessment
from moltwin.prognosis.problem import Combination, Problem
from moltwin.prognosis.selection import Selection
from moltwin.stats.intervals import Interval, metric_intervals, paired_difference
from moltwin.stats.metrics import METRICS

_CELLS_AT_A_TIME = 1_000_000


def results_table(selection: Selection) -> pd.DataFrame:
    """A row per combination and model, best first. One with too few patients has no scores."""
    problem, space, held_out = (
        selection.grid.problem,
        selection.space,
        selection.assessment.held_out,
    )
    scores = selection.scores()
    parts = np.array_split(scores, min(len(scores), 1 + scores.size // _CELLS_AT_A_TIME))
    measured: dict[str, Floats] = {}
    for metric in METRICS:
        limits = np.concatenate([metric_intervals(metric, part, held_out) for part in parts])
        measured |= dict(zip((metric, f"{metric}_low", f"{metric}_high"), limits.T, strict=True))
    repeats = len(selection.assessment.plan.assignment)
    for name, called, label in (
        ("tp", scores > 0, 1),
        ("fp", scores > 0, 0),
        ("tn", scores <= 0, 0),
        ("fn", scores <= 0, 1),
    ):
        measured[name] = (called & (held_out.labels == label)).sum(axis=1) / repeats

    tried = set(selection.combinations)
    skipped = [combination for combination in space.first_round() if combination not in tried]
    described = pd.DataFrame([_describe(problem, c) for c in (*selection.combinations, *skipped)])
    table = described.loc[described.index.repeat(len(space.models))].reset_index(drop=True)
    table.insert(1, "model", np.tile(space.models, len(described)))
    order = [*np.argsort(-selection.merits, kind="stable"), *range(len(scores), len(table))]
    return table.join(pd.DataFrame(measured)).iloc[order].reset_index(drop=True)


def _describe(problem: Problem, combination: Combination) -> dict[str, object]:
    events, others = problem.class_sizes(combination)
    return {
        "analytes": "+".join(combination),
        "n_analytes": len(combination),
        "features": sum(problem.width(name) or 0 for name in combination),
        "patients": events + others,
        "events": events,
    }


def predictions_table(
    problem: Problem, assessment: Assessment, **log_odds: Floats | None
) -> pd.DataFrame:
    """A row for each patient in each repeat, with each set of predictions as risks."""
    held_out = assessment.held_out
    sizes = [len(picks) for picks in assessment.picks]
    table = pd.DataFrame(
        {
            "patient_id": problem.outcome.patients[held_out.patients],
            "repeat": np.repeat([split.repeat + 1 for split in assessment.fits], sizes),
            "fold": np.repeat([split.folds[0] + 1 for split in assessment.fits], sizes),
            "outcome": held_out.labels,
            "weight": held_out.weights,
            **{name: expit(scores) for name, scores in log_odds.items() if scores is not None},
        }
    )
    return table.dropna(subset="risk").sort_values(["repeat", "patient_id"], ignore_index=True)


def _event_rate(outcome: Dichotomous, who: Mask) -> float:
    """At a horizon, Kaplan-Meier's: a plain share would leave out survivors censored earlier."""
    group = outcome.take(np.flatnonzero(who))
    if np.isnan(group.labels).all():
        return np.nan
    return float(group.weights[group.labels == 1].sum() / who.sum())


def analyte_table(
    selection: Selection, estimates: Estimates, leaders: pd.DataFrame
) -> pd.DataFrame:
    """Each analyte's coverage, what the search gains from it, and how often it is chosen."""
    problem, rows = selection.grid.problem, []
    for name in selection.space.analytes:
        present = problem.present[name]
        with_it, without = (class_sizes(problem.labels[who]) for who in (present, ~present))
        chosen = [name in choice.analytes for choice in estimates.choices]
        gain = Interval(np.nan, np.nan, np.nan)
        if name in estimates.without:
            both = estimates.uncalibrated, estimates.without[name]
            gain = paired_difference(selection.space.metric, *both, estimates.assessment.held_out)
        rows.append(
            {
                "analyte": name,
                "patients": int(present.sum()),
                "features": problem.width(name),
                "event_rate_with": _event_rate(problem.outcome, present),
                "event_rate_without": _event_rate(problem.outcome, ~present),
                "availability_p": fisher_exact(np.array([with_it, without])).pvalue
                if any(without)
                else np.nan,
                "gain": gain.estimate,
                "gain_low": gain.low,
                "gain_high": gain.high,
                "chosen_in_folds": np.mean(chosen) if chosen else np.nan,
                "share_of_top_models": leaders[f"share_{name}"].mean(),
            }
        )
    return pd.DataFrame(rows)
