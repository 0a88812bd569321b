"""The gate and the refusals by themselves, without a running service."""

import asyncio

from starlette.responses import StreamingResponse

from rdv_torch import InputError
from rdv_torch.service import gate
from rdv_torch.service.monitor import Monitor
from rdv_torch.service.refusals import refusal_of


def test_a_long_export_is_not_cut_off_by_the_time_limit_on_uploads(monkeypatch):
    async def lines():
        await asyncio.sleep(0.1)
        yield b"the last row"

    async def receive():
        return unread.pop() if unread else await asyncio.Event().wait()

    async def send(message):
        sent.append(message.get("body"))

    monkeypatch.setattr(gate, "UPLOAD_SECONDS", 0.01)
    unread, sent = [{"type": "http.request"}], []
    app = gate.Gate(StreamingResponse(lines()), None, {"/"}, gate.Capacity(1, 1, 1), 1, Monitor())
    scope = {"type": "http", "method": "GET", "raw_path": b"/", "headers": []}
    asyncio.run(app(scope, receive, send))
    assert b"the last row" in sent


def test_a_refusal_can_quote_half_a_character():
    assert refusal_of(InputError("no key '\ud83d'")).response().status_code == 422
