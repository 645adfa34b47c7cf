import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import ndimage, stats
from skimage.feature import graycomatrix, graycoprops
from skimage.measure import regionprops

from moltwin.cohort.roles import is_outcome_name, role_by_name
from moltwin.errors import InputError
from moltwin.slides import features
from moltwin.slides.features import FEATURES, SUMMARY_FEATURES, nucleus_features, summarise


def drawn(mpp, degrees=0.0, side=4):
    """Lobed, grainy nuclei defined in microns, so any scan of them can be drawn exactly."""
    rng = np.random.default_rng(0)
    axis = (np.arange(round(20 / mpp)) + 0.5) * mpp - 10
    cells = []
    for number in range(1, side**2 + 1):
        z = (axis + 1j * axis[:, None] - rng.random()) * np.exp(1j * np.radians(degrees))
        squashed = z.real + 1j * z.imag * rng.uniform(1, 1.7)
        lobes = sum(rng.uniform(0, 0.1) * np.cos(k * np.angle(squashed) + k) for k in (3, 4, 5))
        inside = abs(squashed) < rng.uniform(4, 7) * (1 + lobes)
        waves = rng.normal(size=(12, 3)) * rng.uniform(0.5, 1.5)
        grain = sum(np.cos(a * z.real + b * z.imag + 9 * c) for a, b, c in waves)
        cells.append((inside * number, rng.uniform(0.5, 1) + rng.uniform(0.02, 0.08) * grain))
    labels, stain = (np.hstack(parts) for parts in zip(*cells, strict=True))
    return labels, stain.astype(np.float32)


def test_size_shape_and_stain_match_scikit_image():
    labels, stain = drawn(0.25)
    table = nucleus_features(labels, stain, 0.25)
    for region in regionprops(labels, stain.astype(float)):
        row, values = table.loc[region.label], stain[labels == region.label].astype(float)
        expected = {
            "area": region.area / 16,
            "convex_area": region.area_convex / 16,
            "perimeter": region.perimeter_crofton / 4,
            "equivalent_diameter": region.equivalent_diameter_area / 4,
            "major_axis": region.axis_major_length / 4,
            "minor_axis": region.axis_minor_length / 4,
            "eccentricity": region.eccentricity,
            "solidity": region.solidity,
            **{f"hu{k + 1}": region.moments_hu[k] for k in range(3)},
            "stain_density": region.intensity_mean,
            "stain_deviation": region.intensity_std,
            "stain_palest": region.intensity_min,
            "stain_darkest": region.intensity_max,
            "stain_median": np.median(values),
            "stain_iqr": stats.iqr(values),
            "stain_skewness": stats.skew(values),
            "stain_kurtosis": stats.kurtosis(values),
            "stain_total": values.sum() / 16,
        }
        assert row[list(expected)].to_dict() == pytest.approx(expected, rel=1e-5)
        assert row.feret_longest == pytest.approx(region.feret_diameter_max / 4, abs=0.25)
        shift = np.subtract(region.centroid_weighted, region.centroid)
        assert row.stain_displacement == pytest.approx(np.hypot(*shift) / 4, abs=1e-3)


@pytest.mark.parametrize("microns", features.PAIR_MICRONS)
def test_texture_matches_scikit_image(microns):
    labels, stain = drawn(0.5, side=2)
    table = nucleus_features(labels, stain, 0.5)
    smooth = ndimage.gaussian_filter(stain, features.blur_pixels(0.5), truncate=3)
    grey = (smooth * 32).clip(0, 63).astype(np.uint8)
    for label, row in table.iterrows():
        image = np.where(labels == label, grey, 64).astype(np.uint8)
        matrix = sum(
            weight * graycomatrix(image, [np.hypot(y, x)], [np.arctan2(y, x)], 65, symmetric=True)
            for y, x, weight in zip(*features.ring(microns / 0.5), strict=True)
        )[:64, :64]
        for name in (
            "contrast",
            "dissimilarity",
            "homogeneity",
            "energy",
            "correlation",
            "entropy",
        ):
            assert row[f"texture_{name}_{microns}um"] == pytest.approx(
                graycoprops(matrix, name).item()
            )
        shares = matrix[:, :, 0, 0] / matrix.sum()
        a, b = np.indices(shares.shape)
        centred = a + b - ((a + b) * shares).sum()
        expected = {
            "sum_entropy": stats.entropy(np.bincount((a + b).ravel(), shares.ravel())),
            "difference_entropy": stats.entropy(np.bincount(abs(a - b).ravel(), shares.ravel())),
            "shade": np.cbrt((centred**3 * shares).sum()),
            "prominence": (centred**4 * shares).sum() ** 0.25,
            "difference_deviation": np.cov(abs(a - b).ravel(), aweights=shares.ravel(), ddof=0)
            ** 0.5,
        }
        for name, value in expected.items():
            assert row[f"texture_{name}_{microns}um"] == pytest.approx(value)


def test_an_ellipse_with_a_ramp_of_stain_has_its_known_values():
    y, x = np.mgrid[-100:100, -100:100] * 0.1 + 0.03
    row = nucleus_features(((x / 8) ** 2 + (y / 4) ** 2 < 1) * 1, 1 + 0.05 * x, 0.1).loc[1]
    expected = {
        "feret_shortest": 8, "radius_shortest": 4, "radius_longest": 8, "roundness": 0.5,
        "feret_ratio": 0.5, "stain_gradient": 0.05, "stain_core": 1, "stain_rim": 1,
        "stain_margination": 1, "ellipse_misfit": 0, "lobes3": 0, "lobes4": 0, "lobes5": 0,
        "stain_granularity": 0, "stain_gradient_deviation": 0,
    }  # fmt: skip
    assert row[list(expected)].to_dict() == pytest.approx(expected, rel=0.02, abs=0.002)


def test_right_angles_and_mirrors_change_nothing():
    labels, stain = drawn(0.25, side=2)
    table = nucleus_features(labels, stain, 0.25)
    for move in (np.rot90, np.fliplr):
        moved = nucleus_features(move(labels), move(stain), 0.25)
        pd.testing.assert_frame_equal(moved, table, rtol=1e-3, atol=1e-6)


@pytest.mark.parametrize(
    ("mpp", "degrees", "limit"), [(0.25, 17, 0.25), (0.25, 45, 0.25), (0.5, 0, 0.4)]
)
def test_any_angle_or_scan_moves_a_feature_less_than_nuclei_differ(mpp, degrees, limit):
    table = nucleus_features(*drawn(0.25), 0.25)
    change = (nucleus_features(*drawn(mpp, degrees), mpp) - table).abs().mean()
    assert change.solidity < 0.05 * mpp / 0.5  # scikit-image's hull is wider by part of a pixel
    change = (change / table.std()).drop("solidity")
    assert change.median() < limit / 5
    assert change.max() < limit, change.nlargest(5)


@given(
    arrays(
        np.int64, st.tuples(*[st.integers(1, 9)] * 2), elements=st.sampled_from([0, 3, 7, 2**40])
    ),
    st.sampled_from([0.1, 0.25, 0.5, 1.1]),
    st.sampled_from([0, 0.3, 9]),
)
def test_any_labels_give_finite_values_and_the_right_hull(labels, mpp, spread):
    stain = np.random.default_rng(0).normal(0, spread, labels.shape)
    table = nucleus_features(labels, stain, mpp)
    assert table.index.tolist() == sorted(set(labels.ravel()) - {0})
    assert np.isfinite(table.to_numpy()).all()
    for label, row in table.iterrows():
        (region,) = regionprops((labels == label) * 1)
        assert row.convex_area == pytest.approx(region.area_convex * mpp**2)
        assert row.perimeter == pytest.approx(region.perimeter_crofton * mpp)


def test_a_patient_has_819_order_statistics():
    table = pd.DataFrame(np.random.default_rng(0).random((50, 63)), columns=FEATURES)
    summary = summarise(table.assign(x=1.0))
    assert len(set(summary.index)) == 819
    assert summary["area_sd"] == pytest.approx(np.std(table.area, ddof=1))
    assert summary["solidity_p05"] == pytest.approx(np.percentile(table.solidity, 5))
    assert summary["hu2_max"] == table.hu2.max()
    assert summarise(nucleus_features(np.zeros((4, 4), int), np.zeros((4, 4)), 0.5)).isna().all()


def test_summarising_does_not_copy_the_table():
    values = np.random.default_rng(0).random((63, 20_000), np.float32)
    table = pd.DataFrame(values.T, columns=FEATURES, copy=False)
    tracemalloc.start()
    summarise(table)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < values.nbytes / 3


def test_names_may_predict_and_are_documented():
    assert not [name for name in SUMMARY_FEATURES if is_outcome_name(name) or role_by_name(name)]
    page = (Path(__file__).parents[2] / "docs" / "nuclear-features.md").read_text()
    stems = {name.removesuffix("_1um").removesuffix("_2um") for name in FEATURES}
    assert not [stem for stem in stems if f"`{stem}`" not in page]


@pytest.mark.parametrize(
    ("labels", "stain", "mpp", "message"),
    [
        ([[1]], [[1.0]], 250, "microns per pixel"),
        ([[1]], [[1.0]], np.nan, "microns per pixel"),
        ([[1, 1]], [[1.0]], 0.25, "one size"),
        ([[0.5]], [[1.0]], 0.25, "whole numbers"),
        ([[-1]], [[1.0]], 0.25, "whole numbers"),
        ([[1]], [[np.nan]], 0.25, "missing"),
    ],
)
def test_bad_input_is_named(labels, stain, mpp, message):
    with pytest.raises(InputError, match=message):
        nucleus_features(labels, stain, mpp)
