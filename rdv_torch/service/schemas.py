"""The forms that the API takes, and the answers as its OpenAPI document describes them."""

from io import BytesIO
from typing import Annotated, Any, Literal

from fastapi import UploadFile
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, field_validator

from rdv_torch.documents.decoding import MAX_PAGES
from rdv_torch.documents.files import is_inline
from rdv_torch.gallery.registry import SHORTLIST

Box = tuple[int, int, int, int]


def _as_upload(value: object) -> object:
    """A data URL or an SVG may come as a plain value. Any other text, such as a path, may not."""
    is_image = isinstance(value, str) and is_inline(value)
    return UploadFile(BytesIO(str(value).encode(errors="replace"))) if is_image else value


Upload = Annotated[UploadFile, BeforeValidator(_as_upload)]


class _Form(BaseModel):
    """A misspelled field is refused, since ignoring it would answer another question."""

    model_config = ConfigDict(extra="forbid")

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


class VerifyForm(DocumentForm):
    writer: list[str] = Field([], description="Each enrolled writer who must have signed.")
    references: list[Upload] = Field([], description="Or genuine signatures; none is kept.")
    two_forms: bool = Field(False, description="The `references` are of two forms of signature.")
    box: str | None = Field(None, description="Judge the signature that /v1/find gave this box.")
    report: bool = Field(False, description="Add the examiner's report to the verdict.")
    case: str | None = Field(None, description="For the head of the report.")
    examiner: str | None = Field(None, description="For the head of the report.")
    date: str | None = Field(None, description="For the head of the report.")

    @field_validator("writer")
    @classmethod
    def _without_empty(cls, writers: list[str]) -> list[str]:
        """A form sends a field that nobody filled in as an empty one."""
        return [writer for writer in writers if writer]

    @property
    def names(self) -> str | None:
        return ", ".join(self.writer) or None


class EnrolForm(_FieldForm):
    files: list[Upload]
    two_forms: bool = Field(False, description="The person signs in two ways.")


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


def answering(model: Any) -> dict[str, Any]:
    """A route's settings that describe its answer and leave it as the library made it."""
    return {"response_model": None, "responses": {200: {"model": model}}}
