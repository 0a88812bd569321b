"""The search among the writers' names."""

import pytest

from rdv_torch import Gallery
from tests.support import noise

NAMES = "Zoë Bjørn", "John Smith", "Joanne Lee", "Ann Lee", "Ann Lee 2", "Ben", "00123", "100234"


@pytest.fixture
def gallery(place):
    with Gallery(place, create=True) as opened, opened.transaction(write=True):
        for name in NAMES:
            opened.add(name, [noise(9)])
    with Gallery(place) as opened:
        yield opened


def test_a_search_ignores_case_accents_and_the_order_of_words(gallery):
    search = gallery.directory.containing
    assert search("BJORN zoe", 9) == search("ë bjø", 9) == ["Zoë Bjørn"]
    assert search("ann", 9) == ["Ann Lee", "Ann Lee 2", "Joanne Lee"]
    assert (search("", 2), search("%", 9)) == (["00123", "100234"], [])


def test_a_name_that_is_typed_exactly_comes_before_its_namesakes(gallery):
    gallery.add("Zoe Bjorn", [noise(9)])
    for name in ("Zoë Bjørn", "Zoe Bjorn"):
        assert gallery.directory.containing(name, 1) == [name]


def test_a_search_sees_what_another_process_has_changed(gallery, place):
    assert gallery.directory.containing("be", 9) == ["Ben"]
    with Gallery(place) as other:
        other.add("Bea", [noise(9)])
        other.remove("Ben")
    assert gallery.directory.containing("be", 9) == ["Bea"]


def test_a_name_resembles_its_other_spellings_and_no_other_name(gallery):
    expected = {
        "zoe bjorn": ["Zoë Bjørn"],
        "Smith, John": ["John Smith"],
        "Jon Smyth": ["John Smith"],
        "J. Smith": ["John Smith"],
        "Ann Lee 2": ["Ann Lee 2", "Ann Lee"],
        "Ann Lee 3": ["Ann Lee"],
        "Benn": ["Ben"],
        "123": ["00123"],
        "Bea": [],
        "Peter Smith": [],
        "100235": [],
        "...": [],
    }
    assert {name: gallery.directory.resembling(name, 2) for name in expected} == expected
