"""Recursive elimination: ridge fits to the guide's score, on ever fewer terms."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from moltwin.arrays import Floats, Indices, Mask, Singles
from moltwin.kernels.panels import eliminate_singly
from moltwin.panels.guide import Guide
from moltwin.panels.terms import Terms
from moltwin.tasks import stop_if_cancelled

SINGLY = 100  # the size from which terms leave one at a time
_PENALTY = 0.3  # per patient
_SMALL_SIZES = (*range(1, 16), 17, 20, 23, 26, 30, 35, 40, 45, 50, 60, 80, SINGLY)


def panel_sizes(least: int, cap: int, total: int) -> tuple[int, ...]:
    """The sizes on the curve, rising. Above `SINGLY`, each has half the columns of the next."""
    doubling = (SINGLY * 2**power for power in range(1, total.bit_length()))
    sizes = {*_SMALL_SIZES, *doubling, least, cap, total}
    return tuple(sorted(size for size in sizes if max(1, least) <= size <= total))


@dataclass(frozen=True, eq=False)
class Fit:
    """Some terms, in rising order, and their coefficients."""

    used: Indices
    coef: Floats


@dataclass(frozen=True, eq=False)
class Elimination:
    """`features` are the `offered` terms, in the training patients. `forced` ones leave last."""

    terms: Terms
    offered: Indices
    features: Singles
    forced: Mask
    guide: Guide

    def fits(self, sizes: Sequence[int]) -> list[Fit]:
        """For each of the rising `sizes`. One too small for an analyte's references omits it."""
        overhead = self.terms.overhead[self.terms.block[self.offered]]
        room = np.array(sizes) - self.terms.sizes(self.offered[self.forced]).max(initial=0)
        paid = np.isin(self.terms.block[self.offered], self.terms.block[self.offered[self.forced]])
        affordable = {
            size: paid | (overhead < max(1, spare)) for size, spare in zip(sizes, room, strict=True)
        }
        fits: list[Fit] = []
        for _, alike in groupby(sizes, key=lambda size: affordable[size].sum()):
            wanted = list(alike)
            steps = sorted({*panel_sizes(SINGLY, SINGLY, len(self.offered))[:-1], *wanted})[::-1]
            path = self._path(np.flatnonzero(affordable[wanted[0]]), steps)
            by_size = dict(zip(steps, path, strict=True))
            fits += [by_size[size] for size in wanted]
        return fits

    def _path(self, kept: Indices, steps: list[int]) -> Iterator[Fit]:
        if not len(kept):
            yield from (Fit(kept, np.empty(0)) for _ in steps)
            return
        coef = self._ridge(kept)
        for size in (size for size in steps if size >= SINGLY):
            stop_if_cancelled()
            order = kept[np.argsort(-np.where(self.forced[kept], np.inf, abs(coef)), kind="stable")]
            within = self.terms.sizes(self.offered[order]) <= size
            if not within.all():
                kept = np.sort(order[within | self.forced[order]])
                coef = self._ridge(kept)
            yield Fit(self.offered[kept], coef)
        pool, features = self.offered[kept], self.features[kept].astype(float)
        inverse = np.linalg.inv(features @ features.T + self._penalty * np.eye(len(kept)))
        column = np.unique(self.terms.column[pool], return_inverse=True)[1]
        groups = column, self.terms.block[pool], self.terms.overhead
        order, fits = eliminate_singly(inverse, coef.copy(), self.forced[kept], *groups)
        sizes = self.terms.sizes(pool[order])
        for size in (size for size in steps if size < SINGLY):
            last = np.sort(order[sizes <= size])
            yield Fit(pool[last], fits[len(last) - 1, last] if len(last) else coef[:0])

    @cached_property
    def _target(self) -> Floats:
        used = np.flatnonzero(self.guide.effects)
        return self.guide.broad + self.guide.effects[used] @ self.features[used]

    @property
    def _penalty(self) -> float:
        return _PENALTY * len(self.guide.broad)

    def _ridge(self, kept: Indices) -> Floats:
        """Shrunk towards the guide's own effects, so that those are kept whole."""
        features = self.features if len(kept) == len(self.features) else self.features[kept]
        start = self.guide.effects[kept]
        rest = self._target - start.astype(np.float32) @ features
        dual = len(kept) > len(rest)
        system = (features.T @ features if dual else features @ features.T).astype(float)
        system[np.diag_indices(len(system))] += self._penalty
        factor = cho_factor(system, overwrite_a=True, check_finite=False)
        if dual:
            return start + features @ cho_solve(factor, rest).astype(np.float32)
        change: Floats = cho_solve(factor, features @ rest)
        return start + change
