"""A slice of the fuzzing run. MOLTWIN_FUZZ=CASES,SEED, such as 300,7, sets a longer one."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.fuzz import corpus, harness, models

TARGETS = corpus.TARGETS | models.TARGETS
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it limits memory as Linux does")


def run(*arguments):
    ran = subprocess.run(
        [sys.executable, *map(str, arguments)],
        cwd=Path(__file__).parents[2],
        env=os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
    )
    assert ran.returncode == 0, ran.stderr
    return [json.loads(line) for line in ran.stdout.splitlines()]


def test_damaged_input_is_read_or_clearly_refused(tmp_path):
    cases, _, seed = os.environ.get("MOLTWIN_FUZZ", "8").partition(",")
    lines = run("-m", harness.__name__, tmp_path, "--cases", cases, "--seed", seed or 0)
    assert [line for line in lines if "fault" in line] == []
    assert [line["target"] for line in lines] == [*TARGETS]
    refused = sum(line["refused"] for line in lines) / sum(line["cases"] for line in lines)
    assert 0.2 < refused < 0.8  # the damage is neither harmless nor always plain


def test_a_case_depends_only_on_its_seed_and_number():
    target = TARGETS["vcf"]()
    first, again, other = (
        [harness.case_files("vcf", target, seed, number) for number in range(5)]
        for seed in (1, 1, 2)
    )
    assert first == again != other


FAULTY = """
import argparse, os, pathlib, sys
from tests.fuzz import harness
harness.SECONDS = 0.05
def parse(folder):
    if (folder / "a.txt").read_bytes() != b"1,2":
        faults[name]()
faults = {
    "crash": lambda: os.kill(os.getpid(), 9),
    "hang": lambda: [None for _ in iter(int, 1) if False],
    "memory": lambda: bytes(2**31),
    "error": lambda: {}[0],
}
options = argparse.Namespace(folder=pathlib.Path(sys.argv[1]), cases=2, seed=0)
for name in faults:
    target = argparse.Namespace(files={"a.txt": b"1,2"}, parse=parse, share=1)
    harness.fuzz(name, target, options)
"""


def test_the_harness_sees_each_kind_of_fault(tmp_path):
    found = {line["fault"].split()[0] for line in run("-c", FAULTY, tmp_path) if "fault" in line}
    assert found == {"Killed,", "TooSlow", "MemoryError", "KeyError"}
