"""Counts and areas by slide and by patient, and what in them calls for caution."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from moltwin.cohort.tables import PATIENT_ID
from moltwin.errors import some
from moltwin.slides.fractions import with_fractions
from moltwin.slides.jobs import AREAS
from moltwin.slides.listing import Entry
from moltwin.slides.result import FEW_NUCLEI
from moltwin.slides.settings import Settings

_COUNTS = ("regions", "tiles", "tiles_available", "nuclei", "nuclei_found")
_MUCH_LOST = 0.25
_OTHER_MAGNIFICATION = 1.3
_USUAL_DENSITY = (200, 25_000)  # nuclei in a square millimetre, from fat to lymph node


def slide_table(
    entries: Sequence[Entry], facts: Mapping[str, Mapping[str, Any]], settings: Settings
) -> pd.DataFrame:
    rows = [
        {PATIENT_ID: e.patient_id, "mpp": e.mpp, "problem": e.problem, **facts.get(e.name, {})}
        for e in entries
    ]
    columns = [PATIENT_ID, "mpp", *_COUNTS, *AREAS, "stains_matched", "problem"]
    table = pd.DataFrame(rows, pd.Index([e.name for e in entries], name="slide"), columns)
    table = table.astype(dict.fromkeys(("mpp", *AREAS), float) | dict.fromkeys(_COUNTS, "Int64"))
    for column, problem in (
        ("tissue_mm2", "All of its tiles are blurred, inked over or empty."),
        ("nuclei_found", "No whole nucleus was found on it. Check its pixel size."),
    ):
        table.loc[table[column].eq(0).fillna(False) & (table["problem"] == ""), "problem"] = problem
    if not (table["nuclei"] > 0).any():
        table["problem"] = table["problem"].replace("", "No nucleus lies under its tumour mask.")
    return _finished(table, settings)


def patient_table(slides: pd.DataFrame, settings: Settings) -> pd.DataFrame:
    used = slides[slides["problem"] == ""].assign(slides=1)
    summed = [
        name for name in ("slides", "tiles", "nuclei", "nuclei_found", *AREAS) if name in used
    ]
    return _finished(used.groupby(PATIENT_ID)[summed].sum(), settings)


def _finished(table: pd.DataFrame, settings: Settings) -> pd.DataFrame:
    if settings.finds_tumour:
        return with_fractions(table)
    return table.drop(columns="tumour_mm2", errors="ignore")


def cautions(
    slides: pd.DataFrame, patients: pd.DataFrame, hashes: Mapping[str, str], settings: Settings
) -> list[str]:
    used = slides[slides["problem"] == ""]
    lost = used["pen_mm2"] + used["blur_mm2"]
    owners = used[PATIENT_ID].groupby(pd.Series(hashes)).transform("nunique")
    coarse = used["mpp"] > _OTHER_MAGNIFICATION * used["mpp"].min()
    found = {
        "These patients have no nuclei under the tumour mask, and so no features": (
            patients["nuclei"] == 0
        ),
        f"These patients have fewer than {FEW_NUCLEI} nuclei, too few for steady percentiles": (
            patients["nuclei"].between(1, FEW_NUCLEI - 1)
        ),
        "These slides have no regions while others do, so all their tissue was sampled": (
            (used["regions"] == 0) & bool(used["regions"].any())
        ),
        "These slides lost over a quarter of their tissue to pen or blur": (
            lost > _MUCH_LOST * (lost + used["tissue_mm2"])
        ),
        "These slides have unusually sparse or dense nuclei, so check their pixel size": (
            ~(used["nuclei_found"] / used["tissue_mm2"]).between(*_USUAL_DENSITY)
        ),
        "These slides were scanned at a lower magnification than others, which smooths texture": (
            coarse
        ),
        "These slides show too few nuclei or only one stain, so their colours were not matched": (
            used["stains_matched"].eq(False) & (settings.stain_matching != "none")
        ),
        "These slides are copies of one another, under different patients": owners > 1,
    }
    return [f"{text}: {some(hit.index[hit])}." for text, hit in found.items() if hit.any()]
