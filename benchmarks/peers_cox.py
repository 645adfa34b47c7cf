"""Univariate Cox over many features, against a loop of lifelines fits."""

import numpy as np
import pandas as pd
from lifelines import CoxPHFitter

from benchmarks.common import timed
from moltwin.stats.univariate_cox import univariate_cox

PATIENTS, FEATURES = 300, 2000
PEER_FEATURES = 100  # each of the loop's fits costs the same, so its time is scaled up


def univariate_cox_seconds(seed):
    """CPU seconds for every feature's hazard ratio, limits and p-value: ours, then lifelines'."""
    rng = np.random.default_rng(seed)
    values = pd.DataFrame(rng.normal(size=(PATIENTS, FEATURES))).add_prefix("gene")
    death = rng.exponential(900 * np.exp(-0.4 * values.iloc[:, :5].sum(axis=1)))
    contact = rng.uniform(0, 2500, PATIENTS)
    days, died = np.ceil(np.minimum(death, contact)), death <= contact

    def peer(name):
        rows = pd.DataFrame({name: values[name], "days": days, "died": died})
        return CoxPHFitter().fit(rows, "days", "died").summary.loc[name, "coef"]

    univariate_cox(values.iloc[:, :2], days, died)  # neither side pays for loading its code
    peer("gene0")
    ours, own_seconds = timed(univariate_cox, values, days, died)
    theirs, peer_seconds = timed(lambda: [peer(name) for name in values.columns[:PEER_FEATURES]])
    np.testing.assert_allclose(ours["coef"][:PEER_FEATURES], theirs, atol=1e-3)
    return own_seconds, peer_seconds * FEATURES / PEER_FEATURES
