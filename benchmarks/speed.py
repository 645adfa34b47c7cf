"""CPU time of `search --paper --no-nested` against the same seven scikit-learn pipelines.

    python -m benchmarks.speed [--size paper|patients|features] [--seed N]

Both sides run the same random sample of combinations and leave-one-out folds, on one thread. Our
time includes preparing each fold, spread over the fold's 1,023 combinations; the twins are handed
prepared features. No patient lacks an assay, so every fit is at full size. At the paper's size,
the search also runs all combinations of a few folds, which counts its workers and its bookkeeping.
"""

import argparse
import os
import time
import warnings
from collections import Counter
from contextlib import contextmanager

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import moltwin as mt
from benchmarks.common import show
from benchmarks.twins import PAPER_MODELS, twin_scores
from moltwin.cohort import define_study
from moltwin.models import MODELS
from moltwin.prognosis.grid import Assessment, Grid, Request
from moltwin.prognosis.problem import Fold, Problem
from moltwin.prognosis.selection import Space

# Patients, features, and how many (combination, fold) pairs to time.
SIZES = {"paper": (74, 6363, 20), "patients": (750, 6363, 2), "features": (74, 60_000, 4)}
WHOLE_FOLDS = 3


@contextmanager
def timed(totals, name, share=1.0):
    start = time.process_time()
    yield
    totals[name] += share * (time.process_time() - start)


def paper_problem(cohort):
    study = define_study(cohort, {"endpoint": "status"})
    problem = Problem.of(study, paper=True, complete_cases=True, seed=0)
    return problem, Space(tuple(study.analytes), PAPER_MODELS, "auc").first_round()


def sample(cohort, count, rng):
    """Mean CPU seconds per combination and fold, for each model on each side."""
    problem, combinations = paper_problem(cohort)
    analytes, everyone = combinations[-1], np.arange(len(problem))
    # One from each band of width, so that a small sample is not all narrow or all wide.
    combinations.sort(key=lambda names: sum(map(problem.width, names)))
    bands = np.array_split(np.arange(len(combinations)), count)
    ours, theirs = Counter(), Counter()
    for band in bands:
        combination, patient = combinations[rng.choice(band)], rng.integers(len(problem))
        train, test = np.delete(everyone, patient), everyone[[patient]]
        with timed(ours, "preparation", 1 / len(combinations)):
            fold = Fold(problem, analytes, train, test, str(patient))
            fold.matrix.codes()
            for block in range(len(analytes)):
                fold.matrix.block_gram(block)
        values, row = fold.matrix.values, np.array([len(train)])
        for name in PAPER_MODELS:
            # Alone, a model shares nothing; in the search, three share one L1 selection.
            with timed(ours, name):
                MODELS[name].build().train(fold.design(combination)).score(values, row)
        fold = Fold(problem, analytes, train, test, str(patient))
        fold.matrix.codes()
        design = fold.design(combination)
        for block in design.blocks:
            fold.matrix.block_gram(block)
        with timed(ours, "all seven"):
            for name in PAPER_MODELS:
                MODELS[name].build().train(design).score(values, row)
        features = values[design.columns].T.astype(float)
        for name in PAPER_MODELS:
            with timed(theirs, name):
                twin_scores(name, features[:-1], design.labels, features[-1:], 0)
    ours["all seven"] += ours.pop("preparation")
    theirs["all seven"] = theirs.total()
    return pd.DataFrame({"moltwin": ours, "scikit-learn": theirs}) / count


def whole_folds(cohort, rng):
    """CPU seconds per combination and fold when the search runs whole folds on all cores."""
    start = sum(os.times()[:4])
    problem, combinations = paper_problem(cohort)
    table = Assessment.of(problem, problem.plan("loo"))
    folds = rng.choice(len(problem), WHOLE_FOLDS, replace=False)
    requests = [Request(table.only(fold), combinations, PAPER_MODELS) for fold in folds]
    Grid(problem, mt.Runner()).compute(requests, "")
    return (sum(os.times()[:4]) - start) / (WHOLE_FOLDS * len(combinations))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", choices=SIZES, action="append")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    warm_up = mt.simulate(30, analytes="lipid").cohort
    mt.search(warm_up, paper=True, nested=False, cv="2x1")  # compiles the kernels
    for size in options.size or SIZES:
        patients, features, count = SIZES[size]
        cohort = mt.simulate(patients, features=features, missing=False, seed=options.seed).cohort
        with threadpool_limits(1):
            table = sample(cohort, count, np.random.default_rng(options.seed))
        if size == "paper":
            seconds = whole_folds(cohort, np.random.default_rng(options.seed))
            table.loc["whole folds"] = seconds, table.loc["all seven", "scikit-learn"]
        table = (1000 * table).assign(ratio=table["scikit-learn"] / table["moltwin"])
        title = f"CPU ms per combination and fold, {patients} patients x {features:,} features"
        show(title, table.round(1).rename_axis("model"))


if __name__ == "__main__":
    main()
