"""A count of lymph nodes, and the words that all its forms share."""

import re
from typing import NamedTuple

from moltwin.pathology.entities import Span

NUMBER = r"(\d{1,3})~*"  # as `in_digits` leaves it
NODE = r"(?:lymph?(?:atic|oid)?[ \n-]?)?(?:nodes?|lns?)\b"
PART = re.compile(r"(?:^|\n)(?:part )?[(#]?([a-z]|\d\d?)(?:\t|[:)][ \n])")
VERDICT = re.compile(
    r"(?P<no>ne ?g ?a ?t ?ive|\bneg\b|benign|reactive|\bfree\b|uninvolved|without|unremarkable"
    r"|normal|(?:\b|with)no (?!extra|peri|caps)|\bno(?=tumo|evid|meta|carc)"
    r"|\bnot (?:contain|show|demon|inv|infil|affect)"
    r"|fail[a-z]* to|clear of|\black|lymphadenitis|hyperplas|histiocytosis|\b0~"
    r"|absence of|devoid|(?:metasta[a-z]+|tumou?r|[a-z]*carcinoma|malignancy)(?: [a-z]*carcinoma)?"
    r"(?:[ -](?:free|negative)\b(?! (?:[a-z]+ )?margin)"
    r"|:?(?: is| are| was)? (?:absent|not [a-z]+)))"
    r"|(?P<yes>positive|metasta|involv|carcinoma|tumou?r|replaced|infiltrated|invaded|malignan)"
)


class Count(NamedTuple):
    """`form` is `words`, `ratio`, `label` for a checklist's number, `implied` for one unnumbered
    node, or `remark` for some of the nodes that may have been counted already. A ratio
    `is_disputed` if the words before it say otherwise."""

    positive: int | None
    examined: int | None
    span: Span
    form: str = "words"
    is_total: bool = False
    is_disputed: bool = False
