"""Validation: its speed beside lifelines and scikit-survival, its intervals, and who it leaves out.

python -m benchmarks.validation [--seed N] [--repeats N]
"""

import logging
import warnings
from itertools import pairwise

import numpy as np
import pandas as pd
from lifelines import CoxPHFitter, KaplanMeierFitter
from sklearn.model_selection import RepeatedStratifiedKFold
from sksurv import metrics
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.util import Surv
from threadpoolctl import threadpool_limits

import moltwin as mt
from benchmarks.common import DATA, seeded_parser, show, timed
from moltwin.cohort import define_study
from moltwin.prognosis.seen import Seen

TRAINING, HORIZON = 300, 24
OVERLAPS = {
    ("tcga_paad_complete", "tcga_paad"): 81,
    ("pdac_icgc_au_seq", "pdac_icgc_au_array"): 89,
    ("pdac_moffitt", "pdac_chen"): 0,
}


def simulated(patients, seed):
    options = {"analytes": "clinical,rna", "signal": {"clinical": 0.4, "rna": 0.7}}
    return mt.simulate(patients, features=100, missing=False, seed=seed, **options).cohort


def peer_figures(table, cuts):
    """The same figures from given predictions, most of them without an interval."""
    outcome = Surv.from_arrays(table["os_event"], table["os_months"])
    follow_up, risk, chance = (
        table[["os_months", "os_event"]],
        table["risk"],
        1 - table["survival_24m"],
    )

    def died(rows):
        own = follow_up[rows]
        return 1 - KaplanMeierFitter().fit(*own.to_numpy().T).predict(HORIZON) if len(own) else 0

    def harrell(rows, scores):
        return metrics.concordance_index_censored(
            *(outcome[n][rows] for n in ("event", "time")), scores
        )[0]

    metrics.concordance_index_ipcw(outcome, outcome, risk, tau=table["os_months"].quantile(0.9))
    metrics.cumulative_dynamic_auc(outcome, outcome, risk, [12, 24, 36])
    metrics.brier_score(outcome, outcome, 1 - chance, [HORIZON])
    groups = pd.Series(np.searchsorted(cuts, risk), table.index)
    for terms in (risk, pd.get_dummies(groups, drop_first=True, dtype=float)):
        CoxPHFitter().fit(follow_up.join(terms), "os_months", "os_event")
    deciles = pd.qcut(chance, 10, labels=False)
    for rows in (*(groups == k for k in range(3)), *(deciles == k for k in range(10))):
        died(rows)
    for threshold in np.arange(100) / 100:
        died(chance >= threshold)
    clinical = pd.get_dummies(table[["stage", "margin", "age", "sex"]], dtype=float).to_numpy()
    folds = RepeatedStratifiedKFold(n_splits=5, n_repeats=2, random_state=0)
    for train, test in folds.split(clinical, outcome["event"]):
        fitted = CoxPHSurvivalAnalysis(alpha=1).fit(clinical[train], outcome[train])
        harrell(test, fitted.predict(clinical[test]))
    return harrell(slice(None), risk)


def model_and_others(seed):
    everyone = simulated(TRAINING + 8000, seed)
    model = mt.fit(everyone.take(everyone.patients[:TRAINING]), seed=seed)
    return model, everyone.take(everyone.patients[TRAINING:])


def both_sides(model, cohort, size):
    """Both times, and the difference in C."""
    new = cohort.take(cohort.patients[:size])
    result, own = timed(mt.validate, model, new, horizon=HORIZON, runner=mt.Runner(1))
    peer, theirs = timed(peer_figures, model.predict(new).join(new.clinical), model.training.cuts)
    return own, theirs, abs(result.score.estimate - peer)


def race(seed):
    model, cohort = model_and_others(seed)
    both_sides(model, cohort, 100)  # warms up
    return both_sides(model, cohort, 300)[:2]


def speed(model, cohort):
    rows = {}
    for size in (100, 300, 3000):  # the first only warms up
        own, theirs, difference = both_sides(model, cohort, size)
        rows[size] = own, theirs, theirs / own, "2", difference
    columns = ["moltwin", "peers", "ratio", "target", "difference in C"]
    table = pd.DataFrame.from_dict(rows, orient="index", columns=columns).astype(float)[1:]
    show(
        "CPU seconds, with prediction in moltwin's only",
        table.map("{:.3g}".format).rename_axis("patients"),
    )


def intervals(model, cohort, repeats, rng):
    outcomes = cohort.clinical
    risk = model.predict(cohort)["risk"]
    truth = metrics.concordance_index_censored(
        outcomes["os_event"] == 1, outcomes["os_months"], risk
    )[0]
    unused, rows = list(cohort.roles)[2:], {}
    for count, size in ((1, 100), (4, 50)):
        scores = []
        for _ in range(repeats):
            parts = rng.choice(cohort.patients, (count, size), replace=False)
            scores.append(mt.validate(model, [*map(cohort.take, parts)], exclude=unused).score)
        rows[f"{count} of {size} patients"] = {
            "bias in C": f"{np.mean([s.estimate for s in scores]) - truth:+.3f}",
            "covered": f"{np.mean([s.low <= truth <= s.high for s in scores]):.0%}",
            "target": "95%",
        }
    show(f"Intervals over {repeats} draws", pd.DataFrame(rows).T.rename_axis("cohorts"))


def count_seen(first, second, needs=None):
    one, other = define_study(first, {}), define_study(second, {})
    needs = needs or {name: list(analyte.table) for name, analyte in first.analytes.items()}
    return Seen.of(one.cohort, one.outcome, needs).find(other.cohort, other.outcome)[0].sum()


def overlaps(repeats, seed):
    rows = {}
    for pair, shared in OVERLAPS.items() if DATA.is_dir() else ():
        rows[" and ".join(pair)] = (
            count_seen(*(mt.read(DATA / "cohorts" / n) for n in pair)),
            shared,
        )
    strangers = [simulated(100, seed + n) for n in range(repeats + 1)]
    for name, needs in (("RNA", None), ("clinical", {"clinical": ["age", "sex", "stage"]})):
        wrong = sum(count_seen(a, b, needs) for a, b in pairwise(strangers))
        rows[f"{repeats} pairs of unrelated cohorts with the same ids, {name} model"] = wrong, 0
    table = pd.DataFrame.from_dict(rows, orient="index", columns=["left out", "target"])
    show("Patients seen in training", table.rename_axis("cohorts"))


def main():
    parser = seeded_parser(__doc__)
    parser.add_argument("--repeats", type=int, default=150)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    with threadpool_limits(1):
        model, new = model_and_others(options.seed)
        speed(model, new)
        intervals(model, new, options.repeats, np.random.default_rng(options.seed))
        overlaps(options.repeats, options.seed)


if __name__ == "__main__":
    main()
