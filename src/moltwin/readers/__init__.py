"""From files to a cohort."""

from pathlib import Path

from moltwin.cohort import Cohort
from moltwin.errors import InputError
from moltwin.readers.delimited import read_table
from moltwin.readers.folder import read_folder
from moltwin.storage.h5mu import read_h5mu


def read(path: str | Path) -> Cohort:
    """Read a folder of tables, a single table or an `.h5mu` file.

    In a folder, `clinical.csv` is the clinical table, and every other table is an analyte named
    after its file. A single table is a clinical table.
    """
    path = Path(path).expanduser()
    if path.is_dir():
        return read_folder(path)
    if not path.is_file():
        raise InputError(
            f"{path}: there is no such file or folder. Give a folder of tables, one table, "
            "or an .h5mu file."
        )
    if path.suffix.lower() == ".h5mu":
        return read_h5mu(path)
    return Cohort(read_table(path), source=str(path))
