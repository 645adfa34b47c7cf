"""An analyte's values and a study's outcome, in the forms that genes are ranked by."""

from dataclasses import replace

import numpy as np
import pandas as pd

from moltwin.arrays import Floats, Singles
from moltwin.cohort import Analyte
from moltwin.cohort.outcomes import Continuous, Outcome, Survival
from moltwin.kernels.ranks import unit_ranks
from moltwin.models.survival.tuning import expected_events
from moltwin.prepare.amounts import counted
from moltwin.prepare.conversion import fit_conversion
from moltwin.prepare.recipes import Adaptive


def levels(analyte: Analyte) -> tuple[pd.DataFrame, list[str]]:
    """The features that were detected and vary, with amounts as logarithms; and notes.

    Patients and features are in order of name.
    """
    table = analyte.table
    patients, names = table.index.argsort(), table.columns.argsort()
    raw = table.to_numpy(dtype=np.float32).T[names].take(patients, axis=1)
    recipe = Adaptive(analyte.kind, analyte.scale).recipe(raw)
    low, high = (pick.reduce(raw, axis=1, initial=np.nan) for pick in (np.fmin, np.fmax))
    usable = (low < high) & (np.isnan(raw).mean(axis=1) <= recipe.max_missing)
    if recipe.min_reads:
        usable &= counted(raw, recipe.min_reads, recipe.min_counted)
    conversion = fit_conversion(raw, replace(recipe, align=False))
    kept = np.flatnonzero(usable)
    values = conversion.take(kept).apply(raw, kept)
    notes = []
    if conversion.logarithm:
        depth = "divided by each sample's depth and " * (len(conversion.reference) > 0)
        notes.append(f"the values were {depth}taken as logarithms.")
    if not usable.all():
        why = "constant, barely counted" if recipe.min_reads else "constant"
        notes.append(f"{(~usable).sum():,} features are {why} or mostly missing, and left out.")
    return pd.DataFrame(values.T, table.index[patients], table.columns[names[usable]]), notes


def ranks(table: pd.DataFrame) -> Singles:
    """Features x patients, with NaN for gaps. Dot products of whole rows are Spearman's rho."""
    values = np.ascontiguousarray(table.to_numpy(dtype=np.float32).T)
    ranked = unit_ranks(values, np.argsort(values, axis=1))
    ranked[np.isnan(values)] = np.nan
    return ranked


def outcome_scores(outcome: Outcome) -> Floats:
    """A number for each patient that rises with the risk, and that allows for censoring.

    For time to event it is the log-rank score: the event, less the cumulative hazard so far.
    """
    if isinstance(outcome, Continuous):
        return np.asarray(pd.Series(outcome.values).rank())
    if isinstance(outcome, Survival):
        order = np.argsort(outcome.time, kind="stable")
        scores, events = np.empty(len(order)), outcome.labels[order]
        scores[order] = events - expected_events(np.zeros(len(order)), outcome.time[order], events)
        return scores
    labels, weights = np.nan_to_num(outcome.labels), outcome.weights
    return np.asarray(weights * (labels - weights @ labels / weights.sum()))
