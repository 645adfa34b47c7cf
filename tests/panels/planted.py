"""Cohorts in which a few of many independent features set the hazard."""

import numpy as np
import pandas as pd


def sparse_tables(n=200, features=300, markers=4, hazard_ratio=2.0, seed=0):
    """Tables and the planted columns of `rna`. About 30% of patients are censored."""
    rng = np.random.default_rng(seed)
    ids = pd.Index([f"P{i:05d}" for i in range(n)], name="patient_id")
    rna = pd.DataFrame(rng.normal(size=(n, features)).round(4), ids).add_prefix("g")
    planted = list(rng.choice(rna.columns, markers, replace=False))
    risk = rna[planted].to_numpy() @ (np.log(hazard_ratio) * rng.choice([-1, 1], markers))
    death, contact = 24 * rng.exponential(size=n) * np.exp(-risk), rng.exponential(75, n)
    clinical = {
        "os_months": np.minimum(death, contact),
        "os_event": (death <= contact).astype(int),
        "age": rng.integers(40, 85, n),
    }
    return {"clinical": pd.DataFrame(clinical, ids), "rna": rna}, planted
