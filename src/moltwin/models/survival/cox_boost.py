"""Componentwise Cox boosting."""

from collections.abc import Iterator
from typing import Self

import numpy as np

from moltwin.arrays import Floats, Indices, Mask
from moltwin.errors import InputError
from moltwin.kernels.cox_boost import boost
from moltwin.kernels.cox_path import newton
from moltwin.models.design import Design
from moltwin.models.survival.clinical import CLINICAL_PRECISION, free_terms
from moltwin.models.survival.descent import LOOSE, SparseCox, SparseFit, best_stop
from moltwin.models.survival.held_out import WithHeldOut
from moltwin.tasks import stop_if_cancelled

_STRIDE = 5
_MOST_STEPS = 500


class Boosting(SparseFit):
    """A fit that takes steps when asked, and refits the `free` terms after each."""

    def __init__(self, design: Design, free: Mask, positions: Indices, step_size: float) -> None:
        super().__init__(design, free, positions)
        values, columns, rows = self.data[:3]
        self._penalty = max(1.0, self.event.sum()) * (1 / step_size - 1)
        self._bounds = np.zeros(rows.max() + 1), np.where(free, 0.0, np.inf), np.zeros(len(free))
        self._free = np.flatnonzero(free)
        self._terms = values[columns[free]].take(rows, axis=1)
        self._refit()

    def advance(self, n_steps: int) -> Self:
        stop_if_cancelled()
        for steps in [1] * n_steps if len(self._free) else [n_steps]:
            boost(*self.data[:5], self._penalty, steps, *self._bounds, self.coef, self.scores)
            self._refit()
        return self

    def _refit(self) -> None:
        if p := len(self._free):
            n, own = len(self.time), self.coef[self._free]
            penalties = np.zeros(p), np.full(p, CLINICAL_PRECISION), 0.0
            state = own, self.scores, np.empty((4, n))
            newton(self._terms, self.time, self.event, *penalties, LOOSE * n, *state)
            self.coef[self._free] = own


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

    def _train(self, design: Design) -> WithHeldOut:
        if not 0 < self.step_size < 1:
            raise InputError(f"step_size must be between 0 and 1, not {self.step_size}.")
        free = free_terms(design)
        most = 0 if free.all() else _MOST_STEPS
        counts = [*range(0, most + 1, _STRIDE)] if self.n_steps is None else [self.n_steps]

        def walk(kept: Indices) -> Iterator[Floats]:
            fit = Boosting(design, free, kept, self.step_size)
            return (fit.advance(int(n)).all_scores() for n in np.diff(counts, prepend=0))

        stop = best_stop(design, walk, self.cv)
        fit = Boosting(design, free, np.arange(len(design.rows)), self.step_size)
        fit.advance(counts[stop.index])
        return WithHeldOut(fit.rule(), stop.held_out, {"n_steps": counts[stop.index]})
