"""Manifests and results as Excel workbooks."""

import re
from datetime import datetime
from decimal import Decimal
from zipfile import ZipFile

import pytest
from openpyxl import Workbook, load_workbook

from rdv_torch import InputError
from rdv_torch.batch import Manifest, spreadsheet, workbooks

HEADER = ["file", "writer"]
ANSWER = {"decision": "accept", "reasons": [], "score": 1.23456, "page": 2, "box": (1, 2, 3, 4)}


def workbook_of(**sheets):
    workbook = Workbook()
    for title, rows in sheets.items():
        sheet = workbook.create_sheet(title)
        for row in rows:
            sheet.append(row)
    return workbook


@pytest.fixture
def manifest_of(tmp_path):
    def save(workbook):
        workbook.save(tmp_path / "day.xlsx")
        return Manifest(tmp_path / "day.xlsx")

    return save


def test_a_sheet_is_read_as_it_is_shown(manifest_of, tmp_path):
    (tmp_path / "a.png").touch()
    header = [None, "File", "Writer", "Page", "Due", "Amount", "Urgent"]
    row = [None, f'"{tmp_path / "a.png"}"', 123, 2.0, datetime(2026, 3, 31), 12.5, True]
    workbook = workbook_of(post=[["Today"], [], header, [], row, [None, "b.png"]])
    workbook["post"]["C5"].number_format = "00000"
    first, second = manifest_of(workbook)
    assert first.cells[2:] == ["00123", "2", "2026-03-31", "12.5", "TRUE"]
    ((writer,), _, _), source, _ = first.request
    assert (writer, source.file, source.page) == ("00123", tmp_path / "a.png", 2)
    assert str(second.request) == "line 6: the writer is missing"


def test_digits_in_a_text_cell_are_exact_and_a_number_is_not(manifest_of):
    manifest = manifest_of(workbook_of(post=[HEADER, ["a", "123"], ["a", 123]]))
    text, number = manifest.rows({"123", "00123"})
    assert (*text.request.signers.writers, number.request.code) == ("123", "ambiguous_writer")


def test_two_sheets_of_rows_are_refused_until_one_is_hidden(manifest_of):
    workbook = workbook_of(monday=[HEADER, ["a", "ann"]], tuesday=[HEADER, ["b", "ben"]])
    with pytest.raises(InputError, match="sheets monday, tuesday"):
        manifest_of(workbook)
    workbook["monday"].sheet_state = "hidden"
    assert [row.writer for row in manifest_of(workbook)] == ["ben"]


def test_a_sheet_that_understates_its_size_loses_no_row(manifest_of, tmp_path):
    whole = manifest_of(workbook_of(post=[HEADER, ["a", "ann"], ["b", "ben"]]))
    with ZipFile(whole.path) as source, ZipFile(tmp_path / "short.xlsx", "w") as short:
        for name in source.namelist():
            short.writestr(name, re.sub(b'ref="A1:B3"', b'ref="A1:B2"', source.read(name)))
    assert Manifest(tmp_path / "short.xlsx").count == 2


@pytest.mark.parametrize("start", [b"PK\x03\x04", b"\xd0\xcf\x11\xe0"], ids=["zip", "xls"])
def test_another_kind_of_workbook_gets_no_advice_about_encodings(tmp_path, start):
    (tmp_path / "day.csv").write_bytes(start + b"\xff" * 99)
    with pytest.raises(InputError, match=r"save it as \.xlsx without a password"):
        Manifest(tmp_path / "day.csv")


def test_a_workbook_without_the_columns_names_them(manifest_of):
    with pytest.raises(InputError, match="columns file and writer"):
        manifest_of(workbook_of(post=[["scan", "writer"], ["a", "ann"]]))


def test_in_a_result_text_stays_text_and_the_score_is_a_number(manifest_of, tmp_path):
    manifest = manifest_of(workbook_of(post=[[*HEADER, "note", "code"], ["a", "ann"]]))
    cells = ["=1+1", "00123", "two\nlines\x1b\udce9", "#N/A"]
    spreadsheet.write(tmp_path / "out.XLSX", manifest, [(cells, ANSWER)])
    header, row = load_workbook(tmp_path / "out.XLSX").active
    assert [cell.value for cell in header[4:]] == [*spreadsheet.COLUMNS, "reused_on"]
    assert [cell.value for cell in row[:4]] == ["=1+1", "00123", "two\nlines\\x1b\\udce9", "#N/A"]
    assert {cell.data_type for cell in row[:4]} == {"s"}
    assert [cell.value for cell in row[4:9]] == ["accept", None, 1.235, 2, "1, 2, 3, 4"]


def test_a_workbook_that_cannot_be_written_is_refused_at_once(manifest_of, tmp_path, monkeypatch):
    manifest = manifest_of(workbook_of(post=[HEADER, ["a", "ann"], ["b", "ben"]]))
    monkeypatch.setattr(workbooks, "MAX_ROWS", 2)
    with pytest.raises(InputError, match="cannot hold 2 rows"):
        spreadsheet.require_replaceable(tmp_path / "out.xlsx", manifest)
    monkeypatch.setattr(workbooks, "find_spec", lambda module: None)
    with pytest.raises(InputError, match="extra `xlsx`"):
        spreadsheet.require_replaceable(tmp_path / "out.xlsx", manifest)
    with pytest.raises(InputError, match="extra `xlsx`"):
        Manifest(manifest.path)


def test_a_number_in_a_cell_has_one_reading_and_that_text_has_two(manifest_of):
    rows = [["file", "account", "amount"], ["a.png", "7", 1.234], ["a.png", "7", "1.234"]]
    number, text = (row.request for row in manifest_of(workbook_of(post=rows)))
    assert (number.signers.amount, text.code) == (Decimal("1.234"), "bad_amount")
