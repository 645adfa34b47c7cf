import csv
import gzip
import io
from decimal import Decimal

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from moltwin import InputError
from moltwin.readers import grid, scanner, text
from moltwin.readers.program_tables import read_columns, read_matrix


def scanned(content, width, *, verbatim=False, separator=","):
    stream, mask = io.StringIO(content), np.full(width, verbatim)
    return scanner.read_grid(stream, "here", skip=0, separator=separator, verbatim=mask)


def test_numbers_are_rounded_as_python_rounds_them(tmp_path):
    random = np.random.default_rng(0)
    values = (random.normal(size=4000) * 10.0 ** random.integers(-320, 300, 4000)).tolist()
    values += random.lognormal(0, 4, 4000).tolist()
    words = [form.format(v) for v in values for form in ("{!r}", "{:.18e}", "{:.6f}", "{:.25g}")]
    # Halfway between two doubles, and a hair to either side.
    halves = [(Decimal(v) + Decimal(np.nextafter(v, np.inf))) / 2 for v in values[4000:]]
    words += [f"{half:.{digits}e}" for half in halves for digits in (16, 18, 26)]
    words += ["9007199254740993", "9999999999999999999", "1e23", "0e999", "1e999", "5e-324", "1."]
    (tmp_path / "t.tsv").write_text("id\tx\n" + "".join(f"g\t{word}\n" for word in words))
    read = read_matrix(tmp_path / "t.tsv")[1].to_numpy()[0]
    np.testing.assert_array_equal(read, [float(word) for word in words])


@given(st.lists(st.lists(st.text('ab1,"\n é;', max_size=6), min_size=3, max_size=3), max_size=8))
def test_cells_are_split_as_the_csv_module_joins_them(rows):
    content = io.StringIO()
    csv.writer(content, lineterminator="\n").writerows(rows)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(scanner, "_BLOCK", 5)  # quoted cells then straddle blocks
        found = scanned(content.getvalue(), 3, verbatim=True)
    cells = [[cell.strip(" ") for cell in row] for row in zip(*map(found.column, range(3)))]  # noqa: B905
    expected = [[cell.strip(" ") for cell in row] for row in rows]
    assert cells == [row for row in expected if any(row)]


def test_columns_keep_their_text(tmp_path):
    path = tmp_path / "t.maf.gz"
    content = '#note\ngene\tskip\tid\tn\r\nNA\t5" x\t007\t1.5\r\n"A\tB"\t\t\tNA\r\nNA\t\t1.0\t+2'
    path.write_bytes(gzip.compress(content.encode()))
    table = read_columns(
        path, skip=1, columns=["id", "n", "gene"], numbers=["n"], categories=["gene"]
    )
    assert table["id"].tolist() == ["007", "", "1.0"]
    assert table["gene"].cat.categories.tolist() == ["NA", "A\tB"]
    np.testing.assert_array_equal(table["n"], [1.5, np.nan, 2])
    assert text.head(path, 2) == ["#note", "gene\tskip\tid\tn"]


def test_a_matrix_may_end_before_its_file(tmp_path):
    (tmp_path / "t.txt").write_text('id\tname\t"S1"\tS2\n1\tNA\t1\tnull\n\n02\t\t3\t4\n!end\n')
    labels, values = read_matrix(tmp_path / "t.txt", labels=2, rows=2)
    assert labels.to_dict("list") == {"id": ["1", "02"], "name": ["NA", ""]}
    assert (list(values.index), list(values.columns)) == (["S1", "S2"], ["1", "02"])
    np.testing.assert_array_equal(values, [[1, 3], [np.nan, 4]])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id\ta\tb\ng\t1\t2\nh\t3", "line 3 has 2 cells, not 3"),
        ("id\ta\ng\t1\t2\n", "line 2 has 3 cells, not 2"),
        ("id\ta\ng\t1\n\nh\t1,5\n", "line 4 has '1,5' in column 'a'"),
        ('id\ta\ng\t1\n"h\t2\ni\t3\n', "quote in line 3 is not closed"),
        ('id\ta\n"g\t1\nh "x"\t2\n', "quote in line 2 is not closed"),
        ("", "no header"),
    ],
)
def test_a_damaged_matrix_is_refused(tmp_path, content, message):
    (tmp_path / "t.tsv").write_text(content)
    with pytest.raises(InputError, match=rf"t\.tsv.*{message}"):
        read_matrix(tmp_path / "t.tsv")


def test_a_cut_gzip_file_is_refused(tmp_path):
    (tmp_path / "t.gz").write_bytes(gzip.compress(b"id\ta\n" + b"g\t1\n" * 99)[:-12])
    with pytest.raises(InputError, match=r"t\.gz is truncated"):
        read_matrix(tmp_path / "t.gz")


def test_a_file_that_would_unpack_past_the_limit_is_refused_at_its_start(tmp_path):
    (tmp_path / "t.gz").write_bytes(gzip.compress(b"g\t0\n" * 2**22) * 200)  # 3.2 GB
    with pytest.raises(InputError, match="limit of 2 GB for text packed over 500-fold"):
        read_matrix(tmp_path / "t.gz")


def test_a_sparse_table_may_pack_very_well(tmp_path):
    rows = b"".join(b"g%d" % k + b"\t0.0" * 5000 + b"\n" for k in range(400))
    (tmp_path / "t.gz").write_bytes(gzip.compress(b"id" + b"\tS" * 5000 + b"\n" + rows))
    assert read_matrix(tmp_path / "t.gz")[1].shape == (5000, 400)
    assert 60_000 * 5_000 * len("-1.2345678901234567e-05\t") < text.MAX_BYTES
    grid.check_size(60_000, 5_000, "here")


def test_size_limits(tmp_path):
    with (tmp_path / "t.tsv").open("wb") as file:
        file.truncate(text.MAX_LINE_BYTES + 1)
        with pytest.raises(InputError, match="64 MB in one line"):
            text.head(tmp_path / "t.tsv")
        file.truncate(text.MAX_BYTES + 1)  # takes no room
        with pytest.raises(InputError, match="16 GB"):
            text.head(tmp_path / "t.tsv")
        file.truncate(0)
    with pytest.raises(InputError, match="1,000,000,000 cells"):
        scanned("a\n" * 20_000, 60_000)
