"""Keeping a case, and learning a writer's signature from one."""

from dataclasses import replace
from datetime import UTC, datetime

from rdv_torch.desk import reuse
from rdv_torch.desk.desk import Desk
from rdv_torch.desk.drafts import Question, draft_case
from rdv_torch.desk.reuse import Sighting
from rdv_torch.desk.sources import Source, loaded
from rdv_torch.errors import ConflictError, InputError
from rdv_torch.gallery import Gallery, Registry
from rdv_torch.gallery.cases import Draft
from rdv_torch.gallery.pictures import Borne
from rdv_torch.gallery.record import local_user
from rdv_torch.gallery.registry import Terms
from rdv_torch.names import writer_name
from rdv_torch.verification.verdict import Answer

#: Once a writer has this many references, a learned one takes the place of the oldest. The built-in
#: model's error rates were measured with up to ten.
LEARNING_LIMIT = 10

#: The earlier signatures of this many cases are in memory at a time.
_CASES_AT_ONCE = 200
#: A form of signature needs two references, so those of such a form never give way.
_FEWEST_IN_A_FORM = 2


def submit(desk: Desk, source: Source, question: Question, by: str | None = None) -> Answer:
    """Judge a document and keep its case. One that was sent before is not judged again."""
    source = loaded(source)
    if earlier := desk.gallery.cases.sent_before(*question.identity(source)):
        return earlier | {"repeated": True}
    draft, _ = draft_case(desk, source, question)
    return keep(desk.gallery, draft, by)


def keep(gallery: Gallery, draft: Draft, by: str | None = None) -> Answer:
    """Store a case once, and send it to review if an earlier one bears one of its signatures."""
    search = _EarlierCases(gallery, draft)
    if not gallery.cases.sent_before(draft.id, draft.fingerprint):
        search.catch_up()  # This is the long part, and does not hold the gallery's lock.
    with gallery.transaction(write=True):
        if earlier := gallery.cases.sent_before(draft.id, draft.fingerprint):
            return earlier | {"repeated": True}
        search.catch_up()  # Another process may have kept a copy in the meantime.
        gallery.cases.add(draft._replace(verdict=reuse.marked(draft.verdict, search.found)), by)
        return gallery.cases.get(draft.id) | {"repeated": False}


class _EarlierCases:
    """A search of the kept cases for a draft's signatures, which can go on where it stopped."""

    def __init__(self, gallery: Gallery, draft: Draft) -> None:
        self._pictures = gallery.cases.pictures
        self._own = [
            Sighting(each.signature(), each.writer, draft.verdict["file"])
            for each in draft.pictures
            if each.kind == "signature" and each.writer
        ]
        self._searched_up_to = {each.writer: 0 for each in self._own}
        self.found: list[Answer] = []

    def catch_up(self) -> None:
        for writer in self._searched_up_to:
            while borne := self._pictures.borne(
                writer, self._searched_up_to[writer], _CASES_AT_ONCE
            ):
                self._compare(writer, borne)
                self._searched_up_to[writer] = borne[-1].case_number

    def _compare(self, writer: str, borne: list[Borne]) -> None:
        others = [
            Sighting(each.signature(), writer, file, case=case) for _, case, file, each in borne
        ]
        recipes = [len(other.signature.memo) for other in others]
        for own in self._own:
            if own.writer == writer:
                self.found += map(reuse.as_json, reuse.reuses_of(own, others))
        # After an upgrade they were described anew, which should not be repeated for every case.
        for (*_, picture), other, count in zip(borne, others, recipes, strict=True):
            if len(other.signature.memo) > count:
                self._pictures.renew(picture, other.signature)


def learn(
    registry: Registry, case: str, writer: str, picture: int | None = None, by: str | None = None
) -> Answer:
    """Make the signature on an accepted case one of the writer's references.

    Args:
        registry: The gallery, and what checks the new reference against the others.
        case: The case's id.
        writer: One of its parties.
        picture: The number of the signature's picture, if the writer has several on the case.
        by: Who vouches for it.
    """
    gallery, writer, person = registry.gallery, writer_name(writer), by or local_user()
    kept = gallery.cases.get(case)
    if kept["outcome"] != "accept":
        unfit = (
            f"the case '{kept['id']}' was not settled as accepted, so nothing is learned from it"
        )
        raise ConflictError(unfit).coded("not_accepted")
    number = _signature_of(writer, kept, picture)
    # The gallery would take whatever precedes a slash for a folder.
    origin = f"case {kept['id']}, added by {person} on {datetime.now(UTC).date()}"
    name = origin.replace("/", "-").replace("\\", "-")
    signature = replace(gallery.cases.picture(case, number).signature(), file=name, name=name)
    registry.index.refresh()  # Adding needs it, and it can take too long to make under the lock.
    with gallery.transaction(write=True):
        stored = [each.id for each in gallery.references(writer)]
        if signature.id in stored:
            known = f"this signature is a reference of {writer} already"
            raise ConflictError(known).coded("already_a_reference")
        oldest = _giving_way(registry, writer, stored) if len(stored) >= LEARNING_LIMIT else None
        terms = Terms(replaced=oldest, expect="existing", by=person)
        added = registry.add(writer, [[signature]], terms, strict=True)
        if signature not in added.enrolment.signatures:
            raise InputError(
                f"the signature repeats a reference of {writer} or is too unlike the others to be "
                "used with them; if the signature has changed that much, enrol new specimens"
            ).coded("references_disagree")
        details = {"writer": writer, "reference": signature.id, "replaced": oldest}
        gallery.record.add("learning", kept["id"], person, **details)
    return details | {"references": added.has}


def _signature_of(writer: str, case: Answer, chosen: int | None) -> int:
    """The number of the picture to learn from."""
    numbers = [
        each["number"]
        for each in case["pictures"]
        if (each["kind"], each["writer"]) == ("signature", writer)
    ]
    if not numbers:
        raise InputError(f"the case has no picture of a signature in the name of {writer}")
    if chosen is None and len(numbers) == 1:
        return numbers[0]
    if chosen is None or chosen not in numbers:
        listed = " or ".join(map(str, numbers))
        raise InputError(f"choose the signature of {writer} by its picture's number: {listed}")
    return chosen


def _giving_way(registry: Registry, writer: str, stored: list[str]) -> str:
    forms = registry.references(writer).forms
    small = [form for form in forms if len(form.signatures) <= _FEWEST_IN_A_FORM]
    needed = {signature.id for form in small for signature in form.signatures}
    return next(reference for reference in stored if reference not in needed)
