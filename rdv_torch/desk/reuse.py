"""Finding one signature on two documents, and saying so in their verdicts.

A signature is compared only with those in the same writer's name.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from rdv_torch.finder.signature import Signature
from rdv_torch.imaging import Sample
from rdv_torch.verification.copies import are_copies
from rdv_torch.verification.quorum import shortfall
from rdv_torch.verification.verdict import Answer

#: A verdict names at most this many other places. A stamp may be on thousands of documents.
_MOST_NAMED = 5


class Sighting(NamedTuple):
    """A writer's signature on a document, which is a batch's ``line``, a ``case``, or both."""

    signature: Signature
    writer: str
    file: str
    line: int | None = None
    case: str | None = None


#: A signature on the document in question, and the same one elsewhere.
Reuse = tuple[Sighting, Sighting]


def reuses_of(own: Sighting, others: Sequence[Sighting]) -> list[Reuse]:
    if not others:
        return []
    copied = are_copies([Sample.of(each.signature) for each in others], Sample.of(own.signature))
    return [(own, other) for other, is_copy in zip(others, copied, strict=True) if is_copy]


def reuses_among(sightings: Sequence[Sighting]) -> dict[int | None, list[Answer]]:
    """For each line of a batch, where else its signatures are. All must be in one writer's name."""
    by_line = defaultdict[int | None, list[Answer]](list)
    for place, own in enumerate(sightings):
        earlier = [other for other in sightings[:place] if _are_on_two_documents(own, other)]
        for pair in reuses_of(own, earlier):
            for first, second in (pair, pair[::-1]):
                if len(by_line[first.line]) < _MOST_NAMED:
                    by_line[first.line].append(as_json((first, second)))
    return by_line


def as_json(reuse: Reuse) -> Answer:
    own, other = reuse
    where = {
        "file": other.file,
        "page": other.signature.page,
        "line": other.line,
        "case": other.case,
    }
    place = {"page": own.signature.page, "box": list(own.signature.box)}
    return {"writer": own.writer, **place, "also_on": where}


def marked(verdict: Answer, reuses: Sequence[Answer]) -> Answer:
    """The verdict with these ``reuses``. It goes to review, unless it is rejected anyway."""
    known = verdict.get("reused", [])
    named = {each["also_on"]["case"] for each in known} - {None}
    new = [each for each in reuses if each["also_on"]["case"] not in named]
    if not new:
        return verdict
    writers = {each["writer"] for each in new}
    listed = [*known, *new][:_MOST_NAMED]
    changed = _doubted(verdict, new) | {"reused": listed}
    bridge = [] if known else ["What follows is about this document by itself."]
    changed["explanation"] = [
        *map(_sentence, listed[len(known) :]),
        *bridge,
        *verdict["explanation"],
    ]
    if "parties" in verdict:
        parties = verdict["parties"]
        changed["parties"] = [_doubted(p, new) if p["writer"] in writers else p for p in parties]
    return changed | (_recounted(changed) if "signed" in verdict else {})


def place_in_words(also_on: Answer) -> str:
    """The other document, as a clerk can find it.

    >>> place_in_words({"file": "b.pdf", "page": 2, "line": 7, "case": None})
    'b.pdf (page 2, line 7)'
    """
    parts = (f"{key} {also_on[key]}" for key in ("page", "line", "case") if also_on[key])
    return f"{also_on['file']} ({', '.join(parts)})"


def _sentence(reuse: Answer) -> str:
    return (
        f"The signature of {reuse['writer']} on page {reuse['page']} is also on "
        f"{place_in_words(reuse['also_on'])}, so it may have been pasted or sent twice."
    )


def _recounted(verdict: Answer) -> Answer:
    """Who signed for an account and what is missing, once a reused signature no longer counts."""
    signed, doubtful = (
        [party["writer"] for party in verdict["parties"] if party["decision"] == decision]
        for decision in ("accept", "review")
    )
    missing = verdict["missing"]
    if verdict["rule"] and signed != verdict["signed"]:
        needs, groups = verdict["rule"]["needs"], verdict["mandate"]["groups"]
        lacking = shortfall(needs, groups, {name: [name] for name in signed})
        missing = [lacking] if lacking else []
    return {"signed": signed, "doubtful": doubtful, "missing": missing}


def _doubted(verdict: Answer, reuses: Sequence[Answer]) -> Answer:
    """A document's verdict or a party's, with those of its signatures that are reused."""
    places = [(each["page"], each["box"]) for each in reuses]
    signatures = [
        _to_review(each) if (each["page"], each["box"]) in places else each
        for each in verdict["signatures"]
    ]
    withheld = {} if verdict["decision"] == "reject" else {"accepted": False, "strength": "none"}
    return _to_review(verdict) | withheld | {"signatures": signatures}


def _to_review(ruling: Answer) -> Answer:
    if ruling["decision"] == "reject" or "reused" in ruling["reasons"]:
        return ruling
    return ruling | {"decision": "review", "reasons": ["reused", *ruling["reasons"]]}


def _are_on_two_documents(first: Sighting, second: Sighting) -> bool:
    """Two rows may name one place of one file, whereas one file may hold several cheques."""
    one, other = first.signature, second.signature
    overlaps = all(one.box[k] < other.box[k + 2] and other.box[k] < one.box[k + 2] for k in (0, 1))
    is_one_place = (one.sha256, one.page) == (other.sha256, other.page) and overlaps
    return first.line != second.line and not is_one_place
