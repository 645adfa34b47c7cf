"""A folder with one table for each analyte."""

from pathlib import Path

from moltwin.cohort import CLINICAL, Analyte, Cohort
from moltwin.cohort.analyte import kind_from_name
from moltwin.errors import InputError
from moltwin.readers.delimited import read_table, table_name

_PROSE = ("readme", "license", "licence", "notes", "changelog", "citation")


def read_folder(folder: Path) -> Cohort:
    paths: dict[str, Path] = {}
    for path in sorted(folder.iterdir()):
        name = table_name(path)
        hidden = path.name.startswith((".", "~$"))
        if name is None or hidden or name.lower().startswith(_PROSE) or not path.is_file():
            continue
        name = CLINICAL if name.lower() == CLINICAL else name
        if name in paths:
            raise InputError(f"{paths[name]} and {path} are both {name!r}. Remove or rename one.")
        paths[name] = path
    if not paths:
        raise InputError(
            f"{folder} holds no tables. Add clinical.csv and one CSV or TSV file for each analyte."
        )
    clinical = paths.pop(CLINICAL, None)
    return Cohort(
        read_table(clinical) if clinical else None,
        {
            name: Analyte(read_table(path), kind_from_name(name), source=str(path))
            for name, path in paths.items()
        },
        source=str(clinical or f"{folder} (which has no clinical.csv)"),
    )
