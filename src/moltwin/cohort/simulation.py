"""Simulated ten-analyte cohorts with a known answer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtri

from moltwin.arrays import Floats
from moltwin.cohort.cohort import CLINICAL, Cohort
from moltwin.cohort.names import resolve
from moltwin.cohort.question import listed
from moltwin.errors import InputError
from moltwin.tasks import derive_seed

# Features, and how many of the 74 patients had the assay, after Osipov et al. (Nat Cancer, 2024).
_ASSAYS = {
    CLINICAL: (331, 74),
    "snv": (611, 72),
    "cnv": (648, 72),
    "indel": (126, 72),
    "rna": (2000, 72),
    "fusion": (29, 72),
    "tissue_protein": (1130, 58),
    "plasma_protein": (257, 61),
    "lipid": (412, 61),
    "pathology": (819, 71),
}
_PAPER_PATIENTS = 74
PAPER_FEATURES = sum(features for features, _ in _ASSAYS.values())
DEFAULT_SIGNAL = {CLINICAL: 0.8, "plasma_protein": 2.0, "rna": 1.2}

_MODULES = 8
_MEDIAN_SURVIVAL_MONTHS = 32
_WEIBULL_SHAPE = 1.5


@dataclass(frozen=True)
class Simulation:
    cohort: Cohort
    log_hazard: pd.Series  # each patient's true risk
    markers: dict[str, list[str]]  # the features that carry each analyte's signal


def simulate(
    patients: int = _PAPER_PATIENTS,
    *,
    features: int = PAPER_FEATURES,
    analytes: str | Sequence[str] | None = None,
    signal: Mapping[str, float] | None = None,
    missing: bool = True,
    seed: int = 0,
) -> Simulation:
    """Draw a cohort with correlated features, planted signal, censoring and missing assays.

    Each analyte's features fall into modules that share a hidden factor, and one module drives
    the hazard. For new patients from the same population, draw more and `Cohort.take` a part.

    Parameters
    ----------
    features
        The total over all ten analytes, shared out as in the Molecular Twin paper.
    analytes
        The analytes to keep. The outcome is always in the clinical table.
    signal
        The log hazard ratio per SD of each analyte's driving factor; `{}` gives pure noise.
    missing
        Whether some patients lack whole assays, and some proteins and lipids are undetected.
    """
    if patients < 1 or features < 1:
        raise InputError("A simulation needs at least one patient and one feature.")
    names = [resolve("analyte", name, _ASSAYS) for name in listed(analytes)] or list(_ASSAYS)
    effects = {
        resolve("analyte", name, _ASSAYS): effect
        for name, effect in (DEFAULT_SIGNAL if signal is None else signal).items()
    }
    ids = pd.Index([f"SIM-{i + 1:05d}" for i in range(patients)], name="patient_id")
    log_hazard = np.zeros(patients)
    tables, markers = {}, {}
    for name in names:
        rng = np.random.default_rng(derive_seed(seed, name))
        width = max(4, round(_ASSAYS[name][0] * features / PAPER_FEATURES))
        factors = rng.normal(size=(patients, _MODULES))
        module = rng.integers(_MODULES, size=width)
        module[:3] = 0
        loading = rng.uniform(0.3, 0.9, width)
        loading[:3] = 0.8
        latent = factors[:, module] * loading
        latent += rng.normal(size=latent.shape) * np.sqrt(1 - loading**2)
        table = _measure(name, latent, rng).set_axis(ids)
        if effects.get(name):
            log_hazard += effects[name] * factors[:, 0]
            markers[name] = list(table.columns[module == 0])
        if missing and name != CLINICAL:
            if name.endswith(("protein", "lipid")):
                table = table.mask(rng.random(table.shape) < 0.03)
            n_assayed = max(1, round(patients * _ASSAYS[name][1] / _PAPER_PATIENTS))
            table = table.iloc[np.sort(rng.permutation(patients)[:n_assayed])]
        tables[name] = table
    clinical = draw_follow_up(log_hazard, np.random.default_rng(derive_seed(seed, "outcome")))
    clinical = clinical.set_axis(ids).join(tables.pop(CLINICAL, pd.DataFrame()))
    cohort = Cohort(clinical, tables, source="the simulated cohort", simulated=True)
    return Simulation(cohort, pd.Series(log_hazard, index=ids, name="log_hazard"), markers)


def _measure(name: str, latent: Floats, rng: np.random.Generator) -> pd.DataFrame:
    """Put standard normal values on the assay's own scale."""
    width = latent.shape[1]
    stem = "condition" if name == CLINICAL else name
    columns = [f"{stem}_{j + 1:04d}" for j in range(width)]
    if name in (CLINICAL, "snv", "indel", "fusion"):
        values = (latent > ndtri(1 - rng.uniform(0.08, 0.35, width))).astype(float)
    elif name == "cnv":
        values = 0.4 * latent
    elif name.endswith(("protein", "lipid")):
        values = np.exp(rng.uniform(2, 8, width) + 0.5 * latent)
    else:
        values = rng.uniform(4, 12, width) + rng.uniform(0.6, 1.6, width) * latent
    table = pd.DataFrame(values, columns=columns)
    if name != CLINICAL:
        return table
    stages = np.array(["IA", "IB", "IIA", "IIB"])
    named = {
        "stage": stages[np.digitize(latent[:, 0], [-0.8, 0.0, 0.6])],
        "margin": np.where(latent[:, 1] > 0.6, "R1", "R0"),
        "age": np.round(66 + 9 * latent[:, 2]),
        "sex": np.where(latent[:, 3] > 0, "male", "female"),
    }
    return pd.concat([pd.DataFrame(named), table.iloc[:, len(named) :]], axis="columns")


def draw_follow_up(log_hazard: Floats, rng: np.random.Generator) -> pd.DataFrame:
    n = len(log_hazard)
    cumulative_hazard = rng.exponential(size=n) / np.exp(log_hazard)
    death = _MEDIAN_SURVIVAL_MONTHS * (cumulative_hazard / np.log(2)) ** (1 / _WEIBULL_SHAPE)
    last_contact = np.minimum(rng.uniform(30, 79, n), rng.exponential(200, n))
    months = np.round(np.minimum(death, last_contact), 2)
    return pd.DataFrame({"os_months": months, "os_event": (death <= last_contact).astype(int)})
