"""What ``rdv enroll``, ``identify`` and ``references`` do and say."""

from collections.abc import Iterable, Sequence

from rdv_torch.desk.commands import Reply
from rdv_torch.desk.sources import Source, read_references
from rdv_torch.documents.files import FilePath
from rdv_torch.errors import ImageError
from rdv_torch.finder.scan import Scan
from rdv_torch.finder.signature import Signature
from rdv_torch.gallery import Gallery, Registry
from rdv_torch.gallery.registry import Added, Terms
from rdv_torch.names import writer_name
from rdv_torch.reporting import answers, wording
from rdv_torch.text import counted
from rdv_torch.verification import Verifier
from rdv_torch.verification.explanation import place
from rdv_torch.verification.verifier import Limits


def enroll(
    verifier: Verifier,
    path: FilePath,
    writer: str,
    references: Iterable[Source | ImageError],
    terms: Terms,
) -> Reply:
    """The gallery is made only once there is something to put in it."""
    name, read = writer_name(writer), read_references(references)
    with Gallery(path, create=terms.replaced is None) as gallery:
        return store(Registry(gallery, verifier), name, *read, terms)


def store(
    registry: Registry,
    writer: str,
    documents: Sequence[Sequence[Signature]],
    unusable: Sequence[ImageError],
    terms: Terms,
) -> Reply:
    """Enrol what ``read_references`` gave."""
    name, added = writer_name(writer), registry.add(writer, documents, terms, strict=False)
    errors = [*unusable, *added.enrolment.unusable]
    answer = answers.enrolled(name, added.has, added.enrolment, errors)
    answer |= {"new": not added.had, "added": added.has - added.had}
    answer["warnings"] = [*_about_namesakes(name, added, terms), *answer["warnings"]]
    line = f"{name} now has {counted(added.has, 'reference')} in {registry.gallery.name}."
    return Reply(answer, [line, *answer["warnings"]], [*map(str, errors)])


def identify(verifier: Verifier, path: FilePath, scan: Scan, limits: Limits, top: int) -> Reply:
    with Gallery(path) as gallery:
        candidates = Registry(gallery, verifier).identify(scan, limits.far, top, limits.frr)
    return Reply(answers.identified(candidates), wording.ranking(candidates))


def references(path: FilePath, writer: str) -> Reply:
    with Gallery(path) as gallery:
        rows = [answers.reference(signature) for signature in gallery.references(writer)]
        lines = [f"{writer} may sign in two forms."] if gallery.has_two_forms(writer) else []
    for row in rows:
        where = place(row["page"], row["box"]) if row["box"] else "the whole file"
        lines.append(f"{row['id']}  {row['file']}: {where}")
    return Reply(rows, lines)


def _about_namesakes(writer: str, added: Added, terms: Terms) -> list[str]:
    notes = []
    if added.has > added.had > 0 and terms.expect != "existing":
        notes.append(
            f"{writer} was enrolled already, with {counted(added.had, 'reference')}, and the new "
            "ones were added to that person."
        )
    if added.gained_a_form:
        first, second = (
            ", ".join(s.name for s in form.signatures) for form in added.enrolment.forms
        )
        notes.append(
            f"{writer} now has two forms of signature, and either is accepted. One is {first}. The "
            f"other is {second}. Make sure that both are this one person's."
        )
    return notes
