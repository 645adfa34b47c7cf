"""The steps before scaling: logarithms, choosing features against normal tissue, and batches."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from moltwin.arrays import Indices, Mask, Singles
from moltwin.prepare import amounts, deseq
from moltwin.prepare.alignment import Alignment, Rows, stable_features
from moltwin.prepare.amounts import Logarithm
from moltwin.prepare.batches import BatchEffects, fit_batches
from moltwin.prepare.normals import Normals, differing, highest
from moltwin.prepare.rank_tests import mann_whitney, signed_rank
from moltwin.prepare.recipes import Recipe
from moltwin.prepare.scaling import CONSTANT, Scaling, scaling_of, screen
from moltwin.prepare.sieve import Sieve
from moltwin.storage.objects import require, storable
from moltwin.tasks import strips
from moltwin.tasks.strips import by_row, filled, kept_in_place


@storable("conversion")
@dataclass(frozen=True, eq=False)
class Conversion:
    """What is done to each kept feature before its `Scaling`.

    A sample's depth and alignment are read from the rows in `reference`.
    """

    reference: Indices
    logarithm: Logarithm | None
    alignment: Alignment | None = None
    effects: BatchEffects | None = None

    def check_width(self, width: int) -> None:
        counts = {len(step.levels) for step in (self.logarithm, self.alignment) if step} - {0}
        require({self.reference.shape} == {(n,) for n in counts or {0}}, "reference genes")
        require(self.logarithm is None or len(self.logarithm.offset) == width, "logarithm")
        require(self.effects is None or len(self.effects.shift) == width, "batch effects")

    def take(self, positions: Indices) -> Self:
        logarithm = self.logarithm and self.logarithm.take(positions)
        effects = self.effects and self.effects.take(positions)
        return replace(self, logarithm=logarithm, effects=effects)

    def tells(self, reference: Singles) -> Mask:
        """The samples whose depth and alignment can be told from these reference values."""
        if self.alignment:
            return ~np.isnan(self.alignment.lines(reference)[0])
        return amounts.enough_to_tell(reference.T.astype(float))

    def converter(
        self, values: Singles, rows: Indices, batches: NDArray[Any] | None = None
    ) -> Rows:
        """A function that converts a part of `rows`. What holds for a sample is found once."""
        reference = values[self.reference]
        depth = amounts.depth_of(reference, self.logarithm.levels) if self.logarithm else None
        align = self.alignment.aligner(reference) if self.alignment else None

        def convert(part: Indices | slice) -> Singles:
            converted = values[rows[part]]
            if self.logarithm and depth is not None:
                converted = self.logarithm.take(part).at_depth(converted, depth)
            if align:
                converted = align(converted)
            if self.effects and batches is not None:
                converted = self.effects.take(part).apply(converted, batches)
            return converted

        return convert

    def apply(self, values: Singles, rows: Indices, batches: NDArray[Any] | None = None) -> Singles:
        """The features at `rows` of all the `values`, converted."""
        out = np.empty((len(rows), values.shape[1]), dtype=values.dtype)
        return filled(out, self.converter(values, rows, batches))

    def scaled(
        self,
        scaling: Scaling,
        values: Singles,
        patients: Indices,
        present: Mask,
        batches: NDArray[Any] | None = None,
        out: Singles | None = None,
    ) -> Singles:
        """The model's inputs for these `patients`, from all the `values` as measured."""
        convert = self.converter(values, scaling.kept, batches)

        def scale(part: slice) -> Singles:
            converted = convert(part)
            own = replace(scaling.take(part), kept=np.arange(len(converted)))
            return own.apply(converted, patients, present)

        if out is None:
            out = np.empty((len(scaling.kept), len(patients)), dtype=np.float32)
        return filled(out, scale)


@dataclass(frozen=True, eq=False)
class Training:
    """One analyte in the training patients who had it, with the normal samples they may use."""

    values: Singles
    patients: Indices
    normals: Normals | None
    batches: NDArray[Any] | None
    spare: bool = False  # whether `values` are a copy that `fit_steps` may use up

    def test_for(self, recipe: Recipe) -> str | None:
        """How they are compared with normal tissue, if they are."""
        if recipe.contrast is None or recipe.contrast.test == "none" or self.normals is None:
            return None
        return self.normals.test_for(recipe.contrast, self.patients)


def fit_steps(training: Training, recipe: Recipe, sieve: Sieve) -> tuple[Conversion, Scaling]:
    """Learn every step of the recipe. The scaling's `kept` are rows of `training.values`."""
    raw, test = training.values, training.test_for(recipe)
    if recipe.min_reads:
        _drop_scarce(raw, recipe, sieve, "tumours")
        if test and training.normals:
            _drop_scarce(training.normals.values, recipe, sieve, "normal samples")
    conversion = fit_conversion(raw, recipe)  # for every row, until the last line
    if conversion.alignment:  # which would turn a constant into a measure of the sample
        varies = by_row(lambda rows: np.fmin.reduce(rows, 1) != np.fmax.reduce(rows, 1), raw)
        sieve.keep(varies[sieve.kept], CONSTANT)
    if training.spare and not recipe.contrast:
        convert = conversion.converter(raw, np.arange(len(raw)))
        values = kept_in_place(filled(raw, convert), sieve.kept)
    else:
        values = conversion.take(sieve.kept).apply(raw, sieve.kept)

    if recipe.contrast:
        found, rows = screen(values, recipe, sieve), sieve.kept
        values = values[found.rows]
        if not _drop_like_normal(values, training, conversion, recipe, sieve):
            most = recipe.contrast.most
            sieve.keep(highest(most, found.variance), f"not among the {most:,} most variable")
        values = values[np.isin(rows, sieve.kept)]

    effects = None
    if recipe.batches and training.batches is not None:
        found = screen(values, recipe, sieve)
        values, middle, reach = values[found.rows], found.median[:, None], found.reach[:, None]
        fences = (middle - reach).astype(np.float32), (middle + reach).astype(np.float32)
        if effects := fit_batches(np.clip(values, *fences), training.batches):
            values = effects.apply(values, training.batches)

    scaling = scaling_of(values, recipe, sieve)
    conversion = replace(
        conversion.take(sieve.kept), effects=effects and effects.take(scaling.kept)
    )
    return conversion, replace(scaling, kept=sieve.kept)


def _drop_scarce(values: Singles, recipe: Recipe, sieve: Sieve, samples: str) -> None:
    passed = amounts.counted(values, recipe.min_reads, recipe.min_counted)[sieve.kept]
    share = f"under {recipe.min_counted:.0%} of the {samples}"
    sieve.keep(passed, f"counted {recipe.min_reads:g} times or more in {share}")


def fit_conversion(raw: Singles, recipe: Recipe) -> Conversion:
    """The logarithm and alignment of every row."""
    conversion = _fit_logarithm(raw, recipe)
    if not recipe.align:
        return conversion
    logarithm = conversion.logarithm
    logs: Rows = conversion.converter(raw, np.arange(len(raw))) if logarithm else raw.__getitem__
    if logarithm and raw.size < strips.LARGE:
        logs = filled(np.empty(raw.shape, raw.dtype), logs).__getitem__
    reference, floor = stable_features(logs, raw.shape, recipe.most_references)
    if not len(reference):
        return conversion
    if logarithm and recipe.depth:
        logarithm = replace(logarithm, levels=amounts.typical_levels(raw[reference]))
    levels = np.nanmean(logs(reference), axis=1, dtype=float)
    alignment = Alignment(levels, floor, logarithm and logarithm.take(reference))
    return Conversion(reference, logarithm, alignment)


def _fit_logarithm(raw: Singles, recipe: Recipe) -> Conversion:
    counts = raw if recipe.depth else raw[:0]
    reference, levels = amounts.reference_genes(counts, recipe.most_references)
    if recipe.log_base is None:
        return Conversion(reference[:0], None)
    offset = amounts.half_least(raw) if recipe.offset is None else np.full(len(raw), recipe.offset)
    least, base = float(recipe.least), float(recipe.log_base)
    return Conversion(reference, Logarithm(offset.astype(float), levels, least, base))


def _drop_like_normal(
    tumours: Singles, training: Training, conversion: Conversion, recipe: Recipe, sieve: Sieve
) -> bool:
    """False, with nothing dropped, if no feature can be compared."""
    test, rows = training.test_for(recipe), sieve.kept
    if not (test and training.normals and recipe.contrast):
        return False
    if conversion.logarithm and recipe.depth:
        pooled = np.hstack([training.values[rows], training.normals.values[rows]])
        pooled[pooled < recipe.least] = 0
        # Genes chosen for being abundant in tumours are no fair reference for normal tissue.
        reference, levels = amounts.reference_genes(pooled, len(pooled))
        depth = amounts.depth_of(pooled[reference], levels)
        logs = np.log1p(pooled / depth.astype(np.float32))
        tumours, normals = np.hsplit(logs, [tumours.shape[1]])
    else:
        if not conversion.tells(training.normals.values[conversion.reference]).all():
            conversion = replace(conversion, alignment=None)  # too few reference features
            tumours = conversion.take(rows).apply(training.values, rows)
        normals = conversion.take(rows).apply(training.normals.values, rows)
    if test == "signed-rank":
        ours, theirs = training.normals.pairs(training.patients)
        z = signed_rank(tumours[:, ours], normals[:, theirs])
    elif test == "deseq2":
        z = deseq.wald(pooled.round(), tumours.shape[1], np.nan_to_num(depth, nan=1.0))
    else:
        z = mann_whitney(tumours, normals)
    if np.isnan(z).all():
        return False
    tested = sieve.keep(~np.isnan(z), "cannot be compared with the normal samples")
    gap = np.nanmean(tumours[tested], axis=1) - np.nanmean(normals[tested], axis=1)
    sieve.keep(*differing(z[tested], gap, recipe.contrast, test))
    return True
