"""What is tested: a ranking of genes, or lists drawn from measured genes."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from moltwin.cohort import Cohort, Question
from moltwin.cohort.endpoints import read_outcome
from moltwin.cohort.names import resolve
from moltwin.cohort.outcomes import Binary, Continuous, Survival, class_sizes
from moltwin.cohort.study import table_digest
from moltwin.enrichment.gene_lists import GeneList, genes_of
from moltwin.enrichment.gsea import Ranking
from moltwin.enrichment.levels import levels, outcome_scores, ranks
from moltwin.enrichment.metrics import correlation
from moltwin.enrichment.model_genes import importances, leading, of_genes
from moltwin.enrichment.rankings import one_score_each, read_ranking
from moltwin.errors import InputError, some
from moltwin.pathways.analyte import choose_source
from moltwin.pathways.gene_sets import Sets, locate_genes
from moltwin.prognosis.model import Model
from moltwin.prognosis.result import SearchResult
from moltwin.tasks import digest

_MIN_PATIENTS, _MIN_EVENTS = 10, 5
_FEW_PER_GROUP = 7
_LIST = "list"


@dataclass(frozen=True, eq=False)
class Ranked:
    ranking: Ranking
    subject: str
    ranked_by: str
    notes: list[str]
    hashes: dict[str, str]
    patients: int | None = None


@dataclass(frozen=True, eq=False)
class Listed:
    """`top` has an `analyte` and a `feature` in each row; `measured` is by analyte."""

    top: pd.DataFrame
    measured: dict[str, set[str]]
    subject: str
    notes: list[str]

    @property
    def hashes(self) -> dict[str, str]:
        return {
            "genes": digest(sorted(zip(self.top["analyte"], self.top["feature"], strict=True))),
            "background": digest({name: sorted(own) for name, own in self.measured.items()}),
        }


def from_scores(ranking: str | Path | pd.Series, score: str | None) -> Ranked:
    if isinstance(ranking, str | Path):
        given, notes = read_ranking(ranking, score)
    else:
        given, notes = pd.Series(ranking), []
    scores, more = one_score_each(given)
    ranked = Ranking.of_scores(scores)
    if scores.min() >= 0 or scores.max() <= 0:
        more.append(
            "The scores all have one sign. The highest come first, and those near zero have "
            "little weight."
        )
    hashes = {"ranking": table_digest(ranked.scores.to_frame("score"))}
    return Ranked(ranked, "enriched in the ranking", "the scores given", notes + more, hashes)


def from_outcome(cohort: Cohort, sets: Sets, analyte: str | None, question: Question) -> Ranked:
    name = choose_source(cohort, sets, analyte)
    assayed = cohort.analytes[name].table.index
    outcome, notes = read_outcome(cohort, question)
    known = outcome.patients.isin(assayed).nonzero()[0]
    outcome = outcome.take(known[outcome.patients[known].argsort()])
    if not isinstance(outcome, Binary):
        events = len(known) if isinstance(outcome, Continuous) else class_sizes(outcome.labels)[0]
        if len(known) < _MIN_PATIENTS or events < _MIN_EVENTS:
            raise InputError(
                f"{len(known)} patients have {name} and the outcome"
                f"{f', with {events} events' * (not isinstance(outcome, Continuous))}. Ranking "
                f"genes needs {_MIN_PATIENTS} patients and, for an endpoint, {_MIN_EVENTS} events."
            )
    elif not len(known):
        raise InputError(f"No patient has both {name} and {outcome.name}. Choose another outcome.")
    table, own = levels(cohort.analytes[name].of_patients(outcome.patients))
    notes = [*cohort.notes, *notes, *(f"In {name}, {note}" for note in own)]
    if isinstance(outcome, Binary):
        ranking = Ranking.of_groups(table, outcome.labels == 1)
        sizes = class_sizes(outcome.labels)
        subject = f"higher or lower with {outcome.description}"
        by = f"signal to noise in {name}, in {sizes[0]} patients against the other {sizes[1]}"
        if min(sizes) < _FEW_PER_GROUP:
            notes.append(f"A group of {min(sizes)} allows few shuffles, so p-values are coarse.")
    else:
        ranked = pd.DataFrame(ranks(table).T, table.index, table.columns)
        ranking = Ranking.of_patients(ranked, outcome_scores(outcome), correlation)
        subject = f"linked to {outcome.description}"
        by = f"the correlation of their ranks in {name} with " + (
            f"those of {outcome.name}"
            if isinstance(outcome, Continuous)
            else "log-rank scores, so that positive means an earlier event"
            if isinstance(outcome, Survival)
            else "the event, weighted for censoring"
        )
    hashes = {name: table_digest(table.astype(float)), "outcome": table_digest(outcome.data)}
    return Ranked(ranking, subject, by, notes, hashes, len(table))


def from_list(
    genes: GeneList,
    background: GeneList | None,
    cohort: Cohort | None,
    sets: Sets,
    analyte: str | None,
) -> Listed:
    listed = set(genes_of(genes))
    if background is not None:
        measured = sorted(set(genes_of(background)))
    elif cohort is not None:
        measured = levels(cohort.analytes[choose_source(cohort, sets, analyte)])[0].columns.tolist()
    else:
        raise InputError(
            "A list is judged against the genes that could have been in it. Give the cohort that "
            "it came from, or a list of all the genes measured as --background."
        )
    found = locate_genes(listed, measured)
    if not found:
        raise InputError(
            f"None of the genes listed ({some(sorted(listed), 3)}) is among those measured "
            f"({some(measured, 3)}). Use the same kind of identifier in both."
        )
    if len(found) == len(measured):
        raise InputError("The list is the whole background. Give all the genes measured as that.")
    absent = sorted(listed - found.keys())
    note = f"{len(absent):,} genes of the list were not measured, and are left out: {some(absent)}."
    top = pd.DataFrame({"analyte": _LIST, "feature": [measured[at] for at in found.values()]})
    subject = f"over-represented among the {len(top):,} genes listed"
    return Listed(top, {_LIST: set(measured)}, subject, [note] if absent else [])


def from_model(
    model: Model | SearchResult,
    top: int | None,
    background: GeneList | None,
    cohort: Cohort | None,
    sets: Sets,
    analyte: str | None,
) -> Listed:
    features = importances(model)
    if analyte:
        analyte = resolve("analyte", analyte, features["analyte"].unique(), "the model")
        features = features[features["analyte"] == analyte]
    used = {str(name): set(own) for name, own in features.groupby("analyte")["feature"]}
    if background is not None:
        measured = set(genes_of(background))
        features = features[features["feature"].isin(measured)].drop_duplicates("feature")
        features, pools = features.assign(analyte=_LIST), {_LIST: measured}
    elif cohort is None:
        raise InputError(
            "A model keeps only the features that it uses, and they are judged against all that "
            "were measured. Give its training cohort, or those genes as --background."
        )
    else:
        if absent := of_genes(used, sets).keys() - cohort.analytes.keys():
            raise InputError(f"The cohort lacks {some(sorted(absent))}. Give the model's own.")
        names = [name for name in used if name in cohort.analytes]
        pools = {name: used[name].union(levels(cohort.analytes[name])[0]) for name in names}
    pools = of_genes(pools, sets)
    features = features[features["analyte"].isin(pools)]
    if features.empty:
        raise InputError(
            f"The model reads {some(used) or 'no features'}, and no feature there is both measured "
            "and named as the sets' genes are. Use the same kind of identifier in both."
        )
    chosen = leading(features, top, sum(map(len, pools.values())))
    return Listed(chosen, pools, f"over-represented in the model's top {len(chosen)} genes", [])
