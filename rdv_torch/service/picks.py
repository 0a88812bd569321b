"""The signatures that a person has picked on specimen cards, to enrol those and no others."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from rdv_torch.desk.sources import Source, attempt, require_some
from rdv_torch.documents.decoding import Box
from rdv_torch.errors import ImageError, NoSignatureError
from rdv_torch.finder.signature import Signature


class Pick(NamedTuple):
    """The signature at ``box`` in a ``field``, or without a box the surest one there.

    A field is one page of a file, or a crop of it. The reference will be called ``name``.
    """

    name: str
    field: Source
    box: Box | None


def fields_of(picks: Sequence[Pick]) -> list[Source]:
    """What must be searched, each once."""
    return list(dict.fromkeys(pick.field for pick in picks))


def read_picks(picks: Sequence[Pick]) -> tuple[list[list[Signature]], list[ImageError]]:
    """As ``read_references``. Each pick stands alone, since a person has vouched for it."""
    searched = {field: attempt(Source.scan, field) for field in fields_of(picks)}
    documents, errors = [], []
    for name, field, box in picks:
        scan = searched[field]
        if isinstance(scan, ImageError):
            errors.append(type(scan)(name, scan.reason))
        elif found := [each for each in scan.signatures if box in (None, each.box)]:
            documents.append([replace(found[0], name=name)])
        else:
            errors.append(NoSignatureError(name, "no signature was found at that box"))
    require_some(documents, errors)
    return documents, errors
