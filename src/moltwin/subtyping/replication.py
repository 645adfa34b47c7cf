"""Whether the subtypes appear in another cohort, by the locked model and by clustering again."""

from dataclasses import dataclass, replace
from typing import Any

import pandas as pd
from scipy.optimize import linear_sum_assignment

from moltwin.cohort import Analyte, Binary, Cohort, Continuous, Question
from moltwin.cohort.exclusions import outcome_if_any
from moltwin.cohort.names import first_named, plain
from moltwin.errors import InputError
from moltwin.groups.result import GroupsResult
from moltwin.groups.survival import GroupSurvival, survival_by_group
from moltwin.prognosis.new_patients import source_tables
from moltwin.subtyping.agreement import Agreement, sizes_of
from moltwin.subtyping.discovery import Discovery, discover
from moltwin.subtyping.model import SubtypeModel
from moltwin.subtyping.profiles import Profiles
from moltwin.subtyping.settings import MIN_PATIENTS, MOST_PATIENTS, Settings, least_size
from moltwin.subtyping.sources import known_labels, with_any
from moltwin.tasks import Runner, derive_seed

MARKERS_EACH = 20
REPLICATES = 0.4  # adjusted Rand index; for two or three subtypes, about three in four agree

_FEWEST_MARKERS = 5


@dataclass(frozen=True, eq=False)
class Reclustering:
    """The cohort clustered on the markers alone.

    Each cluster has the number of the subtype that it shares most patients with. `markers` counts,
    for each subtype, its markers `found` in the cohort and those `highest` in its cluster.
    """

    discovery: Discovery
    clusters: pd.Series
    agreement: Agreement
    markers: pd.DataFrame


@dataclass(frozen=True, eq=False)
class Replication:
    """One other cohort. `coverage` is the share of the model's features that it has."""

    name: str
    assignments: pd.DataFrame
    coverage: float
    outcome: str | None
    survival: GroupSurvival | None
    known: Agreement | None
    again: Reclustering | None
    survival_again: GroupSurvival | None

    @property
    def replicates(self) -> bool | None:
        return None if self.again is None else self.again.agreement.adjusted_rand >= REPLICATES

    @property
    def sizes(self) -> dict[str, int]:
        return sizes_of(self.assignments["subtype"])

    def summary(self) -> dict[str, Any]:
        again = self.again
        return {
            "sizes": self.sizes,
            "coverage": self.coverage,
            "mean_confidence": float(self.assignments["confidence"].mean()),
            "survival": self.survival and self.survival.summary(),
            "known_labels": self.known and self.known.summary(),
            "replicates": self.replicates,
            "reclustering": again
            and again.agreement.summary()
            | {
                "k": again.discovery.choice.k,
                "cophenetic": again.discovery.survey["cophenetic"].to_dict(),
                "markers": again.markers.reset_index().to_dict("records"),
                "survival": self.survival_again and self.survival_again.summary(),
            },
        }


@dataclass(frozen=True, eq=False)
class Replicator:
    """What was found in the first cohort, whose clustered analytes are of these `kinds`."""

    model: SubtypeModel
    description: GroupsResult
    kinds: dict[str, str]
    settings: Settings
    endpoint: Question
    labels: str | None
    seed: int
    runner: Runner

    def replicate(self, name: str, cohort: Cohort, notes: list[str]) -> Replication:
        model = self.model
        tables = source_tables(cohort, model.needs, [])
        assayed = cohort.take(with_any(cohort, tables))
        assigned = model.predict(assayed, impute_absent=True).dropna()[["subtype", "confidence"]]
        if assigned.empty:
            raise InputError("No patient has enough of the model's features.")
        there = sum(
            len(model.needs[n]) - len(model.inputs[n].absent_from(a)) for n, a in tables.items()
        )
        again = known = None
        if (found := self.description.contrasts) and found.analyte in tables:
            analyte = replace(tables[found.analyte], kind=self.kinds[found.analyte])
            again = self._recluster(name, analyte, assigned["subtype"])
        if again is None:
            notes.append(f"{name} was not clustered again: it has too few patients or markers.")
        else:
            assigned = assigned.assign(cluster=again.clusters.astype("Int64"))
        if self.labels and first_named(cohort.clinical.columns, [plain(self.labels)]):
            known = Agreement.of(assigned["subtype"], known_labels(cohort, self.labels))
        outcome, follow_up = self._follow_up(name, cohort, notes)
        by_model, by_cluster = (
            survival_by_group(follow_up, assigned[column].dropna().astype(int), "", self.seed)
            if follow_up is not None and column in assigned
            else None
            for column in ("subtype", "cluster")
        )
        coverage = there / sum(map(len, model.needs.values()))
        return Replication(name, assigned, coverage, outcome, by_model, known, again, by_cluster)

    def _follow_up(
        self, name: str, cohort: Cohort, notes: list[str]
    ) -> tuple[str | None, pd.DataFrame | None]:
        try:
            outcome, said = outcome_if_any(cohort, cohort.asked(self.endpoint))
        except InputError as error:
            outcome, said = None, [str(error)]
        if outcome is None or isinstance(outcome, Binary | Continuous):
            why = said if cohort.roles else ["It has no clinical table."]
            notes.append(" ".join([f"Survival is not compared in {name}.", *why]))
            return None, None
        return outcome.description.partition(" within ")[0], outcome.data

    def _recluster(self, name: str, analyte: Analyte, assigned: pd.Series) -> Reclustering | None:
        table = analyte.table.select_dtypes("number")
        patients, k = assigned.index.intersection(table.index).sort_values(), self.model.k
        spelling = {plain(column): column for column in table.columns}
        markers = self.description.markers.groupby("group").head(MARKERS_EACH)
        markers = markers.assign(feature=markers["feature"].map(plain).map(spelling))
        if (
            not max(MIN_PATIENTS, 2 * k * least_size(len(patients)))
            <= len(patients)
            <= MOST_PATIENTS
        ):
            return None
        analyte = replace(analyte, table=table)
        own = Profiles.of(name, analyte, patients, 0, set(markers["feature"].dropna()))
        if len(own.columns) < _FEWEST_MARKERS:
            return None
        settings = replace(self.settings, ranks=tuple(range(2, max(k + 1, 4) + 1)))
        seed = derive_seed(self.seed, "again")
        found = discover({name: own}, settings, seed, self.runner, label=f"Clustering {name}")
        clusters = pd.Series(found.labels(k), patients[found.clustered], name="cluster")
        counts = pd.crosstab(assigned[clusters.index], clusters)
        counts = counts.reindex(range(1, k + 1), fill_value=0)
        clusters = clusters.map(
            dict(zip(linear_sum_assignment(counts, maximize=True)[1], counts.index, strict=True))
        )
        values = pd.DataFrame(own.centred.T, patients, own.columns)
        highest = values.groupby(clusters).mean().idxmax()
        markers = markers[markers["feature"].isin(own.columns)].astype({"group": int})
        hits = (markers["feature"].map(highest) == markers["group"]).groupby(markers["group"])
        tally = pd.DataFrame({"found": hits.size(), "highest": hits.sum()}).rename_axis("subtype")
        agreement = Agreement.of(assigned, clusters)
        return None if agreement is None else Reclustering(found, clusters, agreement, tally)
