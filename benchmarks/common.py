"""What the benchmarks share: where the data is, their options, timing, and printing."""

import argparse
import os
import platform
import time
from pathlib import Path

import pandas as pd
from threadpoolctl import threadpool_limits

DATA = Path(os.environ.get("MOLTWIN_DATA", Path(__file__).parents[2] / "shared" / "data"))

# Each real cohort with an endpoint that it supports.
REAL_COHORTS = {
    "mt_pilot": "status", "tcga_paad": "24m", "cptac_pdac": "18m", "pdac_prince": "12m",
    "pdac_puleo": "24m", "pdac_moffitt": "18m", "tcga_lihc": "24m", "tcga_kirc": "36m",
    "tcga_luad": "36m", "tcga_gbmlgg": "24m",
}  # fmt: skip


def seeded_parser(description, seed=0):
    layout = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser(description=description, formatter_class=layout)
    parser.add_argument("--seed", type=int, default=seed)
    return parser


def timed(work, /, *arguments, **options):
    """Its result, and this process's CPU seconds."""
    with threadpool_limits(1):  # idle BLAS threads spin, and would count as CPU time
        start = time.process_time()
        return work(*arguments, **options), time.process_time() - start


def cpu_seconds(work, /, *arguments, **options):
    return timed(work, *arguments, **options)[1]


def write_cohort(cohort, folder):
    folder.mkdir()
    for name in ("clinical", *cohort.analytes):
        cohort.table(name).to_csv(folder / f"{name}.csv", float_format="%.5g")
    return folder


def show_header(title, columns):
    print(f"\n{title} ({platform.machine()}, {os.cpu_count()} cores)\n")
    show_row(columns)
    show_row(["---"] * len(columns))


def show_row(cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def show(title, table: pd.DataFrame):
    """Print a Markdown table, ready for the docs."""
    table = table.reset_index()
    show_header(title, table.columns)
    for row in table.to_numpy(dtype=object):
        show_row(row)


def show_targets(title, rows):
    show(title, pd.DataFrame(rows, columns=["what", "target", "measured"]).set_index("what"))
