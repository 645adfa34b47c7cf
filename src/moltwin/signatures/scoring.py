"""Signatures against the outcome, the clinical baseline and random signatures."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from moltwin.arrays import Floats, Indices
from moltwin.cohort import Study, Survival
from moltwin.cohort.outcomes import EventOutcome
from moltwin.errors import InputError, some
from moltwin.markers.effects import MIN_EVENTS
from moltwin.markers.setting import left_out_notes
from moltwin.pathways.gene_sets import locate_genes
from moltwin.prognosis.seen import Seen
from moltwin.signatures import chance
from moltwin.signatures.association import associations
from moltwin.signatures.genes import Genes, scarce
from moltwin.signatures.result import NEW, SAME, UNKNOWN, Detail, SignatureScores
from moltwin.signatures.sets import Signed
from moltwin.stats.inference import LEVEL, q_values
from moltwin.stats.kaplan_meier import kaplan_meier
from moltwin.stats.log_rank import log_rank
from moltwin.tasks import Runner, Task

MOST_DETAILS = 3
LOW, HIGH = "Low score", "High score"

_POOR_COVERAGE = 0.5


def without_seen(study: Study, origins: list[Seen]) -> tuple[Study, str]:
    """Leave out the patients that a signature was derived from, if enough others remain."""
    found = [origin.find(study.cohort, study.outcome) for origin in origins]
    if not found:
        return study, UNKNOWN
    seen, namesakes = np.any(found, axis=0)
    notes = list(study.notes)
    if namesakes.any():
        notes.append(
            f"{namesakes.sum()} patients have ids that the signature was derived from, but other "
            "data, and count as new. If they are the same people, leave them out with --where."
        )
    study = replace(study, notes=notes)
    if not seen.any():
        return study, NEW
    rest: Any = study.narrowed(~seen, "were not used to derive the signature")
    if scarce(rest.outcome) < MIN_EVENTS:
        return study, SAME
    note = f"{seen.sum()} patients that the signature was derived from were left out."
    return replace(rest, notes=[*notes, note]), NEW


def _coverage(genes: Genes, signatures: dict[str, Signed]) -> pd.DataFrame:
    rows = [
        (name, gene, sign)
        for name, own in signatures.items()
        for sign, members in ((1, own.up), (-1, own.down))
        for gene in members
    ]
    table = pd.DataFrame(rows, columns=["signature", "gene", "sign"])
    columns = genes.study.cohort.analytes[genes.analyte].table.columns
    found = {gene: columns[at] for gene, at in locate_genes(set(table["gene"]), columns).items()}
    spelt = pd.Index([found.get(gene) for gene in table["gene"]], dtype=object)
    table["row"] = genes.names.get_indexer(spelt)
    reasons = np.where(spelt.isna(), "absent", "too sparse or constant")
    return table.assign(status=np.where(table["row"] >= 0, "used", reasons))


def score(
    genes: Genes,
    signatures: dict[str, Signed],
    patients_are: str,
    draws: int,
    seed: int,
    runner: Runner,
) -> SignatureScores:
    outcome, coverage = genes.outcome, _coverage(genes, signatures)
    used = coverage[coverage["row"] >= 0].groupby("signature", sort=False)
    members: dict[Any, Indices] = {name: rows["row"].to_numpy() for name, rows in used}
    if not members:
        raise InputError(
            f"{some(coverage['gene'].unique())}: no gene of the signature varies in "
            f"{genes.analyte}. Name another table with --analyte."
        )
    sizes: dict[Any, tuple[int, int]] = {
        name: (int((rows["sign"] > 0).sum()), int((rows["sign"] < 0).sum())) for name, rows in used
    }
    scores = np.vstack(
        [chance.standard_scores(genes.values, members[n][None], sizes[n][0]) for n in members]
    )
    pool = chance.Pool(genes.values, outcome, genes.adjustment.terms.to_numpy(float), seed)
    shared = genes.shared([], (signatures, patients_are), random=draws, seed=seed)
    random_p = _random(pool, set(sizes.values()), draws, runner.for_run(shared["fingerprint"]))
    table = _effects(scores, pool).set_axis(pd.Index(list(members), name="signature"))
    table.insert(0, "claim", [signatures[name].claim for name in members])
    table.insert(1, "genes", coverage.groupby("signature").size())
    table.insert(2, "genes_used", used.size())
    for row, prefix in enumerate(("", "adjusted_")):
        own = [(random_p[sizes[n]][row], p) for n, p in table[f"{prefix}p_value"].items()]
        table[f"{prefix}random_as_strong"] = [chance.share_as_strong(*each) for each in own]
        table[f"{prefix}random_significant"] = [(each < LEVEL).mean() for each, _ in own]
    by_patient = pd.DataFrame(scores.T, outcome.patients, list(members))
    # A few signatures keep their order, so that the headline is not the luckiest of them.
    if len(table) > MOST_DETAILS:
        table = table.sort_values("p_value", kind="stable")
    shared["notes"] += _notes(genes, table, [name for name in signatures if name not in members])
    return SignatureScores(
        table=table,
        scores=by_patient,
        coverage=coverage.drop(columns="row"),
        details={
            name: _detail(by_patient[name].to_numpy(), outcome, random_p[sizes[name]])
            for name in table.index[:MOST_DETAILS]
        },
        adjusted_for=genes.adjustment.columns,
        patients_are=patients_are,
        **shared,
    )


def _random(
    pool: chance.Pool, sizes: set[tuple[int, int]], draws: int, runner: Runner
) -> dict[tuple[int, int], Floats]:
    starts = range(0, draws, chance.DRAWS_PER_TASK)
    cost = len(pool.covariates) * (1 + pool.covariates.shape[1]) / 50
    batches = [(*size, at, min(starts.step, draws - at)) for size in sorted(sizes) for at in starts]
    tasks = [Task(str(batch), batch, cost) for batch in batches]
    found = iter(
        runner.map_resumable(chance.random_p_values, pool, tasks, "Drawing random signatures")
    )
    return {size: np.hstack([next(found) for _ in starts]) for size in sorted(sizes)}


def _high(scores: Floats) -> Floats:
    """One above the median or, if most tie at the top, at it."""
    median = np.median(scores, axis=-1, keepdims=True)
    above = scores > median
    return np.where(above.any(axis=-1, keepdims=True), above, scores >= median).astype(float)


def _effects(scores: Floats, pool: chance.Pool) -> pd.DataFrame:
    outcome, high = pool.outcome, _high(scores)
    alone = associations(scores, outcome)
    adjusted = associations(scores, outcome, pool.covariates) if pool.covariates.size else alone
    halves = associations(high, outcome).add_prefix("halves_")
    if isinstance(outcome, Survival):
        tests = [log_rank(outcome.time, outcome.event, row).p_value for row in high]
        halves = halves.drop(columns="halves_p_value").assign(log_rank_p=tests)
    q = q_values(alone["p_value"].to_numpy())
    table = pd.concat([alone.assign(q_value=q), adjusted.add_prefix("adjusted_"), halves], axis=1)
    ratio = "hazard_ratio" if isinstance(outcome, Survival) else "odds_ratio"
    return table.rename(columns=lambda name: name.replace("ratio", ratio))


def _detail(scores: Floats, outcome: EventOutcome, random_p: Floats) -> Detail:
    half = np.where(_high(scores) == 1, HIGH, LOW)
    labels = pd.Series(outcome.labels).groupby(half)
    halves = pd.DataFrame({"patients": labels.count(), "events": labels.sum().astype(int)})[::-1]
    curves = {}
    if isinstance(outcome, Survival):
        time, event = outcome.time, outcome.event
        curves = {
            name: kaplan_meier(time[half == name], event[half == name]) for name in halves.index
        }
    return Detail(halves, curves, *random_p)


def _notes(genes: Genes, table: pd.DataFrame, unscored: list[str]) -> list[str]:
    cases: dict[str, Any] = {
        f"Not scored, with no usable gene in {genes.analyte}": unscored,
        "Scored from under half of the genes, so this is a weak test": table.index[
            table["genes_used"] < _POOR_COVERAGE * table["genes"]
        ],
        f"Random signatures share many genes with these, as {genes.analyte} has only "
        f"{len(genes.names)} to draw from": table.index[4 * table["genes_used"] > len(genes.names)],
    }
    notes = [f"{why}: {some(names)}." for why, names in cases.items() if len(names)]
    return notes + left_out_notes(genes.adjustment.left_out)
