import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from moltwin.pathology.entities import Entity
from moltwin.pathology.pgmrc.grammar import END, Answer, lesson
from moltwin.pathology.pgmrc.units import units
from moltwin.pathology.pgmrc.windows import LOOKAHEAD, WINDOW, assign, split
from tests.pgmrc.conftest import byte_tokenizer, piece_tokenizer

TOKENIZERS = {"bytes": byte_tokenizer(), "pieces": piece_tokenizer()}
PIECES = [
    "liver",
    " ",
    "\n",
    ". The",
    " (2",
    ").",
    "\u80f0",
    "\u817a",
    "\u3002",
    "\xe9",
    "\U0001f9ec",
]


@st.composite
def pointers(draw):
    token, result = -1, ()
    for _ in range(draw(st.integers(1, 3))):
        first = token + draw(st.integers(1, 3))
        token = first + draw(st.integers(0, 2))
        result += (first, token)
    return result


@given(st.sets(pointers(), max_size=8))
def test_the_grammar_admits_any_set_of_entities(entities):
    answer = Answer()
    for step, token in lesson(entities):
        assert answer.step == step
        assert step.role != END if token is None else token >= step.lowest
        answer.point(token)
    assert answer.step is None
    assert answer.entities == sorted(entities)


@pytest.mark.parametrize("seed", range(20))
def test_any_allowed_pointers_end_in_distinct_valid_entities(seed):
    rng, answer, size = random.Random(seed), Answer(), 30
    while step := answer.step:
        token = step.lowest + (seed and rng.randint(0, 1))
        if step.role == END:
            answer.point(min(token, size - 1))
        else:
            answer.point(token if token < size else None)
    assert len(set(answer.entities)) == len(answer.entities) > 0
    for entity in answer.entities:
        assert list(entity) == sorted(entity)
        assert all(end < start for end, start in zip(entity[1::2], entity[2::2], strict=False))


@pytest.mark.parametrize("name", TOKENIZERS)
@pytest.mark.parametrize("seed", range(5))
def test_entities_come_back_from_windows_at_their_characters(name, seed):
    rng = random.Random(seed)
    # Without sentence ends, every cut is one that an entity may straddle.
    pieces = [piece for piece in PIECES if piece not in (". The", "\u3002", "\n", ").")]
    text = "".join(rng.choices(pieces, k=600))
    spans = units(text, 0, len(text))
    entities = {Entity("x", (span,)) for span in spans}
    entities |= {Entity("x", pair) for pair in zip(spans, spans[2:], strict=False)}
    windows = split(text, TOKENIZERS[name])
    assert len(windows) > 2
    assert assign(list(entities), ["x"], windows) == (0, 0)
    assert {w.entity("x", p) for w in windows for p in w.targets[0]} == entities


@pytest.mark.parametrize("name", TOKENIZERS)
@given(st.lists(st.sampled_from([*PIECES, "\ud800", "\x00"])), st.integers(1, 60))
def test_windows_are_bounded_and_own_every_character_once(name, pieces, times):
    text = "".join(pieces) * times
    windows = split(text, TOKENIZERS[name])
    assert all(len(window.ids) <= WINDOW + LOOKAHEAD for window in windows)
    owned = [span for window in windows for span in window.spans[: window.owned]]
    assert owned == sorted(owned, key=lambda span: span[0])
    covered = {at for span in owned for at in range(*span)}
    assert covered == {at for at, character in enumerate(text) if not character.isspace()}


def test_cuts_fall_at_sentence_ends_and_entities_that_do_not_fit_are_counted():
    text = "The liver was seen here. " * 59 + "The end."
    windows = split(text, TOKENIZERS["pieces"])
    assert all(text[: window.spans[-1][1]].endswith(".") for window in windows)
    within_a_token, too_long = Entity("x", ((5, 8),)), Entity("x", ((0, len(text) - 1),))
    assert assign([within_a_token, too_long], ["x"], windows) == (1, 1)
    assert [windows[0].entity("x", p) for p in windows[0].targets[0]] == [Entity("x", ((4, 9),))]
