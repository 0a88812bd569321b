"""Matching local structure: each piece of one signature finds its likeness in the other."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple

import numpy as np
import torch
from torch import Tensor

from rdv_torch.compute import Backend, send, uses_cpu_kernels
from rdv_torch.compute.accelerator import Request, accelerator_in_use
from rdv_torch.descriptors import Form
from rdv_torch.descriptors.keypoints import KEPT, Described, Layout, kept_keypoints, keypoints
from rdv_torch.descriptors.neighbourhoods import outline
from rdv_torch.descriptors.strokes import POINTS, turned
from rdv_torch.errors import InputError, require_count
from rdv_torch.spaces.base import Dissimilarity

#: From the keypoints' squared distances, ``(pairs, keypoints, keypoints)``, and the pairs' two
#: descriptors, to what is wanted of each pair.
Reading = Callable[[Tensor, Tensor, Tensor], Tensor]

_TURN_STEP = 5
_MAX_ALLOWANCE = 0.1
_PAIRS_AT_ONCE = 2048
#: A reference that is in constant use forgets its distances once it has this many.
_MOST_REMEMBERED = 2000
#: The entries of the tables in one product; on a CPU they should stay in the cache.
_TILE = {"cpu": 600_000, "cuda": 50_000_000}


@dataclass(frozen=True)
class Matching(Dissimilarity):
    """The mean distance from each keypoint to the most alike keypoint of the other signature.

    The question is first turned to fit the reference's outline. A keypoint is its neighbourhoods
    followed by its position, so a piece may move, at a price, to where its shape is found.
    """

    keypoints: int = 160
    #: The cell of each 3 × 3 neighbourhood, in radii of gyration of a signature as high as wide.
    cells: Sequence[float] = (0.09, 0.21)
    #: The price of moving by one radius of gyration. Wholly unlike neighbourhoods are √2 apart.
    position: float = 0.65
    #: In degrees, either way.
    max_turn: int = 15
    #: A wide pen runs close strokes together. So the distance shrinks by this share for each unit
    #: of difference between the pens' squared widths, and by 10% at most.
    pen_allowance: float = 12.0
    #: 1 takes the mean of the keypoints' distances, and 2 their root mean square.
    power: int = 1
    #: Slant is a habit too, so each degree of a turn must raise the outlines' cosine by this much.
    turn_price: float = 0.0
    backend: Backend = "auto"

    kind: ClassVar[str] = "matching"
    form: ClassVar[Form] = "strokes"

    def __post_init__(self) -> None:
        require_count("dissimilarity.keypoints", self.keypoints)
        require_count("dissimilarity.power", self.power)
        require_count("dissimilarity.max_turn", self.max_turn, least=0)
        if self.keypoints > POINTS or not self.cells or min(self.cells) <= 0:
            raise InputError(f"matching needs cells above 0 and at most {POINTS} keypoints")

    @property
    def layout(self) -> Layout:
        return Layout(self.keypoints, tuple(self.cells), self.position)

    def distances(self, descriptors: Tensor, reference: Tensor, questioned: Tensor) -> Tensor:
        return self.turned_distances(
            descriptors, reference, questioned, torch.zeros_like(reference)
        )

    def turned_distances(
        self, descriptors: Tensor, reference: Tensor, questioned: Tensor, degrees: Tensor
    ) -> Tensor:
        """``distances``, with each pair's question first turned clockwise by whole ``degrees``."""
        pairs = torch.stack([reference, questioned, degrees], 1).cpu()
        accelerator = accelerator_in_use()
        if accelerator and descriptors.is_cpu:
            request = descriptors.contiguous().numpy(), pairs.numpy()
            work = _Distances(replace(self, cells=tuple(self.cells)), tuple(descriptors.shape[1:]))
            return torch.from_numpy(accelerator(work, request))
        parts = [self._facing(descriptors, part) for part in pairs.split(_PAIRS_AT_ONCE)]
        if uses_cpu_kernels(self.backend, descriptors.device):
            return self._remembered(descriptors, torch.cat(parts))
        return torch.cat([self._batched(descriptors, part, self.read) for part in parts])

    def mismatches(self, strokes: Tensor, reference: Tensor, questioned: Tensor) -> Tensor:
        """``(pairs, 2, keypoints)``: the reference's distances, then the question's."""
        pairs = torch.stack([reference, questioned, torch.zeros_like(reference)], 1).cpu()
        return self._batched(strokes, self._facing(strokes, pairs), lambda table, *_: _least(table))

    def read(self, squared: Tensor, known: Tensor, asked: Tensor) -> Tensor:
        """The ``Reading`` that gives the distance. Its two signatures may change places."""
        found = _least(squared).pow(self.power).mean((1, 2)).pow(1 / self.power)
        allowance = self.pen_allowance * (known[:, 0, 4].square() - asked[:, 0, 4].square()).abs()
        return found * (1 - allowance.clamp(max=_MAX_ALLOWANCE))

    def _facing(self, strokes: Tensor, pairs: Tensor) -> Tensor:
        """``pairs``, each a reference, a question and its degrees, plus the turn that fits.

        They stay on the host, because a GPU would have to wait to tell how many are distinct.
        """
        references, rows, questions, degrees, columns = _Distinct.of(pairs, strokes.device)
        steps = self.max_turn // _TURN_STEP
        turns = _TURN_STEP * torch.arange(-steps, steps + 1, device=strokes.device)
        poses = turned(strokes[questions, None, :, :5], (degrees[:, None] + turns).deg2rad())
        fits = outline(poses, self.backend) @ outline(strokes[references, :, :5], self.backend).T
        fits = fits[columns, :, rows] - self.turn_price * turns.abs()
        return torch.column_stack([pairs[:, :2], pairs[:, 2] + turns[fits.argmax(1)].cpu()])

    def _batched(self, descriptors: Tensor, pairs: Tensor, read: Reading) -> Tensor:
        references, rows, questions, degrees, columns = _Distinct.of(pairs, descriptors.device)
        known, asked = descriptors[references], descriptors[questions]
        # Both sides go in one batch, because each step is a launch on a GPU.
        strokes = torch.cat([known[..., :5], turned(asked[..., :5], degrees.deg2rad())])
        left, right = keypoints(strokes, self.layout, self.backend).split([len(known), len(asked)])
        tile = self._tile(descriptors)
        found = [
            read(_squared_distances(left[row], right[column]), known[row], asked[column])
            for row, column in zip(rows.split(tile), columns.split(tile), strict=True)
        ]
        return torch.cat(found)

    def _remembered(self, descriptors: Tensor, pairs: Tensor) -> Tensor:
        """As ``_batched``, but whatever is still in memory is not computed again."""
        signatures = list(map(Described.of, descriptors))
        # The price only chose the turn, so matchings that differ in no more share their distances.
        settings = repr(replace(self, turn_price=0.0))
        # Some references meet every question before the next ones do, so that they stay in memory.
        order = (pairs[:, 0] // (KEPT // 2) * len(signatures) + pairs[:, 1]).argsort(stable=True)
        wanted = [_Pair(signatures[k], signatures[q], turn % 360) for k, q, turn in pairs.tolist()]
        found = {pair: pair.recalled(settings) for pair in map(wanted.__getitem__, order.tolist())}
        missing = [pair for pair, distance in found.items() if distance is None]
        for start in range(0, len(missing), size := self._tile(descriptors)):
            tile = missing[start : start + size]
            found.update(zip(tile, self._remember(tile, settings), strict=True))
        return descriptors.new_tensor([found[pair] for pair in wanted])

    def _remember(self, pairs: Sequence["_Pair"], settings: str) -> list[float]:
        known, asked, degrees = zip(*(pair.ordered() for pair in pairs), strict=True)
        left = [kept_keypoints(each, 0, self.layout) for each in known]
        right = [kept_keypoints(*pose, self.layout) for pose in zip(asked, degrees, strict=True)]
        squared = _squared_distances(torch.stack(left), torch.stack(right))
        sides = (torch.stack([each.values for each in side]) for side in (known, asked))
        distances = self.read(squared, *sides).tolist()
        for pair, distance in zip(pairs, distances, strict=True):
            if len(pair.asked.distances) >= _MOST_REMEMBERED:
                pair.asked.distances.clear()
            pair.asked.distances[settings, pair.known.digest, pair.degrees] = distance
        return distances

    def _tile(self, descriptors: Tensor) -> int:
        return _TILE[descriptors.device.type] // self.keypoints**2 + 1


class _Pair(NamedTuple):
    """A reference, and a question that is turned by ``degrees``."""

    known: Described
    asked: Described
    degrees: int

    def ordered(self) -> "_Pair":
        """One fixed way round if either will do, so that no digit depends on what is in memory."""
        if self.degrees == 0 and self.asked.digest < self.known.digest:
            return _Pair(self.asked, self.known, 0)
        return self

    def recalled(self, settings: str) -> float | None:
        """Its distance if that is known. Two unturned signatures are as far apart either way."""
        found = self.asked.distances.get((settings, self.known.digest, self.degrees))
        if found is None and self.degrees == 0:
            return self.known.distances.get((settings, self.asked.digest, 0))
        return found


class _Distinct(NamedTuple):
    """The distinct references and each pair's row among them; likewise the turned questions."""

    references: Tensor
    rows: Tensor
    questions: Tensor
    degrees: Tensor
    columns: Tensor

    @classmethod
    def of(cls, pairs: Tensor, device: torch.device) -> "_Distinct":
        references, rows = pairs[:, 0].unique(return_inverse=True)
        poses, columns = (360 * pairs[:, 1] + pairs[:, 2] % 360).unique(return_inverse=True)
        indices = references, rows, poses // 360, poses % 360, columns
        return cls(*(send(each, device) for each in indices))


@dataclass(frozen=True)
class _Distances:
    """An accelerator's ``Work``. A request is descriptors of one ``shape``, and their pairs."""

    matching: Matching
    shape: tuple[int, ...]

    def __call__(self, requests: Sequence[Request], device: torch.device) -> list[np.ndarray]:
        descriptors, pairs = zip(*requests, strict=True)
        starts = np.cumsum([0, *map(len, descriptors[:-1])])
        shifted = [
            own + np.array([start, start, 0]) for own, start in zip(pairs, starts, strict=True)
        ]
        joined = send(torch.from_numpy(np.concatenate(descriptors)), device)
        found = self.matching.turned_distances(joined, *torch.from_numpy(np.concatenate(shifted)).T)
        return np.split(found.cpu().numpy(), np.cumsum(list(map(len, pairs[:-1])), dtype=int))


def _squared_distances(left: Tensor, right: Tensor) -> Tensor:
    squares = left[:, :, None, -1] + right[..., -1].contiguous()[:, None]
    return squares.baddbmm_(left[..., :-1], right[..., :-1].mT, alpha=-2)


def _least(squared: Tensor) -> Tensor:
    return torch.stack([squared.amin(2), squared.amin(1)], 1).clamp_(min=0).sqrt_()
