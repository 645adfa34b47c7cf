"""Gene sets cut down to the genes that were measured."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import cast

import numpy as np
from numpy.typing import NDArray

from moltwin.arrays import Indices, Mask
from moltwin.enrichment.collections import gene_sets_of
from moltwin.errors import InputError, some
from moltwin.pathways.gene_sets import GeneSets, locate_genes, match_genes

MAX_SIZE = 500


@dataclass(frozen=True, eq=False)
class Membership:
    """`members` are positions in `genes`. Sets are in order of name, whatever the file's order."""

    genes: NDArray[np.object_]
    members: dict[str, Indices]

    @staticmethod
    def of(gene_sets: GeneSets, genes: Iterable[str], least: int, most: int) -> "Membership":
        """The sets with `least` to `most` of the genes, but not all of them."""
        if not 1 <= least <= most:
            raise InputError(
                f"No set can have from {least} to {most} genes. Give a --min-size of 1 or more, "
                "and a --max-size that is no smaller."
            )
        names = np.array(list(genes), dtype=object)
        ready = isinstance(gene_sets, dict) and set(map(type, gene_sets.values())) == {list}
        sets = cast(dict[str, list[str]], gene_sets) if ready else gene_sets_of(gene_sets)
        found = sorted(match_genes(sets, names).items())
        most = min(most, len(names) - 1)
        return Membership(names, {name: at for name, at in found if least <= len(at) <= most})

    @staticmethod
    def required(
        gene_sets: dict[str, list[str]], genes: Iterable[str], least: int, most: int
    ) -> "Membership":
        """As `of`, but with no set to test it refuses, and says why."""
        sets = Membership.of(gene_sets, genes, least, most)
        if sets.members:
            return sets
        if largest := max(map(len, match_genes(gene_sets, sets.genes).values())):
            raise InputError(
                f"No gene set has from {least} to {most} of the {len(sets.genes):,} genes "
                f"measured, and lacks some others; the largest has {largest}. Change --min-size or "
                "--max-size, and use the same kind of identifier in both."
            )
        raise InputError(
            f"The gene sets name genes such as {some(max(gene_sets.values(), key=len)[:3])}, and "
            f"those measured are {some(sets.genes, 3)}. Use the same kind of identifier in both."
        )

    def among(self, names: Iterable[str]) -> Mask:
        """Which of the genes are named."""
        named = np.zeros(len(self.genes), dtype=bool)
        named[list(locate_genes(set(map(str, names)), self.genes).values())] = True
        return named

    @cached_property
    def sizes(self) -> Indices:
        return np.array([len(at) for at in self.members.values()], dtype=np.intp)

    @cached_property
    def pairs(self) -> tuple[Indices, NDArray[np.uint32]]:
        """The gene and the set of every membership."""
        genes = np.concatenate([np.empty(0, np.intp), *self.members.values()])
        return genes, np.repeat(np.arange(len(self.sizes), dtype=np.uint32), self.sizes)

    @cached_property
    def by_gene(self) -> tuple[Indices, NDArray[np.uint32]]:
        """Where each gene's sets start, and the sets of one gene after another."""
        genes, sets = self.pairs
        ends = np.bincount(genes, minlength=len(self.genes)).cumsum()
        return np.r_[0, ends], sets[np.argsort(genes, kind="stable")]
