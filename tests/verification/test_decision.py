"""The rules alone: measurements in, and decisions out."""

import math
from itertools import permutations
from types import SimpleNamespace
from typing import get_args

import numpy as np
import pytest

from rdv_torch.verification.calibration import Thresholds
from rdv_torch.verification.comparison import Comparison
from rdv_torch.verification.decision import Reason, decide, decide_document

THRESHOLDS = Thresholds(accept=1.4, reject=-1.0)


def ruling(score, resemblance=0.9, name_match=0.5, likeness=None, passed_over=False, **measured):
    signature = SimpleNamespace(passed_over=passed_over)
    likeness = score if likeness is None else likeness
    seen = Comparison(signature, None, 0, likeness, score, resemblance, name_match, **measured)
    return decide(seen, THRESHOLDS)


def stranger(**measured):
    return ruling(
        **{"score": -1.5, "resemblance": 0.3, "name_match": 0.1, "likeness": -6} | measured
    )


GENUINE, WEAK, FORGED = ruling(2.0), ruling(0.3), ruling(-1.3)
COPY = ruling(2.6, copy_of="1.png")

SIGNATURES = [
    (ruling(1.4), "accept", ()),
    (ruling(2, cluttered=True, small=True), "accept", ()),
    (ruling(2, name_match=0.1), "accept", ()),
    (ruling(1.39), "review", ("inconclusive",)),
    (ruling(-0.99), "review", ("inconclusive",)),
    (ruling(-1), "reject", ("unlike",)),
    (stranger(), "reject", ("other_hand",)),
    (stranger(score=-0.9), "review", ("inconclusive",)),
    (ruling(2, other_party="ben"), "reject", ("other_hand",)),
    (COPY, "reject", ("copy",)),
    (ruling(2, copy_of="1.png", references_agree=False, small=True), "reject", ("copy",)),
    (ruling(2, resembles="1.png"), "review", ("possible_copy",)),
    (ruling(2, references_agree=False), "review", ("references_disagree",)),
    (ruling(-2, references_agree=False), "review", ("references_disagree",)),
    (ruling(2, resemblance=0.6), "review", ("loose_references",)),
    (ruling(-2, cluttered=True), "review", ("cluttered",)),
    (ruling(2, blurred=True, cut_off=True), "accept", ()),
    (stranger(blurred=True), "review", ("blurred",)),
    (stranger(cut_off=True), "review", ("cut_off",)),
    (stranger(tilted=True), "review", ("tilted",)),
    (ruling(2, too_simple=True), "review", ("too_simple",)),
    (stranger(too_simple=True), "review", ("too_simple",)),
    (ruling(2, unfamiliar_ink=True), "review", ("unfamiliar_ink",)),
    (ruling(-2, unfamiliar_ink=True), "review", ("unfamiliar_ink",)),
    (ruling(-2, crowded=True), "review", ("cluttered",)),
    (stranger(cluttered=True, small=True), "review", ("cluttered", "low_resolution")),
    (ruling(-2, unerased_score=-0.5), "review", ("cluttered",)),
    (ruling(-2, unerased_score=-1.5), "reject", ("unlike",)),
    (stranger(left_out_name_match=0.9), "review", ("like_left_out",)),
    (ruling(-2, left_out_name_match=0.9), "reject", ("unlike",)),
    (ruling(2, passed_over=True), "review", ("missed_signature",)),
]


@pytest.mark.parametrize(("found", "decision", "reasons"), SIGNATURES)
def test_the_decision_on_a_signature_is_also_that_on_a_document_with_no_other(
    found, decision, reasons
):
    assert (found.decision, found.reasons) == (decision, reasons)
    assert decide_document([found]) == found


def test_every_reason_has_a_case():
    covered = {reason for *_, reasons in SIGNATURES for reason in reasons}
    assert covered | {"another_attempt", "reused", "mandate_unmet"} == set(get_args(Reason))


#: The signature that the verdict must point at comes first.
DOCUMENTS = {
    "another party": ([GENUINE, stranger()], "accept", ()),
    "two genuine ones": ([GENUINE, ruling(1.0)], "accept", ()),
    "a small mark": ([GENUINE, ruling(-1.3, small=True)], "accept", ()),
    "a cluttered mark": ([GENUINE, ruling(-1.3, cluttered=True)], "accept", ()),
    "a forgery and a genuine one": ([FORGED, GENUINE], "review", ("another_attempt",)),
    "one forgery among many genuine": (
        [ruling(-0.1), *[GENUINE] * 4],
        "review",
        ("another_attempt",),
    ),
    "too weak on the whole": ([WEAK, GENUINE], "review", ("another_attempt",)),
    "a specimen": ([COPY, GENUINE], "review", ("another_attempt",)),
    "a small specimen": (
        [ruling(1, resembles="1.png", small=True), GENUINE],
        "review",
        ("another_attempt",),
    ),
    "many cluttered tries": (
        [ruling(-1.3, cluttered=True), ruling(2, cluttered=True)],
        "review",
        ("another_attempt",),
    ),
    "a specimen and a weak one": ([WEAK, COPY], "review", ("inconclusive",)),
    "a forgery and a weak one": ([WEAK, FORGED], "review", ("inconclusive",)),
    "a forgery and a witness": ([FORGED, stranger(likeness=-1)], "reject", ("unlike",)),
    "a forgery and initials": ([FORGED, stranger(small=True)], "reject", ("unlike",)),
    "a forgery and a small one": ([FORGED, ruling(-1.4, small=True)], "reject", ("unlike",)),
    "a hidden one and a specimen": ([ruling(-1.4, cluttered=True), COPY], "review", ("cluttered",)),
    "a forgery close to another signature": (
        [ruling(-1.3, crowded=True), GENUINE],
        "review",
        ("another_attempt",),
    ),
    "a forgery and an inconclusive witness": (
        [FORGED, stranger(score=-0.8, likeness=-0.9)],
        "reject",
        ("unlike",),
    ),
    "strangers": ([stranger(likeness=-5), stranger()], "reject", ("other_hand",)),
    "a stranger and a scribble": (
        [stranger(), stranger(cluttered=True)],
        "reject",
        ("other_hand",),
    ),
    "a hidden one and a witness": (
        [ruling(-1.3, cluttered=True), stranger()],
        "review",
        ("cluttered",),
    ),
    "a second form and a witness": (
        [stranger(left_out_name_match=0.9), stranger()],
        "review",
        ("like_left_out",),
    ),
    "a missed one and a witness": (
        [ruling(-1.2, likeness=-2, passed_over=True), stranger()],
        "review",
        ("missed_signature",),
    ),
    "a note and a witness": ([stranger(), stranger(passed_over=True)], "reject", ("other_hand",)),
}


@pytest.mark.parametrize("name", DOCUMENTS)
def test_the_decision_on_a_document_in_any_order_of_its_signatures(name):
    rulings, decision, reasons = DOCUMENTS[name]
    for order in permutations(rulings):
        found = decide_document(order)
        assert (found.decision, found.reasons) == (decision, reasons)
        assert found.comparison is rulings[0].comparison


@pytest.mark.parametrize("skill", [-1, 0, 1])
@pytest.mark.parametrize("cluttered", [False, True])
def test_many_attempts_give_a_forger_no_better_chance_than_one(skill, cluttered):
    scores = np.random.default_rng(0).normal(skill, 1, (1500, 12))

    def chance(attempts):
        sheets = (
            [ruling(score, cluttered=cluttered) for score in row[:attempts]] for row in scores
        )
        return np.mean([decide_document(sheet).decision == "accept" for sheet in sheets])

    assert 0 < chance(1) < 0.5
    assert max(map(chance, (2, 3, 12))) <= chance(1)


def test_a_doubt_never_changes_the_score():
    doubted = ruling(-math.e, cluttered=True), ruling(-math.e, references_agree=False)
    assert {decide_document([each]).score for each in doubted} == {-math.e}
