"""The groups in terms of gene sets: GSEA, and the overlap of markers with published lists."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from moltwin.enrichment.collections import gene_sets_of
from moltwin.enrichment.gene_lists import GeneList, read_gene_list
from moltwin.enrichment.gsea import gsea
from moltwin.enrichment.overlap import over_representation
from moltwin.groups.markers import Contrasts, markers_in
from moltwin.pathways.gene_sets import GeneSets, Sets
from moltwin.stats.inference import q_values
from moltwin.tasks import Runner


def gene_lists(given: GeneList | GeneSets) -> Sets:
    """One list, or several by name, as in a GMT file of each published subtype's genes."""
    if isinstance(given, Mapping):
        return gene_sets_of(given)
    if not isinstance(given, str | Path):
        return {"gene list": sorted(map(str, given))}
    path = Path(given)
    return (
        gene_sets_of(path) if path.suffix.lower() == ".gmt" else {path.stem: read_gene_list(path)}
    )


def enrichment(
    values: pd.DataFrame, labels: pd.Series, found: Contrasts, sets: Sets, seed: int, runner: Runner
) -> pd.DataFrame:
    """GSEA of each group against the rest. Of two groups, the first tells all."""
    parts = [
        gsea(values, (labels == group).to_numpy(), sets, seed=seed, runner=runner)
        for group in found.groups[: 1 if labels.nunique() == 2 else None]
    ]
    return _by_group(parts, found)


def overlap(found: Contrasts, lists: Sets) -> pd.DataFrame:
    """Each group's markers against each list, with the tested features as the background."""
    markers, tested = markers_in(found.table), found.table["feature"].unique()
    parts = []
    for group in found.groups:
        own = markers.loc[markers["group"] == group, "feature"]
        part = over_representation(own, tested, lists, min_size=1, max_size=len(tested))
        parts.append(part.rename(columns={"gene_set": "gene_list"}).assign(markers=len(own)))
    table = _by_group(parts, found).drop(columns="valid")
    return table.assign(q_value=q_values(table["p_value"].to_numpy(dtype=float)))


def _by_group(parts: list[pd.DataFrame], found: Contrasts) -> pd.DataFrame:
    table = pd.concat(parts, keys=found.groups[: len(parts)], names=["group", None])
    return table.reset_index("group").reset_index(drop=True).assign(valid=found.valid)
