"""Signatures as people give them, turned into genes with signs."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from moltwin.enrichment.gene_lists import GeneList, genes_of
from moltwin.errors import InputError, some
from moltwin.pathways.gene_sets import as_sets, read_gmt
from moltwin.prognosis.seen import Seen
from moltwin.signatures.origin import read_origins
from moltwin.signatures.result import GOOD, POOR, Signature

Given = Signature | GeneList | Mapping[str, Iterable[str]]

MOST_SETS = 500

_SIDE = re.compile(r"(?:(.*)[\W_])?(up|dn|down|poor|good)(?:[\W_]prognosis)?", re.IGNORECASE)
_OPPOSITES = {"dn": "up", "down": "up", GOOD: POOR}


@dataclass(frozen=True)
class Signed:
    """The score rises with `up` and falls with `down`. It may `claim` a poor or good prognosis."""

    up: list[str]
    down: list[str]
    claim: str = ""


def read_signatures(given: Given, down: GeneList | None) -> tuple[dict[str, Signed], list[Seen]]:
    """The signatures, with each pair of sets also as one; and whom they were derived from."""
    origins: list[Seen] = []
    if isinstance(given, Signature):
        if not given.sets:
            raise InputError("The signature has no genes, so there is nothing to score.")
        sets, origins = given.sets, [given.origin]
    elif isinstance(given, Mapping):
        sets = as_sets(given)
    elif isinstance(given, str | Path) and ".gmt" in Path(str(given).lower()).suffixes:
        sets, origins = read_gmt(given), read_origins(Path(given))
    else:
        name = Path(given).stem if isinstance(given, str | Path) else "signature"
        sets = {name: _genes(given)}
    if len(sets) > MOST_SETS:
        raise InputError(
            f"There are {len(sets):,} gene sets, and each is set against random ones. Give at "
            f"most {MOST_SETS}, or screen a collection with marker --pathways."
        )
    if down is None:
        return _paired(sets), origins
    if len(sets) > 1:
        raise InputError(f"--down goes with one list of genes, not the sets {some(sets)}.")
    ((name, up),) = sets.items()
    return {name: _net(up, _genes(down), "")}, origins


def _genes(given: GeneList) -> list[str]:
    if genes := genes_of(given):
        return genes
    raise InputError("The list of genes is empty. Name at least one.")


def _net(up: list[str], down: list[str], claim: str) -> Signed:
    both = set(up) & set(down)
    return Signed([g for g in up if g not in both], [g for g in down if g not in both], claim)


def _paired(sets: dict[str, list[str]]) -> dict[str, Signed]:
    sides = {
        (match[1] or "", match[2].lower()): name
        for name in sets
        if (match := _SIDE.fullmatch(name))
    }
    pairs = {}
    for (stem, side), name in sides.items():
        if other := sides.get((stem, _OPPOSITES.get(side, ""))):
            claim = POOR if side == GOOD else ""
            pairs[f"{other} minus {name}"] = _net(sets[other], sets[name], claim)
    claims = {name: side for (_, side), name in sides.items() if side in (POOR, GOOD)}
    return pairs | {name: Signed(genes, [], claims.get(name, "")) for name, genes in sets.items()}
