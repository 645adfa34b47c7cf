"""`staging fit` against R's maxstat, on noise and planted signal, and against peer libraries.

Run as `python -m benchmarks.staging`.
"""

import json
import warnings

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import moltwin as mt
from benchmarks.common import DATA, cpu_seconds, seeded_parser, show_targets, timed
from moltwin.stats.cut_point import best_cut
from moltwin.stats.discrimination import concordance

ONE = mt.Runner(1)
FEATURES = ["lvi", "pni", "grade", "appearance"]


def resected(n, seed, lvi=0.0, grade=0.0):
    """Patients like the paper's. T and N matter, and morphology by the log hazard ratios given."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(index=pd.Index([f"P{k:05d}" for k in range(n)], name="patient_id"))
    table["size_mm"] = rng.lognormal(np.log(30), 0.4, n).round()
    table["nodes_positive"] = rng.negative_binomial(1.3, 0.3, n)
    table["lvi"], table["pni"] = (rng.binomial(1, share, n) for share in (0.35, 0.8))
    table["grade"] = rng.choice([1, 2, 3], n, p=[0.15, 0.55, 0.3])
    table["appearance"] = rng.choice([1, 2, 3], n, p=[0.1, 0.75, 0.15])
    t, nodes = categories(table)
    risk = 0.2 * t + 0.35 * nodes + lvi * table["lvi"] + grade * table["grade"]
    death = 26 * (rng.exponential(size=n) / np.exp(risk - risk.mean())) ** 0.75
    contact = rng.uniform(12, 72, n)
    table["os_months"] = np.minimum(death, contact).round(2)
    table["os_event"] = (death <= contact).astype(int)
    return table


def categories(table):
    return np.searchsorted([20, 40], table["size_mm"]), np.searchsorted(
        [0, 3], table.nodes_positive
    )


def fit(table, **options):
    return mt.fit_staging(mt.Cohort(table), runner=ONE, **options)


def agreement():
    gaps = []
    for case in json.loads((DATA / "reference" / "maxstat.json").read_text())["cases"]:
        table = pd.read_csv(DATA / "reference" / case["data"])
        found = best_cut(table[case["marker"]], table["time"], table["event"])
        ours = np.array([found.cut, found.statistic, found.lausen_1992, found.lausen_1994])
        theirs = [case["cutpoint"], case["statistic"], case["p"]["Lau92"], case["p"]["Lau94"]]
        gaps.append(np.abs(ours / theirs - 1).max())
    yield "Largest relative gap from R's maxstat", "under 1e-4", f"{max(gaps):.1g}"


def honesty(rng, repeats):
    draws = [(rng.normal(size=150), rng.exponential(size=150)) for _ in range(20 * repeats)]
    cuts = [best_cut(marker, months, rng.random(150) < 0.7) for marker, months in draws]
    for name, target in (("p_value", "5% at most"), ("uncorrected_p_value", "none")):
        share = np.mean([getattr(found, name) < 0.05 for found in cuts])
        yield f"Noise with a cut's {name} under 0.05", target, f"{share:.1%}"
    for what, n, effects, target in (
        ("Noise", 150, {}, "5% at most"),
        ("Noise", 1000, {}, "5% at most"),
        ("Planted signal", 1000, {"lvi": 0.6, "grade": 0.5}, "most"),
    ):
        fits = [fit(resected(n, rng.integers(2**32), **effects)) for _ in range(repeats)]
        share = np.mean([own.model.adds for own in fits])
        yield f"{what}, {n:,} patients: morphology is said to add", target, f"{share:.0%}"
        fresh = (resected(2000, rng.integers(2**32), **effects) for _ in fits)
        truth = [on_new_patients(own.model, new) for own, new in zip(fits, fresh, strict=True)]
        held, apparent = np.mean([(own.score().estimate, own.apparent) for own in fits], axis=0)
        measured = f"{held:.3f}, {np.mean(truth):.3f}, {apparent:.3f}"
        yield "... C held out, in new patients, and apparent", "first two alike", measured


def on_new_patients(model, table):
    stages = model.predict(mt.Cohort(table))["stage"].to_numpy(float)
    return concordance(stages, table["os_months"], table["os_event"]).estimate


def peer_stages(train, test):
    """The same steps with lifelines and statsmodels, ranking cells by their median survival."""
    import statsmodels.api as sm
    from lifelines import CoxPHFitter, KaplanMeierFitter
    from lifelines.statistics import logrank_test

    follow_up = ["os_months", "os_event"]

    def p_values(names):
        return CoxPHFitter().fit(train[[*names, *follow_up]], *follow_up).summary["p"]

    waiting, chosen = [name for name in FEATURES if p_values([name])[name] < 0.05], []
    while waiting:
        entry = pd.Series({name: p_values([*chosen, name])[name] for name in waiting})
        if entry.min() >= 0.05:
            break
        waiting.remove(entry.idxmin())
        stay = p_values([*chosen, entry.idxmin()])
        chosen = list(stay.index[stay <= 0.1])
    known = train[(train["os_event"] == 1) | (train["os_months"] >= 24)]
    died = (known["os_months"] < 24).astype(int)
    weights = np.exp(sm.Logit(died, sm.add_constant(known[chosen])).fit(disp=0).params[chosen])
    score = train[chosen] @ weights

    def cut_p(cut):
        low, high = train[score <= cut], train[score > cut]
        return logrank_test(low.os_months, high.os_months, low.os_event, high.os_event).p_value

    cut = min((c for c in score.unique() if 0.1 <= (score <= c).mean() <= 0.9), key=cut_p)

    def cells(table):
        t, nodes = categories(table)
        return 6 * t + 2 * nodes + (table[chosen] @ weights > cut)

    medians = {
        cell: KaplanMeierFitter().fit(own.os_months, own.os_event).median_survival_time_
        for cell, own in train.groupby(cells(train))
    }
    limits = np.quantile(cells(train).map(medians).clip(upper=999), [0.2, 0.4, 0.6, 0.8])
    return -np.searchsorted(limits, cells(test).map(medians).fillna(limits[1]))


def peer(table):
    """Five folds, three times, and all patients. It gives no intervals, AUCs or log-rank tests."""
    from lifelines.utils import concordance_index
    from sklearn.model_selection import RepeatedStratifiedKFold

    peer_stages(table, table)
    scores = []
    folds = RepeatedStratifiedKFold(n_splits=5, n_repeats=3, random_state=0)
    for train, test in folds.split(table, table["os_event"]):
        held = table.iloc[test]
        stages = peer_stages(table.iloc[train], held)
        scores.append(concordance_index(held["os_months"], -stages, held["os_event"]))
    return np.mean(scores)


def both_sides(seed):
    """Our result and its CPU seconds, then the peers'."""
    table = resected(1000, seed, lvi=0.6, grade=0.5)
    with warnings.catch_warnings(action="ignore"):
        fit(table), peer_stages(table, table)  # imports and compiles
        return timed(fit, table), timed(peer, table)


def race(seed):
    return [seconds for _, seconds in both_sides(seed)]


def speed(seed):
    (ours, seconds), (theirs, peer_seconds) = both_sides(seed)
    ratio = f"{peer_seconds / seconds:.0f} times ({seconds:.2f} s against {peer_seconds:.1f} s)"
    yield "Speed against lifelines and statsmodels, 1,000 patients", "2 times", ratio
    yield (
        "... held-out C, ours and theirs",
        "no lower",
        f"{ours.score().estimate:.3f}, {theirs:.3f}",
    )
    larger = cpu_seconds(fit, resected(10_000, seed, lvi=0.6, grade=0.5))
    yield (
        "Time at ten times the patients",
        "about 10 times at most",
        f"{larger / seconds:.1f} times",
    )


def real(seed):
    found = mt.fit_staging(mt.read(DATA / "cohorts" / "cptac_pdac"), seed=seed, runner=ONE)
    yield "cptac_pdac: features in Mor", "none set", ", ".join(found.model.features) or "none"
    yield "... held-out C", "none set", f"{found.score():.2f}"
    yield "... gain over AJCC 8", "none set", f"{found.gain():+.3f}"


def main():
    parser = seeded_parser(__doc__)
    parser.add_argument("--repeats", type=int, default=60, help="cohorts of each kind")
    options = parser.parse_args()
    rng = np.random.default_rng(options.seed)
    with threadpool_limits(1):
        rows = [*agreement(), *honesty(rng, options.repeats), *speed(options.seed)]
        rows += real(options.seed)
    show_targets("Staging", rows)


if __name__ == "__main__":
    main()
