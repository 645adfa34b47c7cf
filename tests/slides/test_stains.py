import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage.color import separate_stains

from moltwin import InputError
from moltwin.slides.stains import H_DAB, HE, Macenko, Reinhard, concentrations, stain_matrix, to_rgb
from tests.slides.drawn import drawn

OTHER = stain_matrix((0.55, 0.75, 0.37), (0.2, 0.85, 0.45))


@pytest.mark.parametrize("stains", [HE, H_DAB])
def test_deconvolution_matches_scikit_image(stains):
    rgb = np.random.default_rng(0).integers(1, 256, (20, 20, 3), dtype=np.uint8)
    theirs = 6 * separate_stains(rgb, np.linalg.inv(stains))  # in logarithms to base a million
    np.testing.assert_allclose(concentrations(rgb, stains).clip(0), theirs, atol=1e-5)


@given(st.tuples(*[st.integers(1, 255)] * 3))
def test_stains_mix_back_to_the_colour(colour):
    rgb = np.array([[colour]], np.uint8)
    assert (to_rgb(concentrations(rgb)) == rgb).all()


def test_macenko_finds_planted_stains_and_undoes_them():
    target, other = drawn()[0], drawn(stains=OTHER, strength=0.6)[0]
    found = Macenko.of(other)
    np.testing.assert_allclose(found.stains, OTHER, atol=0.02)
    assert np.abs(found.match(other, Macenko.of(target)).astype(int) - target).mean() < 2


def test_reinhard_gives_the_targets_means_and_deviations():
    other, target = drawn(stains=OTHER, strength=0.8)[0], Reinhard.of(drawn()[0])
    after = Reinhard.of(Reinhard.of(other).match(other, target))
    np.testing.assert_allclose(after.means, target.means, atol=0.03)
    np.testing.assert_allclose(after.deviations, target.deviations, rtol=0.05)


@pytest.mark.parametrize("method", [Macenko, Reinhard])
@pytest.mark.parametrize(("level", "words"), [(255, "too little tissue"), (90, "two stains")])
def test_images_without_stains_are_refused(method, level, words):
    with pytest.raises(InputError, match=words):
        method.of(np.full((50, 50, 3), level, np.uint8))
