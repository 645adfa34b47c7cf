import zipfile
from datetime import date, datetime

import numpy as np
import openpyxl
import pytest

from moltwin import InputError
from moltwin.readers import workbook_xml
from moltwin.readers.tables import read_table, sheet_names


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return book


def saved(book, folder, name="t.xlsx"):
    book.save(folder / name)
    return folder / name


def test_a_sheet_as_people_lay_it_out(tmp_path):
    book = workbook(
        cohort=[
            ["Pancreas cohort, 2024"],
            [],
            [None, "Patient ID", "Tumour", None, "Follow-up", None],
            [None, None, "size", "site", "seen", "dead"],
            [None, None, "mm", None, None, None],
            [None, "007", 1.234, "head", date(2020, 3, 1), True],
            [None, "1.0", "#N/A", None, datetime(2021, 12, 31, 9, 30), False],
            [None, 12, 1200, "tail,\nbody", None, None],
            [None, 8, "2.5", "'=x", None, None],
            [None, "Mean", 400],
        ]
    )
    for cells in ("A1:F1", "B3:B4", "C3:D3", "E3:F3", "D6:D7"):
        book["cohort"].merge_cells(cells)
    book["cohort"]["B9"].number_format = "000"
    table = read_table(saved(book, tmp_path, "misnamed.xls"))
    assert table.index.tolist() == ["007", "1.0", "12", "008"]
    np.testing.assert_array_equal(table["size"], [1.234, np.nan, 1200, 2.5])
    assert table.drop(columns="size").fillna("").to_dict("list") == {
        "site": ["head", "head", "tail, body", "=x"],
        "seen": ["2020-03-01", "2021-12-31 09:30:00", "", ""],
        "dead": ["True", "False", "", ""],
    }


def test_each_visible_sheet_with_a_table_is_one(tmp_path):
    rows = [["id", "x"], ["P1", 1.5]]
    book = workbook(README=rows, clinical=rows, empty=[], old=rows, rna=[["id", "y"], ["P1", 2]])
    book["old"].sheet_state = "hidden"
    path = saved(book, tmp_path)
    assert sheet_names(path) == ["clinical", "rna"]
    assert [read_table(path, sheet=name).iloc[0, 0] for name in sheet_names(path)] == [1.5, 2]
    assert read_table(path, sheet="Old").columns.tolist() == ["x"]
    with pytest.raises(InputError, match=r"several tables: 'clinical', 'rna'.*`sheet`"):
        read_table(path)
    with pytest.raises(InputError, match="Did you mean 'rna'"):
        read_table(path, sheet="rnas")


def test_genes_that_became_dates_are_shown_as_dates(tmp_path):
    path = saved(
        workbook(rna=[["gene", 7, "P2"], [date(2024, 9, 2), 1, 2], ["NA", 3, 4]]), tmp_path
    )
    table = read_table(path, patients_in="columns")
    assert table.to_dict() == {"2024-09-02": {"7": 1, "P2": 2}, "NA": {"7": 3, "P2": 4}}


def test_the_decimal_setting_is_for_text_and_leaves_numbers_alone(tmp_path):
    path = saved(workbook(a=[["id", "x"], ["P1", 1.234], ["P2", "1.234"], ["P3", "2,5"]]), tmp_path)
    assert read_table(path, decimal=",")["x"].tolist() == [1.234, 1234, 2.5]


def test_numbers_stored_as_text_settle_their_own_mark(tmp_path):
    path = saved(workbook(a=[["id", "x"], ["P1", "1.200"], ["P2", "5.953,6"], ["P3", 7]]), tmp_path)
    assert read_table(path)["x"].tolist() == [1200, 5953.6, 7]


def test_a_formula_gives_its_saved_value(tmp_path):
    path = saved(workbook(a=[["id", "x"], ["P1", "=2*3"]]), tmp_path)
    with pytest.raises(InputError, match="formula in cell B2 has never been calculated"):
        read_table(path)
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(tmp_path / "worked.xlsx", "w") as new:
        for name in old.namelist():
            content = old.read(name).replace(b"<v />", b"<v></v>").replace(b"<v/>", b"<v></v>")
            new.writestr(name, content.replace(b"<v></v>", b"<v>6</v>"))
    assert read_table(tmp_path / "worked.xlsx")["x"].tolist() == [6]


def test_open_document(tmp_path):
    def cell(kind, value):
        attribute = {"string": "string-value", "date": "date-value", "float": "value"}[kind]
        return f'<table:table-cell office:value-type="{kind}" office:{attribute}="{value}"/>'

    rows = (
        cell("string", "id") + cell("string", "x") + cell("string", "seen"),
        cell("string", "007") + cell("float", 1.5) + cell("date", "2020-03-01"),
    )
    body = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    with zipfile.ZipFile(tmp_path / "t.ods", "w") as file:
        file.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        file.writestr("META-INF/manifest.xml", "<manifest/>")
        file.writestr("content.xml", f'<x><table:table table:name="a">{body}</table:table></x>')
    table = read_table(tmp_path / "t.ods")
    assert table.to_dict("index") == {"007": {"x": 1.5, "seen": "2020-03-01"}}


def test_limits_and_damage(tmp_path, monkeypatch):
    book = workbook(a=[["id", "x"], ["P1", 1]])
    book["a"]["XFD1048576"].number_format = "0.0"  # formatting alone takes no room
    path = saved(book, tmp_path)
    assert read_table(path).shape == (1, 1)
    book["a"]["XFD1048576"] = 1
    with pytest.raises(InputError, match="50,000,000 cells in a sheet"):
        read_table(saved(book, tmp_path, "far.xlsx"))
    (tmp_path / "cut.xlsx").write_bytes(path.read_bytes()[:2000])
    with pytest.raises(InputError, match=r"cut\.xlsx cannot be read as a workbook"):
        read_table(tmp_path / "cut.xlsx")
    monkeypatch.setattr(workbook_xml, "MAX_WORKBOOK_BYTES", path.stat().st_size + 1)
    with pytest.raises(InputError, match="for a workbook, unpacked"):
        read_table(path.rename(tmp_path / "packed.xlsx"))
