"""Whether the corrected score is right, on cohorts of 74 patients whose truth is known.

python -m benchmarks.honesty [--endpoint survival|status] [--cohorts N] [--cv 5x3] [--seed N]
"""

import logging

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.metrics import roc_auc_score

import moltwin as mt
from benchmarks.common import seeded_parser, show
from moltwin.stats.absolute_risk import brier_score
from moltwin.stats.discrimination import concordance

PATIENTS, FRESH_PATIENTS = 74, 2000
ANALYTES = "clinical,plasma_protein,lipid,indel,fusion"
SIGNALS = {
    "noise": {},
    "moderate signal": {"plasma_protein": 1.0, "lipid": 0.6, "clinical": 0.4},
    "strong signal": {"plasma_protein": 2.0, "lipid": 1.2, "clinical": 0.8},
}


def true_scores(result, fresh):
    """The winner's ranking metric and Brier score on fresh patients."""
    time, event = fresh.clinical["os_months"], fresh.clinical["os_event"]
    if result.kind == "binary":
        risk = result.model.predict(fresh)["risk"]
        return roc_auc_score(event, risk), np.mean((risk - event) ** 2)
    horizon = [result.performance.over_time.horizon]
    predicted = result.model.predict(fresh, months=horizon)
    brier = brier_score(predicted.filter(like="survival"), time, event, horizon)
    return concordance(predicted["risk"], time, event).estimate, brier.iloc[0, 1]


def one_cohort(signal, seed, options):
    logging.disable(logging.WARNING)  # fresh patients lack analytes, as they should
    everyone = mt.simulate(
        PATIENTS + FRESH_PATIENTS, analytes=ANALYTES, signal=signal, seed=seed
    ).cohort
    cohort, fresh = (
        everyone.take(ids) for ids in np.split(everyone.patients.to_numpy(), [PATIENTS])
    )
    settings = {"endpoint": options.endpoint, "cv": options.cv, "seed": seed}
    result = mt.search(cohort, runner=mt.Runner(1), **settings)
    truth, brier = true_scores(result, fresh)
    truth = truth if signal else 0.5
    return {
        "apparent": result.apparent,
        "corrected": result.corrected.estimate,
        "true": truth,
        "interval covers the truth": result.corrected.low <= truth <= result.corrected.high,
        "interval width": result.corrected.high - result.corrected.low,
        "claims to beat the baselines": result.beats_baselines,
        "corrected Brier": result.performance.metrics["brier"].estimate,
        "true Brier": brier,
    }


def main():
    parser = seeded_parser(__doc__)
    parser.add_argument("--cohorts", type=int, default=200, help="of noise; half as many of signal")
    parser.add_argument("--endpoint", choices=["survival", "status"], default="survival")
    parser.add_argument("--cv")
    options = parser.parse_args()
    rng, means = np.random.default_rng(options.seed), {}
    for name, signal in SIGNALS.items():
        seeds = rng.integers(2**31, size=options.cohorts // (2 if signal else 1)).tolist()
        runs = pd.DataFrame(Parallel(-1)(delayed(one_cohort)(signal, s, options) for s in seeds))
        means[f"{name}, {len(seeds)} cohorts"] = {
            **runs.mean(),
            "standard error of the gap": (runs["corrected"] - runs["true"]).sem(),
        }
    show("Means over cohorts", pd.DataFrame(means).round(3).rename_axis(""))


if __name__ == "__main__":
    main()
