"""From the references' scores to one, when one reference may be a forgery."""

import pytest
import torch

from rdv_torch import InputError
from rdv_torch.systems import Led
from rdv_torch.systems.fusion import best_of, own_score


def test_one_of_four_references_cannot_raise_a_score_but_one_of_three_can():
    honest = torch.tensor([3.0, 2.0, 1.0])
    raised = [best_of(torch.cat([honest, torch.tensor([k])]), 3, outvote=True) for k in (3.0, 99.0)]
    assert raised == [pytest.approx(8 / 3)] * 2
    assert best_of(honest, 3, outvote=True) == 2


def test_one_odd_reference_cannot_lower_the_writers_own_score():
    table = torch.ones(5, 5, 1)
    table[0], table[:, 0] = -9, -9
    assert own_score(table, range(5), 3, outvote=True) == 1
    assert own_score(table, range(5), 3, outvote=False) == -1


def test_silencing_the_other_members_never_raises_a_led_score():
    both = dict.fromkeys(["shape", "pressure"])
    led = Led(both, dict.fromkeys(both, 1), leader="shape", sure=0.9, rise=5, most=0.1)
    shape, pressure = torch.meshgrid(
        torch.linspace(0, 2, 50), torch.linspace(-1, 1, 9), indexing="ij"
    )
    scores = led.combined({"shape": shape, "pressure": pressure})
    assert (scores.diff(dim=0) > 0).all()
    assert (scores.diff(dim=1) >= 0).all()
    assert scores[-1, 0] == pytest.approx(2.1)
    with pytest.raises(InputError, match="leader is one of shape, pressure"):
        Led(both, dict.fromkeys(both, 1), leader="ink", sure=0, rise=1, most=1)
