"""Every error as JSON: ``error`` in words, and ``reasons`` in codes."""

from collections.abc import Mapping
from typing import Any

from fastapi import Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from rdv_torch.desk.pool import WorkerError
from rdv_torch.errors import (
    ConflictError,
    ForbiddenError,
    GalleryError,
    GalleryGoneError,
    InputError,
    NotFoundError,
    TooManyPagesError,
    UnknownReferenceError,
    UnknownWriterError,
    WriterNameError,
)


class Refusal(HTTPException):
    """An answer with an HTTP ``status``, a reason's ``code``, and a ``message`` for people."""

    def __init__(
        self, status: int, code: str, message: str, headers: Mapping[str, str] | None = None
    ) -> None:
        super().__init__(status, message, headers)
        # It may quote the caller's JSON, which can carry half a character.
        message = message.encode(errors="backslashreplace").decode()
        self.body: dict[str, Any] = {"reasons": [code], "error": message}

    def response(self) -> JSONResponse:
        return JSONResponse(self.body, self.status_code, self.headers)


def refusal_of(error: Exception) -> Refusal:
    match error:
        case Refusal():
            return error
        case HTTPException():
            code = "not_found" if error.status_code == 404 else InputError.code
            return Refusal(error.status_code, code, error.detail, error.headers)
        case RequestValidationError():
            faults = (f"{'.'.join(map(str, e['loc'][1:]))}: {e['msg']}" for e in error.errors())
            return Refusal(422, InputError.code, "; ".join(faults))
        case UnknownWriterError() | UnknownReferenceError() | NotFoundError():
            return Refusal(404, error.code, str(error))
        case ForbiddenError():
            return Refusal(403, error.code, str(error))
        case ConflictError():
            return Refusal(409, error.code, str(error))
        case WriterNameError():
            return Refusal(422, error.code, str(error))
        case TooManyPagesError():
            return Refusal(413, error.code, str(error))
        case GalleryGoneError():
            return Refusal(503, error.code, str(error), {"Retry-After": "1"})
        case GalleryError() | WorkerError():
            return Refusal(500, WorkerError.code, str(error))
        case InputError():
            return Refusal(422, error.code, str(error))
    return Refusal(500, WorkerError.code, "a fault in rdv_torch stopped the work; see its log")


async def _respond(_: Request, error: Exception) -> JSONResponse:
    return refusal_of(error).response()


HANDLERS: dict[Any, Any] = dict.fromkeys(
    (HTTPException, RequestValidationError, InputError, Exception), _respond
)
