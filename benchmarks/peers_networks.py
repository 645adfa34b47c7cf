"""Cox-nnet beside the same network in torch."""

import math
import time
from itertools import product

import numpy as np
import torch

from benchmarks.common import timed
from moltwin.models.design import Design, Matrix
from moltwin.models.survival.nnet_training import Nnet, Rotation

PENALTY = math.exp(-1)  # the paper's default
CLOSE_ENOUGH = 1e-4  # in the objective
LONGEST = 10.0  # seconds


def _cohort(seed, n, p):
    """Correlated features, in order of rising time with no ties."""
    rng = np.random.default_rng(seed)
    factors = rng.normal(size=(n, 20))
    X = 0.15 * factors @ rng.normal(size=(20, p)) + rng.normal(size=(n, p))
    death, contact = rng.exponential(size=n) * np.exp(-factors[:, 0]), rng.uniform(0, 2, n)
    times = np.minimum(death, contact)
    order = np.argsort(times)
    X = ((X - X.mean(axis=0)) / X.std(axis=0)).astype(np.float32)
    return X[order], times[order], (death <= contact)[order].astype(float)


def _untrained(X, times, event, seed):
    rows = np.arange(len(X))
    matrix = Matrix(np.ascontiguousarray(X.T), len(X))
    design = Design.of_blocks(matrix, (0,), rows, event, np.ones(len(X)), seed, times)
    return Nnet(Rotation.of_design(design), design, rows)


def _ours(X, times, event, seed):
    """From the raw features to weights on them, so the rotation is timed too."""
    network = _untrained(X, times, event, seed).train(PENALTY)
    layer = network.layer()
    return layer.weights, layer.bias, network.output


def _objective(X, event, weights, bias, output):
    scores = torch.tanh(torch.addmm(bias, X, weights)) @ output
    at_risk = torch.logcumsumexp(scores.flip(0), 0).flip(0)
    ridge = weights.square().sum() + output.square().sum()
    return (event * (at_risk - scores)).mean() + PENALTY * ridge


class _Reached(Exception):
    pass


def _torch_seconds(X, event, first, optimiser, target, limit):
    """CPU time to reach `target` from these `first` weights; infinite if `limit` passes first."""
    parameters = [first.clone(), torch.zeros(first.shape[1]), torch.zeros(first.shape[1])]
    parameters = [part.requires_grad_() for part in parameters]
    stepper, start = optimiser(parameters), time.process_time()

    def closure():
        stepper.zero_grad()
        value = _objective(X, event, *parameters)
        if value.item() <= target:
            raise _Reached
        value.backward()
        return value

    try:
        while time.process_time() - start < limit:
            stepper.step(closure)
    except _Reached:
        return time.process_time() - start
    return math.inf


OPTIMISERS = {
    "L-BFGS": lambda p: torch.optim.LBFGS(p, history_size=8, line_search_fn="strong_wolfe"),
    "L-BFGS, full steps": lambda p: torch.optim.LBFGS(p, history_size=8),
    "the paper's": lambda p: torch.optim.SGD(p, 0.01, momentum=0.9, nesterov=True),
    "Nesterov, faster": lambda p: torch.optim.SGD(p, 0.1, momentum=0.8, nesterov=True),
    "Adam": lambda p: torch.optim.Adam(p, 0.003, fused=True),
}


def cox_nnet_seconds(seed, n=400, p=3000):
    """CPU seconds for one fit: ours, and torch's to come as close to the optimum.

    torch gets the quickest of five optimisers, from our starting weights or the paper's.
    """
    torch.set_num_threads(1)
    X, times, event = _cohort(seed, n, p)
    _ours(X, times, event, seed)  # loads the kernels
    trained, ours = timed(_ours, X, times, event, seed)
    first = _untrained(X, times, event, seed).layer().weights
    X, event, first, *trained = (
        torch.tensor(array, dtype=torch.float32) for array in (X, event, first, *trained)
    )
    torch.manual_seed(seed)
    starts = [first, torch.nn.init.xavier_uniform_(first.clone()), first]  # once more, warmed up
    target, theirs = _objective(X, event, *trained).item() + CLOSE_ENOUGH, LONGEST
    for weights, optimiser in product(starts, OPTIMISERS.values()):
        theirs = min(theirs, _torch_seconds(X, event, weights, optimiser, target, theirs))
    return ours, theirs
