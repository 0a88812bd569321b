"""The answers of the API, as its OpenAPI document and the manual describe them."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from rdv_torch.documents.decoding import MAX_PAGES, Box
from rdv_torch.verification.decision import Decision


class _Answer(BaseModel):
    model_config = ConfigDict(extra="allow")


class Error(_Answer):
    """Why a request was refused, or a file could not be used."""

    error: str = Field(description="The cause in words, which may change between versions.")
    reasons: list[str] = Field(description="Stable codes, such as `no_signature` or `busy`.")


class Rule(_Answer):
    """One way to meet a mandate."""

    needs: dict[str, int] = Field(description="How many people of each group must sign.")
    up_to: float | str | None = Field(
        None, description="The largest amount that the rule covers. Without it, it covers any."
    )
    far: float | None = Field(
        None,
        description="A signature counts for this rule only if it also passes this limit on "
        "forgeries, in percent. It never loosens a threshold.",
    )


class Mandate(_Answer):
    """An account's signing rules. Each person and each signature counts once.

    An unknown or repeated key is refused, and so is a rule that nobody could meet.
    """

    groups: dict[str, list[str]] = Field(
        description="Each group's signatories, who must be enrolled. An erased writer leaves them."
    )
    rules: list[Rule] = Field(description="Any one rule that covers the amount is enough.")
    second_person: bool = Field(
        False, description="Two people must agree to accept an open case. One may reject it alone."
    )


class Signature(_Answer):
    """One signature on a document, judged by itself."""

    page: int = Field(description="Its page, counted from 1.")
    box: Box = Field(description="Its left, top, right and bottom.")
    decision: Decision = Field(description="The decision on this signature alone.")
    reasons: list[str] = Field(description="Why it was not accepted.")
    score: float = Field(description="Its log₁₀ likelihood ratio.")
    attempt: bool = Field(description="Whether it is in this writer's name, genuine or not.")
    decisive: bool = Field(
        description="Whether the document's verdict rests on it. With `missed_signature`, none is."
    )


class Verdict(_Answer):
    """The decision on a document, as the API, `--json` and `Verdict.as_json()` give it.

    The keys from `file` to `box` are always there. The score, the place and the details are those
    of the signature that the decision rests on.
    """

    file: str = Field(description="The document's name.")
    decision: Literal[Decision, "unjudged"] = Field(
        description="The verifier's decision. Act on this, and never on the score alone."
    )
    accepted: bool = Field(description="Whether the decision is `accept`.")
    reasons: list[str] = Field(description="Why it was not accepted.")
    score: float | None = Field(
        description="The log₁₀ likelihood ratio of this writer against a skilled forger. It and "
        "the next three are null if the document is `unjudged`."
    )
    threshold: float | None = Field(description="The least score that is accepted.")
    page: int | None = Field(description="The signature's page, counted from 1.")
    box: Box | None = Field(description="Its left, top, right and bottom, as a `crop` takes them.")
    error: str | None = Field(None, description="Why the document is `unjudged`.")
    reject_threshold: float | None = Field(None, description="The highest score that is rejected.")
    strength: Literal["none", "inconclusive", "weak", "moderate", "strong"] | None = Field(
        None, description="The score in words, or `none` if no conclusion is drawn from it."
    )
    explanation: list[str] = Field([], description="The verdict in sentences.")
    signatures: list[Signature] = Field([], description="Every signature on the document.")
    others: list[dict[str, Any]] = Field(
        [], description="The `page`, `box` and `score` of those that are not `decisive`."
    )
    turn: int | None = Field(
        None, description="The degrees clockwise by which it was turned to match the references."
    )
    is_copy: bool = Field(False, alias="copy", description="Whether it is a copy of a reference.")
    copy_of: str | None = Field(None, description="The reference that it is a copy of.")
    resembles: str | None = Field(None, description="The reference that it may be a copy of.")
    references: int | None = Field(None, description="How many references the score rests on.")
    left_out: list[str] = Field([], description="The references that were unlike the others.")
    reference_warnings: list[str] = Field(
        [], description="Sentences on references that are unusable, repeated or left out."
    )
    error_rates: dict[str, dict[str, float | None]] = Field(
        {},
        description="For each collection that calibrated the model, its `far`, `frr` and "
        "`genuine_rejected` at these thresholds, in percent.",
    )
    sha256: str | None = Field(None, description="The hash of the document's file.")
    model: str | None = Field(None, description="The model's name and version.")
    writer: str | None = Field(
        None,
        description="With several writers, a mandate or an identification: whose signature the "
        "score is of. Of several writers, it is the one with the worst verdict.",
    )
    parties: list["Verdict"] = Field(
        [], description="With several writers or a mandate: each one's own verdict."
    )
    account: str | None = Field(None, description="The account, if its mandate was asked about.")
    amount: str | None = Field(None, description="The amount, as an exact decimal.")
    mandate: Mandate | None = Field(None, description="The account's mandate at that time.")
    rule: Rule | None = Field(None, description="The rule that was met, or that came closest.")
    signed: list[str] = Field([], description="The signatories whose signature was accepted.")
    doubtful: list[str] = Field([], description="The signatories whose signature needs review.")
    rejected: list[str] = Field(
        [], description="The signatories whose signature was rejected, but not those who have none."
    )
    missing: list[dict[str, int]] = Field(
        [],
        description="How many signatures each group lacks. Any one entry would be enough, as in "
        '`[{"A": 1}, {"B": 1}]`.',
    )
    reused: list[dict[str, Any]] = Field(
        [],
        description="In a batch or a case, up to five signatures that are on another document too: "
        "the `writer`, `page` and `box` of each, and where it is `also_on`.",
    )
    reference_ids: list[str] = Field([], description="In a case, the references that were used.")
    report: str | None = Field(None, description="The report's HTML, if it was asked for.")


class CaseSummary(_Answer):
    """A case without the details of its verdict."""

    id: str = Field(description="The name that its sender gave it, or a hash.")
    number: int = Field(description="It counts the cases in the order in which they were kept.")
    time: str = Field(description="When it was kept, in UTC.")
    sender: str = Field(description="The name of the token or the user that sent it.")
    file: str = Field(description="The document's name.")
    writers: list[str] = Field(description="Those who had to sign, or the account's signatories.")
    account: str | None = Field(description="The account, if its mandate was asked about.")
    amount: str | None = Field(description="The amount, as an exact decimal.")
    decision: Literal[Decision, "unjudged"] = Field(
        description="The verifier's decision, which never changes."
    )
    reasons: list[str] = Field(description="Why the verifier did not accept it.")
    state: Literal["open", "settled"] = Field(
        description="What the verifier accepts is settled at once. Any other case is open."
    )
    outcome: Literal["accept", "reject"] | None = Field(
        description="How it was settled, or null while it is open."
    )
    people_needed: int = Field(description="How many people must agree to accept it.")
    decisions: list[dict[str, str]] = Field(
        description="The `person`, `time`, `decision` and `note` of each person's decision."
    )


class Picture(_Answer):
    """A picture that a case keeps."""

    number: int = Field(description="Its number within the case.")
    kind: Literal["signature", "reference", "page"] = Field(description="What it shows.")
    writer: str | None = Field(description="The writer in whose name the signature is, if any.")
    page: int = Field(description="Its page, counted from 1.")
    box: Box = Field(description="Its place on its page. A page's own box gives its size.")
    box_in_picture: Box | None = Field(description="The signature without its margin.")
    scale: float | None = Field(description="How many of the box's pixels go to one of its own.")
    dpi: float | None = Field(description="How many of the box's pixels go to an inch.")


class Case(CaseSummary, Verdict):
    """A verdict that was kept."""

    pictures: list[Picture] = Field(description="Its signatures, references and pages.")
    repeated: bool = Field(False, description="Whether this request had been sent before.")


class _Page(_Answer):
    next: int | str | None = Field(description="The next page's `after`, or null on the last.")


class Cases(_Page):
    """One page of cases."""

    cases: list[CaseSummary] = Field(description="The cases on this page.")


class Entry(_Answer):
    """One row of the record, which says who did what."""

    number: int = Field(description="It counts the entries, and has no gaps.")
    time: str = Field(description="When it was done, in UTC.")
    person: str = Field(description="The token's name, or a local user such as `kim (local)`.")
    event: str = Field(
        description="For a case it is `verdict`, `decision` or `learning`. For a writer it is "
        "`enrolment`, `removal` of a reference, `one_form` or `erasure`. For an account it is "
        "`mandate`, and for a token `token` or `revocation`. `purge` and `copy` have no subject."
    )
    subject: str = Field(description="The case's id, the writer, the account or the token's name.")
    details: dict[str, Any] = Field(
        description="What changed. A `verdict` has the file and its hash, the decision, the model, "
        "the mandate, and each party's score, thresholds and references. A `decision` has its note "
        "and whether it `settles` the case. Changes to references have their ids, an `erasure` the "
        "`accounts` that lost a signatory, and a `mandate` the new one, or null."
    )


class Entries(_Page):
    """One page of the record."""

    entries: list[Entry] = Field(description="The entries on this page.")


class Account(_Answer):
    """An account with its signing rules."""

    account: str = Field(description="Its name.")
    mandate: Mandate | None = Field(description="Its mandate, or null if that was just removed.")
    version: str | None = Field(
        description="It changes with the mandate. In quotes, it is also the answer's `ETag`."
    )
    replaced: Mandate | None = Field(
        None, description="After a change: the mandate that the account had before, if any."
    )


class Accounts(_Page):
    """One page of accounts."""

    accounts: list[Account] = Field(description="The accounts on this page.")


class Found(_Answer):
    """A signature that the finder has found."""

    file: str = Field(description="The document's name.")
    page: int = Field(description="Its page, counted from 1.")
    box: Box = Field(description="Its left, top, right and bottom.")
    kind: Literal["signature", "initials"] = Field(description="What the finder takes it for.")
    confidence: float = Field(description="How sure the finder is, from 0 to 1.")


class Preview(_Answer):
    """A picture of one page."""

    page: int = Field(description="The page that is shown.")
    pages: int = Field(
        description=f"How many the file has. {MAX_PAGES + 1} stands for any more than {MAX_PAGES}."
    )
    width: int = Field(description="The page's width, in the pixels that `crop` and `box` use.")
    height: int = Field(description="Its height, in the same pixels.")
    image: str = Field(description="A reduced JPEG, as a data URL.")


class Count(_Answer):
    """A writer's number of references."""

    writer: str = Field(description="The writer's name.")
    references: int = Field(description="How many the gallery now holds.")


class Enrolled(Count):
    """What came of an enrolment, as `rdv enroll --json` gives it too."""

    added: int = Field(description="How many more references the writer has than before.")
    new: bool = Field(description="False if they were added to a writer who was enrolled.")
    forms: int = Field(description="How many forms of signature the references have.")
    repeats: dict[str, str] = Field(description="Each copy, with the reference that it repeats.")
    odd: dict[str, float] = Field(description="Each that was left out, with its score.")
    co_signers: list[dict[str, Any]] = Field(
        description="The `file`, `page` and `box` of signatures that are taken for other people's."
    )
    held_by: dict[str, str] = Field(description="Each that another writer holds, with that writer.")
    warnings: list[str] = Field(description="Sentences on what was repeated or left out.")
    errors: list[Error] = Field(description="The files that could not be used.")


class Reference(_Answer):
    """A genuine signature in the gallery."""

    id: str = Field(description="It stands for one place on one document.")
    file: str = Field(description="The name of that document.")
    page: int = Field(description="Its page, counted from 1.")
    box: Box | None = Field(description="Its place on the page, if the gallery knows it.")
    sha256: str = Field(description="The hash of the document.")


class Writer(_Answer):
    """An enrolled person."""

    writer: str = Field(description="The writer's name.")
    two_forms: bool = Field(description="Whether the person has two forms of signature.")
    references: list[Reference] = Field(description="In the order of their enrolment.")
    accounts: list[str] = Field(description="Those of which the writer is a signatory.")


def answering(model: Any) -> dict[str, Any]:
    """A route's settings that describe its answer and leave it as the library made it."""
    return {"response_model": None, "responses": {200: {"model": model}}}


def paged(name: str, found: list[Any], limit: int, key: str = "number") -> dict[str, Any]:
    """One page of a list, from up to one more than ``limit`` entries."""
    return {name: found[:limit], "next": found[limit - 1][key] if len(found) > limit else None}
