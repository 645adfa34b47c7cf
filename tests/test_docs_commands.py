"""The docs' shell examples: tutorials run on the real data, and every other line must parse."""

import re
import shlex

import pytest
from typer.main import get_command

from docs.hooks.reference import commands
from moltwin.cli import app
from tests.test_docs import PAGES, ROOT

COMMANDS = {c.command_path: c.command for c in commands(get_command(app), "moltwin")}


def calls(text):
    for block in re.findall(r"```sh\n(.*?)```", text, re.S):
        for line in block.replace("\\\n", " ").splitlines():
            if line.startswith("moltwin "):
                # Brackets mark what is optional.
                yield shlex.split(re.sub(r"[][]| > .*", "", line), comments=True)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_parse(page):
    for words in calls(page.read_text(encoding="utf-8")):
        length = 1 + next(n for n in range(len(words)) if " ".join(words[: n + 1]) in COMMANDS)
        with COMMANDS[" ".join(words[:length])].make_context("moltwin", words[length:]) as parsed:
            assert not parsed.args


@pytest.mark.parametrize(
    ("name", "end"),
    [("tutorial", "## Next"), ("transfer", "## What makes it safe"), ("treatment-tutorial", "\0")],
)
def test_tutorials_run_on_real_data(name, end, data, command, tmp_path, monkeypatch):
    for folder in [*data.glob("cohorts/*/"), *data.glob("treatment/*/")]:
        (tmp_path / folder.name).symlink_to(folder)
    monkeypatch.chdir(tmp_path)
    text = (ROOT / "docs" / f"{name}.md").read_text(encoding="utf-8").split(end)[0]
    for words in calls(text):
        if words[1] != "download":
            ran = command(*words[1:])
            assert ran.code == 0, ran.err
    assert [*tmp_path.glob("*/report.html")]
