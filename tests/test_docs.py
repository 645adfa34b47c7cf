import re
from pathlib import Path

import pytest

from moltwin.models import MODELS
from tests.conftest import planted_tables, write_folder

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page):
    return re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.S)


@pytest.mark.parametrize("page", [*filter(examples, PAGES)], ids=lambda page: page.name)
def test_python_examples_run(page, tmp_path, monkeypatch, capsys):
    write_folder(planted_tables(), tmp_path / "my_cohort")
    write_folder(planted_tables(20, seed=1), tmp_path / "new_patients")
    monkeypatch.chdir(tmp_path)
    built_in = MODELS.copy()
    try:
        exec("\n".join(examples(page)), {})
    finally:
        MODELS.clear()
        MODELS.update(built_in)
    assert capsys.readouterr().out


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(
        r"\]\(([\w./-]+)(?:#([\w-]+))?\)", page.read_text(encoding="utf-8")
    ):
        target = page.parent / path
        assert target.exists()
        if anchor:
            text = target.read_text(encoding="utf-8").lower().replace(" ", "-")
            assert f"#-{anchor}\n" in text
