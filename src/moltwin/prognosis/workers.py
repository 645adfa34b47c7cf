"""As many folds at once as memory allows, with the other cores lent to those folds."""

from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from typing import TypeVar

from moltwin.prognosis.problem import Problem
from moltwin.tasks import Runner, strips
from moltwin.tasks.pools import available_cores

Argument = TypeVar("Argument")
Result = TypeVar("Result")

_BYTES_FOR_FOLDS = 3 << 30
_MOST_CORES_FOR_A_FOLD = 8  # each holds strips of its own, and a fold has little for more to do


def within_memory(problem: Problem, runner: Runner) -> tuple[Problem, Runner]:
    """A fold holds its matrix, the ranks of one analyte, and each analyte's Gram matrix."""
    n, widths = len(problem), [problem.width(name) or 1 for name in problem.present]
    fold = n * (4 * sum(widths) + 4 * max(widths) + 8 * sum(min(n, width) for width in widths))
    workers, cores = max(1, _BYTES_FOR_FOLDS // fold), runner.jobs or available_cores()
    if workers >= cores:
        return problem, runner
    each = min(cores // workers, _MOST_CORES_FOR_A_FOLD)
    return replace(problem, cores=each), replace(runner, jobs=workers)


def on_its_cores(
    task: Callable[[Problem, Argument], Result],
) -> Callable[[Problem, Argument], Result]:
    @wraps(task)
    def run(problem: Problem, argument: Argument) -> Result:
        with strips.lent(min(problem.cores, available_cores())):
            return task(problem, argument)

    return run
