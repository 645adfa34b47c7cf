"""Choosing good- and poor-prognosis genes, after Osipov et al. (Nat Cancer, 2024)."""

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from moltwin.arrays import Floats, Mask
from moltwin.cohort import Survival
from moltwin.cohort.outcomes import EventOutcome
from moltwin.enrichment.levels import outcome_scores
from moltwin.errors import InputError
from moltwin.models.registry import choose_models
from moltwin.prognosis.importance import train, whole_cohort
from moltwin.prognosis.locking import detached
from moltwin.prognosis.problem import Problem
from moltwin.prognosis.seen import Seen
from moltwin.prognosis.selection import Candidate
from moltwin.signatures.association import associations
from moltwin.signatures.genes import Genes
from moltwin.signatures.result import GOOD, POOR, Signature
from moltwin.stats.inference import LEVEL, q_values


def derive(genes: Genes, max_size: int, model: str | None, paper: bool, seed: int) -> Signature:
    outcome, values = genes.outcome, genes.values.astype(float)
    p_values = associations(values, outcome, ratios=False)["p_value"].to_numpy()
    q = q_values(p_values)
    passed = p_values <= LEVEL
    chosen = np.flatnonzero(passed & (_read_by(model, genes, paper, seed) if model else True))
    table = pd.DataFrame({"gene": genes.names[chosen], "p_value": p_values[chosen]}, chosen)
    table["q_value"] = q[chosen]
    table["pearson"], table["spearman"] = _correlations(values[chosen], outcome)
    table = table[table["pearson"] * table["spearman"] > 0]
    table.insert(1, "prognosis", np.where(table["pearson"] > 0, POOR, GOOD))
    table = table.sort_values("p_value", kind="stable").groupby("prognosis").head(max_size)
    effects = associations(values[table.index], outcome).drop(columns="p_value")
    ratio = "hazard_ratio" if isinstance(outcome, Survival) else "odds_ratio"
    table = table.reset_index(drop=True).join(effects.rename(columns={"ratio": ratio}))
    needs = {genes.analyte: list(table["gene"]) or list(genes.names[:max_size])}
    return Signature(
        table=table,
        passed=int(passed.sum()),
        expected=LEVEL * int(np.isfinite(p_values).sum()),
        discoveries=int((q < LEVEL).sum()),
        origin=Seen.of(genes.study.cohort, outcome, needs),
        **genes.shared([], "derive", max_size=max_size, model=model, paper=paper, seed=seed),
    )


def _correlations(values: Floats, outcome: EventOutcome) -> tuple[Floats, Floats]:
    """Of each gene, and of its ranks, with the event or, given times, with the excess of events."""
    if isinstance(outcome, Survival):
        excess, weights = outcome_scores(outcome), np.ones(values.shape[1])
    else:
        known = outcome.weights > 0
        excess, weights, values = outcome.labels[known], outcome.weights[known], values[:, known]

    def unit(rows: Floats) -> Floats:
        rows = (rows - (rows @ weights / weights.sum())[..., None]) * np.sqrt(weights)
        scaled: Floats = rows / np.linalg.norm(rows, axis=-1, keepdims=True)
        return scaled

    return unit(values) @ unit(excess), unit(rankdata(values, axis=1)) @ unit(rankdata(excess))


def _read_by(model: str, genes: Genes, paper: bool, seed: int) -> Mask:
    """The genes that this model leans on when it is trained on everyone."""
    problem = Problem.of(genes.study, paper=paper, complete_cases=False, seed=seed)
    names = choose_models(model, problem.kind)
    if len(names) > 1:
        raise InputError(f"--model {model!r} names several models. Name one.")
    fold = whole_cohort(problem, (genes.analyte,))
    trained = train(fold, Candidate((genes.analyte,), names[0]))
    assert trained is not None  # every patient has the analyte
    inputs, rule = detached(fold, trained[0])
    read = np.array([column for own in inputs.values() for column in own.columns], dtype=object)
    return genes.names.isin(read[rule.importance > 0])
