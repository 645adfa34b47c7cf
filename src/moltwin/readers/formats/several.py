"""One source made of several files, each of which is a whole matrix."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from moltwin.errors import InputError, some
from moltwin.readers.contents import Contents
from moltwin.readers.paths import file_stem


def together(found: Mapping[Path, Contents]) -> Contents:
    """Each file's assay under the file's name, and all their samples in one table."""
    if len(found) == 1:
        return next(iter(found.values()))
    assays = {file_stem(path): a for path, part in found.items() for a in part.assays.values()}
    if len(assays) < sum(len(part.assays) for part in found.values()):
        raise InputError(f"Some of {some(found)} share a name. Rename them, as each is an analyte.")
    sheets = [part.samples for part in found.values() if part.samples is not None]
    samples = None
    if sheets:
        by_sample = pd.concat(sheets).groupby(level=0, sort=False)
        differing = by_sample.nunique().gt(1).any(axis="columns")
        if differing.any():
            raise InputError(
                f"{some(found)} describe the samples {some(differing.index[differing])} "
                "differently. Read the files as separate cohorts."
            )
        samples = by_sample.first()
    return Contents(
        assays,
        samples=samples,
        notes=[note for part in found.values() for note in part.notes],
        omissions=[omission for part in found.values() for omission in part.omissions],
    )
