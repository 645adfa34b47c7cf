from types import SimpleNamespace

import pytest

from moltwin.errors import InputError
from moltwin.pathology.entities import Entity
from moltwin.pathology.pgmrc import Document, evaluate
from moltwin.pathology.pgmrc.annotations import digest
from moltwin.pathology.pgmrc.dictionary import Dictionary
from moltwin.report.pgmrc import evaluation_verdict

TEXT = "left and right lobe of liver"
LEFT, RIGHT = Entity("part", ((0, 4), (15, 19))), Entity("part", ((9, 19),))
LIVER = Entity("organ", ((23, 28),))
TRAINING = Document("training", "liver", [Entity("organ", ((0, 5),))])


def answering(entities):
    return SimpleNamespace(
        types=("organ", "part"),
        queries={},
        find=lambda texts: [entities for _ in texts],
        dictionary=Dictionary.learn([TRAINING]),
        training=SimpleNamespace(texts=[digest(["liver"])], fingerprint=""),
    )


def test_scores_match_a_count_by_hand():
    model = answering([LEFT, LIVER, Entity("organ", ((9, 14),)), Entity("part", ((23, 28),))])
    result = evaluate(model, [Document("a", TEXT, [LEFT, RIGHT, LIVER]), TRAINING])
    rows = result.table.set_index(["method", "subset"])
    assert list(rows.loc["pgmrc", "overall"]) == pytest.approx([2 / 4, 2 / 3, 4 / 7, 3, 4])
    assert list(rows.loc["pgmrc", "discontinuous"]) == [1, 1, 1, 1, 1]
    assert list(rows.loc["pgmrc", "overlapping"]) == [0.5, 0.5, 0.5, 2, 2]
    assert list(rows.loc["pgmrc", "type organ"]) == pytest.approx([0.5, 1, 2 / 3, 1, 2])
    assert list(rows.loc["dictionary", "overall"]) == pytest.approx([1, 1 / 3, 0.5, 3, 1])
    assert rows.loc[("dictionary", "discontinuous"), "f1"] == 0
    assert result.gain["estimate"] == pytest.approx(4 / 7 - 0.5)
    assert result.notes == ["Texts left out because they were in training: 1."]


@pytest.mark.parametrize(
    ("found", "texts", "words"),
    [([LEFT, LIVER], 5, "beats"), ([LEFT, LIVER], 4, "is not shown to"), ([], 5, "does not beat")],
)
def test_the_verdict_follows_the_interval(found, texts, words):
    result = evaluate(answering(found), [Document("a", TEXT, [LEFT, LIVER])] * texts)
    verdict = evaluation_verdict(result)
    assert verdict[0].startswith(f"The model {words}")
    assert "nan" not in " ".join(verdict)


def test_training_texts_and_other_types_are_refused():
    with pytest.raises(InputError, match="trained on these texts"):
        evaluate(answering([]), [TRAINING])
    with pytest.raises(InputError, match="texts mark 'gene'"):
        evaluate(answering([]), [Document("a", TEXT, [Entity("gene", ((0, 4),))])])


def test_the_dictionary_knows_gaps_and_drops_phrases_that_are_seldom_marked():
    seldom = Document("b", "of, of and of", [Entity("organ", ((0, 2),))])
    dictionary = Dictionary.learn([Document("a", TEXT, [LEFT, RIGHT, LIVER]), seldom])
    found, within_a_word = dictionary.find([TEXT.upper(), "delivery"])
    assert set(found) == {LEFT, RIGHT, LIVER}
    assert within_a_word == []
    assert "liver" not in dictionary.model_dump_json()
