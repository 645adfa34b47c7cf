"""Subtypes: the right answers, transfer between platforms, and the speed of NMF."""

import json
import logging
import time

import numpy as np
import pandas as pd
from scipy.special import kl_div
from sklearn.decomposition import non_negative_factorization
from threadpoolctl import threadpool_limits

import moltwin as mt
from benchmarks import planted_subtypes as made
from benchmarks.common import DATA, seeded_parser, show
from moltwin.kernels.nmf import Factorisation, in_strips
from moltwin.subtyping.agreement import Agreement
from moltwin.subtyping.consensus import Consensus, together
from moltwin.subtyping.discovery import by_rank, discover, run_all
from moltwin.subtyping.partitions import Nmf
from moltwin.subtyping.profiles import Profiles
from moltwin.subtyping.settings import FEATURES, RANKS, Settings

REFERENCE = DATA / "reference"
RANK = 3


def golub(seed):
    table = pd.read_csv(REFERENCE / "golub_expression.csv", index_col=0).T
    samples = pd.read_csv(REFERENCE / "golub_samples.csv", index_col=0).fillna("")
    cases = json.loads((REFERENCE / "nmf_consensus.json").read_text())["cases"]
    as_given = Nmf.of(table.to_numpy(np.float32).T)
    ranks = [case["rank"] for case in cases]
    ours = by_rank(run_all(as_given, ranks, range(30), seed, mt.Runner(), ""), ranks, np.empty(0))
    rows = {
        f"Cophenetic correlation at rank {case['rank']}, values as given": (
            "{:.3f} ({:.3f} to {:.3f}) in R".format(
                case["cophenetic"], *case["cophenetic_bootstrap_95"]
            ),
            f"{ours[case['rank']].cophenetic:.3f}",
        )
        for case in cases
    }
    result = mt.subtypes(mt.Cohort(None, {"rna": table}), ranks="2-4", seed=seed)
    for rank, truth in ((2, samples["diagnosis"]), (3, samples["diagnosis"] + samples["cell"])):
        labels = pd.Series(result.discovery.labels(rank), table.index[result.discovery.clustered])
        right = Agreement.of(labels, truth).matched
        rows[f"Right at rank {rank}, by default"] = ("36 of 38", f"{right} of 38")
    rows["Rank chosen"] = ("2 or 3", result.k)
    show("Golub's leukaemias", pd.DataFrame(rows, ["target", "measured"]).T.rename_axis("measure"))


def simulated(seed, repeats=5):
    kinds = {
        "47, 45 and 8%, log2": (3, {}, lambda logs, _: logs),
        "as counts": (3, {}, made.as_counts),
        "as z-scores": (3, {}, lambda logs, _: (logs - logs.mean()) / logs.std()),
        "markers lowered": (3, {"shift": -2}, lambda logs, _: logs),
        "with a gradient": (3, {}, lambda logs, s: made.with_gradient(logs, 0.2, s)),
        "erratic genes": (3, {}, made.erratic),
        "with outliers": (3, {}, made.with_outliers),
        "five, one of 8%": (5, {"shares": (0.3, 0.25, 0.2, 0.17, 0.08)}, lambda logs, _: logs),
        "noise": (1, {"shares": (1,)}, lambda logs, _: logs),
        "noise as counts": (1, {"shares": (1,)}, made.as_counts),
        "a gradient alone": (1, {"shares": (1,)}, lambda logs, s: made.with_gradient(logs, 0.5, s)),
        "outliers alone": (1, {"shares": (1,)}, made.with_outliers),
    }
    settings, rows = Settings.of("nmf", RANKS, None, 10, FEATURES), {}
    for name, (k, options, change) in kinds.items():
        right, indices = 0, []
        for own in range(seed * repeats, (seed + 1) * repeats):
            logs, truth = made.planted(seed=own, **options)
            analyte = mt.Analyte(change(logs, own), "rna")
            profiles = {"rna": Profiles.of("rna", analyte, logs.index, FEATURES)}
            found = discover(profiles, settings, own, mt.Runner(), brief=True)
            labels = pd.Series(found.labels(found.choice.k), logs.index[found.clustered])
            right += found.choice.k == k
            indices.append(Agreement.of(labels, truth).adjusted_rand)
        rows[name] = (k, f"{right} of {repeats}", f"{np.mean(indices):.2f}")
    columns = ["true rank", "right rank", "adjusted Rand"]
    show("Planted subtypes", pd.DataFrame(rows, columns).T.rename_axis("cohort"))


def transfer(seed):
    names = ("pdac_puleo", "pdac_moffitt", "tcga_paad", "cptac_pdac")
    first, *others = (mt.read(DATA / "cohorts" / name) for name in names)
    replicate = dict(zip(names[1:], others, strict=True))
    result = mt.subtypes(
        first, "rna_subtype", labels="subtype_puleo", replicate=replicate, seed=seed
    )
    compared = [("published labels", result.known, result.description.survival[0], result)]
    compared += [("clustered again", r.again.agreement, r.survival, r) for r in result.replications]
    rows = [
        {
            "subtype sizes": ", ".join(map(str, own.sizes.values())),
            "compared with": against,
            "matched": f"{agreement.matched} of {agreement.patients}",
            "adjusted Rand": f"{agreement.adjusted_rand:.2f}",
            "median months": ", ".join(f"{m:.0f}" for m in survival.table["median"]).replace(
                "nan", "not reached"
            ),
            "log-rank p": f"{survival.log_rank.p_value:.2g}",
        }
        for against, agreement, survival, own in compared
    ]
    title = "Subtypes of pdac_puleo, on whose patients the rna_subtype genes were chosen"
    show(title, pd.DataFrame(rows, pd.Index(names, name="cohort")))


def both_sides(seed, genes, patients, runs, steps, rank=RANK):
    """Both times, and the ratio of the divergences, from the same starts and steps.

    scikit-learn runs in whichever precision is quicker.
    """
    rng = np.random.default_rng(seed)
    Nmf.of(np.ones((2, 2), np.float32)).run([2], seed)  # loads the kernels
    logs, _ = made.planted(
        (0.5, 0.25, 0.25), patients=patients, genes=genes, markers=genes // 20, seed=seed
    )
    values = (2**logs).to_numpy().T
    starts = [(rng.random((genes, rank)), rng.random((rank, patients))) for _ in range(runs)]

    begun = time.process_time()
    strips = in_strips(values.astype(np.float32))
    fits = [Factorisation(strips, w, h) for w, h in starts]
    for fit in fits:
        fit.advance(steps)
    Consensus.of(together(np.array([fit.clusters() for fit in fits])), rank)
    ours, theirs = time.process_time() - begun, np.inf

    for precision in (np.float64, np.float32):
        # Transposed, since scikit-learn updates its first factor first.
        matrix, begun = np.ascontiguousarray(values.T, precision), time.process_time()
        for w, h in starts:
            first, second = (np.array(part.T, precision, order="C") for part in (h, w))
            first, second, _ = non_negative_factorization(
                matrix, first, second, rank, init="custom", solver="mu",
                beta_loss="kullback-leibler", max_iter=steps, tol=0,
            )  # fmt: skip
        theirs = min(theirs, time.process_time() - begun)
    divergence, peer = (kl_div(values, v).sum() for v in (fit.w @ fit.h, (first @ second).T))
    return ours, theirs, divergence / peer


def race(seed):
    return both_sides(seed, 5000, 96, 2, 400)[:2]


def speed(seed):
    rows = {}
    for genes, patients, runs, steps in ((5000, 96, 5, 400), (20000, 500, 2, 40)):
        ours, theirs, divergences = both_sides(seed, genes, patients, runs, steps)
        rows[f"{genes:,} x {patients}"] = {
            "ms a step": f"{1000 * ours / runs / steps:.2f}",
            "scikit-learn": f"{1000 * theirs / runs / steps:.2f}",
            "ratio": f"{theirs / ours:.1f}",
            "target": 8,
            "ratio of divergences": f"{divergences:.5f}",
        }
    show(f"KL-NMF at rank {RANK}, CPU time", pd.DataFrame(rows).T.rename_axis("size"))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (golub, simulated, transfer, speed)}
    parser = seeded_parser(__doc__)
    parser.add_argument("--only", choices=parts)
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    with threadpool_limits(1):
        for part in [parts[arguments.only]] if arguments.only else parts.values():
            part(arguments.seed)
