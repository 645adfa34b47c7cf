"""The data files of a cBioPortal study, one function for each layout."""

from pathlib import Path

import numpy as np
import pandas as pd

from moltwin.cohort.names import first_named, plain
from moltwin.errors import InputError, some
from moltwin.readers.formats.categorical import each, present, tally
from moltwin.readers.formats.cbioportal_files import Profile
from moltwin.readers.formats.records import find_header, read_records
from moltwin.readers.formats.small_tables import split
from moltwin.readers.program_tables import read_columns, read_matrix
from moltwin.readers.text import head
from moltwin.readers.tissues import NORMAL, tissue_of

# Headings of a matrix's leading text columns. The first of them that a row fills names it.
_LABELS = (
    "entity_stable_id", "composite_element_ref", "hugo_symbol", "gene_symbol", "entrez_gene_id",
    "geneset_id", "locus_id", "cytoband", "name", "description", "transcript_id",
)  # fmt: skip
_LONG = {
    "sample": ("Sample_Id",),
    "value": ("Value",),
    "symbol": ("Hugo_Symbol",),
    "entrez": ("Entrez_Gene_Id",),
}
_STRUCTURAL = {
    "sample": ("Sample_Id", "Tumor_Sample_Barcode"),
    "status": ("SV_Status", "Fusion_Status"),
    "symbol1": ("Site1_Hugo_Symbol", "Hugo_Symbol"),
    "entrez1": ("Site1_Entrez_Gene_Id", "Entrez_Gene_Id"),
    "symbol2": ("Site2_Hugo_Symbol",),
    "entrez2": ("Site2_Entrez_Gene_Id",),
    "position1": ("Site1_Position",),
    "position2": ("Site2_Position",),
}


def _top(path: Path) -> tuple[int, list[str]]:
    """The number of comment lines, and the headings below them."""
    for skip, line in enumerate(head(path, 20)):
        if line.strip() and not line.lstrip('"').startswith("#"):
            return skip, split(line)
    raise InputError(f"{path} has no header. Download the study again.")


def clinical_table(path: Path, key: str) -> pd.DataFrame:
    """A clinical file, indexed by its `patient_id` or `sample_id`."""
    skip, headings = _top(path)
    ids = {first_named(headings, [name]): name for name in (key, "patient_id")}
    if None in ids:
        raise InputError(
            f"{path} has no {str(ids[None]).upper()} column; its header is {some(headings)}. "
            "Separate the columns with tabs."
        )
    table = read_columns(path, skip=skip, columns=[name for name in headings if name.strip()])
    table = pd.DataFrame(
        {ids.get(name, name.strip()): table[name].str.strip() for name in table.columns}
    )
    table = table[(table != "").any(axis=1)]
    if (table[list(ids.values())] == "").any(axis=None):
        raise InputError(f"{path}: a row has no {some(map(str, ids))}. Fill it in.")
    table = table.set_index(key)
    kinds = (
        first_named(table.columns, ["sample_type"]),
        first_named(table.columns, ["sample_class"]),
    )
    if key == "sample_id" and any(kinds):
        words, *more = (table[name] for name in kinds if name)
        for classes in more:  # `Tumor` adds nothing to the type, but `cfDNA` does
            words = words.mask(classes.map(tissue_of).isin([NORMAL, "blood"]), classes)
        table["tissue"] = words
    return table


def _gene_names(*choices: pd.Series) -> pd.Series:
    """Each row's first label that is filled in. `NA` may be a gene, so it is the last resort."""
    names = pd.Series("", choices[0].index, dtype=object)
    for choice in choices:
        text = choice.astype(str).str.strip()
        better = (names == "") | ((names == "NA") & (text != ""))
        names = names.mask(better & (text != "0"), text)
    return names


def matrix(profile: Profile) -> tuple[pd.DataFrame, int]:
    """Samples x features, and the number of rows that had no name."""
    skip, headings = _top(profile.path)
    extra = profile.meta.get("generic_entity_meta_properties", "").split(",")
    known = {*_LABELS, *filter(None, map(plain, extra))}
    width = next((at for at, name in enumerate(headings) if at and plain(name) not in known), 0)
    if not width:
        raise InputError(f"{profile.path} has no column of a sample. Separate columns with tabs.")
    labels, values = read_matrix(profile.path, skip=skip, labels=width)
    places = {plain(name): at for at, name in enumerate(headings[:width])}
    ranked = [places[name] for name in _LABELS[:5] if name in places] or [0]
    names = _gene_names(*(labels.iloc[:, at] for at in ranked))
    # In `EGFR|EGFR_pY1068` the antibody tells features apart; in `TP53|TP53` it adds nothing.
    suffix = r"^([^|]+)\|\1$" if profile.role in ("protein", "rppa") else r"^([^|]+)\|.*"
    values.columns = pd.Index(names.str.replace(suffix, r"\1", regex=True).to_numpy())
    nameless = values.columns == ""
    return (values.loc[:, ~nameless] if nameless.any() else values), int(nameless.sum())


def is_long(path: Path) -> bool:
    return find_header(head(path, 5), _LONG, ("sample", "value")) is not None


def long_matrix(path: Path, profiled: list[str] | None) -> pd.DataFrame:
    """Copy number with a row for each gene and sample. A file with no zero lists only changes."""
    rows = read_records(path, _LONG, ("sample", "value"), numbers=("value",))
    if not {"symbol", "entrez"} & set(rows):
        raise InputError(f"{path} names no genes. Add Hugo_Symbol or Entrez_Gene_Id.")
    rows["gene"] = _gene_names(*(rows[k] for k in ("symbol", "entrez") if k in rows))
    rows = rows[(rows["gene"] != "") & (rows["sample"] != "")]
    rows = rows.drop_duplicates(["sample", "gene", "value"]).astype({"gene": "category"})
    if len(twice := rows[rows.duplicated(["sample", "gene"])]):
        sample, gene = twice[["sample", "gene"]].iloc[0]
        raise InputError(f"{path} gives {gene!r} two values in {sample!r}. Keep one.")
    only_changes = not (rows["value"] == 0).any()
    samples = sorted({*present(rows["sample"]), *((profiled or []) if only_changes else [])})
    table = tally(rows["sample"], rows["gene"], samples, rows["value"].to_numpy())
    return table if only_changes else table.where(tally(rows["sample"], rows["gene"], samples) > 0)


def structural_calls(path: Path) -> pd.DataFrame:
    """The `sample` and `gene` of each variant: a pair, `A--B`, or the one gene that is named."""
    rows = read_records(path, _STRUCTURAL, ("sample",))
    rows = rows[rows["sample"] != ""].drop_duplicates()
    blank = pd.Series("", rows.index)
    first, second = (
        _gene_names(rows.get(f"symbol{n}", blank), rows.get(f"entrez{n}", blank)).replace("NA", "")
        for n in (1, 2)
    )
    pairs = (first + "--" + second).str.strip("-")
    somatic = np.ones(len(rows), dtype=bool)
    if "status" in rows:
        somatic = each(rows["status"], lambda status: status.casefold() != "germline")
    calls = {"sample": rows["sample"], "gene": pairs.astype("category")}
    return pd.DataFrame(calls).assign(counted=somatic & (pairs != ""))
