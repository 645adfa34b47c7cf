"""The benchmark's table covers every command, and measures what it says."""

import re
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
from typer.main import get_command

from benchmarks import __main__ as benchmark
from benchmarks.table.bench import Bench
from benchmarks.table.rows import ROWS
from benchmarks.watching import Usage, watching
from docs.hooks.reference import commands
from moltwin.cli import app
from moltwin.web.runs import RUNS
from moltwin.workflow import ANALYSES, Step


def offered(interface):
    return {row.command for row in ROWS if row.offers(interface)}


def test_every_command_has_a_row_in_each_interface_that_offers_it():
    found = commands(get_command(app), "moltwin")
    leaves = {c.command_path for c in found if not hasattr(c.command, "commands")}
    names = {name.removeprefix("moltwin ") for name in leaves}
    assert offered("command") - {""} == names
    assert names - offered("python") == {"serve"}
    assert offered("web") >= RUNS.keys()
    assert len({row.name for row in ROWS}) == len(ROWS)


def test_every_line_parses_and_gives_its_step():
    for row in (row for row in ROWS if row.command):
        name, command, words = row.resolved()
        assert not command.make_context(name, words).args
        if name in ANALYSES and not row.python:
            Step(*row.step(7))
    (validate,) = (row for row in ROWS if row.command == "validate")
    assert Step(*validate.step(7)) == Step("validate", "other", {"model": "model.mtw", "seed": 7})
    assert validate.inputs == ["model.mtw", "other"]


def test_every_race_is_defined():
    """By its text, since some peers' libraries are not installed for the tests."""
    for row in (row for row in ROWS if row.peer):
        module, function = row.peer.race.split(":")
        source = find_spec(f"benchmarks.{module}").origin
        assert f"\ndef {function}(" in Path(source).read_text(encoding="utf-8")


def test_a_worker_s_memory_and_time_are_counted():
    worker = "held = b'x' * 200_000_000; print(flush=True); input()"
    parent = f"import subprocess, sys; input(); subprocess.run([sys.executable, '-c', {worker!r}])"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen([sys.executable, "-c", parent], **pipes) as process:
        with watching(process.pid) as usage:
            process.stdin.write(b"\n")
            process.stdout.readline()
        process.communicate(b"\n")
    assert 200e6 < usage.peak < 300e6
    assert 0 < usage.cpu < 2 * usage.wall + 0.1


def test_a_row_runs_through_the_command_and_a_real_server(capsys):
    benchmark.main(["stage", "--interfaces", "command", "web", "--sizes", "usual"])
    printed = capsys.readouterr().out
    assert re.match(r"Seed \d+\n", printed)
    assert len(re.findall(r"\| `stage` \|  \| [\d.]+ s, \d+ MB \|", printed)) == 2


def test_one_failure_loses_nothing_else(capsys, monkeypatch):
    def measure(_, interface, row, size):
        if (row.command, size) == ("init", "small"):
            raise RuntimeError
        return Usage(wall=2, peak=3e6)

    monkeypatch.setattr(Bench, "measure", measure)
    with pytest.raises(SystemExit, match=r"^Failed: init \(python, small\)$"):
        benchmark.main(["init", "card", "--interfaces", "python", "--sizes", "small", "large"])
    printed = capsys.readouterr().out
    assert "| failed | 2.0 s, 3 MB | none |\n| `card`" in printed
