"""Simulated two-arm cohorts whose true benefits are known."""

import numpy as np
import pandas as pd

import moltwin as mt


def two_arms(n=400, seed=0, *, average=0.0, slope=1.5, confounding=0.0):
    """The table, and each patient's gain in `score`. `marker` modifies it and `age` confounds."""
    rng = np.random.default_rng(seed)
    marker, age = rng.normal(size=(2, n))
    arm = rng.random(n) < 1 / (1 + np.exp(-confounding * age))
    gain = average + slope * marker
    score = 2 * age + (arm - 0.5) * gain + rng.normal(size=n)
    death, contact = 20 * rng.exponential(size=n) * np.exp(score / 2), rng.uniform(20, 80, n)
    table = pd.DataFrame(
        {
            "treatment": arm.astype(int),
            "marker": marker,
            "age": 60 + 10 * age,
            "smoking": rng.choice(["never", "former", "current"], n),
            "score": score,
            "progressed": (score < 0).astype(int),
            "os_months": np.minimum(death, contact),
            "os_event": (death <= contact).astype(int),
        },
        pd.Index([f"S{seed}-{i:04d}" for i in range(n)], name="patient_id"),
    )
    return table, pd.Series(gain, table.index)


def analysed(table, **options):
    defaults = {"arm": "treatment", "covariates": "marker,age,smoking", "runner": mt.Runner(1)}
    return mt.treatment(mt.Cohort(table), **defaults | options)
