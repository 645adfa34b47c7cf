"""Lipid species in the shorthands of LIPID MAPS, Lipidyzer, LipidBlast and Biocrates."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

# By the number of chains. The first spelling is the one that we write.
_CLASSES = {
    1: "CE=ChE FA=FFA MG=MAG LPA LPC LPE LPG LPI LPS CAR=AcCa=AC NAE SPB=Sph",
    2: "DG=DAG PA PC PE PG PI PS BMP MGDG DGDG SQDG",
    3: "TG=TAG",
    4: "CL",
}
_SPHINGOLIPIDS = (
    "SM Cer CerP dhCer=DCER HexCer=HCER=Hex1Cer=GlcCer=GalCer Hex2Cer=LCER=LacCer Hex3Cer SHexCer "
    "GM3"
)
_KNOWN = {
    spelling.lower(): (spellings.partition("=")[0], positions, group is _SPHINGOLIPIDS)
    for positions, group in (*_CLASSES.items(), (2, _SPHINGOLIPIDS))
    for spellings in group.split()
    for spelling in spellings.split("=")
}
_CHAIN = re.compile(
    r"(?P<mark>[OP]-|[mdt])?C?(?P<carbons>\d{1,2}):(?P<bonds>\d{1,2})(?P<ether>[ep])?"
    r"(?:\((?:\d++[EZ]?,?)+\))?(?P<oxygen>;\d?O\d?|;\d)?"
)
_NAME = re.compile(
    rf"(?P<prefix>lyso|plasm[ae]nyl)?[- ]?(?P<class>{'|'.join(sorted(_KNOWN, reverse=True))})"
    r"(?: (?P<links>a[ae]?) )?[ _]?(?P<open>\()?(?P<chains>.*?)"
    r"(?:[-/_ ]FA ?(?P<acid>\d+:\d+))?(?(open)\))",
    re.IGNORECASE,
)
_BETWEEN_CHAINS = re.compile(r"[/_]|(?<=\d)-(?=\d)")
_LONGEST_ACID = 28  # carbons; a longer lone figure is the sum of a lipid's chains


@dataclass(frozen=True)
class Lipid:
    """
    Parameters
    ----------
    acids
        The fatty acids that the name states. Ether chains and sphingoid bases are none.
    share
        How much of its amount counts towards its class. A triglyceride that is measured by the
        loss of one acid appears once for each of its three.
    """

    lipid_class: str
    acids: tuple[str, ...]
    share: float = 1.0


def parse_lipid(name: str) -> Lipid | None:
    """None for a name that is not understood, such as an internal standard's."""
    if not (found := _NAME.fullmatch(" ".join(name.split()))):
        return None
    prefix = (found["prefix"] or "").lower()
    known = _KNOWN.get(("l" if prefix == "lyso" else "") + found["class"].lower())
    parts = [_CHAIN.fullmatch(part) for part in _BETWEEN_CHAINS.split(found["chains"])]
    chains = [part for part in parts if part and int(part["carbons"])]
    if known is None or not all(parts) or not chains or len(chains) > known[1]:
        return None
    lipid_class, positions, has_base = known
    if found["acid"]:
        return Lipid(lipid_class, (found["acid"],), 1 / positions)
    if lipid_class == "TG" and len(chains) == 2:  # one acid, and the sum of the other two
        return Lipid(lipid_class, _acids(chains[:1]), 1 / 3)
    if len(chains) == positions:
        is_no_acid = has_base or prefix.startswith("plasm") or lipid_class == "SPB"
        return Lipid(lipid_class, _acids(chains[is_no_acid:]))
    # Lipidyzer's SM(16:0) leaves its base unsaid, whereas SM 34:1;O2 is a sum.
    lone_acid = has_base and int(chains[0]["carbons"]) <= _LONGEST_ACID and not chains[0]["oxygen"]
    return Lipid(lipid_class, _acids(chains) if lone_acid else ())


def _acids(chains: Sequence[re.Match[str]]) -> tuple[str, ...]:
    return tuple(
        f"{int(chain['carbons'])}:{int(chain['bonds'])}{chain['oxygen'] or ''}"
        for chain in chains
        if not (chain["mark"] or chain["ether"])
    )


def are_lipids(names: Sequence[str]) -> bool:
    """Whether most of these names are of lipid species."""
    return sum(":" in name and parse_lipid(name) is not None for name in names) > len(names) / 2
