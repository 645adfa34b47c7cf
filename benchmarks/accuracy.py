"""Each model's held-out AUC beside its scikit-learn twin's, on the same features and folds.

python -m benchmarks.accuracy [--seed N] [--cache FOLDER]
"""

import warnings

import numpy as np
import pandas as pd
from joblib import Memory, Parallel, delayed
from sklearn.metrics import roc_auc_score

import moltwin as mt
from benchmarks.common import DATA, REAL_COHORTS, seeded_parser, show
from benchmarks.twins import TWINNED_MODELS, twin_scores
from moltwin.cohort import define_study
from moltwin.models import MODELS
from moltwin.models.registry import choose_models
from moltwin.prognosis.problem import Fold, Problem

CLASSIFIERS = choose_models("all", "binary")
COMBINATIONS_PER_COHORT = 3
SIMULATED_COHORTS = 40
FRESH_PATIENTS = 500
MAX_COLUMNS = 4000  # keeps the twins' running time within reason


def problem_of(cohort, endpoint, seed):
    study = define_study(cohort, {"endpoint": endpoint})
    return tuple(study.analytes), Problem.of(study, paper=True, complete_cases=False, seed=seed)


def random_combination(problem, analytes, rng):
    while True:
        chosen = tuple(name for name in analytes if rng.random() < 0.4)
        if chosen and sum(map(problem.width, chosen)) <= MAX_COLUMNS:
            return chosen


def cases(seed):
    """(source, case, problem, analytes, training patients, test patients)."""
    rng = np.random.default_rng(seed)
    for name, endpoint in REAL_COHORTS.items():
        analytes, problem = problem_of(mt.read(DATA / "cohorts" / name), endpoint, seed)
        plan = problem.plan(f"5x{COMBINATIONS_PER_COHORT}")
        chosen = [random_combination(problem, analytes, rng) for _ in plan.assignment]
        for split in plan.splits:
            case = f"{name}/{split.repeat}"
            yield "real", case, problem, chosen[split.repeat], plan.train(split), plan.test(split)
    for number in range(SIMULATED_COHORTS):
        n = (74, 74, 74, 200)[number % 4]
        cohort = mt.simulate(n + FRESH_PATIENTS, seed=int(rng.integers(2**31))).cohort
        analytes, problem = problem_of(cohort, "status", seed)
        chosen = {
            *random_combination(problem, analytes, rng),
            ("plasma_protein", "rna")[number % 3 == 0],
        }
        everyone = np.arange(len(problem))
        yield "simulated", str(number), problem, tuple(sorted(chosen)), everyone[:n], everyone[n:]


def prepared(source, case, problem, analytes, train, test):
    """Twins take no weights, so both sides use the labelled patients, unweighted."""
    test = test[np.isfinite(problem.labels[test])]
    fold = Fold(problem, analytes, train, test, case)
    design = fold.design(analytes)
    design.weights = np.ones(len(design.rows))
    return source, case, design, problem.labels[test]


def compare(source, case, design, labels, peer):
    warnings.simplefilter("ignore")
    values = design.matrix.values
    rows = np.arange(design.matrix.n_train, values.shape[1])
    train, test = values[:, design.rows].T.astype(float), values[:, rows].T.astype(float)
    records = []
    for name in CLASSIFIERS:
        ours = roc_auc_score(labels, MODELS[name].build().train(design).score(values, rows))
        theirs = np.nan
        if name in TWINNED_MODELS:
            theirs = roc_auc_score(labels, peer(name, train, design.labels, test, design.seed))
        records.append((source, case, name, ours, theirs))
    return records


def measure(seed, cache):
    peer = Memory(cache, verbose=0).cache(twin_scores)
    jobs = (delayed(compare)(*prepared(*case), peer) for case in cases(seed))
    records = [record for batch in Parallel(-1, max_nbytes=None)(jobs) for record in batch]
    folds = pd.DataFrame(records, columns=["source", "case", "model", "moltwin", "twin"])
    by_case = folds.groupby(["model", "source", "case"]).mean()
    return by_case.assign(difference=by_case["moltwin"] - by_case["twin"])


def main():
    parser = seeded_parser(__doc__)
    parser.add_argument("--cache", help="a folder that keeps the twins' scores between runs")
    options = parser.parse_args()
    by_case = measure(options.seed, options.cache)
    table = by_case.groupby("model").mean()
    table["standard error"] = by_case.groupby("model")["difference"].sem()
    table = table.join(by_case.groupby(["model", "source"])["difference"].mean().unstack())
    show("Mean held-out AUC", table.loc[list(CLASSIFIERS)].round(3))


if __name__ == "__main__":
    main()
