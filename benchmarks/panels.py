"""Whether panels find planted markers, keep the full model's accuracy, and come quickly.

python -m benchmarks.panels [--seed N] [--cohorts 20] [--parts planted,noise,tcga,speed]
"""

import argparse
import logging
import time
import warnings

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import RFE
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

import moltwin as mt
from benchmarks.common import show
from benchmarks.survival_folds import COHORTS, load
from moltwin.stats.discrimination import concordance
from tests.conftest import cohort_of
from tests.panels.planted import sparse_tables

PATIENTS, FEATURES, MARKERS, FRESH = 300, 5000, 10, 2000


def planted(seed, count):
    rows = []
    for number in range(count):
        tables, markers = sparse_tables(PATIENTS + FRESH, FEATURES, MARKERS, 1.5, (seed, number))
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


def speed(seed, _):
    """The peer is timed on one training set and scaled to all 16 that a nested 5x1 needs."""
    tables, _ = sparse_tables(PATIENTS, FEATURES, MARKERS, 1.5, seed)
    options = {"endpoint": "status", "cv": "5x1", "runner": mt.Runner(1)}
    mt.panel(cohort_of(sparse_tables(60, 150)[0]), **options)  # loads the kernels
    start = time.process_time()
    result = mt.panel(cohort_of(tables), analytes="rna", **options)
    own = time.process_time() - start
    training = round(PATIENTS * (10 * 0.6 + 5 * 0.8 + 1) / 16)
    features, labels = tables["rna"].to_numpy(), tables["clinical"]["os_event"].to_numpy()
    sizes, rows = sorted(result.curve["size"], reverse=True), []
    peers = {
        "the paper's 100-tree forest": ("30 times", RandomForestClassifier(random_state=seed)),
        "logistic regression": ("none", LogisticRegression()),
    }
    for name, (target, model) in peers.items():
        start, kept = time.process_time(), features
        for size in sizes[1:]:  # as ours: by halves to 100 features, and then one at a time
            step = FEATURES if size >= 100 else 1
            rfe = RFE(model, n_features_to_select=size, step=step)
            rfe.fit(kept[:training], labels[:training]).predict_proba(kept[training:])
            kept = rfe.transform(kept)
        # Each stage's last fit is repeated as the next one's first, which one RFE would not do.
        fits = sum(size >= 100 for size in sizes) + 99
        peer = 16 * (time.process_time() - start) * fits / (fits + len(sizes) - 2)
        measured = f"{peer / own:.1f} times ({own:.1f} s against {peer:.0f} s)"
        rows.append((f"Faster than nested RFE with {name}", target, measured))
    return rows


PARTS = {part.__name__: part for part in (planted, noise, tcga, speed)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--cohorts", type=int, default=20)
    parser.add_argument("--parts", type=lambda text: text.split(","), default=list(PARTS))
    options = parser.parse_args()
    logging.disable()
    warnings.simplefilter("ignore")
    for name in options.parts:
        with threadpool_limits(1):
            rows = PARTS[name](options.seed, options.cohorts)
        show(name, pd.DataFrame(rows, columns=["what", "target", "measured"]).set_index("what"))


if __name__ == "__main__":
    main()
