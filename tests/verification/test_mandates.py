"""Reading amounts and mandates, and counting each person and each signature once."""

import json
from decimal import Decimal
from itertools import permutations
from random import Random

import pytest

from rdv_torch import InputError
from rdv_torch.amounts import amount_text, parse_amount
from rdv_torch.verification.mandates import Mandate, read_mandates
from rdv_torch.verification.quorum import shortfall
from tests.support import MANDATE


@pytest.mark.parametrize(
    "text",
    [
        *("12000.50", "12000,5", "12,000.50", "12.000,50", "12 000,50", "12\u202f000,50"),
        *(
            "12'000.50",
            "€ 12.000,50",
            "12\xa0000,50 €",
            "$12,000.50",
            " 12000.500 ",
            "１２０００.５",
        ),
    ],
)
def test_every_spelling_of_an_amount_is_the_same_exact_number(text):
    assert parse_amount(text) == Decimal("12000.5")


@pytest.mark.parametrize(("text", "value"), [("1,234,567", 1234567), ("12,34,567", 1234567)])
def test_several_marks_set_off_thousands(text, value):
    assert parse_amount(text) == value


@pytest.mark.parametrize(
    "text", ["12,000", "12.000", "-5", "(5)", "1.2E+07", "NaN", "12k", "1,2,3", "1.000.00", "", "€"]
)
def test_an_amount_with_two_readings_or_none_is_refused(text):
    with pytest.raises(InputError, match=r"may be 12 or 12000|is no amount") as refused:
        parse_amount(text)
    assert refused.value.code == "bad_amount"


@pytest.mark.parametrize("text", ["1.234", "0.1", "10000", "1E+4", "123.000"])
def test_what_is_written_is_read_back(text):
    assert parse_amount(amount_text(Decimal(text))) == Decimal(text)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_mandate_is_read_as_editors_save_it_and_keeps_its_form(encoding):
    content = json.dumps({"0042": MANDATE}, indent=1).replace("\n", "\r\n").encode(encoding)
    assert read_mandates(content)["0042"].as_json() == MANDATE


def test_a_limit_is_exact_and_includes_its_amount():
    text = b'{"groups": {"A": ["ann"]}, "rules": [{"up_to": 0.3, "needs": {"A": 1}}]}'
    mandate = read_mandates(text, "1")["1"]
    assert mandate == Mandate.from_json(mandate.as_json())
    assert mandate.rules_for(Decimal("0.30"))
    assert not mandate.rules_for(Decimal("0.30000000000000001"))
    with pytest.raises(InputError, match="amount is missing"):
        mandate.rules_for(None)


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        ('{"upto": 5, "needs": {"A": 1}}', "no key 'upto'"),
        ('{"up_to": null, "needs": {"A": 1}}', "up_to of rule 1"),
        ('{"up_to": "10,000", "needs": {"A": 1}}', "may be 10 or 10000"),
        ('{"up_to": "100⁵⁰", "needs": {"A": 1}}', "is no amount"),
        ('{"up_to": Infinity, "needs": {"A": 1}}', "is no amount"),
        ('{"up_to": 5, "up_to": 5000, "needs": {"A": 1}}', "given twice"),
        ('{"up_to": 1e99999999999999999999, "needs": {"A": 1}}', "too long"),
        pytest.param(f'{{"needs": {{"A": {"9" * 5000}}}}}', "too long", id="5000 digits"),
        ('{"needs": {}}', "not empty"),
        ('{"needs": {"A": 0}}', "from 1 to 2"),
        ('{"needs": {"A": true}}', "from 1 to 2"),
        ('{"needs": {"C": 1}}', "not among the groups"),
        ('{"needs": {"A": 2, "B": 1}}', "can never be met"),
        ('{"needs": {"A": 1}, "far": 0}', "percentage"),
        ('{"needs": {"A": 1},}', "not JSON"),
    ],
)
def test_a_slip_in_a_mandate_is_refused_with_its_cause(rule, cause):
    text = f'{{"groups": {{"A": ["ann", "ben"], "B": ["ann"]}}, "rules": [{rule}]}}'
    with pytest.raises(InputError, match=cause):
        read_mandates(text.encode(), "0042")


def test_a_rule_is_met_exactly_if_some_assignment_meets_it():
    random, people, met = Random(0), "wxyz", 0
    for _ in range(300):
        groups = {group: random.sample(people, random.randint(1, 3)) for group in "AB"}
        needs = {"A": random.randint(1, 2), "B": 1}
        signatures = {person: random.sample(range(3), random.randint(0, 2)) for person in people}
        places = [group for group, count in needs.items() for _ in range(count)]
        can_be_met = any(
            all(
                person in groups[group] and signature in signatures[person]
                for group, person, signature in zip(places, signers, used, strict=True)
            )
            for signers in permutations(people, len(places))
            for used in permutations(range(3), len(places))
        )
        assert can_be_met == (not shortfall(needs, groups, signatures))
        met += can_be_met
    assert 50 < met < 250
