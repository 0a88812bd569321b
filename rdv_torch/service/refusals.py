"""Every error as JSON: ``error`` in words, and ``reasons`` in codes."""

from collections.abc import Mapping
from typing import Any

from fastapi import Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from rdv_torch.desk.pool import WorkerError
from rdv_torch.errors import GalleryError, GalleryGoneError, InputError
from rdv_torch.reporting.causes import CAUSES


class Refusal(HTTPException):
    """An answer with the ``code`` of one of the ``CAUSES``, and a ``message`` for people."""

    def __init__(
        self,
        code: str,
        message: str,
        headers: Mapping[str, str] | None = None,
        status: int | None = None,
    ) -> None:
        super().__init__(status or CAUSES[code].status or 422, message, headers)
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
            return Refusal(code, error.detail, error.headers, error.status_code)
        case RequestValidationError():
            faults = (f"{'.'.join(map(str, e['loc'][1:]))}: {e['msg']}" for e in error.errors())
            return Refusal(InputError.code, "; ".join(faults))
        case GalleryGoneError():
            return Refusal(error.code, str(error), {"Retry-After": "1"})
        case GalleryError() if type(error) is GalleryError:  # The caller is not at fault.
            return Refusal(WorkerError.code, str(error))
        case InputError():
            return Refusal(error.code, str(error))
    return Refusal(WorkerError.code, "a fault in rdv_torch stopped the work; see its log")


async def _respond(_: Request, error: Exception) -> JSONResponse:
    return refusal_of(error).response()


HANDLERS: dict[Any, Any] = dict.fromkeys(
    (HTTPException, RequestValidationError, InputError, Exception), _respond
)
