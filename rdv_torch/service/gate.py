"""What a request must pass before its body is read: the token, its size, and room in the queue."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Collection
from typing import NamedTuple

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from rdv_torch.errors import GalleryError, GalleryGoneError
from rdv_torch.gallery.tokens import Person
from rdv_torch.service.callers import Caller
from rdv_torch.service.monitor import Monitor
from rdv_torch.service.refusals import Refusal, refusal_of

#: An upload holds a place in the queue, so it must arrive within this time.
UPLOAD_SECONDS = 120

_SAFE_HEADERS = {
    # A report is shown within the page, and brings its own style sheet.
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; connect-src 'self'; img-src data:; "
        "style-src 'self' 'unsafe-inline'; base-uri 'none'; form-action 'none'; "
        "frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


class Capacity(NamedTuple):
    """The most ``megabytes`` and ``pages`` in a request, and the most uploads for each worker."""

    megabytes: int
    pages: int
    queue: int

    @property
    def bytes(self) -> int:
        return self.megabytes * 10**6


class Gate:
    """Middleware around the whole application. Only ``open_paths`` need no token.

    The token is taken from a header alone. A browser never adds that by itself, as it would a
    cookie, so no other web site can drive the service.
    """

    def __init__(
        self,
        app: ASGIApp,
        holder_of: Callable[[str], Awaitable[Person | None]],
        open_paths: Collection[str],
        capacity: Capacity,
        workers: int,
        monitor: Monitor,
    ) -> None:
        self._app, self._holder_of, self._open_paths = app, holder_of, open_paths
        self._capacity, self._monitor = capacity, monitor
        self._places, self._held = capacity.queue * workers, 0
        monitor.uploads.set_function(lambda: self._held)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        # Routes see the path as it was sent, so that %2F in a writer's name does not divide it.
        scope["path"] = scope["raw_path"].decode("latin-1")
        start = time.perf_counter()

        async def send_safely(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = list(message["headers"])
                MutableHeaders(scope=message).update(_SAFE_HEADERS)
                route = getattr(scope.get("route"), "path", "none")
                self._monitor.answered(route, message["status"], time.perf_counter() - start)
            await send(message)

        headers, has_body = Headers(scope=scope), scope["method"] in ("POST", "PUT")
        # A clerk's decision is JSON, and must not be refused because documents fill the queue.
        is_upload = has_body and not headers.get("content-type", "").startswith("application/json")
        try:
            if has_body or scope["path"] not in self._open_paths:
                scope["user"] = await self._caller(scope, headers)
            self._require_room(headers, is_upload)
        except (Refusal, GalleryError) as error:
            await refusal_of(error).response()(scope, receive, send_safely)
            return
        self._held += is_upload
        try:
            await self._app(scope, self._within_limits(receive), send_safely)
        finally:
            self._held -= is_upload

    async def _caller(self, scope: Scope, headers: Headers) -> Caller:
        scheme, _, token = headers.get("authorization", "").partition(" ")
        try:
            holder = await self._holder_of(token.strip()) if scheme.lower() == "bearer" else None
        except GalleryError as error:  # Whoever asks is not known yet, so the cause is not told.
            raise GalleryGoneError("the gallery cannot be read; try again later") from error
        if holder is None:
            message = "send a valid token in the header Authorization: Bearer TOKEN"
            raise Refusal("unauthorized", message, {"WWW-Authenticate": "Bearer"})
        return Caller(*holder, address=scope["client"][0] if scope.get("client") else None)

    def _require_room(self, headers: Headers, is_upload: bool) -> None:
        if int(headers.get("content-length", 0)) > self._capacity.bytes:
            raise self._too_large()
        if is_upload and self._held >= self._places:
            message = f"the queue of {self._places} uploads is full; try again in a moment"
            raise Refusal("busy", message, {"Retry-After": "1"})

    def _within_limits(self, receive: Receive) -> Receive:
        """A body need not state its length, and need not ever end."""
        deadline: float | None = asyncio.get_running_loop().time() + UPLOAD_SECONDS
        size = 0

        async def receive_some() -> Message:
            nonlocal deadline, size
            try:
                async with asyncio.timeout_at(deadline):
                    message = await receive()
            except TimeoutError:
                raise Refusal("too_slow", f"an upload may take {UPLOAD_SECONDS} s") from None
            size += len(message.get("body", b""))
            if size > self._capacity.bytes:
                raise self._too_large()
            if not message.get("more_body"):
                deadline = None  # A long answer goes on listening, to hear if the caller leaves.
            return message

        return receive_some

    def _too_large(self) -> Refusal:
        limit = self._capacity.megabytes
        return Refusal("too_large", f"a request may have {limit} MB; send only the signed page")
