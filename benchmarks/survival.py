"""Held-out accuracy of every survival model and of scikit-survival's, on the same folds.

    python -m benchmarks.survival [--seed N] [--repeats 5] [--models a,b] [--cohorts a,b]

The default is run as a user runs it, by `fit` and `predict` on the raw tables. The other rows get
each fold's prepared features, and give their estimators' own curves. A whole run takes over an
hour of CPU time; with --checkpoints it can be stopped and resumed.
"""

from pathlib import Path

import numpy as np
import pandas as pd

import moltwin as mt
from benchmarks.common import seeded_parser, show
from benchmarks.survival_folds import COHORTS, DEFAULT, MONTHS, ROWS, load, predictions
from benchmarks.survival_peers import CLINICAL_COX
from moltwin.prognosis.grid import Assessment
from moltwin.stats.intervals import metric_interval
from moltwin.stats.slope import calibration_slope
from moltwin.tasks import Task


def scores(problem, assessment, table):
    held_out, judged = assessment.held_out, problem.times.grid[-1] >= MONTHS
    # The slope is that of the survival curves, so it means the same for a forest as for Cox.
    survival = table[:, int(problem.times.horizon)].clip(1e-4, 1 - 1e-4)
    return {
        "C": metric_interval("c_index", table[:, 0], held_out).estimate,
        "IBS": metric_interval(
            "ibs", table[:, 1:][:, judged], held_out.over(MONTHS[judged])
        ).estimate,
        "slope": calibration_slope(np.log(-np.log(survival)), held_out).estimate,
    }


def main():
    parser = seeded_parser(__doc__)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--models", type=lambda text: text.split(","), default=ROWS)
    parser.add_argument("--cohorts", type=lambda text: text.split(","), default=COHORTS)
    parser.add_argument("--checkpoints", type=Path)
    parser.add_argument("--jobs", type=int)
    options = parser.parse_args()
    runner = mt.Runner(options.jobs, mt.TerminalProgress(), options.checkpoints)
    rows, measured = list(dict.fromkeys([*options.models, CLINICAL_COX])), {}
    for name in options.cohorts:
        problem = load(name, options.seed)[2]
        assessment = Assessment.of(problem, problem.plan(f"5x{options.repeats}"))
        tasks = [
            Task(f"{options.seed}/{name}/{split.name}/{row}", (name, split, row), 1000)
            for split in assessment.fits
            for row in rows
        ]
        tables = runner.map_resumable(predictions, options.seed, tasks, name)
        for place, row in enumerate(rows):
            table = np.concatenate(tables[place :: len(rows)])
            measured[row, name.removeprefix("tcga_")] = scores(problem, assessment, table)
    table = pd.DataFrame(measured).T
    means = table.groupby(level=0).mean().rename(columns={"C": "mean C"})
    summary = table["C"].unstack().join(means).sort_values("mean C", ascending=False)
    show(f"Harrell's C over 5x{options.repeats} folds", summary.round(4).rename_axis("model"))
    if DEFAULT in rows:
        show("The default in each cohort", table.loc[DEFAULT].round(3).rename_axis("cohort"))


if __name__ == "__main__":
    main()
