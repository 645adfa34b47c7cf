"""The survival forest and the elastic-net path, against scikit-survival's."""

import numpy as np
from sksurv.ensemble import RandomSurvivalForest
from sksurv.linear_model import CoxnetSurvivalAnalysis
from sksurv.util import Surv

from benchmarks.common import timed
from moltwin.models.survival.forest import SurvivalForest
from moltwin.models.survival.path import cox_path
from moltwin.models.survival.tuning import log_likelihood

PATIENTS, FEATURES = 300, 2000
TREES, LEAF = 100, 3  # scikit-survival's defaults
L1_RATIO = 0.5
TOLERANCE = 1e-4  # in the slope; Coxnet's defaults leave about ten times more


def _cohort(seed):
    """Features that single precision holds exactly, times in rising order, and events."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((PATIENTS, FEATURES), dtype=np.float32).astype(float)
    death = rng.exponential(900 * np.exp(-0.4 * X[:, :5].sum(axis=1)))
    contact = rng.uniform(0, 2500, PATIENTS)
    days = np.minimum(death, contact)
    order = np.argsort(days)
    return X[order], days[order], (death <= contact)[order] * 1.0


def forest_seconds(seed):
    """CPU seconds to grow the forest: ours, with its out-of-bag scores and curves, then theirs."""
    X, days, died = _cohort(seed)
    y, ours = np.column_stack([days, died]), SurvivalForest(TREES, LEAF, seed)
    peer = RandomSurvivalForest(n_estimators=TREES, min_samples_leaf=LEAF, random_state=seed)
    ours.fit(X[:, :5], y)
    return timed(ours.fit, X, y)[1], timed(peer.fit, X, Surv.from_arrays(died, days))[1]


def elastic_net_seconds(seed):
    """CPU seconds for Coxnet's default penalties: ours, then theirs. Ours must fit no worse."""
    X, days, died = _cohort(seed)
    cox_path(X[:, :5], days, died)
    coxnet = CoxnetSurvivalAnalysis(l1_ratio=L1_RATIO)
    peer, theirs = timed(coxnet.fit, X, Surv.from_arrays(died, days))
    settings = {"alphas": peer.alphas_, "l1_ratio": L1_RATIO, "tolerance": TOLERANCE}
    path, ours = timed(cox_path, X, days, died, **settings)

    def objective(coef, alpha):
        penalty = L1_RATIO * np.abs(coef).sum() + (1 - L1_RATIO) * (coef @ coef) / 2
        return alpha * penalty - log_likelihood(X @ coef, days, died) / PATIENTS

    for alpha, own, other in zip(peer.alphas_, path.coef, peer.coef_.T, strict=True):
        assert objective(own, alpha) <= objective(other, alpha) + 1e-7
    return ours, theirs
