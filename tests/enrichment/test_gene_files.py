import pandas as pd
import pytest

from moltwin.enrichment.gene_lists import read_gene_list
from moltwin.enrichment.rankings import one_score_each, read_ranking
from moltwin.errors import InputError


@pytest.fixture
def saved(tmp_path):
    def save(text, name="file.txt"):
        (tmp_path / name).write_text(text, encoding="utf-8", newline="")
        return tmp_path / name

    return save


@pytest.mark.parametrize(
    "text",
    [
        "KRAS\nC1orf43\nSEPT2\n",
        "\ufeff# from the paper\r\n\r\n KRAS \r\nC1orf43\r\nKRAS\r\n2-Sep\r\nNA\r\n",
        "KRAS, C1orf43 and SEPT2.",
        "KRAS C1orf43\tSEPT2",
        "Basal genes: KRAS; C1orf43; SEPT2",
        "['KRAS', 'C1orf43', 'SEPT2']",
        "Genes of table 2\n1. KRAS\n2. C1orf43\n3. SEPT2\n",
        "Basal\n\nGene Symbol\n- KRAS\n- C1orf43\n- SEPT2\n",
        "Table 2;;\nProbe;GENE_SYMBOL;Fold\na1;KRAS;1,5\na2;C1orf43;2\na3;SEPT2;0,3\nBy us;;\n",
        "marker,fold\nKRAS,1.5\nC1orf43,2\nSEPT2,0.3\nTotal,3.8\n",
        '"","x"\n"1","KRAS"\n"2","C1orf43"\n"3","SEPT2"\n',
        "gene\tfold\n1\tKRAS\t2\n2\tC1orf43\t2\n3\tSEPT2\t3\n",
    ],
)
def test_gene_lists_as_people_write_them(saved, text):
    assert read_gene_list(saved(text)) == ["KRAS", "C1orf43", "SEPT2"]


def test_other_kinds_of_list(saved):
    assert read_gene_list(saved("kras myc tp53")) == ["kras", "myc", "tp53"]
    assert read_gene_list(saved("entrez\n3845\n7157\n")) == ["3845", "7157"]
    assert read_gene_list(saved("SET\tabout\tKRAS\tMYC\n", "one.gmt")) == ["KRAS", "MYC"]
    with pytest.raises(InputError, match="no genes"):
        read_gene_list(saved("gene\n"))


@pytest.mark.parametrize(
    "text",
    [
        "KRAS\t2\nMYC\t-0.5\nSEPT2\t1\n",
        "# ranks\nKRAS  2\nMYC  -0.5\nSEPT2  1\n",
        "My ranking;\n\nGen;Wert\nKRAS;2\nMYC;\u22120,5\n2-Sep;1\n;\n",
        '"","baseMean","log2FoldChange","stat","padj"\nKRAS,9,1,2,NA\nMYC,8,1,-.5,1\nSEPT2,7,1,1,1\n',
        "logFC\tt\nKRAS\t7\t2\nMYC\t7\t-0.5\nSEPT2\t7\t1\n",
        "id,symbol,Fold change\n1,KRAS,4\n2,MYC,0.70710678\n3,SEPT2,2\n4,NA,3\n",
    ],
)
def test_rankings_as_people_write_them(saved, text):
    assert read_ranking(saved(text))[0].to_dict() == pytest.approx(
        {"KRAS": 2, "MYC": -0.5, "SEPT2": 1}
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("KRAS\nMYC\n", "--genes"),
        ("", "no scores"),
        ("gene,a,b\nKRAS,1,2\n", "--score"),
        ("gene,P.Value\nKRAS,0.1\n", "weakest genes first"),
        ("KRAS,1\nMYC,high\nATM,2\n", "'MYC' has 'high'"),
        ("MYC,high\nKRAS,1\nATM,-Inf\n", "'ATM' are infinite"),
    ],
)
def test_unusable_rankings(saved, text, message):
    with pytest.raises(InputError, match=message):
        one_score_each(read_ranking(saved(text))[0])


def test_repeated_genes_get_their_mean():
    scores, notes = one_score_each(pd.Series([1, 3, None, 5], ["A", "A", "B", "C"]))
    assert scores.to_dict() == {"A": 2, "C": 5}
    assert len(notes) == 2
