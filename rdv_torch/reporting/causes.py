"""The stable codes of errors, as ``reasons`` gives them in JSON."""

from typing import NamedTuple


class Cause(NamedTuple):
    """The HTTP ``status`` that the service answers with, if it can arise there, and its meaning."""

    status: int | None
    meaning: str


CAUSES = {
    "bad_request": Cause(
        422,
        "An option, a field, a manifest's row or the model cannot be used. A malformed request "
        "gets 400, and a wrong method 405.",
    ),
    "unreadable": Cause(422, "The file is missing, damaged, too large or of an unknown format."),
    "no_signature": Cause(422, "The file was read, and no signature was found on it."),
    "needs_password": Cause(422, "The PDF is locked, and its password is missing or wrong."),
    "bad_amount": Cause(
        422, "The amount is missing, negative or no number, or can be read in two ways."
    ),
    "references_disagree": Cause(422, "The references are not of one hand, so none was stored."),
    "needs_note": Cause(
        422, "The decision overrules the verifier or a colleague, and has no note."
    ),
    "ambiguous_writer": Cause(
        None, "A writer's number in a manifest may have lost its leading zeros."
    ),
    "ambiguous_account": Cause(
        None, "An account's number in a manifest may have lost its leading zeros."
    ),
    "unauthorized": Cause(401, "The token is missing, wrong or revoked."),
    "forbidden": Cause(403, "The token's role does not allow it."),
    "unknown_writer": Cause(404, "The gallery has no writer of that name."),
    "unknown_reference": Cause(404, "The writer has no reference with that id."),
    "unknown_account": Cause(404, "The gallery has no mandate for that account."),
    "unknown_case": Cause(404, "The gallery has no case with that id."),
    "unknown_picture": Cause(404, "The case has no such picture, or it was erased."),
    "unknown_token": Cause(404, "Nobody of that name has a token."),
    "not_found": Cause(404, "There is no such route."),
    "too_slow": Cause(408, "The upload took more than 120 seconds."),
    "settled": Cause(409, "The case is settled already."),
    "needs_second_person": Cause(
        409, "This person has accepted the case already, and another must agree."
    ),
    "id_taken": Cause(409, "The id stands for a case with another document, signer or amount."),
    "name_taken": Cause(409, "The name stands for a writer or a token already."),
    "not_accepted": Cause(
        409, "The case's outcome is not `accept`, so nothing is learned from it."
    ),
    "already_a_reference": Cause(409, "The signature is one of the writer's references already."),
    "two_forms": Cause(409, "The writer still has references of two forms."),
    "stale_mandate": Cause(
        412, "The mandate is not the one that `If-Match` or `If-None-Match` expects. Get it again."
    ),
    "too_large": Cause(413, "The request is larger than `--max-megabytes` allows."),
    "too_many_pages": Cause(413, "The files have more pages to search than `--max-pages` allows."),
    "failed": Cause(
        500,
        "The worker died or took more than 15 minutes, or the gallery is damaged or its disk full.",
    ),
    "gallery_gone": Cause(
        503, "The gallery's file was removed or cannot be opened, or its server cannot be reached."
    ),
    "busy": Cause(503, "The queue of uploads is full. Try again after `Retry-After`."),
}
