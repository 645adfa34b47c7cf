"""Refusing uploaded files that name other files outside their own cohort.

The cBioPortal reader holds its meta files to their folder itself, and an upload holds no links.
"""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PureWindowsPath

import h5py

from moltwin.errors import InputError, some
from moltwin.readers.study_file import StudyFile, settings_of
from moltwin.readers.tables import open_table


def confine_study(study: StudyFile) -> None:
    for written in _possible_paths(study):
        path = PureWindowsPath(written)  # which knows both separators, and drives
        if path.anchor or ".." in path.parts or str(path).startswith("~") or "\0" in written:
            raise InputError(
                f"study.toml names {some([written])}, which is outside the cohort's folder. "
                "Upload that file too, and write its path from the folder."
            )


def _possible_paths(study: StudyFile) -> Iterator[str]:
    yield study.run.out
    if study.genes:
        yield study.genes.hgnc
    for section in study.source:
        yield from section.path
        for key, value in (section.model_extra or {}).items():
            if key not in settings_of(open_table):  # a table's settings name no file
                yield from map(str, value if isinstance(value, list) else [value])


def confine_hdf5(path: Path) -> None:
    """An `.h5mu` or `.h5ad` can take its values from any other file."""

    def leads_out(name: str, link: object) -> bool | None:
        if not isinstance(link, h5py.HardLink):
            return isinstance(link, h5py.ExternalLink) or None  # None goes on to the next
        item = file[name]
        return (isinstance(item, h5py.Dataset) and bool(item.external or item.is_virtual)) or None

    with suppress(OSError), h5py.File(path) as file:  # not HDF5, or too damaged for its reader
        if file.visititems_links(leads_out):
            raise InputError(f"{path.name} links to other files. Save it whole.")
