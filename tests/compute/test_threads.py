"""Work on several threads, which the other tests do not reach where torch is given only one."""

import pytest
import torch

from rdv_torch import describe, rdv
from rdv_torch.compute.threads import map_in_threads, split_across_threads
from tests.support import random_spd, signed


@pytest.fixture(autouse=True)
def three_threads():
    before = torch.get_num_threads()
    torch.set_num_threads(3)
    yield
    torch.set_num_threads(before)


def test_results_come_in_the_order_of_their_items():
    assert list(map_in_threads(lambda number: -number, range(50))) == [*range(0, -50, -1)]


def test_the_slices_tile_the_range_and_none_is_below_the_grain():
    parts = []
    split_across_threads(lambda part: parts.append(range(1000)[part]), count=1000, grain=64)
    assert sorted(number for part in parts for number in part) == list(range(1000))
    assert 64 <= min(map(len, parts)) < 1000 / 3


def test_the_kernels_give_what_they_give_on_one_thread():
    x, y = random_spd(2, 5000)
    images = [signed(index) for index in range(1, 8)]
    shared = rdv(x, y), describe(images)
    torch.set_num_threads(1)
    torch.testing.assert_close(shared, (rdv(x, y), describe(images)))
