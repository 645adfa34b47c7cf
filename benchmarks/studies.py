"""`moltwin run` on real cohorts: against its commands in turn, and after changes and a kill."""

import json
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import pandas as pd

from benchmarks.common import DATA, seeded_parser, show

STUDY = """
[steps.inspect]
[steps.search]
[steps.panel]
max_size = 30
shared_with = "../pdac_moffitt"
[steps.validate]
model = "panel"
cohort = "../pdac_moffitt"
[steps.marker]
"""
COMMANDS = {
    "inspect": "pdac_puleo",
    "search": "pdac_puleo",
    "panel": "pdac_puleo --max-size 30 --shared-with pdac_moffitt",
    "validate": "alone/panel/model.mtw pdac_moffitt",
    "marker": "pdac_puleo",
}
ESTIMATES = {"search": "corrected", "panel": "corrected", "validate": "c_index"}


def timed(folder, arguments, timeout=None):
    """Seconds, and how many steps were done."""
    command, start = [sys.executable, "-m", "moltwin", *arguments.split()], time.perf_counter()
    ran = subprocess.run(
        command, cwd=folder, capture_output=True, text=True, check=True, timeout=timeout
    )
    return round(time.perf_counter() - start, 2), ran.stderr.count(": running, as")


def estimates(out):
    return [
        json.loads((out / name / "summary.json").read_text())[key]
        for name, key in ESTIMATES.items()
    ]


def measure(folder, seed):
    for name in ("pdac_puleo", "pdac_moffitt"):
        (folder / name).mkdir()
        for file in (DATA / "cohorts" / name).iterdir():
            shutil.copyfile(file, folder / name / file.name)
    study = folder / "pdac_puleo" / "study.toml"
    study.write_text(STUDY)
    run = f"run pdac_puleo --seed {seed} --out"
    alone = [f"{name} {rest} --seed {seed} --out alone/{name}" for name, rest in COMMANDS.items()]
    rows = {"The five commands in turn": (sum(timed(folder, each)[0] for each in alone), 5, 5)}
    rows["First run"] = (*timed(folder, f"{run} results"), 5)
    rows["Nothing to do"] = (*timed(folder, f"{run} results"), 0)
    (folder / "pdac_puleo" / "clinical.csv").touch()
    rows["A file saved again"] = (*timed(folder, f"{run} results"), 0)
    with suppress(subprocess.TimeoutExpired):
        timed(folder, f"{run} killed", timeout=rows["First run"][0] / 2)
    rows["After a kill half-way"] = (*timed(folder, f"{run} killed"), "the rest")
    found = [estimates(folder / out) for out in ("alone", "results", "killed")]
    study.write_text(STUDY.replace("30", "20"))
    rows["The panel's size changed"] = (*timed(folder, f"{run} results"), 2)
    table = pd.DataFrame.from_dict(rows, "index", columns=["seconds", "steps done", "target"])
    show("A study of five steps", table.round(2).rename_axis("case"))
    print(f"\nCommands, run and resumed run agree (target True): {found[1:] == found[:-1]}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        measure(Path(folder), seeded_parser(__doc__).parse_args().seed)
