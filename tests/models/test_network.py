import numpy as np
import pytest
from sklearn.metrics import log_loss
from sklearn.neural_network import MLPClassifier

from moltwin.kernels.rectified import sparse_backward, sparse_forward
from moltwin.models import L1Network, Network
from moltwin.models.dense import Schedule, train_dense


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(("hidden", "epochs"), [((16, 8), 40), ((16, 128, 8), 25)])
def test_adam_steps_match_scikit_learn_from_the_same_start(hidden, epochs):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(50, 6)).astype(np.float32)
    y = (X[:, 0] * X[:, 1] > 0).astype(float)

    def loss(outputs, batch):
        risk = 1 / (1 + np.exp(-outputs))
        return log_loss(y[batch], risk, normalize=False), risk - y[batch]

    weights, biases = train_dense(X, hidden, loss, Schedule(max_epochs=0), 3)

    class SameStart(MLPClassifier):
        def _init_coef(self, fan_in, fan_out, dtype):
            layer = [matrix.shape for matrix in weights].index((fan_in, fan_out))
            return weights[layer].copy(), biases[layer].copy()

    peer = SameStart(hidden, max_iter=epochs, shuffle=False).fit(X, y)
    trained, _ = train_dense(X, hidden, loss, Schedule(max_epochs=epochs), 3)
    assert np.abs(trained[0] - weights[0]).max() > 0.02
    for ours, theirs in zip(trained, peer.coefs_, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=2e-4)


@pytest.mark.parametrize(("n", "p", "width"), [(1, 5, 128), (73, 512, 256), (200, 100, 384)])
def test_skipping_zeros_gives_the_plain_products(n, p, width):
    rng = np.random.default_rng(0)
    inputs, weights, slopes, gradient = (
        rng.standard_normal(shape, dtype=np.float32)
        for shape in [(n, p), (p, width), (n, width), (p, width)]
    )
    inputs = inputs.clip(min=0)
    inputs[:, 0] = 0
    np.testing.assert_allclose(sparse_forward(inputs, weights), inputs @ weights, atol=1e-3)
    earlier = sparse_backward(inputs, weights, slopes, gradient)
    np.testing.assert_allclose(earlier, (slopes @ weights.T) * (inputs > 0), atol=1e-3)
    np.testing.assert_allclose(gradient, inputs.T @ slopes, atol=1e-3)


def test_it_learns_what_no_line_can_in_minibatches():
    X = np.random.default_rng(1).normal(size=(700, 2))
    y = X[:, 0] * X[:, 1] > 0
    assert Network((32, 16), random_state=0).fit(X[:500], y[:500]).score(X[500:], y[500:]) > 0.93


def test_the_papers_network_has_its_full_size():
    X = np.random.default_rng(2).normal(size=(30, 50))
    rule = L1Network(random_state=0).fit(X, X[:, 0] > 0).rule_
    assert [matrix.shape[1] for matrix in rule.weights] == [512, 256, 128, 64, 32, 1]
