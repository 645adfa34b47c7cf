"""Pathifier against the R package, for one pathway of 50 genes and 200 samples.

R is not run. Its time is the figure recorded with the reference values: pathifier 1.45.0 with its
default 100 refits, on one thread of an AMD EPYC. The ratio holds on a similar processor.
"""

import numpy as np
import pandas as pd

from benchmarks.common import cpu_seconds
from moltwin.pathways import Pathifier

R_SECONDS = 2.9
_PATHWAYS = 10


def simulated_pathway(rng, genes=50, tumours=180, normals=20):
    """Log2 levels that drift from normal along a bent path, with noise in every gene."""
    progress = np.r_[rng.uniform(0.1, 1, tumours), np.zeros(normals)][:, None]
    drift = progress * rng.normal(0, 2, genes) + progress**2 * rng.normal(0, 1, genes)
    table = pd.DataFrame(8 + drift + rng.normal(0, 0.5, drift.shape)).add_prefix("G")
    return table.iloc[:tumours], table.iloc[tumours:]


def scored(tumours, normals):
    return Pathifier({"pathway": tumours.columns}, normals=normals).fit_transform(tumours)


def pathifier_seconds(seed):
    """CPU seconds to fit and score one pathway: ours, as a mean over ten, and R's stated figure."""
    rng = np.random.default_rng(seed)
    seconds = []
    for _ in range(1 + _PATHWAYS):  # the first loads the kernels
        seconds.append(cpu_seconds(scored, *simulated_pathway(rng)))
    return float(np.mean(seconds[1:])), R_SECONDS
