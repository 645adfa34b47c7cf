"""Time and peak memory of reading large files, against `pandas.read_csv` and the same reshaping.

python -m benchmarks.reading [--seed N] [--scale 0.1] [--folder DIR]
"""

import logging
import multiprocessing
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

import moltwin as mt
from benchmarks.common import seeded_parser, show

GENES, PATIENTS, VARIANTS = 60_000, 1_000, 1_000_000
EFFECTS = {
    "Missense_Mutation": 0.55, "Silent": 0.25, "Nonsense_Mutation": 0.05, "Intron": 0.05,
    "Frame_Shift_Del": 0.06, "Frame_Shift_Ins": 0.04,
}  # fmt: skip
UNQUOTED = {"quoting_style": "none", "include_header": False}


def names(prefix, count):
    return np.array([f"{prefix}{number:05d}" for number in range(count)], dtype=object)


def write_matrix(path, corner, header, labels, values):
    with path.open("w") as file:
        file.write("\t".join([corner, *header]) + "\n")
        for label, row in zip(labels, values, strict=True):
            file.write("\t".join([label, *pa.array(row).cast(pa.string()).to_pylist()]) + "\n")


def write_maf(path, n_rows, patients, random):
    """The 34 columns of the MAF specification."""

    def drawn(*choices, p=None):
        return np.array(choices, dtype=object)[random.choice(len(choices), n_rows, p=p)]

    gene, sample = random.integers(18_000, size=n_rows), random.choice(patients, n_rows)
    position, effect = random.integers(10**8, size=n_rows), drawn(*EFFECTS, p=[*EFFECTS.values()])
    kind = np.select([effect == "Frame_Shift_Del", effect == "Frame_Shift_Ins"], [1, 2])
    ref = np.where(kind == 2, "-", drawn("A", "C"))
    columns = {
        "Hugo_Symbol": names("G", 18_000)[gene], "Entrez_Gene_Id": gene,
        "Center": drawn("BI", "WUGSC"), "NCBI_Build": drawn("GRCh38"),
        "Chromosome": names("chr", 22)[gene % 22], "Start_Position": position,
        "End_Position": position, "Strand": drawn("+"), "Variant_Classification": effect,
        "Variant_Type": np.array(["SNP", "DEL", "INS"], dtype=object)[kind],
        "Reference_Allele": ref, "Tumor_Seq_Allele1": ref,
        "Tumor_Seq_Allele2": np.where(kind == 1, "-", drawn("G", "T")),
        "dbSNP_RS": drawn("novel", ""), "dbSNP_Val_Status": drawn(""),
        "Tumor_Sample_Barcode": sample, "Matched_Norm_Sample_Barcode": sample + "-N",
        **{
            f"{name}_Allele{k}": drawn("")
            for name in ("Match_Norm_Seq", "Tumor_Validation", "Match_Norm_Validation")
            for k in (1, 2)
        },
        "Verification_Status": drawn("Unknown"), "Validation_Status": drawn("Untested"),
        "Mutation_Status": drawn("Somatic"), "Sequencing_Phase": drawn(""),
        "Sequence_Source": drawn("WXS"), "Validation_Method": drawn("none"), "Score": drawn(""),
        "BAM_File": drawn(""), "Sequencer": drawn("Illumina HiSeq 2000"),
        "Tumor_Sample_UUID": sample + "-6f1d-4b7e-9c1a-2f3e4d5c6b7a",
        "Matched_Norm_Sample_UUID": sample + "-0a9b-4c8d-8e7f-6a5b4c3d2e1f",
    }  # fmt: skip
    with path.open("wb") as file:
        file.write(("\t".join(columns) + "\n").encode())
        options = pyarrow.csv.WriteOptions(delimiter="\t", **UNQUOTED)
        pyarrow.csv.write_csv(pa.table(columns), file, options)


def write_inputs(folder, scale, seed):
    random = np.random.default_rng(seed)
    genes, patients = names("G", max(int(GENES * scale), 10)), names("P", PATIENTS)
    outcomes = {
        "os_months": random.exponential(20, PATIENTS).round(1),
        "os_event": random.integers(2, size=PATIENTS),
    }
    for case in CASES:
        (folder / case).mkdir(parents=True)
        clinical = pd.DataFrame(outcomes, pd.Index(patients, name="patient_id"))
        clinical.to_csv(folder / case / "clinical.csv")
    levels = random.normal(1, 2, (len(genes), 1))
    values = random.lognormal(levels, 1, (len(genes), PATIENTS)).round(4)
    write_matrix(folder / "genes in rows" / "rna.tsv", "gene", patients, genes, values)
    write_matrix(folder / "genes in columns" / "rna.tsv", "patient_id", genes, patients, values.T)
    write_maf(folder / "MAF" / "mutations.maf", max(int(VARIANTS * scale), 100), patients, random)


def with_moltwin(folder):
    return [analyte.table for analyte in mt.read(folder).analytes.values()]


def genes_in_rows(folder):
    return [pd.read_csv(folder / "rna.tsv", sep="\t", index_col=0).T]


def genes_in_columns(folder):
    return [pd.read_csv(folder / "rna.tsv", sep="\t", index_col=0)]


def maf(folder):
    calls = pd.read_csv(folder / "mutations.maf", sep="\t")
    calls = calls[~calls["Variant_Classification"].isin(["Silent", "Intron"])]
    is_snv, keys = calls["Variant_Type"] == "SNP", ["Tumor_Sample_Barcode", "Hugo_Symbol"]
    return [
        calls[chosen].groupby(keys).size().unstack(fill_value=0).astype(float)
        for chosen in (is_snv, ~is_snv)
    ]


CASES = {"genes in rows": genes_in_rows, "genes in columns": genes_in_columns, "MAF": maf}


def peak_bytes():
    """Linux's own figure starts afresh in a new program, which that of `getrusage` does not."""
    if sys.platform == "linux":
        return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) * 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def measure(read, folder, small):
    """Seconds, processor seconds, the rise in peak memory, the result's size, and its sum."""
    logging.disable(logging.WARNING)
    read(small)  # imports and compiles
    before, start, used = peak_bytes(), time.perf_counter(), time.process_time()
    tables = read(folder)
    spent = time.perf_counter() - start, time.process_time() - used, peak_bytes() - before
    return *spent, sum(t.size * 8 for t in tables), sum(np.nansum(t.to_numpy()) for t in tables)


def afresh(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def race(seed, case="genes in rows"):
    """At a tenth of the size."""
    with tempfile.TemporaryDirectory() as scratch:
        write_inputs(Path(scratch), 0.1, seed)
        folder = Path(scratch, case)
        return [measure(read, folder, folder)[1] for read in (with_moltwin, CASES[case])]


def main():
    parser = seeded_parser(__doc__)
    parser.add_argument("--scale", type=float, default=1, help="share of the genes and variants")
    parser.add_argument("--folder", type=Path, help="keep the files here, and use them again")
    options, rows = parser.parse_args(), {}
    with tempfile.TemporaryDirectory() as scratch:
        root = options.folder or Path(scratch)
        folder, small = root / f"{options.seed} x {options.scale}", root / "small"
        for place, scale in ((folder, options.scale), (small, 0)):
            if not place.exists():
                afresh(write_inputs, place, scale, options.seed)
        for case, with_pandas in CASES.items():
            ours = afresh(measure, with_moltwin, folder / case, small / case)
            theirs = afresh(measure, with_pandas, folder / case, small / case)
            np.testing.assert_allclose(ours[4], theirs[4], rtol=1e-5)
            rows[case] = {
                "moltwin": f"{ours[0]:.2f} s, {ours[2] / 2**20:.0f} MB",
                "pandas": f"{theirs[0]:.2f} s, {theirs[2] / 2**20:.0f} MB",
                "times faster": f"{theirs[0] / ours[0]:.1f}",
                "in processor time": f"{theirs[1] / ours[1]:.1f}",
                "peak / result": f"{ours[2] / ours[3]:.1f}",
            }
    show("Reading", pd.DataFrame(rows).T.rename_axis("file"))


if __name__ == "__main__":
    main()
