import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier

from moltwin.models import RandomForest
from moltwin.models.design import Design, Matrix


@pytest.mark.parametrize(("n", "p"), [(60, 1), (60, 30), (400, 12), (60, 150)])
def test_votes_sizes_and_importances_agree_with_scikit_learn(n, p):
    rng = np.random.default_rng(p)
    X = rng.normal(size=(n + 100, p))
    X[:, 1::3] = X[:, 1::3] > 1
    y = X[:, 0] * 2 + X[:, -1] + rng.normal(size=len(X)) > 0
    ours = RandomForest(4000, random_state=0).fit(X[:n], y[:n])
    peer = RandomForestClassifier(600, random_state=0).fit(X[:n], y[:n])
    assert np.abs(ours.predict_proba(X[n:]) - peer.predict_proba(X[n:])).mean() < 0.025
    np.testing.assert_allclose(ours.feature_importances_, peer.feature_importances_, atol=0.02)
    peer_nodes = np.mean([tree.tree_.node_count for tree in peer.estimators_])
    assert len(ours.rule_.feature) / 4000 == pytest.approx(peer_nodes, rel=0.05)


def test_the_only_varying_feature_is_found_among_constants():
    X = np.zeros((30, 400))
    X[15:, 123] = 1
    forest = RandomForest(random_state=0).fit(X, X[:, 123])
    assert forest.feature_importances_[123] == 1
    assert forest.predict_proba(X)[15:, 1].min() > 0.99


def test_weights_set_the_share_of_the_bootstrap():
    labels = np.arange(40) % 2.0
    matrix = Matrix(np.zeros((1, 40), dtype=np.float32), 40)
    design = Design.of_blocks(matrix, (0,), np.arange(40), labels, 1 + 2 * labels, 0)
    log_odds = RandomForest(2000).train(design).score(matrix.values, np.arange(1))
    assert log_odds[0] == pytest.approx(np.log(3), abs=0.04)
