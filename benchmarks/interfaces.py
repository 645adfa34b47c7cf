"""Wall time and memory of each feature, through Python and through the command line.

python -m benchmarks.interfaces [--seed N]
"""

import argparse
import logging
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import pandas as pd
import psutil

import moltwin as mt
from benchmarks.common import show

# Patients and features. Searches use four analytes, so 15 combinations.
SIZES = ((74, 6363), (750, 6363), (74, 60_000))
SEARCHED = "clinical,rna,plasma_protein,lipid"


def command(*arguments):
    """Seconds, and the peak of the memory summed over the command and its workers."""
    start, peak = time.perf_counter(), 0
    call = [sys.executable, "-m", "moltwin", *map(str, arguments)]
    process = psutil.Popen(call, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(member.memory_info().rss for member in family))
        time.sleep(0.03)
    if process.returncode:
        raise RuntimeError(f"{call} failed")
    return f"{time.perf_counter() - start:.1f} s, {peak / 2**20:.0f} MB"


def call(function):
    start = time.perf_counter()
    result = function()
    return result, f"{time.perf_counter() - start:.2f} s"


def write(cohort, folder):
    folder.mkdir()
    for name in ("clinical", *cohort.analytes):
        cohort.table(name).to_csv(folder / f"{name}.csv", float_format="%.5g")
    return folder


def at_size(patients, features, seed, scratch):
    folder = write(mt.simulate(patients, features=features, seed=seed).cohort, scratch / "cohort")
    times, file = {}, scratch / "model.mtw"
    cohort, times["mt.read"] = call(lambda: mt.read(folder))
    model, times["mt.fit"] = call(lambda: mt.fit(cohort))
    _, times["Model.predict"] = call(lambda: model.predict(cohort))
    result, times["mt.search"] = call(lambda: mt.search(cohort, analytes=SEARCHED))
    _, times["mt.write_report"] = call(lambda: mt.write_report(result, scratch / "report"))
    _, times["mt.marker"] = call(lambda: mt.marker(cohort))
    other = write(mt.simulate(patients, features=features, seed=seed + 1).cohort, scratch / "other")
    others = mt.read(other)
    _, times["mt.validate"] = call(lambda: mt.validate(model, others))
    _, times["mt.explain"] = call(lambda: mt.explain(model, others))
    return times | {
        "moltwin marker": command("marker", folder, "--out", scratch / "m"),
        "moltwin inspect": command("inspect", folder),
        "moltwin inspect --out": command("inspect", folder, "--out", scratch / "q"),
        "moltwin fit": command("fit", folder, "--out", file),
        "moltwin predict": command("predict", file, folder),
        "moltwin search": command("search", folder, "--analytes", SEARCHED, "--out", scratch / "s"),
        "moltwin validate": command("validate", file, other, "--out", scratch / "v"),
        "moltwin panel": command("panel", folder, "--analytes", SEARCHED, "--out", scratch / "p"),
        "moltwin subtypes": command("subtypes", folder, "--analyte", "rna", "--out", scratch / "t"),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    seed = parser.parse_args().seed
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        for endpoint in ("survival", "status"):  # compiles
            small = mt.simulate(30, analytes="clinical,lipid").cohort
            mt.search(small, endpoint=endpoint, models="all", cv="3x1")
        columns = {}
        for patients, features in SIZES:
            label = f"{patients} x {features:,}"
            (scratch / label).mkdir()
            columns[label] = at_size(patients, features, seed, scratch / label)
        show("Patients x features", pd.DataFrame(columns).rename_axis(""))

        folder = write(mt.simulate(missing=False, seed=seed).cohort, scratch / "complete")
        paper = "--paper", "--no-nested", "--cv", "2x1"
        others = {"--help": command("--help")}
        others["search --paper, two folds"] = command(
            "search", folder, *paper, "--out", scratch / "p"
        )
        os.environ["NUMBA_CACHE_DIR"] = str(scratch / "empty cache")
        others["demo, first run"] = command("demo", "--out", scratch / "demo")
        show("Commands", pd.Series(others, name="time, memory").rename_axis("moltwin").to_frame())


if __name__ == "__main__":
    main()
