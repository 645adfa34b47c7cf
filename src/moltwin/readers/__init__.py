"""From files to a cohort."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from moltwin.cohort import Cohort
from moltwin.errors import InputError

if TYPE_CHECKING:
    from moltwin.cohort.omissions import Omission
    from moltwin.readers.sources import Source
    from moltwin.readers.study_file import StudyFile


def read(path: str | Path) -> Cohort:
    """Read a folder, a `study.toml`, a workbook, one table or recognised file, or an `.h5mu`.

    In a folder, `clinical.csv` is the clinical table, every other table is an analyte named
    after its file, and a `study.toml` settles the rest. See `Cohort.notes` for the choices made
    in reading, and `Cohort.omissions` for what was left out.
    """
    return read_fed(Path(path).expanduser(), None)


def read_fed(path: Path, fed: Mapping[str, Path] | None) -> Cohort:
    """As `read`, with these tables as the analytes that a study's steps make."""
    # Imported here, so that using one reader does not load them all.
    from moltwin.readers.assemble import Assembly
    from moltwin.storage.h5mu import read_h5mu

    found = find_sources(path, fed)
    return Assembly(*found).cohort() if found else read_h5mu(path)


def find_sources(
    path: Path, fed: Mapping[str, Path] | None
) -> "tuple[Path, StudyFile, list[Source], list[Omission]] | None":
    """A cohort's root, its settings, and the files used and unused; None for an `.h5mu`."""
    from moltwin.readers.sources import sources_in_file, sources_in_folder, study_file_in
    from moltwin.readers.study_file import StudyFile, read_study_file

    if not (path.is_dir() or path.is_file()):
        raise InputError(
            f"{path}: there is no such file or folder. Give a folder, one file or a study.toml."
        )
    if path.is_dir() or path.suffix.lower() == ".toml":
        folder, file = (path, study_file_in(path)) if path.is_dir() else (path.parent, path)
        study = read_study_file(file) if file.is_file() else StudyFile()
        return folder, study, *sources_in_folder(folder, study, file, fed)
    if path.suffix.lower() == ".h5mu":
        return None
    return path, StudyFile(), *sources_in_file(path)
