"""A-STEP as published: agreement with R, and the full protocol's CPU time beside R's.

python -m benchmarks.treatment_paper [--seed N]
"""

import json
import resource

import numpy as np
import pandas as pd
from scipy.special import expit

from benchmarks.common import DATA, seeded_parser, show, timed
from moltwin.benefit import paper
from moltwin.benefit.lasso import fit_lasso
from moltwin.benefit.matching import match_nearest
from moltwin.benefit.paper.additive import Term, fit_additive
from moltwin.benefit.paper.sample import Sample
from moltwin.benefit.propensity import fit_propensity, inverse_weights
from moltwin.benefit.trial import Trial
from moltwin.tasks import Runner

REFERENCE = DATA / "reference"
R_LOSSES = {"sq": "squared", "logistic": "logistic", "poisson": "poisson", "cox": "cox"}
# CPU seconds for one fit by `personalized` at 1,000 x 34. Trees have no figure, so take the least.
R_LEAST = 0.04
R_SECONDS = np.array([0.093, 0.059, 0.14, 0.078, R_LEAST])


def matchit_cases():
    """For each of MatchIt's cases: R's answer, our pairs of rows, the patients and our logit."""
    patients = pd.read_csv(REFERENCE / "matchit_input.csv", index_col="patient_id")
    x, arm = patients.iloc[:, 1:].to_numpy(float), patients.treatment.to_numpy(bool)
    logit = fit_propensity(x, arm, ridge=0).predict(x)
    for case in json.loads((REFERENCE / "matchit.json").read_text())["cases"]:
        yield case, match_nearest(logit, arm, case["caliper_sd"], case["order"]), patients, logit


def scorer_agreement():
    """The largest error in each lasso's coefficients, and each additive score's correlation."""
    patients = pd.read_csv(REFERENCE / "personalized_input.csv")
    scores = pd.read_csv(REFERENCE / "personalized_scores.csv")
    x, arm = patients.filter(regex=r"^x\d").to_numpy(float), patients.treatment.to_numpy(bool)
    weights, sign = inverse_weights(patients.propensity.to_numpy(), arm), 2.0 * arm - 1
    y = patients.progression.to_numpy(float)
    errors, correlations = {}, {}
    for name, case in json.loads((REFERENCE / "personalized.json").read_text())["cases"].items():
        loss = R_LOSSES[name.split("_")[0]]
        if "coef" in case:
            fit = fit_lasso(
                x,
                patients.event.to_numpy() if loss == "cox" else y,
                weights,
                loss,
                penalty=case["lambda"] * 9 / 8,  # glmnet rescales its penalty factors
                multiplier=sign,
                time=patients.time.to_numpy() if loss == "cox" else None,
                standardise=False,
            ).fit
            errors[name] = np.abs(np.append(fit.intercept, fit.coef) - case["coef"]).max()
        else:
            sample = Sample(x, sign, y, weights, np.arange(len(y)), 1.0, True)
            score, _ = fit_additive([Term.of(column) for column in x.T], sample, loss)
            correlations[name] = np.corrcoef(score.predict(x), scores[name])[0, 1]
    return errors, correlations


def lung_like(n, seed, *, randomised=True, genes=28):
    """Age, five clinical markers and genes, two of which modify the effect. Gives the truth too."""
    rng = np.random.default_rng(seed)
    common = np.concatenate([[0.5, 0.7, 0.25, 0.4, 0.3], [0.35], rng.uniform(0.03, 0.3, genes - 1)])
    x = np.column_stack([rng.normal(65, 10, n).round(), rng.random((n, len(common))) < common])
    arm = rng.random(n) < (0.5 if randomised else expit(x[:, 5] - 0.3 - (x[:, 0] - 65) / 20))
    prognosis = -0.7 + (x[:, 0] - 65) / 25 + 0.8 * x[:, 5]
    effect = 0.4 - 0.8 * x[:, 4] - 0.8 * x[:, 6]
    y = rng.random(n) < expit(prognosis + np.where(arm, effect, -effect))
    truth = expit(prognosis - effect) - expit(prognosis + effect)
    return Trial(x, arm, y.astype(float), "binary", False, randomised), truth


def protocol(trial, seed, **options):
    return timed(paper.learn, trial, seed, runner=Runner(jobs=1), **options)


def main():
    seed = seeded_parser(__doc__).parse_args().seed

    same = [
        set(map(tuple, patients.index.to_numpy()[pairs]))
        == set(zip(case["treated"], case["control"], strict=True))
        for case, pairs, patients, _ in matchit_cases()
    ]
    errors, correlations = scorer_agreement()
    rows = {
        "MatchIt cases with the same pairs": (len(same), sum(same)),
        "Largest error in lasso coefficients": ("1e-5", f"{max(errors.values()):.0e}"),
        **{f"Correlation with {k}": ("0.95", f"{v:.3f}") for k, v in correlations.items()},
    }

    protocol(lung_like(100, seed, genes=2)[0], seed, repeats=1)  # compiles the kernels
    rule, seconds = protocol(lung_like(1000, seed)[0], seed)
    new, truth = lung_like(5000, seed + 1)
    low, high = rule.interval(new.x)
    # R's figures are for all 34 covariates and selection's fits have fewer, so the second ratio
    # charges every fit R's least, and only the fits of the paper's own 150 passes.
    published = min(rule.n_fits.sum(), len(paper.SCORERS) * (150 * 33 + 1))
    rows |= {
        "Full protocol, 1,000 x 34: fits, replicas included": ("", f"{rule.n_fits.sum():,}"),
        "... CPU seconds": ("", f"{seconds:.1f}"),
        "... share of R's time for those fits": (
            "0.1",
            f"{seconds / (rule.n_fits @ R_SECONDS):.3f}",
        ),
        "... at 0.04 s a fit, without replicas": ("0.1", f"{seconds / (published * R_LEAST):.3f}"),
        "... correlation with the true benefit": (
            "",
            f"{np.corrcoef(rule.benefit(new.x), truth)[0, 1]:.2f}",
        ),
        "... intervals that hold it": ("", f"{((low <= truth) & (truth <= high)).mean():.0%}"),
    }

    ist = pd.read_csv(DATA / "treatment" / "ist" / "patients.csv", index_col="patient_id")
    ist = ist.dropna(subset="dead_or_dependent_6m").drop(columns="dead_14d")
    arm, y = ist.pop("treatment").to_numpy(bool), ist.pop("dead_or_dependent_6m").to_numpy(float)
    x = pd.get_dummies(ist, drop_first=True, dtype=float)
    trial = Trial(x.fillna(x.median()).to_numpy(float), arm, y, "binary", False, True)
    _, seconds = protocol(trial, seed, repeats=1)  # memory does not grow with the repeats
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    rows["ist, one repeat: CPU seconds"] = ("", f"{seconds:.0f}")
    rows["... peak memory, GB"] = ("2", f"{peak:.2f}")
    table = pd.DataFrame.from_dict(rows, orient="index", columns=["Target", "Measured"])
    show("A-STEP as published", table.rename_axis("Check"))


if __name__ == "__main__":
    main()
