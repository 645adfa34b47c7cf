"""`treatment` from end to end: on real trials, and on cohorts whose effect is constant.

Run `python -m benchmarks.treatment_trials`. It prints the figures of the treatment tutorial.
"""

import logging
import resource
import time

import numpy as np
import pandas as pd

import moltwin as mt
from benchmarks.common import DATA, seeded_parser, show
from moltwin.report.treatment_verdict import treatment_verdict


def read(name):
    return mt.read(DATA / "treatment" / name)


def tell(title, result, *covariates):
    print(f"\n## {title}\n\n" + " ".join(treatment_verdict(result)))
    found = result.evaluation
    show("Average benefit", found.effects.round(2))
    print(f"\nWeighted risk reduction {found.following.reduction}; rank-weighted {found.area}")
    print(f"Hazard ratio for following {found.in_time.hazard_ratio}")
    show("Policies", found.policies.round(2))
    if covariates:
        rows = found.subgroups[found.subgroups["covariate"].isin(covariates)]
        show("Subgroups", rows.set_index("covariate").round(3))


def trials(seed):
    options = {"arm": "treatment", "seed": seed}
    for analytes in ("clinical,mutations", "clinical"):
        oak = mt.treatment(read("oak"), randomised=True, analytes=analytes, **options)
        tell(f"OAK, {analytes}: is PD-L1 a modifier?", oak, "pdl1_high", "pdl1_any")
        held = mt.validate(
            oak.model, read("poplar"), randomised=True, impute_absent=True, seed=seed
        )
        tell("That model in POPLAR", held)
    options["time_unit"] = "days"
    tell("GBSG: is ER a modifier?", mt.treatment(read("gbsg"), **options), "er")
    tell("Rotterdam: does harm turn into benefit?", mt.treatment(read("rotterdam"), **options))
    tell("The same, without the year", mt.treatment(read("rotterdam"), exclude="year", **options))


def constant_effects(seed, count):
    """With gaps in a covariate, so that every fold learns its own imputation."""
    rows = []
    for number in range(count):
        rng, confounded = np.random.default_rng([seed, number]), number % 2 == 1
        x = rng.normal(size=(400, 6))
        arm = rng.random(400) < 1 / (1 + np.exp(-confounded * (x[:, 0] - x[:, 1] / 2)))
        score = x[:, 0] + x[:, 1] ** 2 / 2 + 0.5 * arm + rng.normal(size=400)
        x[rng.random(400) < 0.1, 2] = np.nan
        table = pd.DataFrame(x).add_prefix("x").assign(drug=arm, score=score)
        result = mt.treatment(
            mt.Cohort(table.rename_axis("patient_id")),
            arm="drug",
            outcome="score",
            randomised=not confounded,
            seed=seed,
        )
        evidence = result.model.evidence
        rows.append(
            (confounded, evidence.varies, evidence.average.low < 0.5 < evidence.average.high)
        )
    table = pd.DataFrame(rows, columns=["confounded", "claims variation", "covers the average"])
    show(
        f"{count} constant effects (target: claims in at most 0.08)",
        table.groupby("confounded").mean(),
    )


def scale(seed):
    start = time.process_time()
    outcome = "dead_or_dependent_6m"
    mt.treatment(read("ist"), arm="treatment", outcome=outcome, randomised=True, seed=seed)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(f"ist: {time.process_time() - start:.0f} CPU s, {peak:.2f} GB (target: under 2)")


def main():
    parser = seeded_parser(__doc__)
    parser.add_argument("--cohorts", type=int, default=200, help="How many to simulate.")
    options = parser.parse_args()
    logging.disable(logging.WARNING)
    scale(options.seed)
    trials(options.seed)
    if options.cohorts:
        constant_effects(options.seed, options.cohorts)


if __name__ == "__main__":
    main()
