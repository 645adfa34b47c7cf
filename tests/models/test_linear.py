"""Convex models have one right answer, which other solvers must agree with."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linprog
from sklearn.decomposition import PCA
from sklearn.feature_selection import RFE
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from moltwin.kernels.lasso_hinge import fit_lasso_hinge
from moltwin.models import L1SVM, BlockRidge, LinearSVM, PCALogistic, RidgeLogistic
from moltwin.models.design import Design, Matrix
from moltwin.models.elimination import eliminate


def problem(n, p, seed, sparse=False):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, p))
    y = X[:, 0] + rng.normal(size=n) > 0.3
    y[:2] = True, False
    if sparse:  # like mutations: repeated columns and repeated patients
        X = 3.0 * (X > 1.5)
    return X.astype(np.float32).astype(float), y, rng.uniform(0.5, 2, n)


def design_of(X, y, weights):
    matrix = Matrix(np.array(X.T, dtype=np.float32, order="C"), len(X))
    return Design.of_blocks(matrix, (0,), np.arange(len(X)), y * 1.0, weights, 0)


def exact_logistic(C=1.0):
    return LogisticRegression(C=C, solver="newton-cholesky", tol=1e-10)


problems = st.builds(
    problem, st.integers(6, 50), st.integers(1, 90), st.integers(0, 999), st.booleans()
)


@given(problems, st.sampled_from([0.01, 1.0, 100.0]))
def test_weighted_ridge_logistic_matches_scikit_learn(data, C):
    X, y, _ = data
    design = design_of(*data)
    rule = RidgeLogistic(C).train(design).detached()
    peer = exact_logistic(C).fit(X, y, sample_weight=design.weights)
    np.testing.assert_allclose(X @ rule.coef + rule.intercept, peer.decision_function(X), atol=2e-3)


@pytest.mark.parametrize("C", [1e-3, 1.0, 1e3])
@pytest.mark.parametrize(("p", "factors"), [(160, 0), (160, 5), (500, 0), (500, 40)])
def test_ridge_logistic_is_exact_for_many_patients_however_ill_conditioned(p, factors, C):
    X, y, weights = problem(300, p, 7)
    rng = np.random.default_rng(7)
    X += 2 * rng.normal(size=(300, factors)) @ rng.normal(size=(factors, p))
    X[:20] = 0  # patients who lack the analyte, and differ in outcome
    X = X.astype(np.float32).astype(float)
    design = design_of(X, y, weights)
    rule = RidgeLogistic(C).train(design).detached()
    peer = exact_logistic(C).fit(X, y, sample_weight=design.weights)
    np.testing.assert_allclose(X @ rule.coef + rule.intercept, peer.decision_function(X), atol=2e-3)


@given(problems, st.sampled_from([1e-4, 1e-2, 1.0]))
def test_svm_objective_is_as_low_as_libsvm(data, alpha):
    X, y, _ = data
    design = design_of(*data)
    rule = LinearSVM(alpha).train(design).detached()
    peer = SVC(kernel="linear", C=1 / (alpha * len(y)), tol=1e-6)
    peer.fit(X, y, sample_weight=design.weights)

    def objective(w, b):
        return (
            np.mean(design.weights * np.maximum(0, 1 - design.signs * (X @ w + b)))
            + alpha * w @ w / 2
        )

    assert objective(rule.coef, rule.intercept) <= objective(peer.coef_[0], peer.intercept_) + 1e-4


@given(problems, st.sampled_from([0.005, 0.05, 0.3]))
def test_l1_svm_reaches_the_linear_programmes_optimum(data, alpha):
    X = data[0]
    (n, p), design = X.shape, design_of(*data)
    sign, cost = design.signs, design.weights / n
    w, b, solved = fit_lasso_hinge(
        design.matrix.values, design.columns, design.rows, sign, cost, alpha
    )
    signed = sign[:, None] * X
    peer = linprog(
        np.r_[np.full(2 * p, alpha), 0, cost],
        A_ub=-np.c_[signed, -signed, sign, np.eye(n)],
        b_ub=-np.ones(n),
        bounds=[(0, None)] * (2 * p) + [(None, None)] + [(0, None)] * n,
    )
    assert solved
    reached = cost @ np.maximum(0, 1 - sign * (X @ w + b)) + alpha * np.abs(w).sum()
    assert reached == pytest.approx(peer.fun, abs=2e-5)


@pytest.mark.parametrize(
    ("n", "p", "atol"), [(50, 200, 1e-4), (80, 30, 1e-4), (40, 6, 1e-4), (260, 300, 0.02)]
)
def test_pca_logistic_matches_the_pipeline(n, p, atol):
    X, y, _ = problem(n + 20, p, 3)
    X = X * 0.97 ** np.arange(p) + 2
    peer = make_pipeline(PCA(min(20, p), svd_solver="full"), exact_logistic()).fit(X[:n], y[:n])
    ours = PCALogistic().fit(X[:n], y[:n])
    np.testing.assert_allclose(
        ours.decision_function(X[n:]), peer.decision_function(X[n:]), atol=atol
    )


@pytest.mark.parametrize("widths", [(3, 10), (3, 200)])
def test_block_ridge_is_ridge_on_rescaled_blocks(widths):
    X, y, _ = problem(40, sum(widths), 4)
    scaled = X * np.repeat(np.sqrt(2.5 / (2 * np.array(widths))), widths)
    ours = BlockRidge(2.5, widths).fit(X, y).decision_function(X)
    np.testing.assert_allclose(
        ours, exact_logistic().fit(scaled, y).decision_function(scaled), atol=2e-4
    )


def test_elimination_keeps_the_features_that_scikit_learn_keeps():
    X, y, _ = problem(40, 200, 5)
    design = design_of(X, y, np.ones(40))
    *_, rule = eliminate(RidgeLogistic(), design, [200, 160, 120, 80, 40, 10])
    peer = RFE(exact_logistic(), n_features_to_select=10, step=40).fit(X, y)
    assert list(rule.detached().columns) == list(np.flatnonzero(peer.support_))


def test_a_rare_event_does_not_leave_the_l1_svm_without_features():
    rng = np.random.default_rng(6)
    X = rng.normal(size=(600, 5))
    y = X[:, 2] + 1.5 * rng.normal(size=600) > 1.8
    model = L1SVM().fit(X, y)
    assert model.feature_importances_.argmax() == 2
    assert model.score(X, y) > 1 - y.mean() - 0.05


def test_dropping_a_huge_feature_leaves_the_others_products_exact():
    values = np.random.default_rng(0).standard_normal((40, 12), dtype=np.float32)
    values[0] *= 1e5
    design = Design.of_blocks(Matrix(values, 12), (0,), np.arange(12), np.ones(12), np.ones(12), 0)
    design.gram()
    rest = design.keeping(np.arange(40) > 0).gram()
    np.testing.assert_allclose(rest, values[1:].T @ values[1:], atol=1e-4)
