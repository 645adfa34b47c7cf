"""Whether the search found more than it finds when outcomes are shuffled."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from moltwin.arrays import Floats
from moltwin.prognosis.grid import Assessment, Grid
from moltwin.prognosis.problem import Problem
from moltwin.prognosis.selection import Selection, Space, explore
from moltwin.tasks import Runner, Task


@dataclass(frozen=True)
class PermutationTest:
    """The statistic is the winner's apparent score, so the null has the same winner's luck."""

    p_value: float
    null_scores: list[float]


def _best_when_shuffled(
    problem: Problem, argument: tuple[Space, str | pd.Series | None, int]
) -> Floats:
    space, cv, number = argument
    shuffled = problem.permuted(number)
    assessment = Assessment.of(shuffled, shuffled.plan(cv))
    selection = Selection(Grid(shuffled, Runner(jobs=1)), space, assessment)
    explore([selection], "")
    return np.array([selection.merits.max(initial=-np.inf)])


def permutation_test(
    observed: Selection, cv: str | pd.Series | None, count: int
) -> PermutationTest | None:
    if count == 0:
        return None
    grid, space = observed.grid, observed.space
    cost = (
        grid.problem.cost(space.models) * len(observed.combinations) * len(observed.assessment.fits)
    )
    tasks = [Task(f"permutation {number}", (space, cv, number), cost) for number in range(count)]
    null = np.concatenate(
        grid.runner.map_resumable(_best_when_shuffled, grid.problem, tasks, "Permuting")
    )
    as_good = int((null >= observed.merits.max()).sum())
    return PermutationTest((1 + as_good) / (1 + count), np.abs(null).tolist())
