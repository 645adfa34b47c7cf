"""Panels of every size from one training set, and their scores for the patients held out of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from moltwin.arrays import Floats
from moltwin.cohort.resampling import Plan, Split
from moltwin.models.design import Memo
from moltwin.models.registry import DEFAULT_MODELS
from moltwin.models.rules import LinearRule, Rule, no_effect
from moltwin.panels.elimination import Elimination, Fit
from moltwin.panels.guide import ROUTES, Route, anchors_of, guide
from moltwin.panels.terms import Catalogue, Terms
from moltwin.prognosis.grid import Assessment
from moltwin.prognosis.problem import BASELINE, Combination, Fold
from moltwin.tasks import Runner, Task

_VALUES_PER_MILLISECOND = 10_000


class Trainer:
    """One fold, whose preparation, default models and terms serve all the panels asked of it."""

    def __init__(self, catalogue: Catalogue, plan: Plan | None = None, split: Split | None = None):
        problem, everyone = catalogue.problem, np.arange(len(catalogue.problem))
        train, test = (
            (plan.train(split), plan.test(split)) if plan and split else (everyone, everyone[:0])
        )
        self.catalogue, self._memo = catalogue, Memo()
        self.fold = Fold(problem, problem.readings, train, test, split.name if split else "final")
        self._held_out = len(train) + np.arange(len(test))
        self._model = problem.models[DEFAULT_MODELS[problem.kind]].build()

    def terms(self, route: Route) -> Terms:
        return self._memo.recall(
            route, lambda: Terms.of(self.catalogue, self.fold, route.quantiles)
        )

    def _default(self, analytes: Combination) -> Rule:
        def train() -> Rule:
            design = self.fold.design(analytes) if analytes else None
            return no_effect() if design is None else self._model.train(design)

        return self._memo.recall(analytes, train, limit=8)

    def default_scores(self, analytes: Combination) -> Floats:
        """From the default model on every feature of these analytes."""
        return self._default(analytes).score(self.fold.matrix.values, self._held_out)

    def fits(self, route: Route, analytes: Combination, sizes: Sequence[int]) -> list[Fit]:
        terms, catalogue = self.terms(route), self.catalogue
        blocks = [self.fold.blocks[name] for name in analytes]
        offered = np.flatnonzero(np.isin(terms.block, blocks) & ~catalogue.barred[terms.column])
        design = self.fold.design(analytes) if len(offered) else None
        if design is None or not design.labels.any():
            return [Fit(offered[:0], np.empty(0)) for _ in sizes]
        anchors = self._memo.recall(
            ("anchors", analytes), lambda: anchors_of(self._model, design, self._default(analytes))
        )
        features = terms.values[offered].take(design.rows, axis=1)
        forced, timed = (
            catalogue.forced[terms.column[offered]],
            catalogue.problem.kind == "survival",
        )
        plain = terms.plain[offered]
        led = guide(route, design, anchors, features, forced=forced, plain=plain, timed=timed)
        return Elimination(terms, offered, features, forced, led).fits(sizes)

    def scores(self, route: Route, fits: Sequence[Fit]) -> Floats:
        """Fits x held-out patients."""
        values = self.terms(route).values.take(self._held_out, axis=1)
        each = np.arange(values.shape[1])
        return np.array([LinearRule(fit.used, fit.coef, 0.0).score(values, each) for fit in fits])


def cost_of(catalogue: Catalogue) -> float:
    """Rough milliseconds for one training set."""
    return 20 + len(catalogue.columns) * len(catalogue.problem) / _VALUES_PER_MILLISECOND


def _score_split(
    catalogue: Catalogue, work: tuple[Plan, Split, tuple[int, ...], int]
) -> NDArray[Any]:
    """One record, so that it can be a checkpoint. `columns` are padded with -1."""
    plan, split, sizes, cap = work
    trainer, baseline = Trainer(catalogue, plan, split), BASELINE in catalogue.problem.readings
    scores, columns = [], np.full((len(ROUTES), sizes.index(cap) + 1, cap), -1, dtype=np.int32)
    for route, table in zip(ROUTES, columns, strict=True):
        fits = trainer.fits(route, catalogue.analytes, sizes)
        scores.append(trainer.scores(route, fits))
        for fit, row in zip(fits, table, strict=False):
            markers = np.unique(trainer.terms(route).column[fit.used])[:cap]
            row[: len(markers)] = markers
    parts: dict[str, NDArray[Any]] = {
        "panels": np.array(scores),
        "full": trainer.default_scores(catalogue.analytes),
        "clinical": trainer.default_scores((BASELINE,) * baseline),
        "columns": columns,
    }
    fields = [(name, part.dtype, part.shape) for name, part in parts.items()]
    return np.array(tuple(parts.values()), dtype=fields)


@dataclass(frozen=True, eq=False)
class Trials:
    """The panels from each training set of a nested cross-validation."""

    records: dict[Split, NDArray[Any]]

    @classmethod
    def run(
        cls,
        catalogue: Catalogue,
        assessments: Sequence[Assessment],
        sizes: tuple[int, ...],
        cap: int,
        runner: Runner,
    ) -> Self:
        plans = {split: own.plan for own in assessments for split in own.fits}
        tasks = [
            Task(s.name, (plan, s, sizes, cap), cost_of(catalogue)) for s, plan in plans.items()
        ]
        records = runner.map_resumable(_score_split, catalogue, tasks, "Eliminating")
        return cls(dict(zip(plans, records, strict=True)))

    def scores(self, assessment: Assessment, of: str = "panels") -> Floats:
        """Routes x sizes x held-out entries; or just the entries, `of` `full` or `clinical`."""
        pairs = zip(assessment.fits, assessment.picks, strict=True)
        return np.concatenate([self.records[s][of].take(picks, axis=-1) for s, picks in pairs], -1)

    def frequency(self, route: int, step: int, width: int) -> Floats:
        """The share of training sets whose panel, at this place on the curve, has each column."""
        chosen = np.concatenate(
            [record["columns"][route, step] for record in self.records.values()]
        )
        return np.bincount(chosen[chosen >= 0], minlength=width) / len(self.records)
