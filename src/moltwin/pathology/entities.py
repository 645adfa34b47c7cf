"""What a model that marks entities in text offers, and what it is asked about a report."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

Span = tuple[int, int]


@dataclass(frozen=True)
class Entity:
    """`spans` are [start, end) character offsets; more than one makes it discontinuous."""

    type: str
    spans: tuple[Span, ...]


class EntityFinder(Protocol):
    @property
    def types(self) -> tuple[str, ...]: ...

    def find(self, texts: Sequence[str]) -> list[list[Entity]]:
        """The entities of each text."""
        ...


# An entity type is named after the column that it fills.
FIELD_QUERIES = {
    "size_mm": "What is the size of the tumour?",
    "site": "Where is the tumour?",
    "procedure": "Which operation was done?",
    "histology": "What is the histological type of the tumour?",
    "grade": "What is the grade or differentiation of the tumour?",
    "t_reported": "What is the T category?",
    "n_reported": "What is the N category?",
    "m_reported": "What is the M category?",
    "nodes_positive": "How many lymph nodes hold tumour?",
    "nodes_examined": "How many lymph nodes were examined?",
    "lvi": "Is there lymphovascular invasion?",
    "pni": "Is there perineural invasion?",
    "margin": "Are the resection margins involved?",
    "arterial": "Does the tumour involve the coeliac, superior mesenteric or hepatic artery?",
    "appearance": "What is the growth pattern of the tumour?",
    "pretreated": "Was the tumour treated before the operation?",
}
