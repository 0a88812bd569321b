"""The built-in model's function, on matches that the tests make up."""

import pytest
import torch

from rdv_torch.systems.fitted import Matches, log_ratio, terms
from rdv_torch.verification import Model

WEIGHTS = Model.built_in().system.weights


def ratio(shape, pressure, own_shape=0.9, own_pressure=0.5, smoothness=0.2):
    """For one question, with its score against each reference."""
    count = len(shape)
    own = Matches(
        torch.full((count, count), own_shape).fill_diagonal_(6.9),
        torch.full((count, count), own_pressure).fill_diagonal_(4.0),
        torch.full((count,), smoothness),
    )
    asked = Matches(
        torch.tensor(shape)[:, None], torch.tensor(pressure)[:, None], own.smoothness[:1]
    )
    return float(log_ratio(terms(own, asked), WEIGHTS))


def test_it_has_a_few_numbers():
    assert sum(map(len, WEIGHTS.values())) < 24


@pytest.mark.parametrize("count", [1, 2, 3, 5, 10, 50])
def test_a_better_match_gives_a_higher_ratio(count):
    by_shape = [ratio([shape] * count, [0.3] * count) for shape in (0.4, 0.6, 0.8, 1.0)]
    by_pressure = [ratio([0.8] * count, [pressure] * count) for pressure in (0.1, 0.3, 0.5, 0.7)]
    assert by_shape == sorted(by_shape)
    assert by_pressure == sorted(by_pressure)
    assert by_shape[0] < 0 < by_shape[-1]


def test_a_steady_writer_is_held_to_more():
    asked = [0.8] * 5, [0.4] * 5
    assert ratio(*asked, own_shape=1.05) < ratio(*asked) < ratio(*asked, own_shape=0.75)
    assert ratio(*asked, own_pressure=1.0) < ratio(*asked)


def test_one_reference_among_five_cannot_vouch_for_a_question():
    alone = ratio([0.6] * 5, [0.15] * 5)
    assert ratio([1.2, *[0.6] * 4], [0.9, *[0.15] * 4]) == pytest.approx(alone)
    assert ratio([1.2, 1.2, *[0.6] * 3], [0.15] * 5) > alone + 5


def test_a_good_shape_needs_no_pressure_and_a_forger_gains_little_by_flattening_it():
    assert ratio([0.95] * 5, [0.0] * 5) > 2
    assert ratio([0.7] * 5, [0.0] * 5) < 0
    assert ratio([0.9] * 5, [0.0] * 5) < ratio([0.9] * 5, [0.5] * 5)
