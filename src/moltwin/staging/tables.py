"""The tables that describe a fitted staging system."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from moltwin.staging import ajcc, tnmor
from moltwin.staging.derivation import AJCC_STAGES, Derived, Patients
from moltwin.staging.mor import MorFit
from moltwin.stats.cox import cox
from moltwin.stats.univariate_cox import univariate_cox

_RATIO = ["hazard_ratio", "low", "high", "p_value"]


def feature_table(patients: Patients, fit: MorFit, folds: Sequence[MorFit]) -> pd.DataFrame:
    """Each feature alone and beside the others chosen, its fate, and its part in Mor."""
    names = pd.Index([feature.name for feature in patients.features], name="feature")
    values, follow_up = (
        pd.DataFrame(patients.values, columns=names),
        (patients.time, patients.event),
    )
    table = univariate_cox(values, *follow_up)[["patients", *_RATIO]]
    chosen = values.iloc[:, fit.chosen]
    together = pd.DataFrame(columns=_RATIO, dtype=float)
    if len(fit.chosen):
        together = cox(chosen.fillna(chosen.mean()), *follow_up).table[_RATIO]
    table = table.join(together.add_prefix("adjusted_"))
    is_chosen = names.isin(chosen.columns)
    fates = {
        "does not vary": (values.nunique() < 2).to_numpy(),
        "chosen, but the score has no cut": is_chosen & (fit.mor is None),
        "kept as asked": is_chosen & patients.kept,
        "chosen": is_chosen,
        "not linked to survival": ~fit.passed,
        "runs against its known direction": fit.against,
    }
    table["fate"] = np.select(list(fates.values()), list(fates), "adds nothing to those chosen")
    in_folds = [np.isin(range(len(names)), own.chosen) & bool(own.mor) for own in folds]
    table["share_of_folds"] = np.mean(in_folds, axis=0)
    parts = {"logistic_coef": fit.coef}
    parts |= {name: getattr(fit.mor, name, None) for name in ("weights", "best", "worst")}
    own = pd.DataFrame(parts, chosen.columns, dtype=float).rename(columns={"weights": "weight"})
    return table.join(own).sort_values(["weight", "p_value"], ascending=[False, True])


def cell_table(patients: Patients, derived: Derived) -> pd.DataFrame:
    """A row for each T x N x Mor cell, with its patients and its stage in each system."""
    axes = {"t": ajcc.T_CATEGORIES, "n": ajcc.N_CATEGORIES, "mor": tnmor.MOR_CLASSES}
    table = pd.MultiIndex.from_product(list(axes.values()), names=list(axes)).to_frame(index=False)
    fitted, eighth, _, paper = derived.tables
    place = np.ravel_multi_index(tuple(derived.cells), fitted.shape)
    table = table.assign(
        patients=np.bincount(place, minlength=len(table)),
        events=np.bincount(place[patients.event], minlength=len(table)),
        stage=fitted.ravel() + 1,
        ajcc8=np.take(AJCC_STAGES, eighth.ravel()),
        paper_tnmor=np.take(tnmor.STAGES, paper.ravel()),
    )
    if derived.fit.mor:
        return table
    return table[table["mor"] == "low"].assign(mor=None, paper_tnmor=None)
