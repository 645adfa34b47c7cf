"""`enrich`: which gene sets stand out?"""

from pathlib import Path
from typing import Any, Unpack

import numpy as np
import pandas as pd

from moltwin.cohort import Cohort, Question
from moltwin.enrichment import gsea, overlap, subjects
from moltwin.enrichment.collections import gene_sets_of, label_of
from moltwin.enrichment.gene_lists import GeneList
from moltwin.enrichment.membership import MAX_SIZE, Membership
from moltwin.enrichment.model_genes import draws
from moltwin.enrichment.result import Enrichment
from moltwin.enrichment.subjects import Listed, Ranked
from moltwin.errors import InputError
from moltwin.pathways.gene_sets import GeneSets
from moltwin.prognosis.model import Model
from moltwin.prognosis.result import SearchResult
from moltwin.tasks import Runner, digest, fingerprint_of

_CURVES = 6
_MANY_TIES = 0.1
_OUTCOME = (
    "endpoint", "time", "event", "time_unit", "start", "date_order", "outcome", "positive",
    "landmark",
)  # fmt: skip
OPTIONS = (*_OUTCOME, "where")
# The options that each kind of input takes.
_TAKES = {
    "ranking": {"score", "permutations"},
    "genes": {"background", "cohort", "analyte", "where"},
    "model": {"background", "cohort", "analyte", "where", "top"},
    "cohort": {"analyte", "permutations", *OPTIONS},
}


def enrich(
    cohort: Cohort | None = None,
    *,
    gene_sets: GeneSets,
    ranking: str | Path | pd.Series | None = None,
    score: str | None = None,
    genes: GeneList | None = None,
    model: Model | SearchResult | None = None,
    top: int | None = None,
    background: GeneList | None = None,
    analyte: str | None = None,
    min_size: int | None = None,
    max_size: int = MAX_SIZE,
    permutations: int | None = None,
    seed: int = 0,
    runner: Runner | None = None,
    **question: Unpack[Question],
) -> Enrichment:
    """GSEA of a cohort's outcome or of a ranking; over-representation in a list or a model.

    Parameters
    ----------
    cohort
        Alone, its genes are ranked by the outcome in `question`; `outcome` with `positive` sets
        a group against the rest. With `genes` or `model` it gives the background.
    gene_sets
        A GMT file, a mapping, or a collection such as `hallmark`, which is downloaded.
    ranking, score
        A file or series of genes' scores, and the column that holds them.
    genes
        A file or list of genes.
    model, top
        A model or a search's result, and how many of its top genes to test; up to 50 by default.
    background
        A file or list of all the genes measured, in place of the cohort.
    analyte
        By default the one with most of the sets' genes, DNA aside; for a model, all of its own.
    min_size, max_size
        Of the sets tested, in measured genes. The least is 15 for GSEA, and otherwise 5.
    permutations
        Shuffles of the patients, or of a ranking's genes; 1,000 by default.
    """
    given = {
        "cohort": cohort, "ranking": ranking, "genes": genes, "model": model, "score": score,
        "top": top, "background": background, "analyte": analyte, "permutations": permutations,
        **question,
    }  # fmt: skip
    _require_one_input({name for name, value in given.items() if value is not None})
    sets = gene_sets_of(gene_sets)
    if cohort is not None:
        question = cohort.asked(question)
        cohort = cohort.where(question.get("where"))
    subject: Ranked | Listed
    if ranking is not None:
        subject = subjects.from_scores(ranking, score)
    elif genes is not None:
        subject = subjects.from_list(genes, background, cohort, sets, analyte)
    elif model is not None:
        subject = subjects.from_model(model, top, background, cohort, sets, analyte)
    else:
        assert cohort is not None
        subject = subjects.from_outcome(cohort, sets, analyte, question)

    settings: dict[str, Any] = {k: v for k, v in sorted(question.items()) if k in OPTIONS and v}
    if isinstance(subject, Ranked):
        least, names = gsea.MIN_SIZE, list(subject.ranking.scores.index)
        shuffles = gsea.PERMUTATIONS if permutations is None else permutations
        settings |= {"permutations": shuffles, "seed": seed}
    else:
        least, names = overlap.MIN_SIZE, sorted(set[str]().union(*subject.measured.values()))
    settings |= {"min_size": least if min_size is None else min_size, "max_size": max_size}
    tested = Membership.required(sets, names, settings["min_size"], max_size)
    hashes = subject.hashes | {"gene_sets": digest(sets)}
    runner = (runner or Runner()).for_run(fingerprint_of("enrich", settings, hashes))
    return Enrichment(
        subject=subject.subject,
        collection=label_of(gene_sets),
        sets_given=len(sets),
        settings=settings,
        input_hashes=hashes,
        fingerprint=runner.fingerprint,
        simulated=cohort is not None and cohort.simulated,
        **(
            _by_rank(subject, tested, settings, runner)
            if isinstance(subject, Ranked)
            else _by_overlap(subject, tested)
        ),
    )


def _require_one_input(given: set[str]) -> None:
    kind = next((name for name in _TAKES if name in given), None)
    if kind is None:
        raise InputError("Give a cohort, --ranking, --genes or --model.")
    if idle := given - _TAKES[kind] - {kind}:
        raise InputError(f"{_spelt(min(idle))} does not go with {_spelt(kind)}. Leave it out.")
    if given >= {"cohort", "background"}:
        raise InputError("The cohort and --background each give the genes measured. Give one.")


def _spelt(option: str) -> str:
    return "COHORT" if option == "cohort" else f"--{option.replace('_', '-')}"


def _by_rank(
    subject: Ranked, sets: Membership, settings: dict[str, Any], runner: Runner
) -> dict[str, Any]:
    ranking, notes = subject.ranking, list(subject.notes)
    table = gsea.score_sets(
        ranking, sets, permutations=settings["permutations"], seed=settings["seed"], runner=runner
    )
    if ranking.tied > _MANY_TIES:
        notes.append(
            f"{ranking.tied:.0%} of the genes are tied. Tied genes make one step together, so "
            "their order has no effect, but the ranking says less."
        )
    scores = ranking.scores.sort_values(ascending=False, kind="stable")
    best = {name: sets.genes[sets.members[name]] for name in table["gene_set"].head(_CURVES)}
    return {
        "table": table,
        "method": "gsea" if ranking.patients else "preranked",
        "genes": pd.DataFrame({"gene": scores.index, "score": scores.to_numpy()}),
        "curves": {name: _curve(scores, members) for name, members in best.items()},
        "tied": ranking.tied,
        "ranked_by": subject.ranked_by,
        "patients": subject.patients,
        "notes": notes,
    }


def _curve(scores: pd.Series, members: np.ndarray) -> pd.DataFrame:
    member = scores.index.isin(members)
    gains = scores.abs().to_numpy() * member
    gains = gains if gains.any() else 1.0 * member
    steps = pd.Series(gains / gains.sum() - ~member / (~member).sum())
    running = steps.groupby(scores.to_numpy()).transform("mean").cumsum()
    return pd.DataFrame({"running_sum": running, "member": member})


def _by_overlap(subject: Listed, sets: Membership) -> dict[str, Any]:
    drawn = draws(subject.top, subject.measured, sets)
    listed = np.any([draw.listed for draw in drawn], axis=0)
    genes = pd.DataFrame({"gene": sets.genes, "listed": listed})
    return {
        "table": overlap.overlaps(sets, drawn),
        "method": "overlap",
        "genes": genes.sort_values("listed", ascending=False, kind="stable", ignore_index=True),
        "notes": subject.notes,
    }
