"""Deriving a staging system from some patients, and staging the others with it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from moltwin.arrays import Floats, Indices, Mask
from moltwin.staging import ajcc, tnmor
from moltwin.staging.features import Feature
from moltwin.staging.merging import SHAPE, merge_cells
from moltwin.staging.mor import MorFit, fit_mor

# The fitted stages; AJCC 8; T and N merged without Mor; the paper's table with the fitted Mor.
SYSTEMS = ("fitted", "ajcc8", "without_mor", "paper_table")
AJCC_STAGES = ajcc.STAGES[1:-1]

_CELLS = [
    (t, n, mor) for t in ajcc.T_CATEGORIES for n in ajcc.N_CATEGORIES for mor in tnmor.MOR_CLASSES
]
_AJCC = np.reshape([AJCC_STAGES.index(str(ajcc.stage_group(t, n))) for t, n, _ in _CELLS], SHAPE)
_PAPER = np.reshape([tnmor.STAGES.index(tnmor.tnmor_stage(*cell)) for cell in _CELLS], SHAPE)


@dataclass(frozen=True, eq=False)
class Patients:
    features: list[Feature]
    values: Floats  # patients x features
    kept: Mask  # the features that skip the screen
    categories: Indices  # T and N from 0, as two rows
    time: Floats
    event: Mask
    most_stages: int


class Derived(NamedTuple):
    fit: MorFit
    tables: Indices  # SYSTEMS x T x N x Mor: stages from 0
    cells: Indices  # every patient's T, N and Mor from 0

    def stages(self, rows: Indices) -> Indices:
        """SYSTEMS x patients."""
        t, n, mor = self.cells[:, rows]
        return self.tables[:, t, n, mor]


def derive(patients: Patients, train: Indices) -> Derived:
    """Every step, from the patients in `train` alone."""
    time, event = patients.time[train], patients.event[train]
    fit = fit_mor(patients.features, patients.values[train], time, event, patients.kept)
    high = np.zeros(len(patients.time))
    if fit.mor:
        high = fit.mor.classes(patients.values[:, fit.chosen], impute=True)
    cells = np.vstack([patients.categories, high.astype(np.intp)])
    known = (cells[:, train], time, event, patients.most_stages)
    without = merge_cells(*known, mor=False)
    fitted = merge_cells(*known, mor=True) if fit.mor else without
    return Derived(fit, np.stack([fitted, _AJCC, without, _PAPER]), cells)
