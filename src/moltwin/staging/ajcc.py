"""AJCC's 8th edition for carcinoma of the exocrine pancreas."""

import re

from moltwin.errors import InputError

T_CATEGORIES = ("T1", "T2", "T3", "T4")
N_CATEGORIES = ("N0", "N1", "N2")
STAGES = ("0", "IA", "IB", "IIA", "IIB", "III", "IV")

# What a category of the 6th or 7th edition may be in the 8th. There, T2 had no upper size, T3 meant
# growth beyond the pancreas at any size, and N1 meant any number of nodes.
EARLIER_MEANING = {"T2": ("T2", "T3"), "T3": ("T1", "T2", "T3"), "N1": ("N1", "N2")}

_SPELLINGS = {"T": "1[abc]?|[0234]|is|x", "N": "[012]|x", "M": "0|1[abc]?|x"}
_CHOICES = {"T": "Tis, T0 to T4 or TX", "N": "N0, N1, N2 or NX", "M": "M0, M1 or MX"}


def require_edition(edition: int) -> None:
    if edition not in (6, 7, 8):
        raise InputError(f"There is no staging for AJCC edition {edition}. Give 6, 7 or 8.")


def category(letter: str, text: str | int | None) -> str | None:
    """`pT1c`, `t1` and `1` are all `T1`. TX and the like are unknown, so None."""
    spelt = "" if text is None else str(text).replace(" ", "").lower()
    if not spelt:
        return None
    found = re.fullmatch(rf"(?:y?[pc]?{letter.lower()})?({_SPELLINGS[letter]})", spelt)
    if not found:
        raise InputError(
            f"{text!r} is no {letter} category of the pancreas. Give {_CHOICES[letter]}."
        )
    return None if found[1] == "x" else letter + found[1].rstrip("abc")


def t_from_size(size_mm: float) -> str:
    return "T1" if size_mm <= 20 else "T2" if size_mm <= 40 else "T3"


def t1_subcategory(size_mm: float) -> str:
    return "T1a" if size_mm <= 5 else "T1b" if size_mm < 10 else "T1c"


def n_from_nodes(positive: int) -> str:
    return "N0" if positive == 0 else "N1" if positive <= 3 else "N2"


def stage_group(t: str, n: str, m: str = "M0") -> str | None:
    """None where the manual has no group: for T0, and for Tis with positive nodes."""
    if m == "M1":
        return "IV"
    if t not in T_CATEGORIES:
        return "0" if (t, n) == ("Tis", "N0") else None
    if t == "T4" or n == "N2":
        return "III"
    return "IIB" if n == "N1" else {"T1": "IA", "T2": "IB", "T3": "IIA"}[t]
