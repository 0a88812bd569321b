"""What a request must pass before its body is read: the token, its size, and room in the queue."""

import asyncio
import secrets
import time
from collections.abc import Collection
from typing import NamedTuple

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from rdv_torch.service.monitor import Monitor
from rdv_torch.service.refusals import Refusal

#: An upload holds a place in the queue, so it must arrive within this time.
UPLOAD_SECONDS = 120

_SAFE_HEADERS = {
    # The evidence is shown in a frame, which inherits this and brings its own style sheet.
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; connect-src 'self'; img-src data: blob:; "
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
        token: str,
        open_paths: Collection[str],
        capacity: Capacity,
        workers: int,
        monitor: Monitor,
    ) -> None:
        self._app, self._token, self._open_paths = app, token.encode(), open_paths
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

        is_upload = scope["method"] in ("POST", "PUT")
        if refusal := self._refusal(scope, is_upload):
            await refusal.response()(scope, receive, send_safely)
            return
        self._held += is_upload
        try:
            await self._app(scope, self._within_limits(receive), send_safely)
        finally:
            self._held -= is_upload

    def _refusal(self, scope: Scope, is_upload: bool) -> Refusal | None:
        headers = Headers(scope=scope)
        if (is_upload or scope["path"] not in self._open_paths) and not self._has_token(headers):
            message = "send the service's token in the header Authorization: Bearer TOKEN"
            return Refusal(401, "unauthorized", message, {"WWW-Authenticate": "Bearer"})
        if int(headers.get("content-length", 0)) > self._capacity.bytes:
            return self._too_large()
        if is_upload and self._held >= self._places:
            message = f"the queue of {self._places} uploads is full; try again in a moment"
            return Refusal(503, "busy", message, {"Retry-After": "1"})
        return None

    def _has_token(self, headers: Headers) -> bool:
        scheme, _, given = headers.get("authorization", "").partition(" ")
        matches = secrets.compare_digest(given.strip().encode(), self._token)
        return scheme.lower() == "bearer" and matches

    def _within_limits(self, receive: Receive) -> Receive:
        """A body need not state its length, and need not ever end."""
        deadline, size = asyncio.get_running_loop().time() + UPLOAD_SECONDS, 0

        async def receive_some() -> Message:
            nonlocal size
            try:
                async with asyncio.timeout_at(deadline):
                    message = await receive()
            except TimeoutError:
                raise Refusal(408, "too_slow", f"an upload may take {UPLOAD_SECONDS} s") from None
            size += len(message.get("body", b""))
            if size > self._capacity.bytes:
                raise self._too_large()
            return message

        return receive_some

    def _too_large(self) -> Refusal:
        limit = self._capacity.megabytes
        return Refusal(
            413, "too_large", f"a request may have {limit} MB; send only the signed page"
        )
