"""Risk groups at the locked cut-points, and subgroups. Patients meet only their own cohort's."""

from collections.abc import Sequence
from dataclasses import asdict

import numpy as np
import pandas as pd
from scipy.special import chdtrc, expit

from moltwin.cohort import cells
from moltwin.cohort.names import first_named, plain
from moltwin.errors import InputError
from moltwin.markers import features
from moltwin.prognosis.performance import RISK_GROUPS
from moltwin.prognosis.problem import MIN_PER_CLASS
from moltwin.stats.cox import cox
from moltwin.stats.cox_inputs import hazard_ratios
from moltwin.stats.intervals import UNDEFINED, Interval, metric_interval
from moltwin.stats.kaplan_meier import KaplanMeier, kaplan_meier
from moltwin.stats.logistic import logistic
from moltwin.validation.performance import observed_risk, ranking_metric
from moltwin.validation.sample import Sample, stacked


def ratios(terms: pd.DataFrame, samples: Sequence[Sample]) -> pd.DataFrame:
    """Each term's `ratio`, `low`, `high` and `p_value`, with a baseline for each cohort.

    They are hazard ratios, up to any horizon, or odds ratios where there are no times. `terms`
    has a row for every patient, and those with a gap are left out.
    """
    known = terms.notna().all(axis=1).to_numpy()
    everyone, terms = stacked([sample.held_out for sample in samples]).take(known), terms[known]
    time, event = everyone.follow_up
    if everyone.time is None:
        intercepts = everyone.folds[:, None] == np.unique(everyone.folds)
        fit = logistic(np.hstack([terms, intercepts]), everyone.labels, everyone.weights)
        coef, se = (part[: terms.shape[1]] for part in fit)
    else:
        table = cox(terms, time, event, strata=everyone.folds).table
        coef, se = table["coef"].to_numpy(), table["se"].to_numpy()
    columns = hazard_ratios(coef, se) | {"p_value": chdtrc(1, (coef / se) ** 2)}
    return pd.DataFrame(columns, terms.columns).rename(columns={"hazard_ratio": "ratio"})


def risk_groups(
    samples: Sequence[Sample], horizon: float | None
) -> tuple[pd.DataFrame, dict[str, KaplanMeier]]:
    """A row and any curve for each group with patients. Ratios are against the lowest of them."""
    groups = np.concatenate([sample.groups for sample in samples])
    data = pd.concat([sample.outcome.data for sample in samples])
    everyone = stacked([sample.held_out for sample in samples]).pooled()
    odds = [sample.log_odds(horizon) for sample in samples]
    known = [own for own in odds if own is not None]
    chances = expit(np.concatenate(known)) if len(known) == len(odds) else np.nan * groups
    rows, curves = {}, {}
    for level in np.unique(groups):
        inside, name, observed = groups == level, RISK_GROUPS[level], UNDEFINED
        if "time" not in data:
            observed = observed_risk(everyone.take(inside))
        else:
            curves[name] = kaplan_meier(data["time"][inside], data["event"][inside])
            if horizon is not None:
                at = curves[name].at(horizon).iloc[0]
                observed = Interval(1 - at["survival"], 1 - at["high"], 1 - at["low"])
        rows[name] = {
            "patients": int(inside.sum()),
            "events": int((everyone.labels[inside] == 1).sum()),
            "median_months": curves[name].median.estimate if curves else np.nan,
            "predicted": chances[inside].mean(),
            "observed": observed.estimate,
            "observed_low": observed.low,
            "observed_high": observed.high,
        }
    table = pd.DataFrame.from_dict(rows, orient="index").rename_axis("group")
    terms = pd.DataFrame({RISK_GROUPS[k]: groups == k for k in np.unique(groups)[1:]}, dtype=float)
    if terms.empty:
        return table.assign(ratio=np.nan, low=np.nan, high=np.nan, p_value=np.nan), curves
    return table.join(ratios(terms, samples)), curves


def subgroups(samples: Sequence[Sample], columns: list[str]) -> pd.DataFrame | None:
    """The ranking metric at each level of clinical columns. Numbers are cut at their median."""
    everyone, metric = stacked([s.held_out for s in samples]), ranking_metric(samples[0])
    risks, rows = np.concatenate([sample.risks for sample in samples]), []
    for name in columns:
        for level, members in (labels := _levels(samples, name)).groupby(labels, observed=True):
            own = everyone.take(members.index.to_numpy())
            events, score = int((own.labels == 1).sum()), UNDEFINED
            rivals = len(members) - 1 if metric == "c_index" else (own.labels == 0).sum()
            if min(events, rivals) >= MIN_PER_CLASS:
                score = metric_interval(metric, risks[members.index], own)
            about = {"column": name, "level": str(level), "patients": len(members)}
            rows.append({**about, "events": events, **asdict(score)})
    return pd.DataFrame(rows) if rows else None


def _levels(samples: Sequence[Sample], name: str) -> pd.Series:
    """Indexed by position among all the samples' patients."""
    tables = [sample.study.cohort.clinical for sample in samples]
    spelt = [first_named(table.columns, [plain(name)]) for table in tables]
    if not any(spelt):
        samples[0].study.cohort.column(name)  # refuses, with the nearest name
    pairs = zip(tables, spelt, strict=True)
    values = [value for t, own in pairs for value in (t[own] if own else [None] * len(t))]
    column = pd.Series(values, name=name)
    if (cells.categories(column) == "").all():
        raise InputError(f"--by {name!r} is empty for every patient. Choose another column.")
    return features.groups(features.read(column, samples[0].study.cohort.source), None)
