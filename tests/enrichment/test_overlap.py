import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import fisher_exact

from moltwin.enrichment.membership import Membership
from moltwin.enrichment.overlap import Draw, over_representation, overlaps

GENES = [f"g{k}" for k in range(40)]
SOME = st.sets(st.sampled_from(GENES), min_size=1, max_size=39)


@given(SOME, SOME)
def test_it_is_fishers_test_within_the_background(listed, members):
    sets = {"set": [*members, "unmeasured"]}
    row = over_representation([*listed, "unmeasured"], GENES, sets, min_size=1).iloc[0]
    both = len(listed & members)
    counts = [[both, len(listed) - both], [len(members) - both, 40 - len(listed | members)]]
    assert row["p_value"] == pytest.approx(fisher_exact(counts, alternative="greater").pvalue)
    assert row["expected"] == pytest.approx(len(listed) * len(members) / 40)
    assert set(row["genes"].split()) == listed & members


def test_a_targeted_panel_does_not_enrich_itself():
    genes = [f"g{k}" for k in range(1000)]
    sets, at = Membership.of({"cancer": genes[:20]}, genes, 5, 500), np.arange(1000)
    panel, genome = Draw(at < 8, at < 20), Draw(at >= 995, at >= 0)
    row = overlaps(sets, [panel, genome]).iloc[0]
    assert (row["overlap"], row["expected"]) == (8, pytest.approx(8 + 5 * 20 / 1000))
    assert row["p_value"] == pytest.approx(1)
