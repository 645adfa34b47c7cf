"""Install the committed code as users do, and time the first demo from a read-only install.

python -m benchmarks.install

The home folder is read-only too. Root may write anywhere, so it gives up that right for the demo.
"""

import os
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd

from benchmarks.common import show

ROOT = Path(__file__).parents[1].resolve()


def run(*words, **options):
    return subprocess.run([*map(str, words)], text=True, capture_output=True, **options)


def check(source, scratch):
    environment, work = scratch / "venv", scratch / "work"
    run(sys.executable, "-m", "venv", environment, check=True)
    run(environment / "bin/pip", "install", source, check=True)
    run("chmod", "-R", "a-w", environment, check=True)
    work.mkdir()
    user = ["setpriv", "--inh-caps=-all", "--bounding-set=-all"] * (os.geteuid() == 0)
    variables = {"PATH": os.defpath, "HOME": str(environment)}

    def moltwin(*words):
        start = time.perf_counter()
        done = run(*user, environment / "bin/moltwin", *words, cwd=work, env=variables)
        return done, f"exit {done.returncode}, {time.perf_counter() - start:.0f} s"

    try:
        found = {f"Demo, {n} run": moltwin("demo", "--out", n)[1] for n in ("first", "second")}
        found["Install is read-only"] = run(*user, "touch", environment / "trial").returncode != 0
        found["Report written"] = (work / "first/report.html").is_file()
        found["Has torch"] = any(environment.glob("lib/*/site-packages/torch"))
        refused, _ = moltwin("demo", "--out", "third", "--scheduler", "tcp://127.0.0.1:8786")
    finally:
        run("chmod", "-R", "u+w", environment, check=True)
    run(*shlex.split(refused.stderr.partition("Install it with:")[2]), cwd=work, check=True)
    return found | {"A refusal's command installs Dask": (environment / "bin/dask").exists()}


def main():
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        run(sys.executable, "-m", "pip", "wheel", "--no-deps", "-w", scratch, ROOT, check=True)
        sources = {"Wheel": next(scratch.glob("*.whl")), "Git URL": f"git+{ROOT.as_uri()}"}
        found = {label: check(source, scratch / label[0]) for label, source in sources.items()}
    show("Read-only installs", pd.DataFrame(found).rename_axis(""))


if __name__ == "__main__":
    main()
