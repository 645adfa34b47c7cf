"""Annotated texts, from brat folders and JSON Lines files."""

import hashlib
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel, StrictInt, ValidationError

from moltwin.errors import InputError, some
from moltwin.pathology.entities import Entity, Span

_BRAT_ENTITY = re.compile(r"T\S*\t(\S+) (\d{1,9} \d{1,9}(?:;\d{1,9} \d{1,9})*)(?:\t(.*))?")
# Relations, events, attributes, modifiers, normalisations, notes and equivalences.
_BRAT_OTHER = re.compile(r"[REAMN#*]\S*\t")


@dataclass(frozen=True)
class Document:
    """A text and all its entities, whose spans count characters from 0, the end left out."""

    name: str
    text: str
    entities: Sequence[Entity]


Annotations = str | Path | Iterable[str | Path | Document]


class _JsonEntity(BaseModel):
    type: str
    spans: list[tuple[StrictInt, StrictInt]]


class _JsonDocument(BaseModel):
    text: str
    entities: list[_JsonEntity]


def read_annotations(sources: Annotations) -> list[Document]:
    """Read and check brat folders, `.ann` files, `.jsonl` files and `Document`s."""
    documents: list[Document] = []
    for source in [sources] if isinstance(sources, str | Path) else sources:
        found = [source] if isinstance(source, Document) else _read(Path(source))
        for document in found:
            entities = dict.fromkeys(_tidy(entity, document) for entity in document.entities)
            documents.append(Document(document.name, document.text, tuple(entities)))
    if not any(document.entities for document in documents):
        raise InputError("The annotations hold no entity. Give texts with their entities marked.")
    return documents


def digest(content: object) -> str:
    return hashlib.blake2b(json.dumps(content).encode(), digest_size=12).hexdigest()


def documents_digest(documents: Iterable[Document]) -> str:
    return digest([(d.text, sorted((e.type, e.spans) for e in d.entities)) for d in documents])


def _read(path: Path) -> Iterable[Document]:
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    if path.is_dir():
        files = [file for file in sorted(path.rglob("[!.]*")) if file.suffix.lower() == ".ann"]
        if not files:
            raise InputError(
                f"{path} holds no .ann file. Give a brat folder, or name a .jsonl file itself."
            )
        return map(_read_brat, files)
    if path.suffix.lower() == ".ann":
        return [_read_brat(path)]
    if path.suffix.lower() in (".jsonl", ".ndjson"):
        return _read_jsonl(path)
    raise InputError(f"{path} is not annotations. Give a brat folder or a .jsonl file.")


def _text(path: Path, encoding: str = "utf-8-sig") -> str:
    try:
        return path.read_bytes().decode(encoding)
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None


def _read_jsonl(path: Path) -> Iterator[Document]:
    for number, line in enumerate(_text(path).split("\n"), 1):
        if not line.strip():
            continue
        place = f"{path}, line {number}"
        try:
            record = _JsonDocument.model_validate_json(line)
        except ValidationError as error:
            fault = error.errors()[0]
            where = ".".join(map(str, fault["loc"]))
            raise InputError(
                f"{place}: {where + ': ' if where else ''}{fault['msg']}. Write each line as "
                '{"text": "...", "entities": [{"type": "...", "spans": [[START, END]]}]}.'
            ) from None
        entities = [Entity(entity.type, tuple(entity.spans)) for entity in record.entities]
        yield Document(place, record.text, entities)


def _read_brat(path: Path) -> Document:
    source = path.with_suffix(".TXT" if path.suffix.isupper() else ".txt")
    if not source.is_file():
        raise InputError(f"{path} has no {source.name} beside it. Add the text that it annotates.")
    # brat's offsets count carriage returns and a byte-order mark.
    text, entities = _text(source, "utf-8"), []
    for number, line in enumerate(_text(path).split("\n"), 1):
        if not line.strip() or _BRAT_OTHER.match(line):
            continue
        match = _BRAT_ENTITY.fullmatch(line.rstrip())
        if not match:
            raise InputError(
                f"{path}, line {number} is not a brat annotation. Write an entity as its name "
                "(T1), a tab, TYPE START END, a tab and its words."
            )
        ends = [int(offset) for offset in re.split("[ ;]", match[2])]
        spans = tuple(zip(ends[::2], ends[1::2], strict=True))
        words = " ".join(text[start:end] for start, end in spans)
        if match[3] and "".join(match[3].split()) != "".join(words.split()):
            raise InputError(
                f"{path}, line {number} marks {some([match[3]])}, but {source.name} has "
                f"{some([words])} there. Offsets count characters, not bytes. Restore the text, "
                "with its line ends, as it was annotated."
            )
        entities.append(Entity(match[1], spans))
    return Document(str(path), text, entities)


def _tidy(entity: Entity, document: Document) -> Entity:
    """The entity with its spans in order, free of outer spaces, and joined where they touch."""
    text, place = document.text, f"{document.name}: the entity of type {some([entity.type])}"
    if not entity.type.strip() or not entity.spans:
        raise InputError(f"{place} lacks a type or a span. Give it both.")
    spans: list[Span] = []
    for start, end in sorted(entity.spans):
        words = text[start:end]
        if not 0 <= start < end <= len(text) or words.isspace():
            raise InputError(
                f"{place} has the span [{start}, {end}], which is empty or lies outside the "
                f"text's {len(text)} characters. Count characters from 0, leaving the end out."
            )
        start, end = end - len(words.lstrip()), start + len(words.rstrip())
        if spans and start <= spans[-1][1]:  # pieces that touch or overlap mark one stretch
            start, earlier = spans.pop()
            end = max(end, earlier)
        spans.append((start, end))
    return Entity(entity.type, tuple(spans))
