"""Whether the search found more than it finds when outcomes are shuffled."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from moltwin.prognosis.grid import Assessment, Grid
from moltwin.prognosis.selection import Selection, explore
from moltwin.tasks import Silent


@dataclass(frozen=True)
class PermutationTest:
    """The statistic is the winner's apparent score, so the null has the same winner's luck."""

    p_value: float
    null_scores: list[float]


def permutation_test(
    observed: Selection, cv: str | pd.Series, count: int
) -> PermutationTest | None:
    if count == 0:
        return None
    problem, runner = observed.grid.problem, observed.grid.runner
    quiet, null = replace(runner, progress=Silent()), []
    with runner.progress.stage("Permuting outcomes", count) as advance:
        for number in range(count):
            shuffled = problem.permuted(number)
            plan = shuffled.plan(cv)
            selection = Selection(
                Grid(shuffled, quiet), observed.space, Assessment.of(shuffled, plan)
            )
            explore([selection], "")
            null.append(float(selection.merits.max(initial=-np.inf)))
            advance(1)
    as_good = sum(value >= float(observed.merits.max()) for value in null)
    return PermutationTest((1 + as_good) / (1 + count), [abs(value) for value in null])
