"""An ensemble in which one member's word can be enough. Models of format 2 may hold one."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

from torch import Tensor

from rdv_torch.errors import InputError
from rdv_torch.systems.ensemble import Ensemble


@dataclass
class Led(Ensemble):
    """The other members cannot hold back a question that the ``leader`` is sure of.

    Thresholds are set where most genuine signatures have the other members' support. A pen that
    leaves no pressure would then never be accepted, however good its shape. So a high score of
    the leader earns that support by itself. It is the same whatever the others say, so a forger
    gains nothing by silencing them.

    Args:
        members, shares: As for ``Ensemble``.
        leader: The name of the member whose word can be enough.
        sure: The leader's weighted score above which it earns support.
        rise: The support for each unit of score above that.
        most: The most support that it can earn.

    >>> import torch
    >>> both = dict.fromkeys(["shape", "pressure"])
    >>> led = Led(both, dict.fromkeys(both, 1), leader="shape", sure=1, rise=4, most=2)
    >>> led.combined({"shape": torch.tensor([0, 1.25, 3]), "pressure": torch.full([3], -0.5)})
    tensor([-0.5000,  2.2500,  5.0000])
    """

    leader: str
    sure: float
    rise: float
    most: float

    kind: ClassVar[str] = "led"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.leader not in self.members or not self.rise > 0:
            raise InputError(f"the leader is one of {', '.join(self.members)}, with a rise above 0")

    def combined(self, scores: Mapping[str, Tensor]) -> Tensor:
        leading = self.shares[self.leader] * scores[self.leader]
        support = (self.rise * (leading - self.sure)).clamp(max=self.most)
        return super().combined(scores).maximum(leading + support)
