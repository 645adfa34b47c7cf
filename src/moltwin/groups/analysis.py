"""`describe_groups`: how do these groups of patients differ?"""

from collections.abc import Sequence
from copy import copy
from typing import Any, Unpack

import pandas as pd

from moltwin.cohort import CLINICAL, Binary, Cohort, Continuous, Outcome
from moltwin.cohort.characteristics import characteristics
from moltwin.cohort.exclusions import outcome_if_any
from moltwin.cohort.names import resolve
from moltwin.cohort.predictors import choose_predictors
from moltwin.cohort.question import Question, listed
from moltwin.cohort.roles import Role
from moltwin.cohort.study import analyte_digest, clinical_digest, table_digest
from moltwin.enrichment.collections import gene_sets_of
from moltwin.enrichment.gene_lists import GeneList
from moltwin.enrichment.gsea import MIN_SIZE
from moltwin.errors import InputError, some
from moltwin.groups.gene_sets import enrichment, gene_lists, overlap
from moltwin.groups.labels import By, Grouping, find_groups
from moltwin.groups.markers import MIN_GROUP, contrast, testable
from moltwin.groups.mutations import mutation_frequencies
from moltwin.groups.result import GroupsResult
from moltwin.groups.survival import survival_by_group
from moltwin.groups.values import choose_analyte, comparable
from moltwin.pathways.gene_sets import GeneSets, Sets
from moltwin.stats.inference import q_values
from moltwin.storage.provenance import stated
from moltwin.tasks import Runner, digest, fingerprint_of

MOST_COLUMNS = 100

_ALSO_DESCRIBED = (Role.TREATMENT, Role.SITE)  # they may not predict, but they may confound


def describe_groups(
    cohort: Cohort,
    by: By,
    *,
    analyte: str | None = None,
    gene_sets: GeneSets | None = None,
    gene_list: GeneList | GeneSets | None = None,
    clustered_on: str | Sequence[str] = (),
    survival_where: str | None = None,
    compare: str | Sequence[str] | None = None,
    seed: int = 0,
    runner: Runner | None = None,
    **question: Unpack[Question],
) -> GroupsResult:
    """Compare groups in survival, clinical facts, markers, mutations and gene sets.

    Parameters
    ----------
    by
        A clinical column, a file of ids and groups, a series indexed by patient, or a model. A
        model gives its subtypes, DeepProg's own groups, or risk groups at its locked cut-points.
    analyte
        Where markers are sought. By default, one that made the groups, or else the widest RNA.
    gene_sets
        A GMT file, a collection's name or a mapping, for GSEA.
    gene_list
        Published genes to compare the markers with: a file, a list, or several lists by name.
    clustered_on
        The analytes that the groups were made from, and `outcome` if that was used. Tests of
        these are marked as not valid.
    survival_where
        A subgroup, such as `margin == 'R0'`, in which survival is compared again.
    compare
        The groups to keep; all by default.
    question
        The options of `Question`. No outcome is needed.
    """
    question = cohort.asked(question)
    subgroup = copy(cohort.where(question.get("where")))
    subgroup.question = question
    grouping = find_groups(subgroup, by, clustered_on, compare)
    labels, flow = grouping.labels, [("in the cohort", len(cohort))]
    if where := question.get("where"):
        flow.append((f"meet {where}", len(subgroup)))
    flow.append(("are in a group", len(labels)))
    cohort = subgroup.take(labels.index)
    outcome, notes = outcome_if_any(cohort, question)
    if wanted := [
        resolve("analyte", n, [CLINICAL, *cohort.analytes, *cohort.derived])
        for n in listed(question.get("analytes"))
    ]:
        kept = [*wanted, choose_analyte(cohort, analyte, []) if analyte else None]
        cohort.analytes = {name: own for name, own in cohort.analytes.items() if name in kept}
    name = choose_analyte(cohort, analyte, list(grouping.made_from))
    sets = None if gene_sets is None else gene_sets_of(gene_sets)
    lists = None if gene_list is None else gene_lists(gene_list)

    hashes = {CLINICAL: clinical_digest(cohort), "groups": table_digest(labels.to_frame())}
    hashes |= {key: analyte_digest(own) for key, own in cohort.analytes.items()}
    for key, genes in {"gene sets": sets, "gene list": lists}.items():
        if genes is not None:
            hashes[key] = digest(genes)
    own = {"analyte": name, "clustered_on": list(grouping.made_from), "seed": seed}
    asked = {**question, **own, "survival_where": survival_where}
    settings = stated(asked)
    fault = grouping.outcome_fault(cohort, outcome) if outcome else ""
    runner = (runner or Runner()).for_run(fingerprint_of("groups", settings, hashes, fault))

    notes = [*cohort.notes, *grouping.warnings(question.get("landmark")), *notes]
    parts = {
        **_outcomes(cohort, outcome, labels, survival_where, seed, notes),
        "characteristics": _clinical(cohort, outcome, grouping, seed, notes),
        **_molecular(cohort, name, grouping, sets, lists, seed, runner, notes),
        "mutations": mutation_frequencies(cohort, grouping, seed),
    }
    return GroupsResult(
        name=grouping.name,
        labels=labels,
        **parts,
        cautions=_cautions(fault, parts),
        flow=flow,
        notes=notes,
        simulated=cohort.simulated,
        settings=settings,
        input_hashes=hashes,
        fingerprint=runner.fingerprint,
    )


def _outcomes(
    cohort: Cohort,
    outcome: Outcome | None,
    labels: pd.Series,
    where: str | None,
    seed: int,
    notes: list[str],
) -> dict[str, Any]:
    if outcome is None or isinstance(outcome, Binary | Continuous):
        if where:
            raise InputError(
                "--survival-where needs the time to an event. Name its columns with --time and "
                "--event, or use --where to narrow the whole comparison."
            )
        if outcome is None:
            return {"outcome": None, "survival": [], "outcome_table": None}
        values = outcome.data.iloc[:, 0]
        values = values.map({0: "no", 1: "yes"}) if isinstance(outcome, Binary) else values
        table = characteristics(values.to_frame(outcome.description), labels, seed=seed).table
        return {"outcome": outcome.description, "survival": [], "outcome_table": table}
    survival = []
    for condition in dict.fromkeys(["", where or ""]):
        among = cohort.where(condition or None).patients
        if found := survival_by_group(outcome.data, labels[among], condition, seed):
            survival.append(found)
        else:
            notes.append(
                f"Survival is not compared{f' where {condition}' * bool(condition)}: that needs "
                "an event, and follow-up in two groups."
            )
    what = outcome.description.partition(" within ")[0].removeprefix("the time to ")
    return {"outcome": f"the time to {what}", "survival": survival, "outcome_table": None}


def _clinical(
    cohort: Cohort, outcome: Outcome | None, grouping: Grouping, seed: int, notes: list[str]
) -> pd.DataFrame:
    predictors = choose_predictors(cohort, outcome, {})
    unwanted = [cohort.column(name).name for name in listed(cohort.question.get("exclude"))]
    unwanted += [grouping.column, *(outcome.columns if outcome else ())]
    others = [name for name, role in cohort.roles.items() if role in _ALSO_DESCRIBED]
    names = [name for name in dict.fromkeys([*predictors.used, *others]) if name not in unwanted]
    if len(names) > MOST_COLUMNS:
        notes.append(f"Only the first {MOST_COLUMNS} clinical columns are described.")
    columns = cohort.clinical[names[:MOST_COLUMNS]]
    found = characteristics(columns, grouping.labels, place=cohort.source, seed=seed)
    notes += found.unreadable.values()
    table = found.table
    valid = ~table["variable"].isin(grouping.made_from.get(CLINICAL, ()))
    # A test that cannot fail would lower the others' q-values.
    return table.assign(q_value=q_values(table["p_value"].where(valid).to_numpy()), valid=valid)


def _molecular(
    cohort: Cohort,
    name: str | None,
    grouping: Grouping,
    sets: Sets | None,
    lists: Sets | None,
    seed: int,
    runner: Runner,
    notes: list[str],
) -> dict[str, Any]:
    parts: dict[str, Any] = dict.fromkeys(["contrasts", "enrichment", "overlap"])
    if name is None:
        if sets is not None or lists is not None:
            raise InputError(
                "Gene sets and lists need an analyte of genes. Name it with --analyte."
            )
        return parts
    analyte = cohort.analytes[name]
    labels = grouping.labels[grouping.labels.index.isin(analyte.table.index)]
    tested = testable(labels)
    if untested := [group for group in labels.cat.categories if group not in tested]:
        notes.append(
            f"No markers are sought for {some(untested)}: that needs {MIN_GROUP} patients with "
            f"{name} in the group, and {MIN_GROUP} outside it."
        )
    if not tested:
        return parts
    values = comparable(analyte)
    if values.table.empty:
        notes.append(f"No feature of {name} varies and is measured in half of these patients.")
        return parts
    valid = not grouping.rests_on(cohort, name)
    found = contrast(name, values, labels, valid=valid, seed=seed, runner=runner)
    parts["contrasts"] = found
    if sets is not None:
        parts["enrichment"] = enrichment(values.table, labels, found, sets, seed, runner)
        if parts["enrichment"].empty:
            notes.append(f"GSEA tested nothing: no gene set has {MIN_SIZE} genes in {name}.")
    if lists is not None:
        parts["overlap"] = overlap(found, lists)
        if absent := [key for key in lists if key not in set(parts["overlap"]["gene_list"])]:
            notes.append(f"No gene of {some(absent)} is among the features tested in {name}.")
    return parts


def _cautions(outcome_fault: str, parts: dict[str, Any]) -> dict[str, str]:
    cautions = {}
    if outcome_fault and (parts["survival"] or parts["outcome_table"] is not None):
        cautions["outcome"] = f"The p-values for {parts['outcome']} are not valid: {outcome_fault}."
    tables = {"clinical": ("characteristics", "variable"), "mutations": ("mutations", "analyte")}
    circular = {
        part: list(parts[key].loc[~parts[key]["valid"].astype(bool), column].unique())
        for part, (key, column) in tables.items()
    }
    if (found := parts["contrasts"]) and not found.valid:
        circular["markers"] = [found.analyte]
    for part, names in circular.items():
        if names:
            cautions[part] = (
                f"The p- and q-values for {some(names)} are not valid: the groups were made from "
                "the same data, so they would differ there even if that were noise."
            )
    return cautions
