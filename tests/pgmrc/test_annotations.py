import json

import pytest

from moltwin.errors import InputError
from moltwin.pathology.entities import Entity
from moltwin.pathology.pgmrc import Document, read_annotations
from tests.pgmrc.conftest import write_jsonl

TEXT = "\u80f0\u5934\u764c\r\nleft and right lobe\u2028"
ENTITIES = (Entity("site", ((0, 2),)), Entity("part", ((5, 9), (20, 24))))
BRAT = (
    "T1\tsite 0 2\t\u80f0\u5934\r\n\nT2\tpart 20 24;5 9\tlobe left\n"
    "R1\tIn Arg1:T1 Arg2:T2\n#1\tAnnotatorNotes T1\tsure\nT3\tsite 0 2\n"
)


def brat(folder, annotations=BRAT, text=TEXT):
    (folder / "a.txt").write_bytes(text.encode())
    (folder / "a.ann").write_bytes(annotations.encode())
    return folder


def test_brat_and_jsonl_give_the_same_entities(tmp_path):
    lines = write_jsonl([Document("a", TEXT, ENTITIES)], tmp_path / "a.JSONL")
    documents = read_annotations([brat(tmp_path), lines])
    assert [(d.text, d.entities) for d in documents] == [(TEXT, ENTITIES)] * 2


def test_spans_lose_outer_spaces_and_join_where_they_touch():
    loose = Entity("x", ((4, 10), (1, 4)))
    assert read_annotations([Document("a", "a big one ", [loose])])[0].entities == (
        Entity("x", ((2, 9),)),
    )


@pytest.mark.parametrize(
    ("annotations", "text", "message"),
    [
        (BRAT, TEXT.replace("\r", ""), "line 3 marks 'lobe left', but a.txt has"),
        ("T1 site 0 2", TEXT, "line 1 is not a brat annotation"),
        ("", TEXT, "hold no entity"),
    ],
)
def test_bad_brat_is_refused(tmp_path, annotations, text, message):
    with pytest.raises(InputError, match=message):
        read_annotations(brat(tmp_path, annotations, text))


@pytest.mark.parametrize(
    ("spans", "message"),
    [
        ([[2, 9]], r"line 2.*\[2, 9\].*5 characters"),
        ([[-1, 2]], "outside"),
        ([[3, 3]], "empty"),
        ([[2, 3]], "empty"),
        ([], "lacks a type or a span"),
        ([0, 2], "line 2: entities.0.spans.0"),
        ([[0, 1.5]], "integer"),
    ],
)
def test_bad_spans_are_refused_with_their_line(tmp_path, spans, message):
    line = json.dumps({"text": "ab cd", "entities": [{"type": "x", "spans": spans}]})
    (tmp_path / "a.jsonl").write_text(f"\n{line}\n")
    with pytest.raises(InputError, match=message):
        read_annotations(tmp_path / "a.jsonl")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.jsonl", b"{", "line 1: Invalid JSON"),
        ("a.jsonl", b'{"text": "a"}', "entities: Field required"),
        ("a.jsonl", b"\xff\xfe", "not UTF-8"),
        ("a.ann", b"", "no a.txt beside it"),
        ("a.csv", b"", "not annotations"),
    ],
)
def test_other_files_are_refused(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_annotations(tmp_path / name)


def test_overlapping_pieces_of_one_entity_are_one_stretch(tmp_path):
    entity = {"type": "x", "spans": [[0, 4], [1, 2], [3, 5]]}
    (tmp_path / "a.jsonl").write_text(json.dumps({"text": "ab cd", "entities": [entity]}))
    assert read_annotations(tmp_path / "a.jsonl")[0].entities == (Entity("x", ((0, 5),)),)


def test_every_split_of_craft_is_read(data):
    for split, articles in {"train": 39, "dev": 7, "test": 17}.items():
        assert len(read_annotations(data / "reports" / "craft" / f"{split}.jsonl")) == articles
