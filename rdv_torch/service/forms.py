"""The forms, the JSON and the queries that the API takes."""

from datetime import date
from io import BytesIO
from typing import Annotated, Any, Literal

from fastapi import Form, UploadFile
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, Json, field_validator

from rdv_torch.documents.decoding import Box
from rdv_torch.documents.files import is_inline
from rdv_torch.gallery.registry import SHORTLIST
from rdv_torch.gallery.tokens import Role

#: The most entries on one page of a list.
LONGEST_PAGE = 500
#: PostgreSQL's integers end here.
LARGEST_NUMBER = 2**31 - 1


def multipart() -> Any:
    """It marks the argument of a route that is its form."""
    return Form(media_type="multipart/form-data")


def _as_upload(value: object) -> object:
    """A data URL or an SVG may come as a plain value. Any other text, such as a path, may not."""
    is_image = isinstance(value, str) and is_inline(value)
    return UploadFile(BytesIO(str(value).encode(errors="replace"))) if is_image else value


Upload = Annotated[UploadFile, BeforeValidator(_as_upload)]
_Document = Annotated[Upload, Field(description="An image, a PDF, an SVG or a pad's strokes.")]


class _Given(BaseModel):
    """A misspelled field is refused, since ignoring it would answer another question."""

    model_config = ConfigDict(extra="forbid")


class _Form(_Given):
    page: int | None = Field(None, ge=1, description="Only this page, counted from 1.")
    password: str | None = Field(None, repr=False, description="It opens each locked PDF.")


class PreviewForm(_Form):
    file: _Document


class _FieldForm(_Form):
    crop: str | None = Field(None, description="Search only this field: `LEFT,TOP,RIGHT,BOTTOM`.")


class DocumentForm(_FieldForm):
    file: _Document


class IdentifyForm(DocumentForm):
    top: int = Field(5, ge=1, le=SHORTLIST, description="How many writers to list.")


class QuestionForm(DocumentForm):
    writer: list[str] = Field(
        [], description="Each enrolled writer who must have signed. An empty one counts as none."
    )
    account: str | None = Field(None, description="The account whose mandate must be met.")
    amount: str | None = Field(None, description="What the mandate must cover, such as 1200.50.")
    box: str | None = Field(
        None, description="Judge only the signature that `/v1/find` gave this box. Give `page` too."
    )
    far: float | None = Field(
        None,
        description="Accept at most this percentage of forgeries. A limit above the service's "
        "needs the right `supervise`. Any other can only send more to review.",
    )
    frr: float | None = Field(
        None,
        description="Reject at most this percentage of genuine signatures. The same rule applies.",
    )

    @field_validator("writer")
    @classmethod
    def _without_empty(cls, writers: list[str]) -> list[str]:
        """A form sends a field that nobody filled in as an empty one."""
        return [writer for writer in writers if writer]

    @property
    def names(self) -> str | None:
        return ", ".join(self.writer) or None


class VerifyForm(QuestionForm):
    references: list[Upload] = Field([], description="Genuine signatures, of which none is kept.")
    two_forms: bool = Field(False, description="The `references` are of two forms of signature.")
    report: bool = Field(
        False,
        description="Add the examiner's report to the verdict. It shows the references, so for "
        "enrolled writers it needs the right `read`.",
    )
    case: str | None = Field(None, description="The case's name, for the head of the report.")
    examiner: str | None = Field(None, description="The examiner, for the head of the report.")
    date: str | None = Field(None, description="The date, for the head of the report.")


class CaseForm(QuestionForm):
    id: str | None = Field(
        None,
        description="Your name for the case. The default is a hash of the document and of what "
        "is asked about it.",
    )


class Pick(_Given):
    """One signature on an enrolment's files."""

    file: int = Field(ge=0, description="The file's place among the `files`, counted from 0.")
    page: int = Field(1, ge=1, description="The page of that file, counted from 1.")
    box: Box = Field(description="The box that `/v1/find` gave, unless it was `drawn`.")
    drawn: bool = Field(False, description="Search within the box, as within a `crop`.")
    name: str = Field(min_length=1, max_length=500, description="What to call the reference.")


class EnrolForm(_FieldForm):
    files: list[Upload] = Field(description="Documents with the writer's genuine signatures.")
    picks: list[Json[Pick]] = Field(
        [], description="Enrol only these signatures. Give each as JSON, and no `page` or `crop`."
    )
    two_forms: bool = Field(False, description="The person has two forms of signature.")
    expect: Literal["new", "existing"] | None = Field(
        None, description="Refuse the enrolment unless the writer is new, or is enrolled already."
    )


class Decision(_Given):
    decision: Literal["accept", "reject"] = Field(description="The person's decision.")
    note: str = Field(
        "",
        description="Why. It is needed to accept a case that the verifier rejected or found no "
        "signature on, and to reject one that a colleague has accepted.",
    )


class Learning(_Given):
    writer: str = Field(description="The writer whose signature it is.")
    picture: int | None = Field(
        None, description="The number of its picture, if the writer signed several times."
    )


class NewToken(_Given):
    name: str = Field(description="The person or the program, as the record will show it.")
    role: Role = Field(description="What the token may do.")


class Purge(_Given):
    days: int = Field(description="Purge the cases that were settled at least so many days ago.")


class _PageQuery(_Given):
    after: int = Field(0, ge=0, le=LARGEST_NUMBER, description="The `next` of the page before.")
    limit: int = Field(50, ge=1, le=LONGEST_PAGE, description="The most entries on the page.")
    newest_first: bool = Field(False, description="Begin with the newest, and not the oldest.")


class CasesQuery(_PageQuery):
    state: Literal["open", "settled"] | None = Field(None, description="Only cases in this state.")
    account: str | None = Field(None, description="Only this account's cases.")
    writer: str | None = Field(None, description="Only cases that have this among their `writers`.")
    reason: str | None = Field(None, description="Only cases that have this among their `reasons`.")


class RecordQuery(_Given):
    event: str | None = Field(None, description="Only entries of this event.")
    person: str | None = Field(None, description="Only what this person did.")
    subject: str | None = Field(None, description="A case's id, a writer, an account or a token.")
    about: str | None = Field(
        None, description="As `subject`, but a writer or an account also finds their cases."
    )
    since: date | None = Field(None, description="The first day, in UTC.")
    until: date | None = Field(None, description="The last day, in UTC.")


class RecordPage(RecordQuery, _PageQuery):
    pass
