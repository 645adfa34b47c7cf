"""What the user chooses about training."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from moltwin.errors import InputError, unknown_name
from moltwin.pathology.entities import FIELD_QUERIES
from moltwin.pathology.pgmrc.annotations import Document

DEFAULT_BASE = "google-t5/t5-small"
DECODER_LAYERS = 2


@dataclass(frozen=True)
class Settings:
    base: str
    queries: dict[str, str]
    steps: int | None
    minutes: float | None
    learning_rate: float | None
    decoder_layers: int
    seed: int


def queries_for(
    documents: Sequence[Document], given: Mapping[str, str] | str | Path | None
) -> dict[str, str]:
    """Each annotated type's query: the user's, or a report field's, or else the type's name."""
    if isinstance(given, str | Path):
        try:
            text = Path(given).read_text(encoding="utf-8-sig")
            given = TypeAdapter(dict[str, str]).validate_json(text)
        except (OSError, UnicodeDecodeError, ValidationError):
            raise InputError(
                f"{given} could not be read as queries. Give a JSON file such as "
                '{"TYPE": "QUERY"}.'
            ) from None
    types = sorted({entity.type for document in documents for entity in document.entities})
    for kind in given or ():
        if kind not in types:
            raise unknown_name("annotated type", kind, types, "The queries")
    known = {**FIELD_QUERIES, **(given or {})}
    return {kind: known.get(kind, kind.replace("_", " ")) for kind in types}
