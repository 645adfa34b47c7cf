"""Which features and analytes the chosen models lean on."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from moltwin.arrays import Floats
from moltwin.cohort.resampling import Plan, Split
from moltwin.models.design import Design
from moltwin.models.rules import DetachedRule
from moltwin.models.survival.tuning import expected_events
from moltwin.prognosis.problem import Combination, Fold, Problem
from moltwin.prognosis.selection import Candidate
from moltwin.prognosis.workers import on_its_cores
from moltwin.tasks import Runner, Task
from moltwin.tasks.strips import by_strip

TOP_FEATURES = 20
TOP_MODELS = 15


def whole_cohort(problem: Problem, analytes: Combination) -> Fold:
    everyone = np.arange(len(problem))
    return Fold(problem, analytes, everyone, everyone[:0], "final")


def train(fold: Fold, candidate: Candidate) -> tuple[DetachedRule, Design] | None:
    design = fold.design(candidate.analytes)
    if design is None:
        return None
    return (fold.problem.models[candidate.model].build().train(design).detached(), design)


def _shares(rule: DetachedRule) -> Floats:
    return rule.importance / (rule.importance.sum() or 1.0)


@on_its_cores
def _in_one_fold(problem: Problem, argument: tuple[Plan, Split, Candidate]) -> pd.DataFrame:
    plan, split, candidate = argument
    rows = plan.train(split)
    fold = Fold(problem, candidate.analytes, rows, rows[:0], split.name)
    table = pd.DataFrame(columns=["analyte", "feature", "importance", "correlation", "top"])
    if (trained := train(fold, candidate)) is None:
        return table
    rule, design = trained
    # With no times, everyone is expected the same share of an event.
    outcome = design.labels - expected_events(
        np.zeros(len(design.rows)), design.time, design.labels
    )

    def correlate(part: slice) -> Floats:
        values = fold.matrix.values[rule.columns[part]].take(design.rows, axis=1)
        with np.errstate(invalid="ignore", divide="ignore"):
            return np.asarray(values @ outcome / (len(outcome) * values.std(1) * outcome.std()))

    correlation = np.concatenate(by_strip(correlate, (len(rule.columns), len(outcome))))
    analytes, features = np.empty((2, len(rule.columns)), dtype=object)
    for name, preparation in fold.preparations.items():
        inside, used = fold.locate(rule.columns, name)
        analytes[inside], features[inside] = name, preparation.detached(used).names
    shares = _shares(rule)
    top = pd.Series(shares).rank(ascending=False, method="first").to_numpy() <= TOP_FEATURES
    columns = analytes, features, shares, correlation, top
    return pd.DataFrame(dict(zip(table.columns, columns, strict=True)))[shares > 0]


def feature_importance(
    problem: Problem, plan: Plan, winner: Candidate, runner: Runner
) -> pd.DataFrame:
    """The winner's features over its folds, the most important first."""
    cost = problem.fold_cost(winner.analytes) + problem.cost([winner.model])
    tasks = [Task(s.name, (plan, s, winner), cost) for s in plan.splits]
    folds = runner.map(_in_one_fold, problem, tasks, "Ranking features")
    groups = pd.concat([f for f in folds if len(f)] or folds).groupby(["analyte", "feature"])
    table = pd.DataFrame(
        {
            "importance": groups["importance"].sum() / len(tasks),
            "chosen_in_folds": groups.size() / len(tasks),
            f"top_{TOP_FEATURES}_in_folds": groups["top"].sum() / len(tasks),
            "correlation": groups["correlation"].mean(),
        },
        dtype=float,
    )
    return table.sort_values("importance", ascending=False, kind="stable").reset_index()


def analyte_shares(fold: Fold, rule: DetachedRule) -> dict[str, float]:
    """Each analyte's part of the rule's importance."""
    shares = _shares(rule)
    return {name: shares[fold.locate(rule.columns, name)[0]].sum() for name in fold.preparations}


def top_models(
    results: pd.DataFrame, shares: Sequence[dict[str, float]], analytes: Combination
) -> pd.DataFrame:
    """The first rows of `results`, with a `share_` column for every analyte."""
    table = pd.DataFrame(shares, columns=analytes, dtype=float).fillna(0.0).add_prefix("share_")
    shown = ["analytes", "model", "auc", "accuracy", "ppv", "c_index", "uno_c"]
    return results.head(len(shares)).filter(shown).join(table)
