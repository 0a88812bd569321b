"""When the verifier could not see well enough to hold a low score against anyone."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import combinations

import numpy as np

from rdv_torch.ink import boxes
from rdv_torch.verification.enrolment import Enrolment
from rdv_torch.verification.scans import Exhibit
from rdv_torch.verification.verdicts import Reason

#: A signature is cluttered if the ink in doubt comes to this share of its own.
MOST_DOUBT = 0.12
#: A system that reads the grey as scanned sees whatever was erased, so that counts as clutter too.
MOST_ERASED = 0.1
#: In fewer pixels than this along its long side, a signature's strokes run together.
FEWEST_PIXELS = 100
#: Two finds may be parts of one signature if the gap is below this share of the smaller's height.
LEAST_GAP = 0.75


def doubts_about(
    questioned: Sequence[Exhibit], enrolment: Enrolment, cleans: bool
) -> tuple[Reason, ...]:
    """Any signature on the document counts, since the one that is hidden may be the writer's.

    The references count if half of them or more have the fault.
    """
    references = enrolment.exhibits

    def has(fault: Callable[[Exhibit], bool]) -> bool:
        return any(map(fault, questioned)) or 2 * sum(map(fault, references)) >= len(references)

    entangled = any(_are_entangled(*pair) for pair in combinations(questioned, 2))
    doubts: dict[Reason, bool] = {
        "references_disagree": not enrolment.agree,
        "cluttered": entangled or has(partial(_is_cluttered, cleans=cleans)),
        "low_resolution": has(lambda exhibit: exhibit.quality.span < FEWEST_PIXELS),
    }
    return tuple(reason for reason, holds in doubts.items() if holds)


def _are_entangled(first: Exhibit, second: Exhibit) -> bool:
    """Two finds this close are signatures that cross, or the lines or words of a single one."""
    both = np.array([first.box, second.box])
    gap = boxes.gaps(both).max()
    return first.page == second.page and bool(gap < LEAST_GAP * boxes.sides(both).min())


def _is_cluttered(exhibit: Exhibit, cleans: bool) -> bool:
    quality = exhibit.quality
    return quality.doubt > MOST_DOUBT or (not cleans and quality.erased > MOST_ERASED)
