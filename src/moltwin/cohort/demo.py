"""Two simulated hospitals, on which every analysis has something to find."""

import numpy as np
import pandas as pd

from moltwin.cohort.cohort import Cohort
from moltwin.cohort.simulation import draw_follow_up, simulate

_HOSPITALS = {"Demo hospital A": 300, "Demo hospital B": 200}
_SIGNAL = {"clinical": 0.4, "plasma_protein": 1.1, "rna": 0.6}
_SUBTYPE_GENES = 30


def demo_cohorts(seed: int = 0) -> dict[str, Cohort]:
    """It plants two RNA subtypes, and a randomised treatment that helps one and harms the other."""
    analytes = [*_SIGNAL, "snv"]
    drawn = simulate(
        sum(_HOSPITALS.values()), features=1200, analytes=analytes, signal=_SIGNAL, seed=seed
    )
    rng, ids = np.random.default_rng(seed), drawn.cohort.patients
    basal = pd.Series(rng.random(len(ids)) < 0.45, ids)
    treated = rng.random(len(ids)) < 0.5
    tables = {name: analyte.table.copy() for name, analyte in drawn.cohort.analytes.items()}
    rna = tables["rna"]
    own = basal[rna.index].to_numpy()
    rna.iloc[own, -_SUBTYPE_GENES:] += 2.5
    rna.iloc[~own, -2 * _SUBTYPE_GENES : -_SUBTYPE_GENES] += 2.5
    log_hazard = drawn.log_hazard.to_numpy() + np.where(
        basal, 2 - 2.2 * treated, 1.2 * treated - 0.6
    )
    clinical = drawn.cohort.clinical[["age", "sex", "stage", "margin"]].assign(
        treatment_arm=treated.astype(int)
    )
    clinical = clinical.join(draw_follow_up(log_hazard, rng).set_axis(ids))
    everyone = Cohort(clinical, tables, source=drawn.cohort.source, simulated=True)
    ends = np.cumsum([*_HOSPITALS.values()])
    return {
        name: everyone.take(ids[end - size : end])
        for (name, size), end in zip(_HOSPITALS.items(), ends, strict=True)
    }
