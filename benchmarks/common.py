"""What the benchmarks share: where the data is, and how results are printed."""

import os
import platform
from pathlib import Path

import pandas as pd

DATA = Path(os.environ.get("MOLTWIN_DATA", Path(__file__).parents[2] / "shared" / "data"))

# Each real cohort with an endpoint that it supports.
REAL_COHORTS = {
    "mt_pilot": "status", "tcga_paad": "24m", "cptac_pdac": "18m", "pdac_prince": "12m",
    "pdac_puleo": "24m", "pdac_moffitt": "18m", "tcga_lihc": "24m", "tcga_kirc": "36m",
    "tcga_luad": "36m", "tcga_gbmlgg": "24m",
}  # fmt: skip


def show(title, table: pd.DataFrame):
    """Print a Markdown table, ready for the docs."""
    table = table.reset_index()
    print(f"\n{title} ({platform.machine()}, {os.cpu_count()} cores)\n")
    rows = [table.columns, ["---"] * table.shape[1], *table.to_numpy(dtype=object)]
    for row in rows:
        print("|", " | ".join(map(str, row)), "|", flush=True)
