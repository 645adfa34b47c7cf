"""The default estimator of benefit: its errors, regret, false claims, speed and memory.

python -m benchmarks.treatment [--seed N] [--only accuracy claims power averages memory]
"""

import resource
import sys
import time
import warnings

import numpy as np
import pandas as pd

import moltwin as mt
from benchmarks.common import DATA, seeded_parser, show, show_targets
from benchmarks.planted_trials import HORIZON, KINDS, SHAPES, planted
from moltwin.benefit import default, paper
from moltwin.benefit.trial import Trial
from moltwin.tasks import Runner, Task, derive_seed

SETTINGS = [(name, number) for name in ("acic2016", "ihdp") for number in range(1, 11)]
HELD_OUT = 0.2
PEERS = ("causal forest", "DR-learner")
CONSTANT_COHORTS = 200


def known_effects(name, number):
    """A trial and its patients' true benefits."""
    folder = DATA / "treatment" / name
    table = pd.read_csv(folder / "patients.csv", index_col=0)
    table = table.join(pd.read_csv(folder / "outcomes.csv", index_col=0))
    x = pd.get_dummies(table.filter(regex="^x")).to_numpy(float)
    arm = table["treatment" if name == "ihdp" else f"treatment_{number}"].to_numpy() == 1
    trial = Trial(x, arm, table[f"y_{number}"].to_numpy(float), "continuous", True, False)
    return trial, (table[f"mu1_{number}"] - table[f"mu0_{number}"]).to_numpy()


def peer(name, seed):
    """EconML with early-stopped boosted outcomes, a logistic propensity and five folds.

    The forest has 200 trees. The DR-learner's last stage is a forest of 100, with leaves of 10.
    """
    from econml.dml import CausalForestDML
    from econml.dr import DRLearner
    from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    outcome = HistGradientBoostingRegressor(
        max_iter=200, max_depth=4, min_samples_leaf=10, early_stopping=True, random_state=seed
    )
    arm = make_pipeline(StandardScaler(), LogisticRegression(C=0.1, max_iter=500))
    if name == "causal forest":
        return CausalForestDML(
            model_y=outcome, model_t=arm, discrete_treatment=True, n_estimators=200, cv=5,
            n_jobs=1, random_state=seed,
        )  # fmt: skip
    last = RandomForestRegressor(100, min_samples_leaf=10, max_features=0.33, random_state=seed)
    return DRLearner(
        model_regression=outcome, model_propensity=arm, model_final=last, min_propensity=0.05,
        cv=5, random_state=seed,
    )  # fmt: skip


def compare(seed, setting):
    """Each method's error, regret and CPU seconds on one setting's held-out patients."""
    default.learn(planted(seed, "continuous", 60)[0], seed)  # loads the kernels, untimed
    trial, truth = known_effects(*setting)
    test = np.random.default_rng(derive_seed(seed, *setting)).random(len(trial)) < HELD_OUT
    train, x, truth, rows = trial.take(~test), trial.x[test], truth[test], []
    for method in ("default", *PEERS, *paper.SCORERS):
        model = peer(method, seed) if method in PEERS else None
        start, covered = time.process_time(), np.nan
        if method == "default":
            rule = default.learn(train, seed, Runner(jobs=1))
            benefit, (low, high) = rule.benefit(x), rule.interval(x)
            covered = np.mean((low <= truth) & (truth <= high))
        elif model is not None:
            with warnings.catch_warnings(action="ignore"):
                benefit = model.fit(train.y, train.arm * 1, X=train.x).effect(x).ravel()
        else:
            benefit = paper.learn_scorer(method, train, seed).benefit(x)
        rows.append({
            "data": setting[0], "setting": setting[1], "method": method,
            "seconds": time.process_time() - start, "covered": covered,
            "pehe": np.sqrt(np.mean((benefit - truth) ** 2)),
            "regret": np.mean(np.abs(truth) * ((benefit > 0) != (truth > 0))),
        })  # fmt: skip
    return rows


def in_processes(function, seed, arguments):
    """Processes, so that each task's CPU time is its own."""
    tasks = [Task(str(argument), argument, cost=20_000) for argument in arguments]
    return Runner().map(function, seed, tasks, "Benchmark")


def accuracy(seed):
    table = pd.DataFrame([row for rows in in_processes(compare, seed, SETTINGS) for row in rows])
    errors = table.pivot(index=["data", "setting"], columns="method", values="pehe")
    errors = errors[["default", *PEERS]]
    errors["ratio"] = errors["default"] / errors[list(PEERS)].min(axis=1)
    show("Held-out root PEHE", errors.round(2))
    means = table.groupby(["data", "method"], sort=False)[["pehe", "regret", "seconds"]].mean()
    show("Means over settings", means.round(3))
    for name, ratios in errors["ratio"].groupby("data"):
        own = means.loc[name]
        yield f"{name}: root PEHE against the better peer's", "at most 0.9", f"{ratios.mean():.2f}"
        best = own.regret[list(paper.SCORERS)].min()
        yield (
            f"{name}: regret",
            f"at most {best:.4f}, the best scorer's",
            f"{own.regret['default']:.4f}",
        )
        speed = own.seconds[list(PEERS)].min() / own.seconds["default"]
        yield f"{name}: speed against the faster peer", "at least 2", f"{speed:.1f}"
        covered = table[table.data == name].covered.mean()
        yield f"{name}: benefits inside their interval", "about 95%", f"{covered:.0%}"


def constant_cohort(seed, number):
    rng = np.random.default_rng(derive_seed(seed, "constant", number))
    kind, confounded = KINDS[number % 3], number % 2 == 1
    trial, _ = planted(
        rng.integers(2**32), kind, rng.choice([250, 500, 1000]), rng.choice([6, 12, 24]),
        prognosis=rng.choice(SHAPES), strength=rng.choice([1, 2]), effect=rng.choice([0, 0.4, 1]),
        confounding=1.2 * confounded, share=rng.choice([0.5, 0.3]),
        scale=rng.choice(["ratio", "difference"]),
    )  # fmt: skip
    claimed = default.analyse(trial, seed, Runner(jobs=1)).heterogeneity.p_value < 0.05
    return {"outcome": kind, "confounded": confounded, "claimed": claimed}


def claims(seed):
    table = pd.DataFrame(in_processes(constant_cohort, seed, range(CONSTANT_COHORTS)))
    counts = table.groupby(["outcome", "confounded"]).claimed.agg(cohorts="size", claims="sum")
    show("Claims that a constant effect varies", counts)
    yield "False claims that the effect varies", "at most 8%", f"{table.claimed.mean():.1%}"


def varying_cohort(seed, number):
    """800 randomised patients and 30 covariates; the effect's standard deviation is 0.6."""
    kind, modifier = KINDS[number % 3], ("marker", "steps")[number % 2]
    trial, truth = planted(
        derive_seed(seed, "varying", number), kind, 1800, 30, modifier=modifier, varying=0.6
    )
    found = default.analyse(trial.take(np.arange(800)), seed, Runner(jobs=1))
    (low, high), truth = found.rule.interval(trial.x[800:]), truth[800:]
    return {
        "outcome": kind, "modifier": modifier, "found": found.heterogeneity.p_value < 0.05,
        "covered": np.mean((low <= truth) & (truth <= high)),
    }  # fmt: skip


def power(seed):
    table = pd.DataFrame(in_processes(varying_cohort, seed, range(60)))
    show("Planted modifiers", table.groupby(["outcome", "modifier"]).mean().round(2))
    yield "Planted modifiers found", "none", f"{table.found.mean():.0%}"
    yield "Planted benefits inside their interval", "about 95%", f"{table.covered.mean():.0%}"


def confounded_cohort(seed, number):
    """Whether each comparison's interval holds the mean benefit of the patients that it weighs."""
    rng, kind = np.random.default_rng(derive_seed(seed, "averages", number)), KINDS[number % 3]
    trial, truth = planted(
        rng.integers(2**32), kind, rng.choice([300, 600, 1500]), rng.choice([8, 24, 100]),
        prognosis=SHAPES[number // 3 % len(SHAPES)], strength=rng.choice([1, 2]),
        confounding=rng.choice([0.6, 1.2]), share=rng.choice([0.5, 0.3]),
    )  # fmt: skip
    table = pd.DataFrame(trial.x).add_prefix("x").assign(drug=trial.arm)
    if kind == "survival":
        table, asked = table.assign(os_months=trial.y, os_event=trial.event), {"horizon": HORIZON}
    else:
        better = "high" if trial.higher_is_better else "low"
        table, asked = table.assign(score=trial.y), {"outcome": "score", "better": better}
    cohort = mt.Cohort(table.rename_axis("patient_id"))
    found = mt.treatment(cohort, arm="drug", seed=seed, runner=Runner(jobs=1), **asked).evaluation
    weights = found.design.weights | {"doubly robust": found.design.inside}
    means = pd.Series({name: truth[own > 0].mean() for name, own in weights.items()})
    return means.between(found.effects["low"], found.effects["high"])


def averages(seed):
    covered = pd.DataFrame(in_processes(confounded_cohort, seed, range(180))).mean()
    for name, share in covered.drop("crude").items():
        yield f"Confounded cohorts: the {name} average covered", "about 95%", f"{share:.0%}"


def memory(seed):
    """The peak is the whole process's, so this runs first."""
    start = time.perf_counter()
    mt.treatment(
        mt.read(DATA / "treatment" / "ist" / "patients.csv"), arm="treatment",
        outcome="dead_or_dependent_6m", better="low", randomised=True, seed=seed,
        runner=Runner(jobs=1),
    )  # fmt: skip
    unit = 1 if sys.platform == "darwin" else 1024
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9
    yield "ist: peak memory", "under 2 GB", f"{peak:.2f} GB"
    yield "ist: seconds on one core", "none", f"{time.perf_counter() - start:.0f}"


def main():
    parts = {part.__name__: part for part in (memory, accuracy, claims, power, averages)}
    parser = seeded_parser(__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    options = parser.parse_args()
    rows = [row for name in parts if name in options.only for row in parts[name](options.seed)]
    show_targets("Targets", rows)


if __name__ == "__main__":
    main()
