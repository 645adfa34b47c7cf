"""Componentwise Cox boosting."""

from collections.abc import Iterator

import numpy as np

from moltwin.arrays import Floats, Indices
from moltwin.errors import InputError
from moltwin.kernels.cox_path import boost
from moltwin.models.design import Design
from moltwin.models.survival.clinical import free_terms
from moltwin.models.survival.descent import LOOSE, SparseCox, SparseFit, best_stop
from moltwin.models.survival.held_out import WithHeldOut
from moltwin.tasks import stop_if_cancelled

_STRIDE = 5
_AT_ONCE = 50  # steps between chances to cancel
_MOST_STEPS = 500


class CoxBoost(SparseCox):
    """Likelihood-based boosting with mandatory clinical terms (Binder and Schumacher, 2008).

    Each step moves the one feature with the best penalised score statistic, by about `step_size`
    of a Newton step, and refits the clinical terms. Without `n_steps`, it takes the multiple of
    five, from 0 to 500, with the best likelihood over `cv` folds.
    """

    _may_be_zero = ("n_steps", "random_state")

    def __init__(
        self,
        n_steps: int | None = None,
        step_size: float = 0.1,
        cv: int = 5,
        random_state: int | None = None,
    ) -> None:
        self.n_steps = n_steps
        self.step_size = step_size
        self.cv = cv
        self.random_state = random_state

    def advance(self, fit: SparseFit, n_steps: int) -> SparseFit:
        penalty = max(1.0, fit.event.sum()) * (1 / self.step_size - 1)
        for done in range(0, max(1, n_steps), _AT_ONCE):
            stop_if_cancelled()
            steps = min(_AT_ONCE, n_steps - done)
            boost(*fit.data, penalty, steps, LOOSE * len(fit.time), fit.coef, fit.scores)
        return fit

    def _train(self, design: Design) -> WithHeldOut:
        if not 0 < self.step_size < 1:
            raise InputError(f"step_size must be between 0 and 1, not {self.step_size}.")
        free = free_terms(design)
        most = 0 if free.all() else _MOST_STEPS
        counts = [*range(0, most + 1, _STRIDE)] if self.n_steps is None else [self.n_steps]

        def walk(kept: Indices) -> Iterator[Floats]:
            fit = SparseFit(design, free, kept)
            return (self.advance(fit, int(n)).all_scores() for n in np.diff(counts, prepend=0))

        stop = best_stop(design, walk, self.cv)
        fit = self.advance(SparseFit(design, free, np.arange(len(design.rows))), counts[stop.index])
        return WithHeldOut(fit.rule(), stop.held_out, {"n_steps": counts[stop.index]})
