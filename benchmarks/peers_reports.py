"""A spaCy rule pipeline for the same fields: tokeniser, sentences, `Matcher` and negation.

It has no trained component, and its patterns test sets of words, which is spaCy's quickest way.
"""

from collections import defaultdict

import spacy
from spacy.matcher import Matcher
from spacy.util import compile_infix_regex

NUMBERS = (
    "zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven",
    "twelve", "thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen", "nineteen",
    "twenty",
)  # fmt: skip
NEGATIONS = {"no", "not", "without", "negative", "absent", "free", "uninvolved"}
GRADES = {"well": 1, "moderately": 2, "poorly": 3, "i": 1, "ii": 2, "iii": 3, "iv": 4}
GRADES |= {f"{prefix}{k}": k for prefix in ("", "g") for k in range(1, 5)}


def word(words, op=None):
    return {"LOWER": {"IN": words.split() if isinstance(words, str) else words}} | (
        {"OP": op} if op else {}
    )


def codes(letter, digits):
    return word([f"{p}{letter}{digit}" for p in ("", "p", "yp") for digit in digits])


NUMBER, GAP = {"LIKE_NUM": True}, {"IS_ALPHA": False, "LIKE_NUM": False, "OP": "?"}
BY = word("x", "?")
PATTERNS = {
    "t_reported": [[codes("t", "01234x")]],
    "n_reported": [[codes("n", "012x")], [word("pno pnl")]],
    "m_reported": [[codes("m", "01x")]],
    "size_mm": [
        [NUMBER, word("cm mm")],
        [NUMBER, word("x"), NUMBER, BY, NUMBER | {"OP": "?"}, word("cm mm")],
    ],
    "grade": [
        [word("well moderately poorly"), GAP, word("differentiated")],
        [word("grade"), GAP, word([*GRADES])],
    ],
    "nodes": [[NUMBER, word("out", "?"), word("of /"), NUMBER]],
    "nodes_examined": [[word("examined"), GAP, NUMBER]],
    "nodes_positive": [[word("involved"), GAP, NUMBER]],
    "lvi": [
        [word("lymphovascular angiolymphatic vascular lymphatic venous"), word("invasion spread")]
    ],
    "pni": [[word("perineural"), word("invasion spread")]],
    "margin": [[word("margin margins")]],
    "arterial": [[word("celiac coeliac mesenteric hepatic"), word("axis artery")]],
    "appearance": [[word("tubulopapillary cribriform nests sheets cords squamous")]],
    "histology": [
        [word("ductal", "?"), word("adenocarcinoma")],
        [word("neuroendocrine adenosquamous")],
    ],
    "site": [[word("pancreatic"), word("head body tail")], [word("head body tail"), word("of")]],
    "procedure": [
        [word("whipple pancreaticoduodenectomy")],
        [word("distal total"), word("pancreatectomy")],
    ],
    "pretreated": [[word("neoadjuvant")]],
}


class SpacyRules:
    def __init__(self):
        self.nlp = spacy.blank("en")
        infixes = [*self.nlp.Defaults.infixes, r"(?<=\d)/(?=\d)", r":"]
        self.nlp.tokenizer.infix_finditer = compile_infix_regex(infixes).finditer
        self.nlp.add_pipe("sentencizer")
        self.matcher = Matcher(self.nlp.vocab)
        for name, patterns in PATTERNS.items():
            self.matcher.add(name, patterns, greedy="LONGEST")

    def read(self, texts):
        return [self._fields(doc) for doc in self.nlp.pipe(texts)]

    def _fields(self, doc):
        spans = defaultdict(list)
        for span in sorted(self.matcher(doc, as_spans=True), key=lambda span: span.start):
            spans[span.label_].append(span)
        found = {name: own[0].text for name, own in spans.items()}
        for name in found.keys() & {"t_reported", "n_reported", "m_reported"}:
            found[name] = found[name][-2:].upper().replace("O", "0").replace("L", "1")
        for name in found.keys() & {"lvi", "pni", "arterial", "margin", "pretreated"}:
            denied = all(NEGATIONS & near(span, 4) for span in spans[name])
            found[name] = "absent" if denied else "present"
        if "grade" in found:
            found["grade"] = max(GRADES.get(token.lower_, 0) for token in spans["grade"][0])
        sizes = (s for s in spans["size_mm"] if near(s, 6) & {"size", "mass", "tumor", "tumour"})
        size = next(sizes, None)
        found["size_mm"] = size and max(numbers(size), default=0) * (
            10 if size[-1].lower_ == "cm" else 1
        )
        pairs = {numbers(s) for s in spans["nodes"] if near(s, 8) & {"node", "nodes"}}
        for k, name in enumerate(("nodes_positive", "nodes_examined")):
            labelled = [number for span in spans[name] for number in numbers(span)]
            counted = [pair[k] for pair in pairs if len(pair) == 2]
            found[name] = labelled[0] if labelled else sum(counted) if counted else None
        return found


def near(span, reach):
    start, end = max(span.start - reach, span.sent.start), min(span.end + reach, span.sent.end)
    return {token.lower_ for token in span.doc[start:end]}


def numbers(span):
    words = [token.lower_ for token in span]
    return tuple(
        NUMBERS.index(w) if w in NUMBERS else float(w)
        for w in words
        if w in NUMBERS or w.replace(".", "", 1).isdecimal()
    )
