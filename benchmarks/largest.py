"""Time and peak memory of the default survival search on the largest cohort that we promise.

    python -m benchmarks.largest [--layout one|ten] [--patients N] [--features N] [--seed N]

It runs `moltwin search`, with its report and model, on an `.h5mu` file. The features are one
table of RNA, or are shared among ten analytes, which gives 1,023 combinations. Other options go
to the command. The cohort is made in a process of its own, which is not measured.
"""

import json
import tempfile
from concurrent.futures import ProcessPoolExecutor
from itertools import chain, count
from pathlib import Path

import numpy as np
import pandas as pd

import moltwin as mt
from benchmarks.common import seeded_parser, show
from benchmarks.watching import watched

TARGET_GB = 8
PIECE = 2000  # the simulator's RNA features


def cohort_of(layout, patients, features, seed):
    if layout == "ten":
        return mt.simulate(patients, features=features, missing=False, seed=seed).cohort
    # Drawn in pieces, which takes far less memory. Only the first piece bears on the outcome.
    draws = (
        mt.simulate(patients, analytes="rna", missing=False, seed=seed + piece).cohort
        for piece in count()
    )
    cohort, values = next(draws), np.empty((features, patients))
    for start, own in zip(range(0, features, PIECE), chain([cohort], draws), strict=False):
        values[start : start + PIECE] = own.table("rna").to_numpy().T[: features - start]
    rna = pd.DataFrame(values.T, cohort.patients, copy=False).add_prefix("gene_")
    return mt.Cohort(cohort.clinical, {"rna": rna}, simulated=True)


def write(path, *size):
    mt.write_h5mu(cohort_of(*size), path)


def measure(*arguments):
    """Wall and CPU seconds, and the peak of the memory summed over the command and its workers."""
    used = watched(*arguments)
    seconds = {"wall s": round(used.wall), "CPU s": round(used.cpu)}
    return seconds | {"peak GB": round(used.peak / 1e9, 2), "target GB": TARGET_GB}


def main():
    parser = seeded_parser(__doc__)
    parser.add_argument("--layout", choices=("one", "ten"), action="append")
    parser.add_argument("--patients", type=int, default=5000)
    parser.add_argument("--features", type=int, default=60_000)
    options, others = parser.parse_known_args()
    rows = {}
    for layout in options.layout or ("one", "ten"):
        with tempfile.TemporaryDirectory() as scratch:
            file, out = Path(scratch, "cohort.h5mu"), Path(scratch, "results")
            with ProcessPoolExecutor(1) as pool:
                size = layout, options.patients, options.features, options.seed
                pool.submit(write, file, *size).result()
            rows[layout] = measure("search", file, "--out", out, *others)
            summary = json.loads((out / "summary.json").read_text())
            rows[layout]["apparent C"] = round(summary["best"]["apparent"], 3)
    title = f"The default search, {options.patients:,} patients x {options.features:,} features"
    show(title, pd.DataFrame.from_dict(rows, orient="index").rename_axis("analytes"))


if __name__ == "__main__":
    main()
