"""`interpret`: the biology of a search's winner, as in Figure 4 of Osipov et al. (2024)."""

from dataclasses import dataclass
from typing import Self, cast

import numpy as np
import pandas as pd

from moltwin.arrays import Indices, Mask, Singles
from moltwin.biology.patient_map import clusters_of, distances, embed, silhouette
from moltwin.biology.result import Biology, PatientMap
from moltwin.cohort import Analyte, Cohort, Question, Study, define_study
from moltwin.cohort.cohort import CLINICAL
from moltwin.cohort.outcomes import EventOutcome, Horizon, Survival
from moltwin.enrichment.collections import gene_sets_of, label_of
from moltwin.enrichment.levels import outcome_scores
from moltwin.enrichment.membership import MAX_SIZE, Membership
from moltwin.enrichment.model_genes import draws, leading, of_genes
from moltwin.enrichment.overlap import MIN_SIZE, overlaps
from moltwin.errors import InputError
from moltwin.groups.comparisons import compare_groups
from moltwin.pathways.gene_sets import GeneSets
from moltwin.prepare.preparation import feature_names
from moltwin.prognosis.importance import TOP_FEATURES
from moltwin.prognosis.problem import Problem
from moltwin.prognosis.result import SearchResult
from moltwin.stats.groups import GroupTest, fisher
from moltwin.stats.log_rank import log_rank
from moltwin.tasks import Runner, derive_seed, digest, fingerprint_of

MAX_MAPPED = 3000  # distances take memory in the square of the patients

_SETS_DRAWN, _MOST_SHARED = 8, 0.75


@dataclass(frozen=True, eq=False)
class _Prepared:
    """An analyte as a model trained on all patients sees it: features x patients."""

    names: pd.Index
    values: Singles
    present: Mask
    measured: Mask

    @classmethod
    def of(cls, problem: Problem, name: str) -> Self:
        everyone = np.arange(len(problem))
        preparation = problem.prepare(name, everyone, derive_seed(problem.seed, "final"))
        readings, kept = preparation.readings, preparation.scaling.kept
        names = pd.Index(feature_names(readings.features(preparation.levels)), dtype=object)
        measured = ~np.isnan(readings.expanded(preparation.levels))[kept] & readings.present
        return cls(names[kept], preparation.transform(everyone), readings.present, measured)

    def column(self, feature: str) -> Singles:
        row = self.names.get_loc(feature)
        return np.where(self.measured[row], self.values[row], np.float32(np.nan))


def interpret(
    result: SearchResult, cohort: Cohort, gene_sets: GeneSets, *, runner: Runner | None = None
) -> Biology:
    """The winner's top features against the outcome and gene sets, and a map of the patients.

    `cohort` is the one searched. The features were picked on the outcome, so what is said of them
    describes these patients, and tests nothing.
    """
    sets, settings = gene_sets_of(gene_sets), result.settings
    study = define_study(cohort, cast(Question, settings.question), binary=result.kind == "binary")
    if study.hashes != result.input_hashes:
        raise InputError("The search was run on other data. Give the cohort that was searched.")
    problem = Problem.of(
        study, paper=settings.paper, complete_cases=settings.complete_cases, seed=settings.seed
    )
    prepared = {name: _Prepared.of(problem, name) for name in study.analytes}
    features, frequency_of = _features(result, prepared)
    top, values = _with_outcome(features.head(TOP_FEATURES), prepared, problem.outcome)

    assays = {name: prepared[name].names for name in result.best.analytes if name != CLINICAL}
    measured = of_genes(assays, sets)
    genes = features[features["analyte"].isin(measured)]
    genes = leading(genes, None, sum(map(len, measured.values())))
    genes = _with_outcome(genes, prepared, problem.outcome)[0]
    tested = Membership.of(sets, sorted(set[str]().union(*measured.values())), MIN_SIZE, MAX_SIZE)
    pathways = None
    if tested.members and len(genes):
        pathways = overlaps(tested, draws(genes, measured, tested))

    with (runner or Runner()).progress.stage("Mapping patients (slow the first time)", 1) as done:
        mapped = _patient_map(study, problem, prepared, values)
        done(1)
    left_out = len(problem) - len(mapped.patients)
    why = f"a random {MAX_MAPPED:,} are shown" if len(mapped.patients) == MAX_MAPPED else ""
    note = f"{left_out:,} patients are not on the map: {why or 'they have none of its analytes'}."
    return Biology(
        features=top,
        values=values,
        between=values.corr("spearman", min_periods=5),
        genes=genes,
        pathways=pathways,
        network=_network(pathways, genes, tested),
        patient_map=mapped,
        frequency_of=frequency_of,
        collection=label_of(gene_sets),
        notes=[note] if left_out else [],
        seed=settings.seed,
        input_hashes={"gene_sets": digest(sets)},
        search=result.fingerprint,
        fingerprint=fingerprint_of("biology", result.fingerprint, sets),
    )


def _features(result: SearchResult, prepared: dict[str, _Prepared]) -> tuple[pd.DataFrame, str]:
    """The winner's features that survive preparation in all patients, with their `frequency`."""
    table = result.features
    pairs = zip(table["analyte"], table["feature"], strict=True)
    table = table.loc[[feature in prepared[analyte].names for analyte, feature in pairs]]
    offered = sum(len(prepared[name].names) for name in result.best.analytes)
    # A model that keeps nearly every feature selects only by rank.
    selects = table["chosen_in_folds"].sum() < offered / 2
    frequency = table["chosen_in_folds" if selects else f"top_{TOP_FEATURES}_in_folds"]
    table = table[["analyte", "feature", "importance"]].assign(frequency=frequency)
    return table, "it selected" if selects else f"it in the top {TOP_FEATURES}"


def _with_outcome(
    features: pd.DataFrame, prepared: dict[str, _Prepared], outcome: EventOutcome
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The features with their `correlation` with the outcome, and their values."""
    pairs = zip(features["analyte"], features["feature"], strict=True)
    columns = {f"{name} ({analyte})": prepared[analyte].column(name) for analyte, name in pairs}
    values = pd.DataFrame(columns, index=outcome.patients, dtype=float)
    scores = pd.Series(outcome_scores(outcome), index=outcome.patients)
    with np.errstate(invalid="ignore", divide="ignore"):
        correlation = values.rank().corrwith(scores).to_numpy(dtype=float)
    return features.assign(correlation=correlation).reset_index(drop=True), values


def _network(pathways: pd.DataFrame | None, genes: pd.DataFrame, sets: Membership) -> pd.DataFrame:
    """The best sets with their genes, passing over any that repeats a better one."""
    drawn: dict[str, set[str]] = {}
    links = [genes.head(0).assign(gene_set="", q_value=np.nan)]
    if pathways is not None:
        joining = pathways[pathways["overlap"] >= np.clip(pathways["overlap"].max(), 1, 2)]
        for name, q_value in zip(joining["gene_set"], joining["q_value"], strict=True):
            members = genes[genes["feature"].isin(sets.genes[sets.members[name]])]
            own = set(members["feature"])
            if all(len(own & old) <= _MOST_SHARED * len(own | old) for old in drawn.values()):
                drawn[name] = own
                links.append(members.assign(gene_set=name, q_value=q_value))
            if len(drawn) == _SETS_DRAWN:
                break
    columns = ["gene_set", "q_value", "analyte", "feature", "correlation", "frequency"]
    return pd.concat(links[1:] or links, ignore_index=True)[columns]


def _patient_map(
    study: Study, problem: Problem, prepared: dict[str, _Prepared], top: pd.DataFrame
) -> PatientMap:
    # A derived analyte may have learned from the outcome, and clinical columns are compared below.
    filled = [name for name, own in prepared.items() if len(own.names)] or list(prepared)
    names = [n for n in filled if isinstance(study.analytes[n], Analyte) and n != CLINICAL]
    names = names or filled
    rows = np.flatnonzero(np.any([prepared[name].present for name in names], axis=0))
    seed = derive_seed(problem.seed, "map")
    rows = np.sort(np.random.default_rng(seed).permutation(rows)[:MAX_MAPPED])
    apart = distances([(prepared[n].values[:, rows], prepared[n].present[rows]) for n in names])
    points = embed(apart, seed)
    clusters, outcome = clusters_of(points), problem.outcome.take(rows)
    states = np.select([outcome.labels == 1, outcome.labels == 0], ["event", "no event"], "unknown")
    patients = pd.DataFrame(
        {"umap_1": points[:, 0], "umap_2": points[:, 1], "cluster": clusters, "outcome": states},
        index=outcome.patients,
    )
    clinical = study.cohort.clinical[study.predictors.baseline].add_suffix(f" ({CLINICAL})")
    compared = top.drop(columns=clinical.columns, errors="ignore").join(clinical).iloc[rows]
    return PatientMap(
        patients,
        names,
        sum(len(prepared[name].names) for name in names),
        silhouette(apart, clusters),
        _outcome_test(outcome, clusters, seed),
        _comparisons(compared, patients["cluster"], seed),
    )


def _outcome_test(outcome: EventOutcome, clusters: Indices, seed: int) -> GroupTest:
    if not isinstance(outcome, Survival | Horizon):
        return fisher(outcome.labels.astype(np.intp), clusters, seed=seed)
    event = outcome.labels == 1  # for a horizon, events after it count as censored
    if not event.any():
        return GroupTest()
    return GroupTest("log-rank", log_rank(outcome.time, event, clusters, seed=seed).p_value)


def _comparisons(table: pd.DataFrame, clusters: pd.Series, seed: int) -> pd.DataFrame:
    """All clusters at once and, of more than two, each against the rest."""
    parts = {"all": compare_groups(table, clusters, seed=seed)}
    for cluster in range(1, clusters.max() + 1) if clusters.max() > 2 else ():
        sides = (clusters == cluster).map({True: str(cluster), False: "rest"})
        parts[f"{cluster} against the rest"] = compare_groups(table, sides, seed=seed)
    rows = [
        {"clusters": label, **row}
        for label, part in parts.items()
        for row in part.to_dict("records")
    ]
    return pd.DataFrame(rows, columns=["clusters", *parts["all"].columns])
