"""Manifests as spreadsheets save them, and results as spreadsheets read them."""

import csv
import unicodedata

import pytest

from rdv_torch import InputError
from rdv_torch.batch import Manifest, spreadsheet

ANSWER = {"decision": "reject", "reasons": ["unlike"], "score": -1.25, "page": 2}
ANSWER["box"] = (100, 200, 300, 400)


@pytest.fixture
def manifest_of(tmp_path):
    def save(text, saved_as="utf-8", **options):
        (tmp_path / "day.csv").write_bytes(text.encode(saved_as))
        return Manifest(tmp_path / "day.csv", **options)

    return save


@pytest.mark.parametrize(
    "text",
    [
        'file,writer,page,crop\npost/é.png,Zoë,2,"1,2,30,40"\n',
        "\ufefffile;writer;page;crop\r\npost/é.png;Zoë;2;1,2,30,40\r\n;;;\r\n",
        '\ufeff"Writer"\t"FILE "\t"Crop"\t"Page"\rZoë\tpost\\é.png\t1 2 30 40\t2.0',
        'sep=;\nThe "post, of today;;\n\n file; writer; page; crop\n\n'
        'post/é.png ; Zoë ;2,00; "1;2;30;40";\n',
        unicodedata.normalize("NFD", "file|writer|page|crop|note\npost/é.png|Zoë|2|1,2,30,40\n"),
    ],
)
def test_every_way_of_saving_asks_for_the_same(manifest_of, tmp_path, text):
    (tmp_path / "post").mkdir()
    (tmp_path / "post/é.png").touch()
    ((writer, source),) = (row.request for row in manifest_of(text))
    assert (writer, *source[1:]) == ("Zoë", tmp_path / "post/é.png", 2, [1, 2, 30, 40])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("scan,writer\na,b\n", "columns file and writer"),
        ("", "columns file and writer"),
        ("file,writer\n,\n", "no rows"),
        ("file,writer,File\na,b,c\n", "more than one column 'file'"),
        ('file,writer\na,b\n"c,d\ne,f\n', "line 3: .* quotes"),
    ],
)
def test_what_is_no_manifest_is_refused_with_the_cause(manifest_of, text, cause):
    with pytest.raises(InputError, match=cause):
        manifest_of(text)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_named_and_never_guessed(manifest_of, encoding):
    text = "file;writer\na.png;Zoë\xa0Lee\n"
    with pytest.raises(InputError, match="CSV UTF-8"):
        manifest_of(text, encoding)
    (row,) = manifest_of(text, encoding, encoding=encoding)
    assert row.request.writer == "Zoë Lee"


def test_a_bad_row_has_its_own_error_and_loses_no_cell(manifest_of):
    rows = list(manifest_of("file,writer,page\n,Ann\na,Lee, Ann,1\na,Ann,1.5\na,Ann,1.000\n"))
    causes = ["line 2: the file is missing", "line 3: 4 cells", "not 1.5", "not 1.000"]
    assert all(cause in str(row.request) for cause, row in zip(causes, rows, strict=True))
    assert [row.cells for row in rows[:2]] == [["", "Ann", ""], ["a", "Lee", "Ann,1"]]


@pytest.mark.parametrize(("delimiter", "score"), [(",", "-1.250"), (";", "-1,250")])
def test_a_result_holds_no_formula_and_no_name_twice(manifest_of, tmp_path, delimiter, score):
    manifest = manifest_of("file,writer,Page,=x\na,b,c,d\n".replace(",", delimiter))
    cells = ["@SUM(A1)", " =1+1", "-12.50", "-2+3"]
    spreadsheet.write(tmp_path / "out.csv", manifest, [(cells, ANSWER)])
    text = (tmp_path / "out.csv").read_text("utf-8")
    header, row = csv.reader(text[1:].splitlines(), delimiter=delimiter)
    assert text[0] == "\ufeff"
    assert header == ["file", "writer", "manifest_Page", "'=x", *spreadsheet.COLUMNS]
    assert row[:4] == ["'@SUM(A1)", "' =1+1", "-12.50", "'-2+3"]
    assert row[4:] == ["reject", "unlike", score, "2", "100, 200, 300, 400", ""]


def test_a_result_replaces_an_earlier_one_and_nothing_else(manifest_of, tmp_path):
    manifest, output = manifest_of('file,writer,"two\nlines"\na,b\n'), tmp_path / "out.csv"
    spreadsheet.write(output, manifest, [])
    spreadsheet.require_replaceable(output, manifest)
    output.write_text("file,writer,decision,reasons,score,page,box,error,my remarks\n")
    for other in (output, manifest.path, tmp_path):
        with pytest.raises(InputError, match="name another"):
            spreadsheet.require_replaceable(other, manifest)
