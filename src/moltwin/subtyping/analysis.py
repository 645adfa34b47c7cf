"""`subtypes`: are there molecular subtypes, what marks them, and do they appear elsewhere?"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from typing import Unpack, cast

import numpy as np
import pandas as pd

from moltwin.cohort import CLINICAL, Analyte, Cohort, Question
from moltwin.cohort.exclusions import outcome_if_any
from moltwin.cohort.question import listed
from moltwin.cohort.study import analyte_digest, clinical_digest
from moltwin.enrichment.collections import gene_sets_of
from moltwin.enrichment.gene_lists import GeneList
from moltwin.errors import InputError, some
from moltwin.groups.analysis import describe_groups
from moltwin.groups.gene_sets import gene_lists
from moltwin.pathways.gene_sets import GeneSets
from moltwin.storage.provenance import stated
from moltwin.subtyping.agreement import Agreement
from moltwin.subtyping.discovery import Discovery, discover
from moltwin.subtyping.model import SubtypeModel
from moltwin.subtyping.profiles import Profiles
from moltwin.subtyping.replication import Replication, Replicator
from moltwin.subtyping.result import SubtypesResult
from moltwin.subtyping.settings import FEATURES, RANKS, Settings
from moltwin.subtyping.sources import (
    analytes_to_cluster,
    as_analyte,
    known_labels,
    patients_to_cluster,
    with_any,
)
from moltwin.subtyping.training import SMALLEST_AVERAGE, train_model
from moltwin.tasks import Runner, derive_seed, digest, fingerprint_of
from moltwin.version import versions

MOST_COHORTS = 12

_ENDPOINT = ("time", "event", "time_unit", "start", "date_order", "positive", "landmark")


def subtypes(
    cohort: Cohort,
    analyte: str | Sequence[str] | None = None,
    *,
    method: str = "nmf",
    ranks: str | Iterable[int] = RANKS,
    k: int | None = None,
    runs: int | None = None,
    max_features: int = FEATURES,
    labels: str | None = None,
    replicate: Mapping[str, Cohort] | None = None,
    gene_sets: GeneSets | None = None,
    gene_list: GeneList | GeneSets | None = None,
    survival_where: str | None = None,
    seed: int = 0,
    runner: Runner | None = None,
    **question: Unpack[Question],
) -> SubtypesResult:
    """Cluster the patients on one analyte or several, and describe the subtypes, if there are any.

    Parameters
    ----------
    method
        `nmf`, `consensus` (k-means on resampled patients) or `snf` (similarity network fusion).
    ranks, k
        The numbers of subtypes to try, and one to use whatever the evidence.
    runs, max_features
        Runs for each rank, and how many of each analyte's most variable features are used.
    labels
        A clinical column of known subtypes to compare with.
    replicate
        Other cohorts by name, in which patients are assigned by the model and clustered again.
    gene_sets, gene_list, survival_where
        As for `describe_groups`.
    question
        The options of `Question`. The outcome only describes the subtypes, and none is needed.
    """
    settings, others = Settings.of(method, ranks, k, runs, max_features), dict(replicate or {})
    if len(others) > MOST_COHORTS:
        raise InputError(f"--replicate has {len(others)} cohorts. Give at most {MOST_COHORTS}.")
    names = listed(analyte) or listed(question.get("analytes"))
    question = cast(Question, {**cohort.asked(question), "analytes": None})
    if not cohort.analytes:
        cohort, names = as_analyte(cohort, names), []
    subgroup = cohort.where(question.get("where"))
    analytes = analytes_to_cluster(subgroup, names)
    patients = patients_to_cluster(analytes)
    # Whatever can be refused is read before the long work.
    outcome, faults = outcome_if_any(subgroup, question)
    subgroup.where(survival_where)
    known = known_labels(subgroup, labels) if labels else None
    sets = None if gene_sets is None else gene_sets_of(gene_sets)
    lists = None if gene_list is None else gene_lists(gene_list)
    profiles = {
        name: Profiles.of(name, own, patients, max_features) for name, own in analytes.items()
    }

    hashes = _hashes(cohort, "")
    for name, other in others.items():
        hashes |= _hashes(other, f"{name}: ")
    hashes |= {
        n: digest(genes) for n, genes in (("gene sets", sets), ("gene list", lists)) if genes
    }
    asked = {**question, "labels": labels, "survival_where": survival_where, "seed": seed}
    chosen = {"analytes": list(analytes), **asdict(settings), "ranks": list(settings.ranks)}
    chosen = stated(asked | chosen)
    runner = (runner or Runner()).for_run(fingerprint_of("subtypes", hashes, chosen))

    found = discover(profiles, settings, derive_seed(seed, "subtypes"), runner)
    k = _usable(k, found) if k else found.choice.k
    details = {"method": settings.method, "seed": seed, "versions": versions()}
    details |= {"supported_k": int(found.choice.k), "simulated": cohort.simulated}
    model = train_model(profiles, found.clustered, found.labels(k), details)
    table = _placed(subgroup, analytes, patients, found, model)
    notes = [*cohort.notes, *(note for own in profiles.values() for note in own.notes)]
    notes += _remarks(table, patients, found, settings)

    description, replications = None, []
    if k > 1:
        description = describe_groups(
            cohort,
            table["subtype"],
            gene_sets=sets,
            gene_list=lists,
            clustered_on=list(analytes),
            survival_where=survival_where,
            seed=seed,
            runner=runner,
            **question,
        )
        endpoint = cast(Question, {key: own for key, own in question.items() if key in _ENDPOINT})
        kinds = {name: own.kind for name, own in analytes.items()}
        replicator = Replicator(model, description, kinds, settings, endpoint, labels, seed, runner)
        notes += [
            note for note in description.notes if outcome or subgroup.roles or note not in faults
        ]
        replications = _replications(replicator, others, notes)
    elif others:
        notes.append(f"There are no subtypes to replicate in {some(others)}.")
    return SubtypesResult(
        list(analytes),
        table,
        model,
        found,
        description,
        None if known is None or k == 1 else Agreement.of(table["subtype"], known),
        replications,
        [own.description for own in profiles.values()],
        notes=list(dict.fromkeys(notes)),
        simulated=cohort.simulated,
        settings=chosen,
        input_hashes=hashes,
        fingerprint=runner.fingerprint,
    )


def _hashes(cohort: Cohort, prefix: str) -> dict[str, str]:
    hashes = {prefix + CLINICAL: clinical_digest(cohort)}
    for name, own in cohort.analytes.items():
        hashes[prefix + name] = analyte_digest(own)
    return hashes


def _usable(k: int, found: Discovery) -> int:
    if k not in found.consensus:
        raise InputError(
            f"--k is {k}, too many for these patients. Give {max(found.consensus)} at most."
        )
    if (smallest := np.bincount(found.labels(k)).min()) < SMALLEST_AVERAGE:
        raise InputError(
            f"With --k {k}, a subtype would have only {smallest} of the patients, whose values the "
            "model would give away. Give a lower --k, or omit it."
        )
    return k


def _placed(
    cohort: Cohort,
    analytes: Mapping[str, Analyte],
    patients: pd.Index,
    found: Discovery,
    model: SubtypeModel,
) -> pd.DataFrame:
    k, tables = model.k, {name: own.table for name, own in analytes.items()}
    widths = found.consensus[k].silhouettes if k > 1 else np.nan
    columns = {"subtype": found.labels(k) + 1, "silhouette": widths, "placed_by": "consensus"}
    table = pd.DataFrame(columns, patients[found.clustered])
    assayed = with_any(cohort, analytes)
    if len(rest := assayed.difference(table.index)):
        chances = model.transform(tables) if k > 1 else pd.DataFrame({"one": 1.0}, rest)
        chances = chances[chances.index.isin(rest)]
        others = pd.DataFrame({"subtype": chances.to_numpy().argmax(axis=1) + 1}, chances.index)
        table = pd.concat([table, others.assign(placed_by="model")])
    return table.reindex(assayed[assayed.isin(table.index)])


def _remarks(
    table: pd.DataFrame, patients: pd.Index, found: Discovery, settings: Settings
) -> list[str]:
    notes = []
    if len(outliers := patients[~found.clustered]):
        notes.append(
            f"{some(outliers)} stand apart, but are too few to be a subtype. They were not "
            "clustered, and the model placed them."
        )
    if partial := len(table.index.difference(patients)):
        notes.append(f"{partial} patients lack an analyte, and the model placed them by the rest.")
    if skipped := [rank for rank in settings.ranks if rank not in found.consensus]:
        notes.append(f"Ranks from {skipped[0]} up were not tried: there are too few patients.")
    elif found.choice.k == max(settings.ranks) and not settings.k:
        notes.append("The highest rank tried was chosen. A wider --ranks may show more subtypes.")
    return notes


def _replications(
    replicator: Replicator, others: Mapping[str, Cohort], notes: list[str]
) -> list[Replication]:
    """One cohort's fault does not cost the results in the others."""
    found = []
    for name, other in others.items():
        try:
            found.append(replicator.replicate(name, other, notes))
        except InputError as error:
            notes.append(f"{name} could not be used for replication. {error}")
    return found
