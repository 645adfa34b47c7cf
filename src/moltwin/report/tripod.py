"""The TRIPOD+AI checklist (Collins et al., BMJ 2024), filled from a model's facts."""

import csv
import logging
import re
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

from moltwin.files import write_text
from moltwin.readers.text import open_text
from moltwin.report.card_facts import Facts

_log = logging.getLogger(__name__)

_FIELD = "**Your answer:**"
_HEADING = re.compile(r"^### Item (\d+[a-z]?)\b.*\n?", re.MULTILINE)
_MARKUP = re.compile(r"([\\`*\[\]<>|&#~]|(?<![^\W_])_|_(?![^\W_]))")
_PREAMBLE = """# TRIPOD+AI checklist

The numbers are those of Collins et al., BMJ 2024;385:e078378; the wording is a summary of theirs.
Type only after the "Your answer" labels. `moltwin card` keeps what is there, puts it on the page,
and rewrites the rest.
"""
# Number, topic, what is asked, the `Facts` that answer it, and whether they are enough.
_TABLE = files("moltwin.report") / "templates" / "tripod_items.csv"
_ITEMS = list(csv.reader(_TABLE.read_text(encoding="utf-8").splitlines()))[1:]


@dataclass(frozen=True)
class Item:
    number: str
    topic: str
    asks: str
    from_run: str
    needs_author: bool
    answer: str


def checklist(facts: Facts, answers: dict[str, str]) -> list[Item]:
    items = []
    for number, topic, asks, names, enough in _ITEMS:
        found = [getattr(facts, name) for name in names.split()]
        text = " ".join(each if isinstance(each, str) else " ".join(each) for each in found).strip()
        items.append(
            Item(number, topic, asks, text, not (enough and text), answers.get(number, ""))
        )
    return items


def read_answers(path: Path) -> tuple[dict[str, str], bool]:
    """What the author has typed, and whether the file can be rewritten with no loss."""
    if not path.exists():
        return {}, True
    with open_text(path) as stream:
        _, *parts = _HEADING.split(stream.read().replace("\r\n", "\n"))
    numbers, blocks = parts[::2], [block.partition(_FIELD) for block in parts[1::2]]
    whole = numbers == [item[0] for item in _ITEMS] and all(field for _, field, _ in blocks)
    if not whole:
        message = "%s has lost an item's heading or its %s label, so it was left as it is."
        _log.warning(message, path, _FIELD)
    return {n: answer.strip() for n, (_, _, answer) in zip(numbers, blocks, strict=True)}, whole


def write_checklist(path: Path, items: list[Item]) -> None:
    blocks = [_PREAMBLE]
    for item in items:
        known = _MARKUP.sub(r"\\\1", " ".join(item.from_run.split()))
        lines = [
            f"### Item {item.number}. {item.topic}{' (complete)' * (not item.needs_author)}",
            item.asks,
            known and f"**From the run:** {known}",
            _FIELD,
            item.answer,
        ]
        blocks.append("\n\n".join(filter(None, lines)) + "\n")
    write_text(path, "\n".join(blocks))
