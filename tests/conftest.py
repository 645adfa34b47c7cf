import io
import os
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import settings

import moltwin as mt
from benchmarks.common import DATA
from moltwin.cli import main

settings.register_profile("quick", max_examples=40, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def data():
    """The folder of real data, which is read in place."""
    if not DATA.is_dir():
        reason = f"no real data at {DATA}; set MOLTWIN_DATA"
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
    return DATA


def planted_tables(n=60, seed=0, effect=2.0):
    """Tables in which rna's first five genes carry the signal, and ten patients lack protein."""
    rng = np.random.default_rng(seed)
    ids = pd.Index([f"P{i:03d}" for i in range(n)], name="patient_id")
    risk = rng.normal(size=n)
    death = 20 * rng.exponential(size=n) ** 0.5 * np.exp(-effect * risk / 2)
    contact = rng.uniform(10, 50, n)
    rna = rng.normal(size=(n, 70))
    rna[:, :5] = 0.5 * rna[:, :5] + risk[:, None]
    clinical = {
        "os_months": np.minimum(death, contact).round(2),
        "os_event": (death <= contact).astype(int),
        "age": rng.integers(40, 85, n),
        "sex": rng.choice(["male", "female"], n),
        "stage": rng.choice(["Stage IA", "Stage IIB", "Stage III"], n),
    }
    protein = pd.DataFrame(rng.lognormal(size=(n, 12)), ids).add_prefix("prot")
    return {
        "clinical": pd.DataFrame(clinical, ids),
        "rna": pd.DataFrame(rna, ids).add_prefix("gene").round(4),
        "protein": protein.mask(rng.random(protein.shape) < 0.05).iloc[10:].round(4),
    }


def cohort_of(tables):
    return mt.Cohort(tables.get("clinical"), {k: v for k, v in tables.items() if k != "clinical"})


def write_folder(tables, folder):
    folder.mkdir(exist_ok=True)
    for name, table in tables.items():
        table.to_csv(folder / f"{name}.csv")
    return folder


@pytest.fixture
def tables():
    return planted_tables()


@pytest.fixture
def cohort(tables):
    return cohort_of(tables)


@pytest.fixture
def folder(tables, tmp_path):
    return write_folder(tables, tmp_path / "cohort")


@dataclass
class Ran:
    code: int
    out: str
    err: str

    @property
    def table(self):
        return pd.read_csv(io.StringIO(self.out), index_col="patient_id")


@pytest.fixture
def command(monkeypatch, capsys):
    """Run the command line in this process. A traceback would surface as an exception."""

    def run(*arguments: str | Path):
        monkeypatch.setattr(sys, "argv", ["moltwin", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return Ran(stop.value.code, *capsys.readouterr())

    return run
