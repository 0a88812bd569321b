"""The API, over a real socket."""

import json
import re
import socket
import sys
import time
from contextlib import ExitStack
from http.client import HTTPResponse
from pathlib import Path
from urllib.parse import quote

import httpx
import pytest
from PIL import Image

from rdv_torch import Gallery
from rdv_torch.desk.sources import Source
from rdv_torch.errors import TooManyPagesError
from rdv_torch.pages import data_url
from rdv_torch.service import jobs, schemas
from tests.support import locked_pdf, rdv, saved, signed

BLANK = Image.new("L", (300, 200), 250)


def uploads(field, *paths):
    return [(field, (Path(path).name, Path(path).read_bytes())) for path in paths]


def verify(service, path, *references, **fields):
    files = uploads("file", path) + uploads("references", *references)
    return service.client.post("v1/verify", files=files, data=fields)


def refusal(response):
    return response.status_code, *schemas.Error(**response.json()).reasons


def announce(service, length):
    """A connection that has sent an upload's head and none of its body."""
    connection = socket.create_connection(("127.0.0.1", service.client.base_url.port), timeout=60)
    head = f"Host: test\r\nAuthorization: Bearer {service.token}\r\nContent-Length: {length}\r\n"
    kind = "Content-Type: multipart/form-data; boundary=x\r\n"
    connection.sendall(f"POST /v1/find HTTP/1.1\r\n{head}{kind}\r\n".encode())
    return connection


def answer_on(connection):
    with connection, HTTPResponse(connection) as response:
        response.begin()
        return response.status, *json.load(response)["reasons"]


def await_uploads_held(service, count):
    deadline = time.monotonic() + 30
    while f"\nrdv_uploads_held {count}.0" not in service.client.get("metrics").text:
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_the_answers_are_those_of_the_command_line(service):
    gallery = "--gallery", service.gallery, "--json"
    (expected,) = rdv("verify", "forged.png", "--writer", "alice", *gallery)[1]
    answer = verify(service, "forged.png", writer="alice").json()
    score = {"score": pytest.approx(expected["score"], abs=1e-4)}
    assert answer == expected | score | {"signatures": [expected["signatures"][0] | score]}
    unenrolled = verify(service, "forged.png", *sorted(Path("alice").iterdir())).json()
    assert schemas.Verdict(**unenrolled).score == pytest.approx(expected["score"], abs=1e-4)

    (found,) = service.client.post("v1/find", files=uploads("file", "genuine.png")).json()
    assert schemas.Found(**found).box == tuple(rdv("find", "genuine.png", "--json")[1][0]["box"])
    best, *_ = service.client.post("v1/identify", files=uploads("file", "genuine.png")).json()
    assert (schemas.Verdict(**best).writer, best["accepted"]) == ("alice", True)
    assert 'rdv_verdicts_total{decision="accept"}' in service.client.get("metrics").text


def test_what_cannot_be_judged_is_an_unjudged_verdict_with_an_error_status(service):
    BLANK.save("blank.png")
    Path("notes.txt").write_text("Dear Sir")
    responses = {
        (422, "no_signature"): verify(service, "blank.png", writer="alice"),
        (422, "unreadable"): verify(service, "notes.txt", writer="alice"),
        (404, "unknown_writer"): verify(service, "genuine.png", writer="nobody"),
        (422, "bad_request"): verify(service, "genuine.png"),
    }
    for expected, response in responses.items():
        assert refusal(response) == expected
        assert schemas.Verdict(**response.json()).decision == "unjudged"
        assert str(service.folder) not in response.text
    assert refusal(verify(service, "genuine.png", "blank.png")) == (422, "bad_request")
    unenrolled = service.client.post("v1/writers/x/references", files=uploads("files", "blank.png"))
    assert refusal(unenrolled) == (422, "no_signature")


def test_every_writer_that_is_named_must_have_signed(service):
    bob = uploads("files", *sorted(Path("bob").iterdir()))
    service.client.post("v1/writers/bob/references", files=bob).raise_for_status()
    first, second = (Image.fromarray(signed(6, writer)) for writer in (1, 2))
    first.save("both.tif", save_all=True, append_images=[second])
    both, one = (
        verify(service, path, writer=["alice", "bob"]).json()
        for path in ("both.tif", "genuine.png")
    )
    service.client.delete("v1/writers/bob")
    assert (both["accepted"], one["accepted"]) == (True, False)
    assert {each["writer"]: each["page"] for each in both["parties"]} == {"alice": 1, "bob": 2}
    assert [each["accepted"] for each in one["parties"]] == [True, False]
    assert verify(service, "genuine.png", "alice/1.png", writer="").json()["references"] == 1
    assert "either a writer" in verify(service, "genuine.png", writer="").json()["error"]


def test_every_route_that_takes_a_file_takes_its_password(service):
    for index in (6, 7):
        Path(f"{index}.pdf").write_bytes(locked_pdf(signed(index), "sesame"))
    for route, field, fields in (
        ("verify", "file", {"writer": "alice", "report": True}),
        ("find", "file", {}),
        ("identify", "file", {}),
        ("preview", "file", {}),
        ("writers/dora/references", "files", {}),
    ):
        url, files = f"v1/{route}", uploads(field, "6.pdf")
        assert refusal(service.client.post(url, files=files, data=fields)) == (
            422,
            "needs_password",
        )
        answer = service.client.post(url, files=files, data=fields | {"password": "sesame"})
        assert (answer.status_code, "sesame" in answer.text) == (200, False)
    service.client.delete("v1/writers/dora")
    assert verify(service, "6.pdf", "7.pdf", password="sesame").json()["references"] == 1
    assert "sesame" not in json.dumps(service.log())


def test_only_the_picked_signatures_are_enrolled(service):
    def enrol(*picks, **fields):
        fields["picks"] = [json.dumps({"file": 0, "name": "card"} | each) for each in picks]
        return service.client.post("v1/writers/gus/references", files=card, data=fields)

    card = uploads("files", "card.png")
    found = service.client.post("v1/find", files=uploads("file", "card.png")).json()
    top, *_ = sorted((each["box"] for each in found), key=lambda box: box[1])
    lowest_field, blank = [270, 670, 830, 890], [0, 300, 50, 400]
    assert refusal(enrol({"box": blank})) == (422, "no_signature")
    for wrong in (enrol({"box": top, "file": 1}), enrol({"box": top}, page=1), enrol({"box": 1})):
        assert refusal(wrong) == (422, "bad_request")
    answer = enrol(
        {"box": top, "name": "found"},
        {"box": lowest_field, "drawn": True, "name": "drawn"},
        {"box": blank, "drawn": True, "name": "blank"},
    ).json()
    stored = service.client.get("v1/writers/gus/references").json()
    service.client.delete("v1/writers/gus")
    assert [each["file"] for each in stored] == ["found", "drawn"]
    assert (answer["added"], [each["file"] for each in answer["errors"]]) == (2, ["blank"])


def test_a_data_url_may_be_a_plain_value(service):
    asked, known = (data_url(Image.fromarray(signed(index)).save) for index in (6, 1))
    fields = {"file": (None, asked), "references": (None, known)}
    answer = service.client.post("v1/verify", files=fields).json()
    assert (answer["file"], answer["references"]) == ("upload", 1)


@pytest.mark.skipif(sys.platform != "linux", reason="it needs a second loopback address")
def test_only_a_named_proxy_may_say_who_the_client_is(service):
    headers = {**service.client.headers, "X-Forwarded-For": "192.0.2.7"}
    for sender, logged in (("127.0.0.1", "127.0.0.1"), ("127.0.0.2", "192.0.2.7")):
        transport = httpx.HTTPTransport(local_address=sender)
        with httpx.Client(transport=transport, headers=headers, trust_env=False) as client:
            client.post(f"{service.url}v1/verify", files=uploads("file", "genuine.png"))
        assert service.log()[-1]["client"] == logged


def test_it_follows_a_gallery_that_is_replaced_removed_and_restored(service):
    def enrolment():
        return service.client.post("v1/writers/eve/references", files=uploads("files", "bob/1.png"))

    assert verify(service, "genuine.png", writer="alice").json()["accepted"]
    for copy in ("saved", "without"):
        rdv("backup", "--gallery", service.gallery, "-o", copy)
    rdv("remove", "alice", "--gallery", "without")
    Path("without").replace(service.gallery)
    assert refusal(verify(service, "genuine.png", writer="alice")) == (404, "unknown_writer")
    assert enrolment().status_code == 200

    service.gallery.unlink()
    health = service.client.get("health")
    assert (health.status_code, health.json()) == (503, {"status": "unavailable"})
    assert refusal(enrolment()) == (503, "gallery_gone")

    rdv("restore", "saved", "--gallery", service.gallery)
    assert service.client.get("health").json() == {"status": "ok"}
    assert verify(service, "genuine.png", writer="alice").json()["accepted"]


def test_a_file_whose_pages_were_not_all_counted_is_too_long_for_any_limit():
    dot = Image.new("L", (1, 1))
    long = Source("long.tif", saved(dot, "TIFF", save_all=True, append_images=[dot] * 200))
    with pytest.raises(TooManyPagesError, match="a file may have 200 pages"):
        jobs.within_pages(None, 500, [long], jobs.find, long)


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_the_front_process_opens_no_upload(service):
    Path("blank.pdf").write_bytes(saved(BLANK, "PDF"))
    assert service.client.post("v1/find", files=uploads("file", "blank.pdf")).json() == []
    assert "pdfium" not in Path(f"/proc/{service.process.pid}/maps").read_text()


def test_it_takes_uploads_and_no_path_or_unknown_field(service):
    path = {"file": (None, str(Path("genuine.png").absolute())), "writer": (None, "alice")}
    assert refusal(service.client.post("v1/verify", files=path)) == (422, "bad_request")
    assert refusal(verify(service, "genuine.png", writer="alice", pages=2)) == (422, "bad_request")
    assert refusal(service.client.get("docs")) == (404, "not_found")


def test_every_route_but_health_needs_the_token_in_its_header(service):
    described = service.client.get("openapi.json").json()["paths"]
    routes = [(method, path) for path in described for method in described[path]]
    assert len(routes) > 12
    assert service.url.startswith("http://127.0.0.1:")
    elsewhere = {"Cookie": f"token={service.token}", "Origin": "null", "Authorization": "Bearer x"}
    for method, path in [*routes, ("options", "/v1/verify"), ("get", "/openapi.json")]:
        url = f"{re.sub('{.*?}', 'alice', path)}?token={service.token}"
        response = service.client.request(method, url, headers=elsewhere)
        assert response.status_code == (200 if path == "/health" else 401)
        assert "access-control-allow-origin" not in response.headers
        assert "frame-ancestors 'none'" in response.headers["content-security-policy"]
    assert service.token not in json.dumps(service.log())


def test_past_a_limit_the_refusal_comes_before_the_work(service):
    assert answer_on(announce(service, 2_000_001)) == (413, "too_large")
    head = b'--x\r\nContent-Disposition: form-data; name="file"; filename="a"\r\n\r\n'
    unstated = service.client.post(
        "v1/find",
        content=iter([head, *[bytes(10**6)] * 3]),
        headers={"Content-Type": "multipart/form-data; boundary=x"},
    )
    assert refusal(unstated) == (413, "too_large")
    Path("long.tif").write_bytes(saved(BLANK, "TIFF", save_all=True, append_images=[BLANK] * 6))
    assert refusal(verify(service, "long.tif", writer="alice")) == (413, "too_many_pages")
    assert refusal(verify(service, "long.tif", writer="alice", page=7)) == (422, "no_signature")


def test_a_full_queue_sheds_load_and_recovers(service):
    with ExitStack() as held:
        for _ in range(2):
            held.enter_context(announce(service, 1000))
        await_uploads_held(service, 2)
        assert answer_on(announce(service, 1000)) == (503, "busy")
        assert service.client.get("health").status_code == 200
    await_uploads_held(service, 0)
    assert verify(service, "genuine.png", writer="alice").json()["accepted"]


def test_references_are_managed_and_logged_and_outlive_a_kill(service):
    name = "Zoë 100%/references/1?"
    writer, client = f"v1/writers/{quote(name, safe='')}", service.client
    files = uploads("files", "bob/1.png", "bob/2.png", "bob/3.png")
    answer = client.post(f"{writer}/references", files=files).json()
    assert (schemas.Enrolled(**answer).writer, answer["references"]) == (name, 3)
    first, second, third = (
        f"{writer}/references/{each.id}"
        for each in schemas.Writer(**client.get(writer).json()).references
    )
    assert client.get(first).json()["file"] == "1.png"
    assert client.get(f"{first}/image").content.startswith(b"\x89PNG")
    assert client.delete(third).json() == {"writer": name, "references": 2}
    assert refusal(client.delete(third)) == (404, "unknown_reference")
    assert verify(service, "bob/4.png", writer=name).json()["references"] == 2
    assert client.put(second, files=uploads("file", "bob/5.png")).json()["references"] == 2

    service.kill()
    with Gallery(service.gallery) as gallery:
        assert [each.name for each in gallery.references(name)] == ["1.png", "5.png"]
    events = [line["event"] for line in service.log() if line["writer"] == name]
    assert events == ["enrolment", "removal", "verdict", "enrolment"]
    assert {path.name for path in service.folder.iterdir()} == {"people.db", "log"}
