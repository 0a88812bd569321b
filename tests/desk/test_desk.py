"""Mandates, kept cases, reused signatures and learning, on invented signatures."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import pytest
from PIL import Image

from rdv_torch import Gallery, InputError, Registry, Scan
from rdv_torch.batch import Manifest, judge_all
from rdv_torch.desk import cases, rates, reuse
from rdv_torch.desk.desk import Focus
from rdv_torch.desk.drafts import Question, draft_case
from rdv_torch.desk.sources import Source
from rdv_torch.errors import ConflictError
from rdv_torch.gallery.cases import Filter
from rdv_torch.gallery.record import Search
from rdv_torch.verification import JointVerdict
from rdv_torch.verification.authority import MandateVerdict, held_to
from rdv_torch.verification.calibration import Thresholds
from rdv_torch.verification.decision import decide
from rdv_torch.verification.mandates import Mandate
from rdv_torch.verification.signers import Signers
from rdv_torch.verification.verifier import Limits
from tests.support import MANDATE, OneProcess, pasted, rdv, rows_of, saved, signed

ANN, BEN, CY, STRANGER = 1, 2, 4, 3


def document(*signatures):
    """A TIFF with a page for each ``(index, writer)``."""
    first, *others = (Image.fromarray(signed(*each)) for each in signatures)
    return saved(first, "TIFF", save_all=True, append_images=others)


def submit(desk, content, case=None, **signers):
    question = Question(Signers.of(**signers or {"writers": ["ann"]}), case)
    return cases.submit(desk, Source(f"{case}.png", content), question, by="app")


@pytest.fixture(scope="module")
def registry(enrolled, verifier):
    with Gallery(enrolled) as gallery:
        yield Registry(gallery, verifier)


@pytest.mark.parametrize(
    ("signatures", "amount", "people", "missing"),
    [
        ([(6, ANN)], "10000.00", ["ann"], []),
        ([(6, ANN)], "10000.01", ["ann"], [{"A": 1}, {"B": 1}]),
        ([(6, ANN), (7, ANN)], "12000", ["ann"], [{"A": 1}, {"B": 1}]),
        ([(6, ANN), (6, STRANGER), (6, BEN)], "12000", ["ann", "ben"], []),
        ([(6, STRANGER)], "5", [], [{"A": 1}]),
    ],
)
def test_the_verdict_says_who_signed_and_what_is_missing(
    registry, signatures, amount, people, missing
):
    verdict = registry.verify_account(document(*signatures), "0042", amount).as_json()
    assert (verdict["signed"], verdict["missing"]) == (people, missing)
    expected = ("reject", ["mandate_unmet"]) if missing else ("accept", [])
    assert (verdict["decision"], verdict["reasons"]) == expected


def test_doubtful_signatures_send_it_to_review_only_if_they_could_meet_a_rule(registry):
    """One smudged signature may be Ann's or Ben's, and cannot be both's."""
    joint = registry.verify_account(signed(6), "0042", 5).joint

    def doubted(verdict):
        seen = replace(verdict.ruling.comparison, cluttered=True, score=0.0, other_party=None)
        ruling = decide(seen, verdict.thresholds)
        return replace(verdict, ruling=ruling, signatures=(ruling,))

    parties = {name: doubted(own) for name, own in joint.parties.items()}
    small, large = (
        MandateVerdict("0042", amount, Mandate.from_json(MANDATE), JointVerdict(parties))
        for amount in (5, 12000)
    )
    assert (small.decision, small.reasons) == ("review", ("cluttered",))
    assert (large.decision, large.reasons) == ("reject", ("mandate_unmet",))


def test_a_stricter_limit_only_ever_moves_a_verdict_towards_review(registry):
    verdict = registry.verify_account(signed(6), "0042", 5).parties["ann"]
    barely = decide(replace(verdict.ruling.comparison, score=verdict.threshold), verdict.thresholds)
    joint = JointVerdict({"ann": replace(verdict, ruling=barely, signatures=(barely,))})

    def decision(**rule):
        rules = [{"needs": {"A": 1}, **rule}]
        mandate = Mandate.from_json({"groups": {"A": ["ann"]}, "rules": rules})
        return MandateVerdict("1", None, mandate, joint).decision

    assert (decision(), decision(far=0.3), decision(far=20)) == ("accept", "review", "accept")
    assert held_to(verdict, Limits(20, 20)).thresholds == verdict.thresholds
    with pytest.raises(InputError, match="cannot support"):
        registry.set_mandates(
            {"1": Mandate.from_json(MANDATE | {"rules": [{"needs": {"A": 1}, "far": 1e-6}]})}
        )


def test_a_request_loosens_a_limit_only_by_naming_a_higher_one(desk):
    scan, required = Scan.open(signed(6)), desk.registry.requirement(Signers(("ann",)))
    default, same, strict, loose = (
        Thresholds(*desk.judge(scan, required, Focus(Limits(far))).parties["ann"].thresholds)
        for far in (None, 3, 0.3, 20)
    )
    assert loose.accept < default.accept == same.accept < strict.accept


def test_a_case_is_kept_once_with_all_that_it_was_decided_on(desk):
    content, asked = document((6, ANN)), {"account": "0042", "amount": "12000"}
    case = submit(desk, content, "c/1", **asked)
    assert (case["state"], case["reasons"], case["mandate"]) == ("open", ["mandate_unmet"], MANDATE)
    assert case["model"] == desk.verifier.model.version
    assert [each["kind"] for each in case["pictures"]] == ["signature", *["reference"] * 15, "page"]
    assert desk.gallery.cases.picture("c/1", 2).row.content == desk.gallery.picture(
        "ann", desk.gallery.references("ann")[0].id
    )
    assert submit(desk, content, "c/1", **asked | {"amount": "12.000,00"}) == case | {
        "repeated": True
    }
    with pytest.raises(ConflictError, match="id of its own"):
        submit(desk, content, "c/1", **asked | {"amount": "5"})
    (entry,) = desk.gallery.record.entries(Search("verdict"))
    references = [each.id for each in desk.gallery.references("ann")]
    assert (entry.person, entry.details["parties"][0]["reference_ids"]) == ("app", references)


def test_a_signature_that_an_earlier_case_bears_is_reused(desk):
    assert submit(desk, document((6, ANN)), "first")["accepted"]
    assert submit(desk, document((7, ANN)), "fresh")["accepted"]
    with patch("rdv_torch.finder.signature.lift", side_effect=AssertionError("lifted again")):
        for borne in desk.gallery.cases.pictures.borne("ann", 0, 9):
            borne.picture.signature().darkness()
    again = submit(desk, pasted(signed(6)), "pasted", account="0042", amount="5")
    assert (again["state"], again["decision"], again["reasons"][0]) == ("open", "review", "reused")
    assert [each["also_on"]["case"] for each in again["reused"]] == ["first"]
    assert (again["signed"], again["doubtful"], again["missing"]) == ([], ["ann"], [{"A": 1}])


def test_a_reused_signature_is_doubted_even_if_no_further_place_can_be_named(registry):
    verdict = registry.verify_account(document((6, ANN), (6, BEN)), "0042", 12000).as_json()
    also_on = {"file": "other", "page": 1, "line": 2, "case": None}
    anns, bens = (
        {key: party[key] for key in ("writer", "page", "box")} | {"also_on": also_on}
        for party in verdict["parties"][:2]
    )
    marked = reuse.marked(verdict, [anns] * 5 + [bens])
    assert (marked["reused"], marked["doubtful"]) == ([anns] * 5, ["ann", "ben"])


def test_erasing_a_writer_reaches_the_cases_that_do_not_name_their_signature(desk):
    content = document((6, ANN), (6, BEN))
    submit(desk, content, "ann's")
    submit(desk, content, "cy's", writers=["cy"])
    field = Source("a.png", document((7, BEN)), crop=[0, 0, *signed(7, BEN).shape[::-1]])
    cases.submit(desk, field, Question(Signers.of(account="0042", amount=12000), "field"))
    desk.gallery.remove("ann")
    for case in ("cy's", "field"):
        assert all(each["writer"] for each in desk.gallery.cases.get(case)["pictures"]), case


def test_an_earlier_signature_that_other_code_described_is_described_once_more(desk):
    draft, _ = draft_case(desk, Source("a.png", document((6, ANN))), Question(Signers(("ann",))))
    desk.gallery.cases.add(draft._replace(pictures=[draft.pictures[0]._replace(memo=b"")]))
    assert submit(desk, pasted(signed(6)), "later")["reasons"][0] == "reused"
    assert desk.gallery.cases.picture(draft.id, 1).signature().memo


def test_of_two_copies_that_arrive_at_once_one_is_reused(desk, place):
    def keep(case):
        with Gallery(place) as own:
            return cases.keep(own, draft._replace(id=case))["decision"]

    draft, _ = draft_case(desk, Source("a.png", document((6, ANN))), Question(Signers(("ann",))))
    with ThreadPoolExecutor(2) as pool:
        assert sorted(pool.map(keep, "ab")) == ["accept", "review"]


def test_a_batch_names_both_documents_of_a_reused_signature_and_is_kept_once(desk, place):
    files = {"a": document((6, ANN)), "b": document((6, BEN)), "c": pasted(signed(6))}
    files |= {"d": document((7, ANN)), "blank": saved(Image.new("L", (300, 200), 250))}
    for name, content in files.items():
        Path(name).write_bytes(content)
    rows = "1;a;0042;5", "2;b;0042;1.200,00", "3;c;0042;7", "4;d;0042;9", "5;blank;0042;9"
    faulty = "6;a;0042;1.200", "7;a;0042;", "8;a;42;5", "4;b;0042;9"
    Path("day.csv").write_text("\n".join(["Id;File;Account;Amount", *rows, *faulty]))

    def run(keep):
        reply = judge_all(Manifest(Path("day.csv")), OneProcess(desk), Path("out.csv"), keep=keep)
        return reply.document, rows_of("out.csv", delimiter=";")

    with patch.object(reuse, "are_copies", wraps=reuse.are_copies) as compared:
        _, unkept = run(keep=False)
    assert sum(len(call.args[0]) for call in compared.call_args_list) == 3  # among Ann's alone
    assert [row["reused_on"] for row in unkept[:4]] == [
        "c (page 1, line 4)",
        "",
        "a (page 1, line 2)",
        "",
    ]
    assert desk.gallery.cases.page(Filter()) == []

    (first, result), (second, repeated) = run(keep=True), run(keep=True)
    assert [row["reasons"].partition(" ")[0] for row in result] == [
        *("reused", "", "reused", "", "no_signature"),
        *("bad_amount", "bad_amount", "unknown_account", "id_taken"),
    ]
    assert (first["kept"], second["kept"], second["repeated"], repeated) == (5, 0, 5, result)
    assert [each["id"] for each in rdv("cases", "--gallery", place, "--json")[1]] == ["1", "3", "5"]
    assert [each["kind"] for each in desk.gallery.cases.get("5")["pictures"]][-1] == "page"


@pytest.mark.parametrize("is_earlier_case", [False, True])
def test_a_row_that_is_only_reused_is_shown_beside_the_other_signature(desk, is_earlier_case):
    Path("a").write_bytes(document((6, ANN)))
    Path("b").write_bytes(pasted(signed(6)))
    if is_earlier_case:
        submit(desk, document((6, ANN)), "<first>")
    Path("day.csv").write_text("file,writer\nb,ann\n" + "a,ann\n" * (not is_earlier_case))
    arguments = Manifest(Path("day.csv")), OneProcess(desk), Path("out.csv"), Path("report")
    reply = judge_all(*arguments, keep=is_earlier_case)
    pages = [*Path("report").glob("case-*.html")]
    assert len(pages) == reply.document["review"] == reply.document["rows"]
    for page in pages:
        assert page.name in Path("report/index.html").read_text()
        assert (page.read_text().count("<img"), "<first>" in page.read_text()) == (2, False)


def test_a_settled_signature_becomes_a_reference_and_the_oldest_gives_way(desk, monkeypatch):
    monkeypatch.setattr(cases, "LEARNING_LIMIT", 5)
    oldest, *others = desk.gallery.references("ann")
    submit(desk, document((6, ANN)), "a/1", account="0042", amount="12000")
    shown = desk.gallery.cases.picture("a/1", 2)
    with pytest.raises(ConflictError, match="not settled as accepted"):
        cases.learn(desk.registry, "a/1", "ann")
    desk.gallery.cases.settle("a/1", "accept", "Ben agreed by telephone.")
    assert len(desk.gallery.references("ann")) == 5
    with pytest.raises(InputError, match="no picture of a signature in the name of ben"):
        cases.learn(desk.registry, "a/1", "ben")

    assert cases.learn(desk.registry, "a/1", "ann", by="sue")["replaced"] == oldest.id
    *kept, learned = desk.gallery.references("ann")
    assert [each.id for each in kept] == [each.id for each in others]
    assert learned.name.startswith("case a-1, added by sue on 2")
    assert (desk.gallery.cases.picture("a/1", 2), shown.row.signature().id) == (shown, oldest.id)
    with pytest.raises(ConflictError, match="already"):
        cases.learn(desk.registry, "a/1", "ann")


def test_a_copy_of_a_reference_is_not_learned_even_if_a_clerk_accepted_it(desk):
    submit(desk, pasted(signed(1)), "1")
    desk.gallery.cases.settle("1", "accept", "It looks right.")
    with pytest.raises(InputError, match="repeats a reference"):
        cases.learn(desk.registry, "1", "ann")
    assert desk.gallery.writers()["ann"] == 5


def test_the_own_rates_count_accepted_cases_and_no_others(desk, place):
    submit(desk, document((6, ANN)), "genuine", account="0042", amount="5")
    for case, index, decision in (("drifted", 1, "accept"), ("forged", 2, "reject")):
        submit(desk, document((index, ANN, True)), case)
        desk.gallery.cases.settle(case, decision, "Asked the writer.")
    _, measured = rdv("calibrate", "--gallery", place, "--writers", 1, "-o", "rates.png", "--json")
    gallery, of_cases = measured["sources"].values()
    assert (gallery["signatures"], of_cases["signatures"]) == (5, 2)
    (default,) = (row for row in of_cases["rates"] if row["far"] is None)
    assert default["held_back"] == 50
    assert default["interval"] == pytest.approx([9.45, 90.55], abs=0.01)  # Wilson's, for 1 of 2
    assert "no skilled forgeries" in rates.in_words(measured)[-1]
    assert Image.open("rates.png").width > 500
