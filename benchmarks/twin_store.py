"""The twin store: the page's time with 500 and 50,000 stored patients, and its intervals' honesty.

Every stored patient is in the reference cohort. Times are CPU seconds, and medians over patients.
"""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import moltwin as mt
from benchmarks.common import cpu_seconds, seeded_parser, show
from moltwin.report.twin import twin_page

PAGES = 15
SINCE, AHEAD = 6, 12


def speed(seed, sizes, features, folder):
    cohort = mt.simulate(max(sizes), features=features, seed=seed).cohort
    model = mt.fit(cohort.take(cohort.patients[:200]), runner=mt.Runner(jobs=1))
    stores, rows = {}, {}
    for size in sizes:
        store = stores[size] = mt.TwinStore(folder / str(size))
        part = cohort.take(cohort.patients[:size])
        rows[size] = {
            "import": cpu_seconds(store.import_cohort, part),
            "import again": cpu_seconds(store.import_cohort, part),
            "load a model": cpu_seconds(store.load_model, model),
            "MB": (store.workspace / "twins.sqlite").stat().st_size / 1e6,
        }
    jobs = {
        "page": lambda store, patient: twin_page(store.show(patient, month=SINCE)),
        "predict": lambda store, patient: store.predict(patient, month=SINCE),
        "add": lambda store, patient: store.add(patient, "age=70"),
        "search": lambda store, patient: store.patients(patient[-3:]),
    }
    jobs["page"](stores[sizes[0]], cohort.patients[0])  # compiles the template
    patients = cohort.patients[200 : 200 + PAGES]
    for name, job in jobs.items():
        times = np.array([[cpu_seconds(job, stores[size], p) for size in sizes] for p in patients])
        for size, own in zip(sizes, times.T, strict=True):
            rows[size][name] = np.median(own)
            rows[size].setdefault("first page", own[0])
    for size in sizes:
        rows[size]["erase"] = cpu_seconds(stores[size].erase, patients[0])
    table = pd.DataFrame(rows).T.rename_axis("patients")
    show(f"CPU seconds, with {features} features", table.round(3))
    ratio = table["page"].iloc[-1] / table["page"].iloc[0]
    print(f"\nThe page takes {ratio:.2f} times as long with more patients (target: 2 or less)")


def honesty(seed, cohorts, folder):
    """The truth is the mean true survival of the new patients with nearly the same risk."""
    covered, flagged = [], []
    for k in range(cohorts):
        analytes = ("rna", "clinical,rna,plasma_protein")[k % 2]
        drawn = mt.simulate(4150, features=300, analytes=analytes, missing=False, seed=seed + k)
        cohort, new = drawn.cohort, drawn.cohort.patients[150:]
        model = mt.fit(cohort.take(cohort.patients[:150]), runner=mt.Runner(jobs=1))
        risks = model.predict(cohort.take(new))["risk"]
        # The simulator's Weibull baseline.
        hazards = np.log(2) * (np.array([SINCE, SINCE + AHEAD]) / 32) ** 1.5
        alive = np.exp(-np.outer(np.exp(drawn.log_hazard[new]), hazards))
        store = mt.TwinStore(folder / f"honesty{k}")
        store.load_model(model)
        store.import_cohort(cohort.take(new[:20]), reference=False)
        for patient in new[:20]:
            (own,) = store.predict(patient, month=SINCE).predictions
            peers = alive[np.argsort(np.abs(risks - own.risk).to_numpy())[:150]].mean(axis=0)
            covered.append(own.headline.low <= peers[1] / peers[0] <= own.headline.high)
            flagged.append(bool(own.flags))
    print(f"\nThe 95% interval of conditional survival held the truth in {np.mean(covered):.1%}")
    print(f"Of patients like the training cohort, {np.mean(flagged):.1%} were flagged as unlike it")


def main():
    parser = seeded_parser(__doc__)
    parser.add_argument("--patients", type=int, default=50_000)
    parser.add_argument("--features", type=int, default=300)
    parser.add_argument("--cohorts", type=int, default=40)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        speed(options.seed, (500, options.patients), options.features, Path(folder))
        honesty(options.seed, options.cohorts, Path(folder))


if __name__ == "__main__":
    main()
