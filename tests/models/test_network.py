import numpy as np
import pytest
from sklearn.metrics import log_loss
from sklearn.neural_network import MLPClassifier

from moltwin.models import L1Network, Network
from moltwin.models.dense import Schedule, train_dense


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_adam_steps_match_scikit_learn_from_the_same_start():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(50, 6)).astype(np.float32)
    y = (X[:, 0] * X[:, 1] > 0).astype(float)

    def loss(outputs, batch):
        risk = 1 / (1 + np.exp(-outputs))
        return log_loss(y[batch], risk, normalize=False), risk - y[batch]

    weights, biases = train_dense(X, (16, 8), loss, Schedule(max_epochs=0), 3)

    class SameStart(MLPClassifier):
        def _init_coef(self, fan_in, fan_out, dtype):
            layer = [matrix.shape for matrix in weights].index((fan_in, fan_out))
            return weights[layer].copy(), biases[layer].copy()

    peer = SameStart((16, 8), max_iter=40, shuffle=False).fit(X, y)
    trained, _ = train_dense(X, (16, 8), loss, Schedule(max_epochs=40), 3)
    assert np.abs(trained[0] - weights[0]).max() > 0.02
    for ours, theirs in zip(trained, peer.coefs_, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=2e-4)


def test_it_learns_what_no_line_can_in_minibatches():
    X = np.random.default_rng(1).normal(size=(700, 2))
    y = X[:, 0] * X[:, 1] > 0
    assert Network((32, 16), random_state=0).fit(X[:500], y[:500]).score(X[500:], y[500:]) > 0.93


def test_the_papers_network_has_its_full_size():
    X = np.random.default_rng(2).normal(size=(30, 50))
    rule = L1Network(random_state=0).fit(X, X[:, 0] > 0).rule_
    assert [matrix.shape[1] for matrix in rule.weights] == [512, 256, 128, 64, 32, 1]
