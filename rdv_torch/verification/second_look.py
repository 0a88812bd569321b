"""Before a rejection: marks that the finder passed over, one of which may be the writer's."""

from functools import partial
from weakref import WeakKeyDictionary

from rdv_torch.imaging.decoding import decode_page
from rdv_torch.imaging.preparation import Signature, unsure_signatures
from rdv_torch.verification.scans import Exhibit, Scan

#: Identification asks about one document for many writers. An entry goes when its scan does.
_SEEN: WeakKeyDictionary[Scan, list[Exhibit]] = WeakKeyDictionary()


def passed_over(scan: Scan) -> list[Exhibit]:
    """Those on the pages that bear a signature. Most are notes, dates and logos."""
    if scan not in _SEEN:
        numbers = sorted({exhibit.page for exhibit in scan.exhibits})
        pages = (decode_page(scan.content, scan.name, number, scan.crop) for number in numbers)
        marks = (mark for page in pages for mark in unsure_signatures(page))
        _SEEN[scan] = list(map(partial(_exhibit, scan), marks))
    return _SEEN[scan]


def _exhibit(scan: Scan, mark: Signature) -> Exhibit:
    return Exhibit(scan.name, scan.name, scan.sha256, mark.page, mark.box, lambda: mark)
