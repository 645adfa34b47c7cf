"""What a plain table holds, and on which side its patients are."""

import re
from collections.abc import Iterable, Sequence
from typing import Literal

import pandas as pd

from moltwin.cohort import CLINICAL, cells
from moltwin.cohort.analyte import kind_from_name
from moltwin.cohort.names import first_named, id_column, plain
from moltwin.cohort.roles import is_outcome_name
from moltwin.errors import InputError, some
from moltwin.readers.contents import Assay, Contents
from moltwin.readers.samples import PATIENT_NAMES, Register, is_barcode, is_sample_barcode
from moltwin.readers.tables import SavedTable, Side
from moltwin.readers.tissues import NORMAL, TISSUE_NAMES, tissue_columns, tissue_of

Holding = Literal["analyte", "clinical", "samples"]

_CLINICAL_NAME = re.compile(
    r"(^|_)(clin|clinical|pheno(type)?s?|pdata|demographics?)(_|$)"
    r"|^(patients?|meta_?data|survival|outcomes?)$"
)
_HISTORY_NAME = re.compile(
    r"(^|_)(?<!pre_)(follow_?ups?|outcomes?|survival|treatments?|therap(y|ies)|responses?"
    r"|recurrences?|demographics?)(?!_naive)(?=_|$)"
)
# These leave a name saying no more than `survival` or `samples` alone.
_FILLER = re.compile(
    r"v?\d+|data|table|info|all|and|final|patients?|clin(ical)?|tumou?r|overall|best|adjuvant"
    r"|history|details"
)
_MEASUREMENTS = re.compile(
    r"(^|_)((gene|score|feature|(bio)?marker|signature|panel|embedding)s?|chem(istry)?)$"
)
_SHEET_NAME = re.compile(r"(^|_)(samples|sample_?(sheet|map|info)|specimens)(_|$)")
_SAMPLE_NAMES = (
    "sample_id", "sample", "sample_name", "sample_barcode", "tumor_sample_barcode", "specimen_id",
    "specimen", "aliquot_id", "run",
)  # fmt: skip
_SHEET_TISSUE_NAMES = (*TISSUE_NAMES, "type", "condition")
_DATE_NAMES = (
    "date", "sample_date", "collection_date", "date_of_collection", "days_to_collection", "day",
)  # fmt: skip
_FEATURE_HEADING = re.compile(
    r"(^|_)(genes?|symbol|probe(set)?s?|proteins?|lipids?|features?|transcripts?|ensembl|entrez"
    r"|uniprot|mirna|metabolites?|markers?|variables?|ref)(_|$)"
)
_FEATURE = re.compile(
    r"ENS[A-Z]*[GTP]\d{11}.*|cg\d{8}|\w+_at|ILMN_\d+|hsa-.+|A1BG|A2M|TP53|KRAS|SMAD4|CDKN2A|EGFR"
    r"|MYC|ACTB|GAPDH|GATA6|(ZNF|SLC|ABC[A-G]|COL|KRT)\d\w*"
)
_PROGRAM_COLUMNS = {
    "kallisto": ("target_id", "eff_length", "est_counts"),
    "salmon": ("Name", "EffectiveLength", "NumReads"),
    "STAR": ("unstranded", "stranded_first", "stranded_second"),
    "MaxQuant": ("Protein IDs", "Majority protein IDs"),
    "DIA-NN": ("Protein.Group", "Protein.Names"),
}
_NOT_MOLECULAR = ("other", "pathology")
_LOOKED_AT = 2_000  # names on each side
_CLINICAL_WIDTH, _CLINICAL_LENGTH = 30, 200
WIDEST_CLINICAL = 2_000


def guess_holding(name: str, saved: SavedTable, *, has_clinical: bool) -> Holding:
    """From the table's name and its columns' names."""
    words = plain(name)
    if words == CLINICAL:
        return "clinical"
    kind = kind_from_name(name)
    if kind != "other" and not (kind == "pathology" and is_named_clinical(name)):
        return "analyte"
    narrow = len(saved.header) <= _CLINICAL_WIDTH
    has_outcome = any(map(is_outcome_name, saved.header[:_LOOKED_AT]))
    if narrow and (has_clinical or not has_outcome) and _is_sheet(words, saved):
        return "samples"
    named = _CLINICAL_NAME.search(words) and (saved.has_text or not _MEASUREMENTS.search(words))
    return "clinical" if not has_clinical and (named or (has_outcome and narrow)) else "analyte"


def _is_sheet(words: str, saved: SavedTable) -> bool:
    """`tumour_samples` is no sample sheet if it holds only measurements."""
    if not _SHEET_NAME.search(words):
        return False
    placing = first_named(saved.header, (*_SAMPLE_NAMES, *PATIENT_NAMES, *_DATE_NAMES))
    return bool(_SHEET_NAME.fullmatch(words) or placing or saved.has_text)


def is_named_clinical(name: str) -> bool:
    return bool(_CLINICAL_NAME.search(plain(name)))


def is_history(name: str, table: pd.DataFrame) -> bool:
    """Whether it is named for the patients' history, and is no analyte like `survival_genes`."""
    words, width = plain(name), table.shape[1]
    if kind_from_name(name) not in _NOT_MOLECULAR or not _HISTORY_NAME.search(words):
        return False
    rest = _HISTORY_NAME.sub("_", words).split("_")
    says_no_more = all(map(_FILLER.fullmatch, filter(None, rest)))
    says_no_more &= width <= _CLINICAL_WIDTH or set(rest) <= {"", "data", "table", "info"}
    return width <= WIDEST_CLINICAL and (says_no_more or is_wordy(table))


def is_of_words(name: str, table: pd.DataFrame) -> bool:
    """Whether it is narrow and many of its columns are words, as a typing error makes none."""
    if kind_from_name(name) not in _NOT_MOLECULAR or table.shape[1] > _CLINICAL_WIDTH:
        return False
    texts = (cells.categories(table.iloc[:, at]) for at in _text_columns(table))
    n_words = sum(
        t[t != ""].map(lambda text: cells.number(text) is None).mean() > 0.5 for t in texts
    )
    return bool(n_words >= table.shape[1] / 4) and is_wordy(table)


def _sides(saved: SavedTable) -> dict[Side, list[str]]:
    return {"rows": saved.first_ids[:_LOOKED_AT], "columns": saved.header[:_LOOKED_AT]}


def patients_side(saved: SavedTable, register: Register, place: str) -> Side | None:
    """The side whose names are known ids or, failing that, look least like features."""
    rows, columns = (sum(map(register.knows, s)) / max(len(s), 1) for s in _sides(saved).values())
    if min(rows, columns) > 0.5:  # as when patients and features are both numbered
        if _FEATURE_HEADING.search(plain(saved.id_name)):
            return "columns"
        if first_named([saved.id_name], (*PATIENT_NAMES, *_SAMPLE_NAMES)):
            ids = saved.read("rows").index  # a transposed table may have kept its heading
            turned = set(saved.header) == register.patients != set(ids)
            if all(map(register.knows, ids)) and not turned:
                return "rows"
        raise InputError(
            f"{place}: the names of its rows and of its columns both match patients. Set "
            'patients_in = "rows" or "columns" for it in study.toml.'
        )
    if rows != columns:
        return "rows" if rows > columns else "columns"
    return side_by_names(saved)


def side_by_names(saved: SavedTable) -> Side | None:
    sides = _sides(saved)
    for is_id, test in ((True, is_barcode), (False, is_outcome_name), (False, _FEATURE.fullmatch)):
        passing = [side for side, names in sides.items() if any(map(test, names))]
        if len(passing) == 1:
            return "rows" if (passing[0] == "rows") == is_id else "columns"
    if _FEATURE_HEADING.search(plain(saved.id_name)):
        return "columns"
    return "rows" if id_column([saved.id_name]) else None


def refuse_recased(saved: SavedTable, place: str) -> None:
    """As a plain table, a program's lengths and scores would be taken for patients or features."""
    names = [saved.id_name, *saved.header[:_LOOKED_AT]]
    for program, own in _PROGRAM_COLUMNS.items():
        found = [first_named(names, [plain(name)]) for name in own]
        if all(found) and found != [*own]:
            raise InputError(
                f"{place} looks like output of {program}, but its header was changed: "
                f"{some(filter(None, found))} should be {some(own)}. Use the file as it was "
                'written, or set format = "table" for it in study.toml.'
            )


def refuse_nameless(saved: SavedTable, place: str) -> None:
    names = saved.header[:_LOOKED_AT]
    if all(cells.number(name) is not None for name in names) and len(set(names)) < len(names):
        raise InputError(
            f"{place} holds only numbers, with no names for its rows or columns. Add a header "
            "and a first column: patient ids on one side, and features on the other."
        )


def side_unknown(saved: SavedTable, place: str) -> InputError:
    return InputError(
        f"{place}: nothing tells whether its patients are its rows ({some(saved.first_ids, 3)}) "
        f"or its columns ({some(saved.header, 3)}). Head the first column patient_id or gene, or "
        'set patients_in = "rows" or "columns" for it in study.toml, which `moltwin init` writes.'
    )


def looks_clinical(table: pd.DataFrame) -> bool:
    """Whether a table is too small or too wordy to be a matrix turned on its side."""
    small = table.shape[1] <= _CLINICAL_WIDTH and len(table) <= _CLINICAL_LENGTH
    return small or bool(_text_columns(table))


def is_wordy(table: pd.DataFrame) -> bool:
    """Whether any column holds categories or prose, which no analyte does."""
    return any(cells.form_of(table.iloc[:, at]) != "number" for at in _text_columns(table)[:50])


def is_annotation(table: pd.DataFrame, side: Side | None, register: Register) -> bool:
    """Whether it is all text, and about genes or anything else but the patients."""
    if side == "columns" and not len(table):
        return True
    all_text = len(_text_columns(table)) == table.shape[1] and is_wordy(table)
    return all_text and not any(map(register.knows, table.index))


def _text_columns(table: pd.DataFrame) -> list[int]:
    return [at for at, dtype in enumerate(table.dtypes) if dtype.kind == "O"]


def lists_samples(table: pd.DataFrame) -> bool:
    """Whether patients repeat because each row is a sample, with its tissue or its barcode."""
    sample = _column(table, _SAMPLE_NAMES)
    if not (sample and table.index.has_duplicates):
        return False
    coded = all(map(is_sample_barcode, table[sample].astype(str)))
    return coded or bool(_tissue_column(table, _SHEET_TISSUE_NAMES))


def clinical_contents(table: pd.DataFrame, place: str) -> Contents:
    if all(map(is_sample_barcode, table.index)) and len(table):
        return sheet_contents(table)
    sample, tissue = _column(table, _SAMPLE_NAMES), _tissue_column(table, TISSUE_NAMES)
    samples = pd.DataFrame(
        {"patient_id": table.index}, _ids(table[sample] if sample else table.index)
    )
    listed, notes = samples if sample else samples[:0], []
    if tissue and 0 < (normal := table[tissue].map(tissue_of).to_numpy() == NORMAL).sum() < len(
        table
    ):
        samples["tissue"] = table[tissue].to_numpy()
        table, normals = table[~normal], samples[normal]
        # An analyte may name these rows by either id.
        by_own_id = normals.set_axis(_ids(normals["patient_id"]))
        listed = pd.concat(
            [
                samples[: len(listed)],
                by_own_id[~by_own_id.index.isin([*table.index, *listed.index])],
            ]
        )
        notes = [
            f"{place}: {normal.sum()} rows are of normal tissue by {tissue!r}, and no patients."
        ]
    repeated = table.index.str.casefold().duplicated() & (table.index != "")
    if repeated.any():
        raise InputError(
            f"{place}: duplicate patients; there is more than one row for "
            f"{some(table.index[repeated].unique())}. Keep one row per patient: visits and "
            "start-stop intervals are not supported."
            + (' If each row is a sample, set holds = "samples" in study.toml.' if sample else "")
        )
    listed = listed[(listed.index != "") & ~listed.index.duplicated(keep=False)]
    return Contents(patients=table, samples=listed if len(listed) else None, notes=notes)


def sheet_contents(table: pd.DataFrame, id_name: str = "") -> Contents:
    """A row for each sample, which may be listed by its patient."""
    sample, patient = _column(table, _SAMPLE_NAMES), _column(table, PATIENT_NAMES)
    if sample and first_named([id_name], PATIENT_NAMES):
        patient = None  # any other is a second id
    if patient:
        table = table.assign(**{patient: _ids(table[patient])})
    elif sample:
        table = table.assign(patient_id=table.index).set_axis(_ids(table[sample]))
        table = table.drop(columns=sample)
    placing = {
        patient: "patient_id",
        _tissue_column(table, _SHEET_TISSUE_NAMES): "tissue",
        _column(table, _DATE_NAMES): "date",
    }
    # `tissue` may be the organ, beside a `sample_type` that says tumour or normal.
    renamed = {"tissue": "tissue_name", "date": "other_date"} | placing
    return Contents(samples=table[table.index != ""].rename(columns=renamed))


def analyte_contents(table: pd.DataFrame, name: str, place: str, id_name: str = "") -> Contents:
    """Text columns that say whose each row is are set apart from the features."""
    text = table.iloc[:, _text_columns(table)[:10]]
    about = [_column(text, _SAMPLE_NAMES), _column(text, PATIENT_NAMES)]
    about += tissue_columns(text, TISSUE_NAMES)
    samples = None
    if columns := [name for name in about if name]:
        columns += filter(None, [_column(text, _DATE_NAMES)])
        labels, table = table[columns], table.drop(columns=columns)
        if not any(about[:2]):
            named = [f"{id_} ({word})" for id_, word in labels[columns[0]].items()]
            labels = labels.assign(sample_id=named)
        samples = sheet_contents(labels).samples
        if samples is None or len(samples) < len(table):
            raise InputError(f"{place}: a row has no sample id. Fill it in, or delete the row.")
        table.index = samples.index
    elif first_named([id_name], PATIENT_NAMES):
        samples = pd.DataFrame({"patient_id": table.index}, index=table.index)
    kind = kind_from_name(name)
    assay = Assay(table, "other" if kind == CLINICAL else kind)
    return Contents({"": assay}, samples=samples)


def _column(table: pd.DataFrame, names: Sequence[str]) -> str | None:
    return first_named(table.columns[~table.columns.duplicated(keep=False)], names)


def _tissue_column(table: pd.DataFrame, names: Sequence[str]) -> str | None:
    return next(iter(tissue_columns(table, names)), None)


def _ids(values: Iterable[object]) -> pd.Index:
    return pd.Index([*map(cells.as_written, values)], dtype=object)
