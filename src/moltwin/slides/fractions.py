"""Tumour and stroma as shares of the tissue, and whether they differ between groups."""

from collections.abc import Mapping

import pandas as pd

from moltwin.groups.comparisons import compare_groups

FRACTIONS = ("tumour_fraction", "stroma_fraction", "tumour_stroma_ratio")


def with_fractions(areas: pd.DataFrame) -> pd.DataFrame:
    """Stroma is all usable tissue that is not under the mask."""
    tumour, tissue = areas["tumour_mm2"], areas["tissue_mm2"].where(lambda area: area > 0)
    stroma = (tissue - tumour).clip(lower=0)
    values = tumour / tissue, stroma / tissue, tumour / stroma.where(stroma > 0)
    return areas.assign(**dict(zip(FRACTIONS, values, strict=True)))


def compare_fractions(patients: pd.DataFrame, groups: Mapping[str, pd.Series]) -> pd.DataFrame:
    """The tests of `compare_groups` for each grouping. The stroma fraction's would repeat them."""
    tested = patients[["tumour_fraction", "tumour_stroma_ratio"]]
    tests = {name: compare_groups(tested, labels) for name, labels in groups.items()}
    return pd.concat(tests, names=["by"]).droplevel(1).drop(columns="q_value")
