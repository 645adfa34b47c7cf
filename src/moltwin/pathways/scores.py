"""Pathway scores for a whole cohort."""

from dataclasses import asdict, dataclass
from typing import Any

import pandas as pd

from moltwin.cohort import Cohort
from moltwin.cohort.study import table_digest
from moltwin.pathways.analyte import choose_source
from moltwin.pathways.curves import STABLE
from moltwin.pathways.fitting import Settings, fit_whole
from moltwin.pathways.gene_sets import GeneSets, as_sets
from moltwin.pathways.scaling import MIN_NORMALS
from moltwin.storage.provenance import Result
from moltwin.tasks import Runner, derive_seed, digest, fingerprint_of


@dataclass(frozen=True, eq=False, repr=False)
class PathwayResult(Result):
    """Scores fitted on all the patients. To predict from pathways, use `with_pathways`.

    Attributes
    ----------
    scores, normal_scores
        Samples x pathways, from 0 to 1. The second is None unless normal samples were used.
    pathways
        A row for every gene set, as `Pathifier.pathways_`.
    preparation
        What was done to the values, in words.
    """

    analyte: str
    scores: pd.DataFrame
    normal_scores: pd.DataFrame | None
    pathways: pd.DataFrame
    preparation: str

    def __repr__(self) -> str:
        patients, pathways = self.scores.shape
        return f"PathwayResult({patients} patients x {pathways} pathways from {self.analyte})"

    def summary(self) -> dict[str, Any]:
        """The content of summary.json."""
        instability = self.pathways["instability"].dropna()
        skipped = self.pathways["skipped"]
        return {
            "analyte": self.analyte,
            "patients": len(self.scores),
            "normal_samples": 0 if self.normal_scores is None else len(self.normal_scores),
            "gene_sets": len(self.pathways),
            "scored": self.scores.shape[1],
            "unstable": int((instability > STABLE).sum()) if len(instability) else None,
            "skipped": skipped[skipped != ""].to_dict(),
            **self._summary_of("preparation"),
        }


def pathway_scores(
    cohort: Cohort,
    gene_sets: GeneSets,
    analyte: str | None = None,
    *,
    where: str | None = None,
    scale: str = "auto",
    refits: int = 100,
    seed: int = 0,
    runner: Runner | None = None,
) -> PathwayResult:
    """Pathifier scores for every patient who has the analyte. No outcome is read.

    `analyte` is by default the one with most of the sets' genes, DNA assays aside. Its normal
    samples, if any, are the reference. `scale` and `refits` are as for `Pathifier`.
    """
    sets, settings = as_sets(gene_sets), Settings(scale, refits=refits)
    name = choose_source(cohort, sets, analyte)
    source = cohort.where(where).analytes[name]
    settings = settings.given(source.scale)
    # Sorted, so that the order of rows does not change the refits.
    table = source.table.sort_index()
    normals = None if source.normal is None else source.normal.sort_index()
    hashes = {"gene_sets": digest(sets), name: table_digest(table)}
    if normals is not None:
        hashes[f"{name}_normal"] = table_digest(normals)
    chosen = {**asdict(settings), "where": where, "seed": seed}
    runner = (runner or Runner()).for_run(fingerprint_of("pathways", hashes, chosen))
    seed = derive_seed(seed, "pathways")
    fit = fit_whole(table, normals, sets, settings, seed, source.source, runner)
    scores, notes = fit.curves.score(source.table), list(cohort.notes)
    if normals is not None and fit.normals is None:
        notes.append(f"Normal samples were not used: fewer than {MIN_NORMALS} have the genes.")
    if gaps := int(scores.isna().to_numpy().sum()):
        notes.append(f"{gaps} scores are empty: the patient lacks most of the pathway's genes.")
    return PathwayResult(
        name,
        scores,
        None if fit.normals is None else fit.curves.score(fit.normals),
        fit.pathways,
        fit.curves.scaling.description,
        notes=notes,
        simulated=cohort.simulated,
        settings=chosen,
        input_hashes=hashes,
        fingerprint=runner.fingerprint,
    )
