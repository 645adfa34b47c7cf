"""Enrichment against R's scores and GSEApy's speed, and the time and memory of `correlate`."""

import json
import tracemalloc
from functools import partial

import gseapy
import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import moltwin as mt
from benchmarks.common import DATA, cpu_seconds, seeded_parser, show, timed
from moltwin.enrichment.gsea import gsea
from moltwin.enrichment.overlap import over_representation

ONE = mt.Runner(1)
PERMUTATIONS = 1000


def against_r():
    folder = DATA / "reference"
    expression = np.log2(pd.read_csv(folder / "golub_expression.csv", index_col=0).T)
    is_all = (pd.read_csv(folder / "golub_samples.csv")["diagnosis"] == "ALL").to_numpy()
    cases = json.loads((folder / "gsea.json").read_text())["cases"]
    found = gsea(expression, is_all, {case["name"]: case["probes"] for case in cases})
    scores = found.set_index("gene_set")["es"]
    gap = max(abs(scores[case["name"]] - case["weight1"]["es"]) for case in cases)
    print(f"Largest difference from R's enrichment scores: {gap:.1g} (target: they match)")


def jobs_of(seed):
    """Each analysis as two calls: ours, and GSEApy's."""
    rng = np.random.default_rng(seed)
    hallmark = mt.read_gmt(DATA / "genesets" / "h.all.v7.0.symbols.gmt")
    reactome = mt.read_gmt(DATA / "genesets" / "ReactomePathways.gmt")
    named = sorted(
        {g for sets in (hallmark, reactome) for s in sets.values() for g in s if g.isupper()}
    )
    genes = named + [f"G{k}" for k in range(20_000 - len(named))]
    table, group = pd.DataFrame(rng.normal(size=(100, 20_000)), columns=genes), np.arange(100) < 50
    table = table.add_prefix("P", axis=0)
    table.loc[group, table.columns.isin(hallmark["HALLMARK_HYPOXIA"])] += 0.3
    ranking = (table[group].mean() - table[~group].mean()).sort_values(ascending=False)
    peer = {"permutation_num": PERMUTATIONS, "threads": 1, "seed": seed, "no_plot": True}
    labels, listed = ["a" if inside else "b" for inside in group], list(ranking.index[:300])
    # GSEApy takes minutes to shuffle patients for all of Reactome.
    part = dict(sorted(reactome.items())[::10])
    jobs = {}
    for name, sets in {"Hallmark": hallmark, "a tenth of Reactome": part}.items():
        jobs[f"GSEA, 20,000 x 100, {name}"] = (
            partial(gsea, table, group, sets, seed=seed, runner=ONE),
            partial(gseapy.gsea, table.T, sets, labels, **peer),
        )
        jobs[f"Preranked, {name}"] = (
            lambda sets=sets: (
                mt.enrich(ranking=ranking, gene_sets=sets, seed=seed, runner=ONE).table
            ),
            partial(gseapy.prerank, ranking, sets, **peer),
        )
    jobs["Over-representation, Reactome"] = (
        partial(over_representation, listed, genes, reactome),
        partial(gseapy.enrich, listed, reactome, background=genes, no_plot=True),
    )
    return jobs


def race(seed):
    own, other = jobs_of(seed)["Preranked, Hallmark"]
    own()  # loads the kernels
    return cpu_seconds(own), cpu_seconds(other)


def against_gseapy(seed):
    rows = {}
    for name, (own, other) in jobs_of(seed).items():
        (found, ours), (theirs, peers) = timed(own), timed(other)
        if peers < 1:  # too short to time once
            ours, peers = (np.median([cpu_seconds(job) for _ in range(7)]) for job in (own, other))
        rows[name] = [f"{ours:.3f}", f"{peers:.3f}", f"{peers / ours:.1f}", "2", ""]
        if "nes" in found:
            nes = theirs.res2d.set_index("Term")["NES"].astype(float)
            rows[name][-1] = f"{found.set_index('gene_set')['nes'].corr(nes):.4f}"
    columns = ["CPU s", "GSEApy", "Times faster", "Target", "Correlation of NES"]
    show("Enrichment", pd.DataFrame(rows, columns).T.rename_axis("Analysis"))


def correlations(seed):
    rng, rows = np.random.default_rng(seed), {}
    for images, genes in ((800, 20_000), (8000, 20_000), (800, 200_000)):
        image, rna = rng.normal(size=(150, images)), rng.normal(size=(150, genes))
        rna[:, :200] += image[:, :1]
        tables = {"pathology": pd.DataFrame(image), "rna": pd.DataFrame(rna)}
        cohort = mt.Cohort(
            None, {k: t.add_prefix("f").add_prefix("P", axis=0) for k, t in tables.items()}
        )
        tracemalloc.start()
        result, seconds = timed(partial(mt.correlate, cohort, *tables, runner=ONE))
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        sizes = (f"{size / 1e6:.0f}" for size in (peak, image.nbytes + rna.nbytes))
        rows[f"{images:,} x {genes:,}"] = [f"{seconds:.1f}", *sizes, result.n_discoveries]
    columns = ["CPU s", "Peak MB", "Input MB", "Pairs found, of 200 planted"]
    show("Correlation in 150 patients", pd.DataFrame(rows, columns).T.rename_axis("Features"))


if __name__ == "__main__":
    seed = seeded_parser(__doc__).parse_args().seed
    with threadpool_limits(1):
        against_r()
        against_gseapy(seed)
        correlations(seed)
