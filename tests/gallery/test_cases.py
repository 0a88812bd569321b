"""Cases, mandates, tokens and the record as they are stored, in SQLite and in PostgreSQL."""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from unittest.mock import patch

import pytest
from sqlalchemy import func, select

from rdv_torch import Gallery, GalleryError, InputError
from rdv_torch.errors import ConflictError, NotFoundError, UnknownWriterError
from rdv_torch.gallery import back_up, copy, tables
from rdv_torch.gallery.cases import Draft, Filter
from rdv_torch.gallery.pictures import Picture
from rdv_torch.gallery.record import Record, Search
from rdv_torch.gallery.rows import Row
from rdv_torch.verification.mandates import Mandate
from tests.support import MANDATE, noise, rdv, rows_of


@pytest.fixture
def gallery(place):
    with Gallery(place, create=True) as opened:
        for name in ("ann", "ben", "cy"):
            opened.add(name, [noise(9)])
        opened.accounts.set({"0042": Mandate.from_json(MANDATE)})
        yield opened


def kept(gallery, case, decision="review", signers=("ann",), **verdict):
    """Keep a case of ann and ben, with a signature for each of ``signers``, and a page."""
    pictures = [Picture.of_signature(noise(40), signer) for signer in signers]
    pictures += [Picture("reference", n, Row.of(*gallery.references(n))) for n in ("ann", "ben")]
    pictures.append(Picture.of_page(1, (9, 9), f"the page of {case}".encode()))
    reasons = [] if decision == "accept" else ["inconclusive"]
    basis = {"file": "a.png", "account": "0042", "amount": "5", "model": "m", "reasons": reasons}
    answer = basis | {"decision": decision} | verdict
    gallery.cases.add(Draft(case, "f", answer, {"ann": (1.0, 5), "ben": None}, pictures))


def pictures_of(gallery, case):
    return [(each["kind"], each["writer"]) for each in gallery.cases.get(case)["pictures"]]


def test_open_cases_are_listed_in_pages_and_can_be_filtered(gallery):
    kept(gallery, "accepted", "accept")
    kept(gallery, "a/b")
    kept(gallery, "other", account="7", reasons=["possible_copy"])
    kept(gallery, "copied", "reject", reasons=["copy"])

    def ids(after=0, limit=9, **wanted):
        return [each["id"] for each in gallery.cases.page(Filter(**wanted), after, limit)]

    assert (ids(state="settled"), ids(state="open", limit=2)) == (["accepted"], ["a/b", "other"])
    assert ids(state="open", after=3) == ids(reason="copy") == ["copied"]
    assert (ids(account="7"), ids(writer="cy"), len(ids(writer="ben"))) == (["other"], [], 4)
    newest = gallery.cases.page(Filter("open"), after=4, newest_first=True)
    assert [each["id"] for each in newest] == ["other", "a/b"]
    assert ("page", None) in pictures_of(gallery, "a/b")
    assert ("page", None) not in pictures_of(gallery, "accepted")
    counts = gallery.cases.counts(datetime.now(UTC).date())
    assert (counts["open"], sum(each["cases"] for each in counts["kept"])) == (3, 4)


def test_a_writer_or_an_account_finds_the_entries_of_their_cases(gallery):
    def about(name):
        return [(each.event, each.subject) for each in gallery.record.entries(Search(about=name))]

    kept(gallery, "1")
    kept(gallery, "2", account="7")
    gallery.cases.settle("1", "reject", "")
    gallery.tokens.add("1", "clerk")
    on_cases = [("verdict", "1"), ("verdict", "2"), ("decision", "1")]
    assert about("ann") == [("enrolment", "ann"), *on_cases]
    assert about("0042") == [("mandate", "0042"), ("verdict", "1"), ("decision", "1")]
    assert (about("cy"), about("2")) == ([("enrolment", "cy")], [("verdict", "2")])


def test_of_eight_clerks_at_once_one_settles_the_case(gallery, place):
    def settles(clerk):
        with Gallery(place) as own:
            try:
                return own.cases.settle("1", "accept", "Seen.", by=clerk)["state"]
            except ConflictError as error:
                return f"refused as {error.code}"

    kept(gallery, "1")
    with ThreadPoolExecutor(8) as clerks:
        results = sorted(clerks.map(settles, "abcdefgh"))
    assert results == ["refused as settled"] * 7 + ["settled"]
    assert len([*gallery.record.entries(Search("decision"))]) == 1


@pytest.mark.parametrize("second", ["accept", "reject"])
def test_a_second_person_has_the_last_word(gallery, second):
    kept(gallery, "1", mandate={"second_person": True})
    assert gallery.cases.settle("1", "accept", "", by="kim")["state"] == "open"
    with pytest.raises(ConflictError, match="second person must agree"):
        gallery.cases.settle("1", "accept", "", by="kim")
    case = gallery.cases.settle("1", second, "Seen.", by="lee")
    assert (case["outcome"], [each["person"] for each in case["decisions"]]) == (
        second,
        ["kim", "lee"],
    )


def test_whoever_overrules_the_verifier_or_a_colleague_must_say_why(gallery):
    for decision in ("reject", "unjudged"):
        kept(gallery, decision, decision)
    kept(gallery, "agreed", mandate={"second_person": True})
    gallery.cases.settle("agreed", "accept", "", by="kim")
    for case, decision in (("reject", "accept"), ("unjudged", "accept"), ("agreed", "reject")):
        with pytest.raises(InputError, match="say in a note why") as refused:
            gallery.cases.settle(case, decision, " \n", by="lee")
        assert (refused.value.code, gallery.cases.get(case)["state"]) == ("needs_note", "open")
    assert gallery.cases.settle("reject", "reject", "")["state"] == "settled"
    assert gallery.cases.settle("unjudged", "accept", "Signed overleaf.")["state"] == "settled"


def test_no_change_is_made_without_its_row_in_the_record(gallery):
    kept(gallery, "1")
    gallery.tokens.add("kim", "clerk")
    before = contents_of(gallery)
    for change in (
        lambda: kept(gallery, "2"),
        lambda: gallery.cases.settle("1", "accept", ""),
        lambda: gallery.cases.purge(0),
        lambda: gallery.add("dan", [noise(9)]),
        lambda: gallery.remove("ann"),
        lambda: gallery.accounts.set({"7": Mandate.from_json(MANDATE)}),
        lambda: gallery.accounts.remove("0042"),
        lambda: gallery.tokens.add("lee", "app"),
        lambda: gallery.tokens.revoke("kim"),
    ):
        with (
            patch.object(Record, "add", side_effect=OSError("full")),
            pytest.raises(OSError, match="full"),
        ):
            change()
        assert contents_of(gallery) == before


def contents_of(gallery, but=("settings",)):
    wanted = [table for table in tables.metadata.sorted_tables if table.name not in but]
    return [gallery.database.rows(select(each).order_by(*each.primary_key)) for each in wanted]


def test_the_database_refuses_to_change_the_record(gallery):
    for statement in (tables.record.delete(), tables.record.update().values(person="nobody")):
        with pytest.raises(GalleryError, match="append-only"):
            gallery.database.change(statement)
    assert [entry.event for entry in gallery.record.entries()] == ["enrolment"] * 3 + ["mandate"]


def test_erasing_a_writer_erases_their_pictures_and_powers_and_keeps_the_record(gallery):
    for case, signers in (("own", ["ann", "ben"]), ("unnamed", [None]), ("other's", ["ben"])):
        kept(gallery, case, signers=signers)
    traces = [gallery.cases.picture("own", k).row.content for k in (1, 3, 5)]
    before = [*gallery.record.entries()]
    gallery.remove("ann", by="root")

    bens = [("signature", "ben"), ("reference", "ben")]
    assert (pictures_of(gallery, "own"), pictures_of(gallery, "unnamed")) == (bens, bens[1:])
    assert pictures_of(gallery, "other's") == [*bens, ("page", None)]
    assert not {*traces} & {
        each for (each,) in gallery.database.rows(select(tables.contents.c.content))
    }
    if gallery.path:
        assert not any(trace in gallery.path.read_bytes() for trace in traces)
    *earlier, last = gallery.record.entries()
    assert (earlier, last.event, last.person) == (before, "erasure", "root")

    gallery.add("ann", [noise(9)])
    assert gallery.accounts.mandate("0042").signatories == ["ben", "cy"]
    assert gallery.cases.page(Filter(writer="ann")) == []


def test_a_purge_takes_the_pictures_of_old_settled_cases_alone(gallery):
    kept(gallery, "open")
    kept(gallery, "recent", "accept")
    long_ago = (datetime.now(UTC) - timedelta(31)).isoformat()
    with patch("rdv_torch.gallery.cases.now", return_value=long_ago):
        kept(gallery, "old", "accept")
        kept(gallery, "old and open")
    assert gallery.cases.purge(30) == 3
    assert [len(pictures_of(gallery, c)) for c in ("open", "recent", "old", "old and open")] == [
        4,
        3,
        0,
        4,
    ]
    assert gallery.database.value(select(func.count()).select_from(tables.contents)) == 7
    with pytest.raises(NotFoundError, match="purged"):
        gallery.cases.picture("old", 1)


def test_mandates_are_set_all_or_none_and_recorded_only_if_they_change(gallery):
    good = Mandate.from_json(MANDATE)
    bad = Mandate.from_json({"groups": {"A": ["Ann"]}, "rules": [{"needs": {"A": 1}}]})
    with pytest.raises(UnknownWriterError, match="mandate of 8 names 'Ann'"):
        gallery.accounts.set({"7": good, "8": bad})
    gallery.accounts.set({"0042": good})
    assert (gallery.accounts.names(), gallery.accounts.names("%")) == (["0042"], [])
    assert len([*gallery.record.entries(Search("mandate"))]) == 1


def test_a_token_is_stored_as_a_hash_and_ends_when_it_is_revoked(gallery, place):
    token = rdv("token", "add", "kim", "--role", "clerk", "--gallery", place, "--json")[1]["token"]
    assert gallery.tokens.holder(token) == ("kim", "clerk")
    assert token not in str(contents_of(gallery))
    for taken in ("kim", "administrator", "root (local)"):
        with pytest.raises(InputError, match="another name"):
            gallery.tokens.add(taken, "admin")
    rdv("token", "revoke", "kim", "--gallery", place)
    assert gallery.tokens.holder(token) is None


def test_the_exported_record_holds_no_formula(gallery, place, tmp_path):
    kept(gallery, "=1+1")
    gallery.cases.settle("=1+1", "reject", '@SUM(A1)\n"Zoë"', by="kim")
    rdv("audit", "--gallery", place, "-o", tmp_path / "record.csv")
    *_, last = rows_of(tmp_path / "record.csv")
    shown = [last[column] for column in ("number", "person", "event", "subject", "note")]
    assert shown == ["6", "kim", "decision", "'=1+1", '\'@SUM(A1)\n"Zoë"']


def test_a_copy_is_whole_in_both_directions_and_replaces_nothing(
    gallery, place, new_place, tmp_path, monkeypatch
):
    monkeypatch.setattr("rdv_torch.gallery.backups._ROWS_AT_ONCE", 2)
    kept(gallery, "1")
    gallery.tokens.add("kim", "clerk")
    back_up(place, tmp_path / "saved.db")
    copy(tmp_path / "saved.db", target := new_place())
    with Gallery(target) as copied:
        unrecorded = "settings", "record"
        assert contents_of(copied, unrecorded) == contents_of(gallery, unrecorded)
        entries = [*gallery.record.entries()]
        assert [*copied.record.entries()][: len(entries)] == entries
        kept(copied, "2")
    with pytest.raises(GalleryError, match="not empty"):
        copy(place, target)
