"""Manifests as spreadsheets save them, and results as spreadsheets read them."""

import csv
import re
import unicodedata

import pytest

from rdv_torch import InputError
from rdv_torch.batch import Manifest, checksums, spreadsheet

ANSWER = {"decision": "reject", "reasons": ["unlike"], "score": -1.25, "page": 2}
ANSWER["box"] = (100, 200, 300, 400)
ONE_ROW = "file,writer\na,b\n"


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
        'file,writer,page,crop\n"""post\\é.png""",Zoë,2,1 2 30 40\n',
        'file;writer;page;crop\n"post\\é.png";Zoë;2;1 2 30 40\n',
        "file,writer,page,crop\n\u202apost\\é.png,Zoë,2,1 2 30 40\n",
        unicodedata.normalize("NFD", "file|writer|page|crop|note\npost/é.png|Zoë|2|1,2,30,40\n"),
    ],
)
def test_every_way_of_saving_asks_for_the_same(manifest_of, tmp_path, text):
    (tmp_path / "post").mkdir()
    (tmp_path / "post/é.png").touch()
    ((signers, source, _),) = (row.request for row in manifest_of(text))
    assert (*signers.writers, source.file, source.page, source.crop) == (
        "Zoë",
        tmp_path / "post/é.png",
        2,
        [1, 2, 30, 40],
    )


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
    assert row.request.signers.writers == ("Zoë Lee",)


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
    assert header == ["file", "writer", "manifest_Page", "'=x", *spreadsheet.COLUMNS, "reused_on"]
    assert row[:4] == ["'@SUM(A1)", "' =1+1", "-12.50", "'-2+3"]
    assert row[4:] == ["reject", "unlike", score, "2", "100, 200, 300, 400", "", "", ""]


def test_the_result_lists_the_other_attempts(manifest_of, tmp_path):
    keys = "page", "decision", "attempt", "decisive"
    signatures = [
        (1, "reject", True, True),
        (1, "reject", False, False),
        (2, "accept", True, False),
        (3, "review", True, False),
    ]
    answer = ANSWER | {"signatures": [dict(zip(keys, each, strict=True)) for each in signatures]}
    spreadsheet.write(tmp_path / "out.csv", manifest_of(ONE_ROW), [(["a", "b"], answer)])
    (row,) = csv.DictReader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines())
    assert row["other_attempts"] == "page 2: accept; page 3: review"


@pytest.mark.parametrize(
    ("typed", "writer"),
    [("00123", "00123"), ("'123", "123"), ('="123"', "123"), ("0123", "0123"), ("7", "7")],
)
def test_a_name_that_cannot_have_lost_its_zeros_is_taken(manifest_of, typed, writer):
    (row,) = manifest_of(f"file,writer\na,{typed}\n").rows({"123", "0123", "00123", "7", "107"})
    assert row.request.signers.writers == (writer,)


@pytest.mark.parametrize(
    ("enrolled", "code", "cause"),
    [
        ({"123", "00123"}, "ambiguous_writer", "123 is ambiguous: .* 00123; .* '123"),
        ({"0123", "00123"}, "unknown_writer", "no writer 123: .* 0123 or 00123"),
    ],
)
def test_a_number_that_may_have_lost_its_zeros_is_not_guessed(manifest_of, enrolled, code, cause):
    (row,) = manifest_of("file,writer\na,123\n").rows(enrolled)
    assert row.request.code == code
    assert re.match(f"line 2: .*{cause}", str(row.request))


@pytest.mark.parametrize("name", ["out.csv", "out.xlsx"])
def test_a_result_replaces_an_earlier_one_until_that_is_edited(manifest_of, tmp_path, name):
    manifest, output = manifest_of(ONE_ROW), tmp_path / name
    output.touch()
    for rows in ([], [(["a", "b"], ANSWER)], []):
        spreadsheet.require_replaceable(output, manifest)
        spreadsheet.write(output, manifest, rows)
    output.write_bytes(output.read_bytes() + b"cleared by Ann")
    with pytest.raises(InputError, match="was edited"):
        spreadsheet.require_replaceable(output, manifest)
    output.unlink()
    spreadsheet.write(output, manifest, [])


def test_a_result_that_is_edited_while_the_batch_runs_is_kept(manifest_of, tmp_path):
    manifest, output = manifest_of(ONE_ROW), tmp_path / "out.csv"
    spreadsheet.write(output, manifest, [(["a", "b"], ANSWER)])
    edited = output.read_bytes().replace(b"reject", b"accept")

    def rows():
        yield ["a", "b"], ANSWER
        output.write_bytes(edited)

    with pytest.raises(InputError, match="was edited"):
        spreadsheet.write(output, manifest, rows())
    assert output.read_bytes() == edited


def test_a_crash_before_the_result_is_replaced_does_not_make_it_look_edited(manifest_of, tmp_path):
    manifest, output = manifest_of(ONE_ROW), tmp_path / "out.csv"
    spreadsheet.write(output, manifest, [])
    (tmp_path / "draft").write_text("other decisions")
    checksums.record(tmp_path / "draft", output)
    spreadsheet.require_replaceable(output, manifest)


def test_a_result_replaces_no_other_file(manifest_of, tmp_path):
    manifest, unknown = manifest_of(ONE_ROW), tmp_path / "out.csv"
    unknown.write_text(",".join(["file", "writer", *spreadsheet.COLUMNS]))
    for other in (unknown, manifest.path, tmp_path):
        with pytest.raises(InputError, match="name another"):
            spreadsheet.require_replaceable(other, manifest)


def test_beside_a_writer_an_account_is_a_note_unless_it_has_a_mandate(manifest_of):
    text = "file,writer,account,amount\na,ann,7,N/A\na,ann,42,5\na,,'0042,5\na,,,5\n"
    noted, both, account, neither = (row.request for row in manifest_of(text).rows((), {"0042"}))
    assert (noted.signers, account.signers) == ((("ann",), None, None), ((), "0042", 5))
    assert "an account that has a mandate" in str(both)
    assert "the writer or the account is missing" in str(neither)
