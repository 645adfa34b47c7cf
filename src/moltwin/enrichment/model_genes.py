"""The genes that a model leans on most, and those that it could have leant on."""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from moltwin.enrichment.membership import Membership
from moltwin.enrichment.overlap import Draw
from moltwin.errors import InputError
from moltwin.pathways.gene_sets import locate_genes
from moltwin.prognosis.model import Model
from moltwin.prognosis.result import SearchResult

TOP = 50

_FEWEST, _MOST_OF_BACKGROUND = 5, 0.1


def importances(model: Model | SearchResult) -> pd.DataFrame:
    """The `analyte`, `feature` and `importance` of the features in use, greatest first."""
    if isinstance(model, SearchResult):
        return model.features
    if not isinstance(model, Model):
        raise InputError("Give a model of risk, from fit, search or panel, or a search's result.")
    rows = [(name, feature) for name, read in model.inputs.items() for feature in read.names]
    table = pd.DataFrame(rows, columns=["analyte", "feature"]).assign(
        importance=model.rule.importance
    )
    used = table[table["importance"] > 0]
    return used.sort_values("importance", ascending=False, kind="stable", ignore_index=True)


def leading(features: pd.DataFrame, top: int | None, background: int) -> pd.DataFrame:
    """The first `top` rows, with any that tie with the last; by default few for a small panel."""
    if top is None:
        top = min(TOP, max(_FEWEST, int(_MOST_OF_BACKGROUND * background)))
    if top < 1:
        raise InputError(f"--top is {top}. Give 1 or more.")
    return features.nlargest(top, "importance", keep="all")


def of_genes(
    measured: Mapping[str, Iterable[str]], gene_sets: Mapping[str, list[str]]
) -> dict[str, set[str]]:
    """Those analytes whose features are named as the sets' genes are."""
    genes = set[str]().union(*gene_sets.values())
    return {name: set(own) for name, own in measured.items() if locate_genes(genes, own)}


def draws(top: pd.DataFrame, measured: Mapping[str, set[str]], sets: Membership) -> list[Draw]:
    """Each analyte's top features, as drawn from its own."""
    genes = pd.Index(sets.genes)
    return [
        Draw(np.asarray(genes.isin(top["feature"][top["analyte"] == name])), genes.isin(own))
        for name, own in measured.items()
    ]
