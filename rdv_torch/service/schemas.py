"""The forms that the API takes, and the answers as its OpenAPI document describes them."""

from datetime import date
from io import BytesIO
from typing import Annotated, Any, Literal

from fastapi import Form, UploadFile
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, Json, field_validator

from rdv_torch.documents.decoding import MAX_PAGES
from rdv_torch.documents.files import is_inline
from rdv_torch.gallery.registry import SHORTLIST
from rdv_torch.gallery.tokens import Role

Box = tuple[int, int, int, int]

#: The most entries on one page of a list.
LONGEST_PAGE = 500
#: PostgreSQL's integers end here.
LARGEST_NUMBER = 2**31 - 1


def _as_upload(value: object) -> object:
    """A data URL or an SVG may come as a plain value. Any other text, such as a path, may not."""
    is_image = isinstance(value, str) and is_inline(value)
    return UploadFile(BytesIO(str(value).encode(errors="replace"))) if is_image else value


Upload = Annotated[UploadFile, BeforeValidator(_as_upload)]


class _Given(BaseModel):
    """A misspelled field is refused, since ignoring it would answer another question."""

    model_config = ConfigDict(extra="forbid")


class _Form(_Given):
    page: int | None = Field(None, ge=1, description="Only this page, counted from 1.")
    password: str | None = Field(None, repr=False, description="Opens each locked PDF.")


class PreviewForm(_Form):
    file: Upload


class _FieldForm(_Form):
    crop: str | None = Field(None, description="Only this field: LEFT,TOP,RIGHT,BOTTOM.")


class DocumentForm(_FieldForm):
    file: Upload


class IdentifyForm(DocumentForm):
    top: int = Field(5, ge=1, le=SHORTLIST, description="How many writers to list.")


class QuestionForm(DocumentForm):
    writer: list[str] = Field([], description="Each enrolled writer who must have signed.")
    account: str | None = Field(None, description="Or the account whose mandate must be met.")
    amount: str | None = Field(None, description="What the document is for, such as 1200.50.")
    box: str | None = Field(None, description="Judge the signature that /v1/find gave this box.")
    far: float | None = Field(None, description="Accept at most this percentage of forgeries.")
    frr: float | None = Field(None, description="Reject at most this percentage of the genuine.")

    @field_validator("writer")
    @classmethod
    def _without_empty(cls, writers: list[str]) -> list[str]:
        """A form sends a field that nobody filled in as an empty one."""
        return [writer for writer in writers if writer]

    @property
    def names(self) -> str | None:
        return ", ".join(self.writer) or None


class VerifyForm(QuestionForm):
    references: list[Upload] = Field([], description="Or genuine signatures; none is kept.")
    two_forms: bool = Field(False, description="The `references` are of two forms of signature.")
    report: bool = Field(False, description="Add the examiner's report to the verdict.")
    case: str | None = Field(None, description="For the head of the report.")
    examiner: str | None = Field(None, description="For the head of the report.")
    date: str | None = Field(None, description="For the head of the report.")


class CaseForm(QuestionForm):
    id: str | None = Field(None, description="Yours. The default is a hash of what is asked.")


class Pick(_Given):
    """One signature on an enrolment's files."""

    file: int = Field(ge=0, description="The file's place among the `files`, counted from 0.")
    page: int = Field(1, ge=1)
    box: Box = Field(description="As /v1/find gave it, unless it was `drawn`.")
    drawn: bool = Field(False, description="Search within the box, as within a `crop`.")
    name: str = Field(min_length=1, max_length=500, description="What to call the reference.")


class EnrolForm(_FieldForm):
    files: list[Upload]
    picks: list[Json[Pick]] = Field([], description="Enrol only these signatures.")
    two_forms: bool = Field(False, description="The person signs in two ways.")
    expect: Literal["new", "existing"] | None = Field(None, description="What the name must be.")


class Decision(_Given):
    decision: Literal["accept", "reject"]
    note: str = Field("", description="Why. It is needed to overrule the verifier or a colleague.")


class Learning(_Given):
    writer: str
    picture: int | None = Field(None, description="Its number, if the writer signed several times.")


class NewToken(_Given):
    name: str
    role: Role


class Purge(_Given):
    days: int


class _PageQuery(_Given):
    after: int = Field(0, ge=0, le=LARGEST_NUMBER, description="The `next` of the page before.")
    limit: int = Field(50, ge=1, le=LONGEST_PAGE)
    newest_first: bool = False


class CasesQuery(_PageQuery):
    state: Literal["open", "settled"] | None = None
    account: str | None = None
    writer: str | None = None
    reason: str | None = None


class RecordQuery(_Given):
    event: str | None = None
    person: str | None = None
    subject: str | None = Field(None, description="A case's id, a writer, an account or a token.")
    about: str | None = Field(None, description="A subject, or a case's writer or account.")
    since: date | None = None
    until: date | None = None


class RecordPage(RecordQuery, _PageQuery):
    pass


class _Answer(BaseModel):
    model_config = ConfigDict(extra="allow")


class Error(_Answer):
    error: str
    reasons: list[str] = Field(description="Stable codes, such as `no_signature` or `busy`.")


class Signature(_Answer):
    page: int
    box: Box
    decision: Literal["accept", "review", "reject"]
    reasons: list[str]
    score: float
    attempt: bool = Field(description="Whether it is in this writer's name.")
    decisive: bool = Field(description="Whether the document's verdict rests on it.")


class Verdict(_Answer):
    """As `rdv verify --json` gives it. One that is `unjudged` comes with an error's status."""

    file: str
    decision: Literal["accept", "review", "reject", "unjudged"]
    accepted: bool
    reasons: list[str]
    score: float | None = Field(description="A log₁₀ likelihood ratio.")
    threshold: float | None = Field(description="The least score that is accepted.")
    page: int | None
    box: Box | None
    signatures: list[Signature] = Field([], description="Each signature, judged by itself.")
    parties: list["Candidate"] = Field([], description="With several writers, each one's verdict.")
    explanation: list[str] = []
    reference_warnings: list[str] = []
    report: str | None = Field(None, description="A self-contained page of HTML, if asked for.")


class Candidate(Verdict):
    writer: str


class CaseSummary(_Answer):
    id: str
    number: int = Field(description="It counts the cases in the order in which they were kept.")
    time: str
    sender: str
    file: str
    writers: list[str] = Field(description="Those who had to sign, or the account's signatories.")
    account: str | None
    amount: str | None
    decision: Literal["accept", "review", "reject", "unjudged"] = Field(
        description="The verdict's."
    )
    reasons: list[str]
    state: Literal["open", "settled"]
    outcome: Literal["accept", "reject"] | None = Field(description="Null while it is open.")
    people_needed: int = Field(description="How many must agree to accept it.")
    decisions: list[dict[str, str]] = Field(description="`person`, `time`, `decision` and `note`.")


class Picture(_Answer):
    number: int
    kind: Literal["signature", "reference", "page"]
    writer: str | None
    page: int
    box: Box = Field(description="Its place on its page. A page's own box gives its size.")
    box_in_picture: Box | None = Field(description="The signature without its margin.")
    scale: float | None = Field(description="How many of the box's pixels go to one of its own.")
    dpi: float | None = Field(description="How many of the box's pixels go to an inch.")


class Case(CaseSummary, Verdict):
    pictures: list[Picture]


class _Page(_Answer):
    next: int | str | None = Field(description="Give it as `after`. Null on the last page.")


class Cases(_Page):
    cases: list[CaseSummary]


class Entries(_Page):
    entries: list[dict[str, Any]] = Field(description="The rows of the record.")


class Account(_Answer):
    account: str
    mandate: dict[str, Any] | None


class Accounts(_Page):
    accounts: list[Account]


class Found(_Answer):
    file: str
    page: int
    box: Box
    kind: Literal["signature", "initials"]
    confidence: float


class Preview(_Answer):
    page: int
    pages: int = Field(description=f"{MAX_PAGES + 1} stands for any number above {MAX_PAGES}.")
    width: int = Field(description="In the pixels that `crop` and `box` use.")
    height: int
    image: str = Field(description="A reduced JPEG, as a data URL.")


class Count(_Answer):
    writer: str
    references: int = Field(description="How many the gallery now holds.")


class Enrolled(Count):
    added: int = Field(description="How many more references the writer has than before.")
    new: bool = Field(description="False if they were added to a writer who was enrolled.")
    warnings: list[str] = Field(description="Signatures that were repeated or left out.")
    errors: list[Error] = Field(description="Files that could not be used.")


class Reference(_Answer):
    id: str
    file: str
    page: int
    box: Box | None
    sha256: str = Field(description="The hash of the document that it was on.")


class Writer(_Answer):
    writer: str
    two_forms: bool
    references: list[Reference]
    accounts: list[str] = Field(description="Those of which the writer is a signatory.")


def answering(model: Any) -> dict[str, Any]:
    """A route's settings that describe its answer and leave it as the library made it."""
    return {"response_model": None, "responses": {200: {"model": model}}}


def multipart() -> Any:
    """It marks the argument of a route that is its form."""
    return Form(media_type="multipart/form-data")


def paged(name: str, found: list[Any], limit: int, key: str = "number") -> dict[str, Any]:
    """One page of a list, from up to one more than ``limit`` entries."""
    return {name: found[:limit], "next": found[limit - 1][key] if len(found) > limit else None}
