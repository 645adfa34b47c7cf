"""How the default model carries to other hospitals and platforms.

Run `python -m benchmarks.transfer`. The defaults were chosen on the first two tables alone.
"""

import logging

import pandas as pd

import moltwin as mt
from benchmarks.common import DATA, seeded_parser, show
from moltwin.stats.discrimination import concordance

DEVELOPMENT = [
    f"pdac_{name}"
    for name in "icgc_au_array icgc_au_seq chen kirby ouh zhang winter collisson".split()  # noqa: SIM905
]
TARGETS = ["pdac_moffitt", "cptac_pdac", "tcga_paad"]


def c_index(model, cohort):
    predicted = model.predict(cohort, impute_absent=True)
    risk = predicted.loc[predicted["missing_analytes"] != "+".join(model.inputs), "risk"]
    clinical = cohort.clinical.loc[risk.index]
    interval = concordance(risk, clinical["os_months"], clinical["os_event"])
    return {
        "patients": len(risk),
        "C": interval.estimate,
        "low": interval.low,
        "high": interval.high,
    }


def show_cohorts(title, rows):
    table = pd.DataFrame(rows).T
    show(title, table.round(3).rename_axis("cohort"))
    print(f"\nMean C {table['C'].mean():.3f}, least {table['C'].min():.3f}")


def main():
    parser = seeded_parser(__doc__)
    parser.add_argument("--development-only", action="store_true")
    options = parser.parse_args()
    logging.disable(logging.WARNING)
    cohorts = {name: mt.read(DATA / "cohorts" / name) for name in DEVELOPMENT}

    def fit(names):
        pooled = mt.pool({name: cohorts[name] for name in names})
        return mt.fit(pooled, analytes="rna85", seed=options.seed)

    def apart(name):
        """The two ICGC cohorts share patients, so neither is trained on to score the other."""
        return [other for other in DEVELOPMENT if other[:9] != name[:9]]

    show_cohorts(
        "Leave one cohort out", {n: c_index(fit(apart(n)), cohorts[n]) for n in DEVELOPMENT}
    )
    largest = fit(DEVELOPMENT[:1])
    show_cohorts(
        f"From {DEVELOPMENT[0]}", {n: c_index(largest, cohorts[n]) for n in DEVELOPMENT[2:]}
    )
    if not options.development_only:
        puleo = mt.read(DATA / "cohorts" / "pdac_puleo")
        model = mt.fit(puleo, analytes="rna_subtype,rna_stroma", seed=options.seed)
        rows = {name: c_index(model, mt.read(DATA / "cohorts" / name)) for name in TARGETS}
        show_cohorts("From pdac_puleo (target: mean 0.60, none below 0.55)", rows)


if __name__ == "__main__":
    main()
