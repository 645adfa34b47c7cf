"""Held-out scores for splits x combinations x models, computed on request and kept."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from moltwin.arrays import Floats, Indices
from moltwin.cohort import Binary, Horizon
from moltwin.cohort.resampling import Plan, Split
from moltwin.prognosis.problem import Combination, Fold, Problem
from moltwin.prognosis.workers import on_its_cores, within_memory
from moltwin.stats.metrics import HeldOut
from moltwin.tasks import Runner, Task, stop_if_cancelled

_TASK_MILLISECONDS = 8000
# A task must repay preparing the fold again.
_MIN_COMBINATIONS_PER_TASK, _MIN_FOLD_COSTS_PER_TASK = 32, 4


@dataclass(frozen=True, eq=False)
class Assessment:
    """One cross-validation: some fits, and the held-out patients on whom each is scored."""

    plan: Plan
    fits: list[Split]
    picks: list[Indices]  # positions among each fit's held-out patients
    held_out: HeldOut

    @classmethod
    def of(cls, problem: Problem, plan: Plan, within: Split | None = None) -> Self:
        """The plan's own cross-validation, or the inner one on the training set of `within`."""
        pairs = [(s, s) for s in plan.splits] if within is None else plan.inner(within)
        known = np.arange(len(problem)) if within is None else plan.train(within)
        outcome = problem.outcome.take(known)
        scored = [plan.test(split) for _, split in pairs]
        patients = np.concatenate(scored)
        among_known = np.searchsorted(known, patients)
        held_out = HeldOut(
            patients,
            np.repeat(np.arange(len(pairs)), [len(fold) for fold in scored]),
            outcome.labels[among_known],
            outcome.weights[among_known],
            1 / max(1, plan.n_folds - len(pairs[0][0].folds)),
            None if isinstance(outcome, Binary) else outcome.time[among_known],
            (outcome.months,) if isinstance(outcome, Horizon) else (),
        )
        fits = [fit for fit, _ in pairs]
        picks = [np.searchsorted(plan.test(f), s) for f, s in zip(fits, scored, strict=True)]
        return cls(plan, fits, picks, held_out if plan.ranks_within_folds else held_out.pooled())

    def only(self, fold: int) -> Self:
        """Just one fit, to read its scores."""
        return type(self)(self.plan, [self.fits[fold]], [self.picks[fold]], self.held_out)


@dataclass(frozen=True)
class Request:
    assessment: Assessment
    combinations: Sequence[Combination]
    models: tuple[str, ...]


@dataclass(frozen=True)
class _Batch:
    plan: Plan
    split: Split
    combinations: list[Combination]
    models: tuple[str, ...]


@on_its_cores
def _score_batch(problem: Problem, batch: _Batch) -> Floats:
    """Combinations x models x held-out patients, NaN for a patient who is not eligible."""
    train, test = batch.plan.train(batch.split), batch.plan.test(batch.split)
    scores = np.full((len(batch.combinations), len(batch.models), len(test)), np.nan)
    eligible = [np.flatnonzero(problem.eligible(c)[test]) for c in batch.combinations]
    needed = {a for c, e in zip(batch.combinations, eligible, strict=True) if len(e) for a in c}
    if not needed:
        return scores
    fold = Fold(problem, sorted(needed), train, test, batch.split.name)
    models = [problem.models[name].build() for name in batch.models]
    for combination, scored, table in zip(batch.combinations, eligible, scores, strict=True):
        design = fold.design(combination) if len(scored) else None
        if design is not None:
            for model, row in zip(models, table, strict=True):
                stop_if_cancelled()
                row[scored] = model.train(design).score(fold.matrix.values, len(train) + scored)
    return scores


class Grid:
    def __init__(self, problem: Problem, runner: Runner) -> None:
        self.problem, self.runner = within_memory(problem, runner)
        self._scores: dict[tuple[Split, tuple[str, ...]], dict[Combination, Floats]]
        self._scores = defaultdict(dict)

    def compute(self, requests: Iterable[Request], label: str) -> None:
        """Run, all together, whatever of these has not been run."""
        wanted: dict[tuple[Split, tuple[str, ...]], set[Combination]] = defaultdict(set)
        plans = {}
        for request in requests:
            plans[request.assessment.plan.name] = request.assessment.plan
            for split in request.assessment.fits:
                wanted[split, request.models].update(request.combinations)
        tasks = [
            task
            for (split, models), combinations in wanted.items()
            for task in self._tasks(
                plans[split.plan], split, combinations - self._scores[split, models].keys(), models
            )
        ]
        results = self.runner.map_resumable(_score_batch, self.problem, tasks, label)
        for task, scores in zip(tasks, results, strict=True):
            batch = task.argument
            self._scores[batch.split, batch.models].update(
                zip(batch.combinations, scores, strict=True)
            )

    def _tasks(
        self, plan: Plan, split: Split, combinations: set[Combination], models: tuple[str, ...]
    ) -> list[Task[_Batch]]:
        # Neighbours in this order differ in their narrowest analytes, and so share the most work.
        by_width = sorted(
            self.problem.present, key=lambda name: (self.problem.width(name) or 0, name)
        )
        bit = {name: 1 << place for place, name in enumerate(by_width)}
        ordered = sorted(combinations, key=lambda names: -sum(bit[name] for name in names))
        cost = self.problem.cost(models)
        shared = self.problem.fold_cost(set[str]().union(*combinations))
        length = max(_TASK_MILLISECONDS, _MIN_FOLD_COSTS_PER_TASK * shared)
        size = max(_MIN_COMBINATIONS_PER_TASK, int(length / cost))
        return [
            Task(
                f"{split.name}/{models}/{part}",
                _Batch(plan, split, part, models),
                shared + cost * len(part),
            )
            for part in (ordered[start : start + size] for start in range(0, len(ordered), size))
        ]

    def scores(self, request: Request) -> Floats:
        """A row for each combination and then each model; a column for each held-out entry."""
        assessment, parts = request.assessment, []
        for split, picks in zip(assessment.fits, assessment.picks, strict=True):
            stored = self._scores[split, request.models]
            parts.append(
                np.concatenate([stored[c] for c in request.combinations]).take(picks, axis=1)
            )
        return np.concatenate(parts, axis=1)
