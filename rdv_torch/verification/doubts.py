"""When the verifier could not see well enough to hold a low score against anyone."""

from collections.abc import Sequence

from rdv_torch.verification.enrolment import Enrolment
from rdv_torch.verification.scans import Exhibit
from rdv_torch.verification.verdicts import Reason

#: A signature is cluttered if the ink in doubt comes to this share of its own.
MOST_DOUBT = 0.25
#: A system that reads the grey as scanned sees whatever was erased, so that counts as clutter too.
MOST_ERASED = 0.1
#: In fewer pixels than this along its long side, a signature's strokes run together.
FEWEST_PIXELS = 100


def doubts_about(
    questioned: Sequence[Exhibit], enrolment: Enrolment, cleans: bool
) -> tuple[Reason, ...]:
    """Any signature on the document counts, since the one that is hidden may be the writer's.

    The references count if half of them or more have the fault.
    """
    faults: dict[Reason, tuple[bool, ...]] = {}
    exhibits = [*questioned, *enrolment.exhibits]
    faults["cluttered"] = tuple(_is_cluttered(exhibit, cleans) for exhibit in exhibits)
    faults["low_resolution"] = tuple(exhibit.quality.span < FEWEST_PIXELS for exhibit in exhibits)
    doubts: list[Reason] = [] if enrolment.agree else ["references_disagree"]
    for reason, flags in faults.items():
        own, references = flags[: len(questioned)], flags[len(questioned) :]
        if any(own) or 2 * sum(references) >= len(references):
            doubts.append(reason)
    return tuple(doubts)


def _is_cluttered(exhibit: Exhibit, cleans: bool) -> bool:
    quality = exhibit.quality
    return quality.doubt > MOST_DOUBT or (not cleans and quality.erased > MOST_ERASED)
