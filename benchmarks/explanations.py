"""Explanations against the shap package, and random signatures against a lifelines loop."""

import numpy as np
import pandas as pd
import shap
from lifelines import CoxPHFitter

import moltwin as mt
from benchmarks.common import cpu_seconds, seeded_parser, show, timed
from moltwin.explanations import shapley
from moltwin.explanations.walks import AVERAGE, walk_of
from moltwin.models.rules import no_effect

MODELS = ("fusion", "ridge_cox", "random_forest", "survival_forest", "cox_nnet", "deepprog")
MOST_EVALUATIONS = 60_000
SERIAL = mt.Runner(1)


def planted(patients, genes, seed):
    rng = np.random.default_rng(seed)
    ids = pd.Index([f"P{i}" for i in range(patients)], name="patient_id")
    risk, rna = rng.normal(size=patients), rng.normal(size=(patients, genes))
    rna[:, :10] += risk[:, None]
    death, contact = 24 * rng.exponential(np.exp(-risk)), rng.uniform(12, 72, patients)
    clinical = {
        "os_months": np.minimum(death, contact),
        "os_event": (death <= contact).astype(int),
        "age": rng.integers(40, 85, patients),
    }
    return mt.Cohort(pd.DataFrame(clinical, ids), {"rna": pd.DataFrame(rna, ids).add_prefix("g")})


def by_shap(rule, patient, pairs, seed):
    """Its model-agnostic explainer, with the same reference and this many pairs of orders."""

    def score(rows):
        return rule.score(np.array(rows.T, np.float32, order="C"), np.arange(len(rows)))

    masker = shap.maskers.Independent(np.full((1, len(patient)), AVERAGE))
    explainer = shap.PermutationExplainer(score, masker, seed=seed)
    evaluations = pairs * (2 * len(patient) + 1)
    return explainer(patient[None], max_evals=evaluations, silent=True).values[0]


def explanations(name, cohort, seed):
    model = mt.fit(cohort, model=name, seed=seed, runner=SERIAL)
    mt.explain(model, cohort, patients="P0", runner=SERIAL)
    _, one = timed(lambda: mt.explain(model, cohort, patients="P1", runner=SERIAL).of("P1"))
    result, many = timed(mt.explain, model, cohort, patients=cohort.patients[:40], runner=SERIAL)
    gap = np.abs(result.base + result.analytes.sum(axis=1) - result.total).max()
    patient = model.features(cohort)[0][:, 1].copy()
    by_shap(no_effect(), patient[:3], 1, seed)  # compiles its kernels
    walk, owners = walk_of(model.rule), np.arange(len(patient))
    # shap gets as many orders as moltwin, which needs none for a sum, but no more than is bearable.
    pairs = 1 if result.method == "terms" else shapley.pairs_for(walk, walk.matters(patient).sum())
    pairs = int(min(pairs, max(2, MOST_EVALUATIONS // (2 * len(patient)))))
    theirs, peer = timed(by_shap, model.rule, patient, pairs, seed)
    row = {
        "model": name,
        "features": len(patient),
        "largest gap in the sum": f"{gap:.0e}",
        "one patient, ms": round(1e3 * one),
        "each of 40, ms": round(1e3 * many / 40, 1),
        "shap, ms": round(1e3 * peer),
        "times faster (target 2)": round(40 * peer / many, 1),
        "error": "exact",
        "shap's error": "",
    }
    if result.method != "terms":
        ours, *others = (shapley.shapley_values(walk, patient, owners, k) for k in range(21))
        truth = np.mean(others, axis=0)
        for key, found in (("error", ours), ("shap's error", theirs)):
            row[key] = f"{np.linalg.norm(found - truth) / np.linalg.norm(truth):.1%}"
    return row


def shap_race(seed):
    row = explanations("fusion", planted(150, 2000, seed), seed)
    return row["each of 40, ms"] / 1e3, row["shap, ms"] / 1e3


def signature_race(seed, patients=150, width=2000):
    """The loop is timed on a few signatures, and scaled."""
    cohort, draws, by_peer = planted(patients, width, seed), 1000, 15
    rna, rng = cohort.table("rna"), np.random.default_rng(seed)
    genes = list(rna.columns[:40])
    mt.score_signature(genes, cohort, random=20, runner=SERIAL)
    _, own = timed(mt.score_signature, genes, cohort, random=draws, seed=seed, runner=SERIAL)

    def loop():
        for _ in range(by_peer):
            data = cohort.clinical.assign(
                score=rna[rng.choice(rna.columns, 40, False)].mean(axis=1)
            )
            for own in (data.drop(columns="age"), data):
                CoxPHFitter().fit(own, "os_months", "os_event")

    return own, cpu_seconds(loop) * draws / by_peer


def random_signatures(seed, *shape):
    own, peer = signature_race(seed, *shape)
    return {
        "patients x genes": "{} x {}".format(*shape),
        "moltwin, s": round(own, 2),
        "lifelines, s": round(peer),
        "times faster (target 2)": round(peer / own),
    }


def main():
    seed = seeded_parser(__doc__).parse_args().seed
    rows = [
        explanations(name, planted(150, genes, seed), seed)
        for genes in (200, 2000)
        for name in MODELS
    ]
    title = "Explanations, in CPU time; errors are relative, against the mean of 20 other seeds"
    show(title, pd.DataFrame(rows).set_index("model"))
    rows = [random_signatures(seed, *shape) for shape in ((150, 2000), (1500, 20000))]
    title = "1,000 random signatures of 40 genes, with and without adjustment"
    show(title, pd.DataFrame(rows).set_index("patients x genes"))


if __name__ == "__main__":
    main()
