"""The order in which the decoder points, which admits only valid entities.

For one query it points at a START, then an END, then at a token to RESUME from after a gap, or at
nothing, which closes the entity. Nothing in place of a START ends the answer. Entities come in
order of their pointers, and may share any of them.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from moltwin.pathology.pgmrc.windows import Pointers

START, END, RESUME = range(3)
# Not a step of its own: a START at the token where the last entity started.
AGAIN = 3

_MOST_FRAGMENTS = 8
_MOST_FROM_ONE_START = 8


class Step(NamedTuple):
    """What is pointed at next, from which token, and the first token that it may be."""

    role: int
    anchor: int
    lowest: int


@dataclass
class Answer:
    """The entities of one type in one window, as far as they have been pointed out."""

    entities: list[Pointers] = field(default_factory=list)
    step: Step | None = Step(START, -1, 0)  # noqa: RUF009
    _open: Pointers = ()

    def point(self, token: int | None) -> None:
        """Take the next pointer; `step` becomes None when the answer is complete."""
        if token is None:
            self.step = self._close() if self._open else None
            return
        self._open += (token,)
        if len(self._open) % 2:
            before = self.entities[-1] if self.entities else ()
            shared = before[: len(self._open)] == self._open
            self.step = Step(END, token, before[len(self._open)] if shared else token)
        elif len(self._open) < 2 * _MOST_FRAGMENTS:
            self.step = Step(RESUME, token, token + 1)
        else:
            self.step = self._close()

    def _close(self) -> Step:
        entity, self._open = self._open, ()
        start, repeated = entity[0], entity in self.entities
        if not repeated:
            self.entities.append(entity)
        crowded = sum(other[0] == start for other in self.entities) >= _MOST_FROM_ONE_START
        return Step(START, start, start + (repeated or crowded))


def lesson(entities: Iterable[Pointers]) -> list[tuple[Step, int | None]]:
    """Each step of the answer that gives these entities, with the right pointer."""
    answer, steps = Answer(), []
    for entity in [*sorted(entities), ()]:
        assert answer.step is not None
        if entity and entity[0] < answer.step.lowest:
            continue
        for token in (*entity, None)[: 2 * _MOST_FRAGMENTS]:
            assert answer.step is not None
            steps.append((answer.step, token))
            answer.point(token)
    return steps
