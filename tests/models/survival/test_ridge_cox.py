import json

import numpy as np
import pandas as pd
import pytest
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.util import Surv

from moltwin.models import RidgeCox
from moltwin.models.survival.clinical import CLINICAL_PRECISION
from moltwin.models.survival.ridge import ridge_with_held_out
from moltwin.models.survival.small_cox import fit_small_cox
from tests.models.survival.planted import planted


@pytest.mark.parametrize("p", [8, 150])
def test_it_equals_scikit_survival_with_clinical_terms_left_free(p):
    X, y, _ = planted(90, p)
    y[:, 0] = np.ceil(y[:, 0] / 3)
    clinical = np.arange(p) < 2
    peer = CoxPHSurvivalAnalysis(alpha=np.where(clinical, CLINICAL_PRECISION, 30.0), tol=1e-12)
    peer.fit(X, Surv.from_arrays(y[:, 1], y[:, 0]))
    ours = RidgeCox(alpha=30).fit(X, y, np.where(clinical, "clinical", "rna"))
    np.testing.assert_allclose(ours.coef_, peer.coef_, atol=1e-5)


@pytest.mark.parametrize("p", [10, 200])
def test_one_step_held_out_scores_are_those_of_refitting(p):
    X, y, _ = planted(70, p)
    order = np.argsort(y[:, 0])
    features, (time, event) = X[order].T / np.sqrt(p), y[order].T.copy()
    coef, held_out = ridge_with_held_out(np.ascontiguousarray(features), time, event)
    exact = [
        features[:, i]
        @ ridge_with_held_out(np.delete(features, i, 1), np.delete(time, i), np.delete(event, i))[0]
        for i in range(70)
    ]
    flattery = np.abs(coef @ features - exact).mean()
    assert np.abs(held_out - exact).mean() < 0.15 * flattery


def test_a_small_fit_equals_r_and_a_bound_drops_a_term(data):
    case = json.loads((data / "reference/coxph.json").read_text())["cases"][1]
    lung = pd.read_csv(data / "reference/lung.csv").sort_values("time").astype(float)

    def fit(columns, lower):
        p, follow_up = len(columns), (lung["time"].to_numpy(), lung["event"].to_numpy())
        features, offset = lung[columns].to_numpy().T.copy(), np.zeros(len(lung))
        prior = np.zeros(p), 1e-9 * np.eye(p)
        return fit_small_cox(features, *follow_up, offset, *prior, np.full(p, lower))

    np.testing.assert_allclose(fit(case["covariates"], -np.inf), case["coef"], atol=1e-6)
    np.testing.assert_allclose(
        fit(["sex", "age", "ph_ecog"], 0.0), [0, *fit(["age", "ph_ecog"], -np.inf)], atol=1e-6
    )
