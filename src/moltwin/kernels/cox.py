"""Breslow's partial likelihood as a function of the patients' scores.

Patients are in order of rising time throughout, and `event` is 0 or 1.
"""

import numpy as np

from moltwin.arrays import Floats
from moltwin.kernels.jit import kernel

_DEEPEST = -300.0  # a score this far below the highest, whose square of exp is still above zero

# The rows of the array that `partial_likelihood` fills.
RISK, EXPECTED, JUMP, AT_RISK = range(4)


@kernel
def partial_likelihood(scores: Floats, time: Floats, event: Floats, terms: Floats) -> float:
    """The log likelihood. `terms` is 4 x patients, and is filled for the derivatives.

    `event - terms[EXPECTED]` is the slope in each score: the martingale residual. `RISK` is
    exp(score) up to a constant, `AT_RISK` its sum over the risk set, and `JUMP` the step in the
    baseline hazard, held by the first of the patients who share a time.
    """
    n = len(scores)
    risk, expected, jump, at_risk = terms[RISK], terms[EXPECTED], terms[JUMP], terms[AT_RISK]
    top = -np.inf
    for i in range(n):
        top = scores[i] if scores[i] > top else top
    total = deaths = likelihood = 0.0
    for i in range(n - 1, -1, -1):
        lowered = max(scores[i] - top, _DEEPEST)
        risk[i] = np.exp(lowered)
        total += risk[i]
        deaths += event[i]
        likelihood += event[i] * lowered
        at_risk[i], jump[i] = total, 0.0
        if deaths > 0.0 and (i == 0 or time[i - 1] < time[i]):
            likelihood -= deaths * np.log(total)
            jump[i], deaths = deaths / total, 0.0
    hazard = 0.0
    for i in range(n):
        hazard += jump[i]
        expected[i] = risk[i] * hazard
    return likelihood


@kernel
def information_times(terms: Floats, direction: Floats, product: Floats) -> None:
    """Minus the Hessian in the scores, times `direction`, in time linear in the patients."""
    risk, expected, jump, at_risk = terms[RISK], terms[EXPECTED], terms[JUMP], terms[AT_RISK]
    total = 0.0
    for i in range(len(direction) - 1, -1, -1):
        total += risk[i] * direction[i]
        product[i] = total
    shared = 0.0
    for i in range(len(direction)):
        if jump[i] > 0.0:
            shared += jump[i] * product[i] / at_risk[i]
        product[i] = expected[i] * direction[i] - risk[i] * shared
