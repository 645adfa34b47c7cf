"""An analyte on a scale where means can be compared. Nothing here reads the groups."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from moltwin.cohort import Analyte, Cohort
from moltwin.cohort.scales import BEYOND_ANY_LOG, CALLS
from moltwin.errors import InputError
from moltwin.prepare.conversion import Training, fit_steps
from moltwin.prepare.recipes import ABUNDANCES, Adaptive
from moltwin.prepare.sieve import Sieve

_MOSTLY = 0.9


@dataclass(frozen=True, eq=False)
class Values:
    """Patients x the features that vary, with gaps kept. `scale` says what was done to them."""

    table: pd.DataFrame
    scale: str
    is_log2: bool


def choose_analyte(cohort: Cohort, name: str | None, preferred: list[str]) -> str | None:
    """The one named; else one that made the groups, RNA, protein or any, the widest first."""
    if name is not None:
        table = cohort.table(name)
        found = next((key for key, own in cohort.analytes.items() if own.table is table), None)
        if found is None:
            raise InputError(f"Markers come from a molecular analyte, not {name!r}. Name another.")
        return found
    ranks = {
        key: (key in preferred, own.kind == "rna", own.kind == "protein", own.table.shape[1])
        for key, own in cohort.analytes.items()
        if own.kind not in CALLS and own.table.size
    }
    return max(ranks, key=lambda key: ranks[key], default=None)


def comparable(analyte: Analyte) -> Values:
    """Filtered and logged as for a model, but with correlated features and true extremes kept."""
    table = analyte.table.sort_index()
    raw = np.ascontiguousarray(table.to_numpy(dtype=np.float32).T)
    recipe = Adaptive(analyte.kind, analyte.scale).recipe(raw)
    recipe = replace(recipe, max_correlation=None, contrast=None)
    training = Training(raw, np.arange(len(table)), None, None)
    conversion, scaling = fit_steps(training, recipe, Sieve(len(raw)))
    values = conversion.apply(raw, scaling.kept).astype(float)
    scale, logged = "as read", conversion.logarithm is not None
    if logged:
        scale = "log2, at equal depth" if len(conversion.reference) else "log2"
    elif (np.abs(values) > BEYOND_ANY_LOG).any():
        # Mixed units or wild z-scores. Elsewhere an extreme is what marks a rare subtype.
        values = np.clip(values, scaling.low[:, None], scaling.high[:, None])
        values = (values - scaling.mean[:, None]) / scaling.sd[:, None]
        scale = f"SDs, clipped at {recipe.clip:g} robust SDs"
    elif analyte.kind in ABUNDANCES and values.size:
        # Positive and past any fraction, these can only be logarithms; nearly all use base 2.
        mostly_positive = (values < 0).mean() < 1 - _MOSTLY
        logged = bool(mostly_positive and np.nanmax(values) > 1 and (values % 1 > 0).any())
        scale = "as read, taken to be log2" if logged else scale
    return Values(pd.DataFrame(values.T, table.index, table.columns[scaling.kept]), scale, logged)
