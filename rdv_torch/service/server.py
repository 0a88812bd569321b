"""Putting the service together, and running it."""

import asyncio
import re
import secrets
import socket
from collections.abc import Sequence
from ipaddress import ip_address
from pathlib import Path
from urllib.parse import quote

import uvicorn
from fastapi import FastAPI, Response
from starlette.formparsers import MultiPartParser
from starlette.routing import Route

from rdv_torch import __version__
from rdv_torch.desk.desk import Setup
from rdv_torch.desk.pool import Pool
from rdv_torch.errors import InputError
from rdv_torch.gallery.tokens import ADMINISTRATOR, Person
from rdv_torch.service import jobs, refusals, routes
from rdv_torch.service.gate import Capacity, Gate
from rdv_torch.service.health import WorkerCheck
from rdv_torch.service.monitor import Monitor
from rdv_torch.service.office import Office
from rdv_torch.text import counted, plain

_MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
#: On being told to stop, the service has this long to answer the requests that it holds.
_GRACE_SECONDS = 30


def create_app(pool: Pool, capacity: Capacity, token: str) -> Gate:
    """The ASGI application. ``token`` is the administrator's, and the gallery holds the others."""
    # An upload beyond this size would be written to a temporary file.
    MultiPartParser.spool_max_size = max(MultiPartParser.spool_max_size, capacity.bytes)
    app = FastAPI(
        title="rdv_torch",
        version=__version__,
        description=(
            f"Offline signature verification. A request may have {capacity.megabytes} MB and "
            f"{capacity.pages} pages, and {capacity.queue * pool.size} uploads are held at a time."
        ),
        docs_url=None,  # FastAPI's viewers load their scripts from other sites
        redoc_url=None,
        redirect_slashes=False,
        exception_handlers=refusals.HANDLERS,
    )
    app.state.office = office = Office(pool, capacity, Monitor(), WorkerCheck(pool))
    app.include_router(routes.guarded)
    app.include_router(routes.unguarded)
    page = _page()
    app.router.routes.extend(Route(path, file, methods=["GET"]) for path, file in page.items())

    async def holder_of(given: str) -> Person | None:
        if secrets.compare_digest(given.encode(), token.encode()):
            return ADMINISTRATOR
        return await asyncio.to_thread(office.gallery.tokens.holder, given)

    return Gate(app, holder_of, {"/health", *page}, capacity, pool.size, office.monitor)


def _page() -> dict[str, Response]:
    """The page's files by their paths. They hold no data, and need no token."""
    folder, responses = Path(__file__).with_name("page"), {}
    for ending, media_type in _MEDIA_TYPES.items():
        for file in folder.rglob(f"*{ending}"):
            path = f"/{file.relative_to(folder).as_posix()}".removesuffix("index.html")
            responses[path] = Response(file.read_bytes(), media_type=media_type)
    return responses


def serve(
    setup: Setup,
    capacity: Capacity,
    address: tuple[str, int],
    token: str | None = None,
    workers: int | None = None,
    proxies: Sequence[str] = (),
) -> None:
    """Run until stopped. Without a ``token`` it makes one, and prints it within the page's link.

    The log takes a client's address from ``X-Forwarded-For`` only if one of ``proxies`` sent it.
    """
    trusted = [_proxy_address(proxy) for proxy in proxies]
    if token and not re.fullmatch(r"[!-~]+", token):
        raise InputError("a token must be of ASCII letters, digits and punctuation, without spaces")
    secret = token or secrets.token_urlsafe(32)
    with _listen(*address) as listener, Pool(setup, workers, create=True) as pool:
        for ready in [pool.submit(jobs.warm_up) for _ in range(pool.size)]:
            ready.result()
        writers = counted(len(pool.desk.gallery.writers()), "writer")
        print(plain(f"Serving {pool.desk.gallery.name}, which holds {writers}. Stop with Ctrl-C."))
        _announce(listener, None if token else secret)
        config = uvicorn.Config(
            create_app(pool, capacity, secret),
            ws="none",
            forwarded_allow_ips=trusted,  # by default uvicorn would believe any local caller
            log_level="warning",
            access_log=False,  # a client might put its token in a URL
            timeout_graceful_shutdown=_GRACE_SECONDS,
        )
        uvicorn.Server(config).run([listener])


def _proxy_address(text: str) -> str:
    """Uvicorn would take a misspelled address in silence, and never match it."""
    try:
        return str(ip_address(text))
    except ValueError:
        raise InputError(f"name a proxy by its IP address, and not as {text}") from None


def _listen(host: str, port: int) -> socket.socket:
    if not host.strip():  # which would mean every address
        raise InputError("the host is empty; name the address to listen on")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise InputError(f"cannot listen on {host}, port {port}: {error.strerror}") from None
    # Otherwise each answer's body waits some 40 ms for its head to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _announce(listener: socket.socket, new_token: str | None) -> None:
    host, port, *_ = listener.getsockname()
    bound = ip_address(host)
    if not bound.is_loopback:
        print("Other machines can reach this service. Put it behind a proxy that speaks HTTPS.")
    name = "localhost" if bound.is_unspecified else f"[{host}]" if bound.version == 6 else host
    # A browser sends no fragment to any server, so the token stays out of logs and referrers.
    fragment = f"#token={quote(new_token)}" if new_token else ""
    print(f"Open http://{name}:{port}/{fragment}", flush=True)
