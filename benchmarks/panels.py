"""Whether panels find planted markers, keep the full model's accuracy, and come quickly.

python -m benchmarks.panels [--seed N] [--cohorts 20] [--parts planted,noise,tcga,speed]
"""

import logging
import warnings
from functools import partial

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

import moltwin as mt
from benchmarks.common import cpu_seconds, seeded_parser, show, show_targets, timed
from benchmarks.survival_folds import COHORTS, load
from moltwin.cohort.resampling import make_plan
from moltwin.panels.elimination import SINGLY
from moltwin.stats.discrimination import concordance
from tests.conftest import cohort_of
from tests.panels.planted import sparse_tables

PATIENTS, FEATURES, MARKERS, FRESH = 300, 5000, 10, 2000


def planted(seed, count):
    """Every other cohort has log expression levels, and so needs reference features."""
    rows = []
    for number in range(count):
        tables, markers = sparse_tables(PATIENTS + FRESH, FEATURES, MARKERS, 1.5, (seed, number))
        if number % 2:
            tables["rna"] += np.linspace(5, 12, FEATURES)
        known = cohort_of({name: table[:PATIENTS] for name, table in tables.items()})
        result = mt.panel(known, seed=seed)
        fresh = {name: table[PATIENTS:] for name, table in tables.items()}
        risk = result.model.predict(cohort_of(fresh))["risk"]
        narrow = {name: fresh[name][columns] for name, columns in result.model.needs.items()}
        outcome = fresh["clinical"]["os_months"], fresh["clinical"]["os_event"]
        rows.append(
            {
                "size": len(result.panel),
                "held": result.panel["feature"].isin(markers).sum(),
                "stated": result.corrected.estimate,
                "fresh": concordance(risk, *outcome).estimate,
                "same": result.model.predict(cohort_of(narrow))["risk"].equals(risk),
            }
        )
    table = pd.DataFrame(rows)
    error = table["stated"] - table["fresh"]
    return [
        ("Mean size", "at most 30", f"{table['size'].mean():.1f} (largest {table['size'].max()})"),
        ("Planted markers held", "at least 8 of 10", f"{table['held'].mean():.2f}"),
        (
            "Stated minus fresh C",
            "within 0.03",
            f"{error.mean():+.3f} (fresh {table['fresh'].mean():.3f}; "
            f"mean absolute {error.abs().mean():.3f})",
        ),
        ("Same risks from the panel's columns", "always", f"{table['same'].sum()} of {count}"),
    ]


def noise(seed, count):
    cohorts = [sparse_tables(150, 500, 0, seed=(seed, number))[0] for number in range(count)]
    results = [mt.panel(cohort_of(tables), cv="5x2", seed=seed) for tables in cohorts]
    mean = np.mean([result.corrected.estimate for result in results])
    none = sum(not result.found for result in results)
    return [("No panel on noise", "nearly always", f"{none} of {count} (mean C {mean:.3f})")]


def tcga(seed, _):
    rows = {}
    for name in COHORTS:
        result = mt.panel(load(name, seed)[0], seed=seed)
        rows[name.removeprefix("tcga_")] = {
            "columns": len(result.candidates),
            "panel": result.corrected.estimate,
            "full": result.full.metrics["c_index"].estimate,
            "clinical": result.performance.baselines["clinical"].metrics["c_index"].estimate,
        }
    table = pd.DataFrame(rows).T.rename_axis("cohort")
    show("Nested C in the same folds; the default cap is 50 columns", table.round(3))
    gap = (table["panel"] - table["full"]).mean()
    return [("TCGA panels minus the full model", "at least -0.015", f"{gap:+.4f}")]


def peer_curve(model, features, labels, train, test, sizes):
    """What RFECV does in one fold, at our sizes: by halves to 100 features, and then singly."""
    known, new = np.split(
        StandardScaler().fit(features[train]).transform(features)[[*train, *test]], [len(train)]
    )
    kept, scores = np.arange(features.shape[1]), []
    for size in sorted({*sizes, *range(1, SINGLY)}, reverse=True):
        kept = kept[:size]
        model.fit(known[:, kept], labels[train])
        if size in sizes and len(test):
            scores.append(roc_auc_score(labels[test], model.predict_proba(new[:, kept])[:, 1]))
        weights = abs(model.coef_[0]) if hasattr(model, "coef_") else model.feature_importances_
        kept = kept[np.argsort(-weights)]
    return scores


def race(seed, forest=False):
    """Nested 5x1: the peer has 20 inner training sets, 5 outer ones and the whole cohort.

    It is timed on one of each kind (the forest on the smallest alone), and scaled. Our time is
    that of all `panel`, with both routes, the full model and the intervals.
    """
    tables, _ = sparse_tables(PATIENTS, FEATURES, MARKERS, 1.5, seed)
    options = {"endpoint": "status", "cv": "5x1", "runner": mt.Runner(1)}
    mt.panel(cohort_of(sparse_tables(60, 150)[0]), **options)  # loads the kernels
    cohort = cohort_of(tables)
    result, own = timed(mt.panel, cohort, analytes="rna", **options)
    features, labels = tables["rna"].to_numpy(), tables["clinical"]["os_event"].to_numpy()
    folds, sizes = (
        make_plan("5x1", cohort.patients, labels, seed).assignment[0],
        result.curve["size"],
    )
    inner, outer, final = ((folds > f, folds == f) for f in (1, 0, -1))
    model, work = LogisticRegression(), [(20, inner), (5, outer), (1, final)]
    if forest:
        model, work = RandomForestClassifier(random_state=seed), [(26, inner)]
    curve = partial(cpu_seconds, peer_curve, model, features, labels)
    return own, sum(count * curve(*map(np.flatnonzero, split), set(sizes)) for count, split in work)


def speed(seed, _):
    rows = []
    for name, forest in (("the paper's 100-tree forest", True), ("logistic regression", False)):
        own, peer = race(seed, forest)
        measured = f"{peer / own:.1f} times ({own:.1f} s against {peer:.0f} s)"
        rows.append((f"Faster than nested RFE with {name}", "30 times", measured))
    return rows


PARTS = {part.__name__: part for part in (planted, noise, tcga, speed)}


def main():
    parser = seeded_parser(__doc__)
    parser.add_argument("--cohorts", type=int, default=20)
    parser.add_argument("--parts", type=lambda text: text.split(","), default=list(PARTS))
    options = parser.parse_args()
    logging.disable()
    warnings.simplefilter("ignore")
    for name in options.parts:
        with threadpool_limits(1):
            rows = PARTS[name](options.seed, options.cohorts)
        show_targets(name, rows)


if __name__ == "__main__":
    main()
