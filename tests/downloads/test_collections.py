from pathlib import Path

import pytest

import moltwin as mt
from moltwin.enrichment.collections import gene_sets_of

ADDRESS = "/msigdb/2024.1.Hs/c5.go.bp.v2024.1.Hs.symbols.gmt"


def test_a_collection_is_fetched_once_and_no_gene_is_sent(site):
    site.files[ADDRESS] = b"SET\tabout\tA\tB\tC\tD\tE\n"
    for name in ("GO:BP", "go"):
        result = mt.enrich(genes=["A", "SECRET"], background=[*"ABCDE", "SECRET"], gene_sets=name)
        assert result.table["genes"].tolist() == ["A"]
        assert "2024.1" in result.collection
    assert mt.read_gmt(mt.download("go_bp").files[0]) == {"SET": list("ABCDE")}
    assert [path for path, _ in site.requests] == [ADDRESS]
    assert "SECRET" not in repr(site.requests)


def test_only_a_collections_name_reaches_the_network(site):
    Path("reactome").write_text("MINE\t\tA\n")
    assert gene_sets_of("reactome") == {"MINE": ["A"]}
    for name in ("hallmark.gmt", "./hallmark", "halmark"):
        with pytest.raises(mt.InputError, match="no such file"):
            gene_sets_of(name)
    assert not site.requests


def test_what_is_no_gmt_file_is_not_kept(site):
    site.files[ADDRESS] = b"Please log in\n"
    with pytest.raises(mt.InputError, match="nothing of it was kept"):
        gene_sets_of("go_bp")
