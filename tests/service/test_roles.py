"""Each route under each role, and a case's way through the API."""

import re
from pathlib import Path

import pytest

from rdv_torch.service import schemas
from tests.support import rdv

ROLES = EVERYONE = {"app", "clerk", "supervisor", "auditor", "admin"}
SENDERS, READERS = ROLES - {"auditor"}, ROLES - {"app"}
CLERKS, SUPERVISORS = {"clerk", "supervisor", "admin"}, {"supervisor", "admin"}
AUDITORS, ADMIN = {"auditor", "supervisor", "admin"}, {"admin"}

#: The roles that each route lets in. A route without a row fails the first test.
ALLOWED = {
    "GET /health": EVERYONE,
    "GET /metrics": EVERYONE,
    "GET /v1/me": EVERYONE,
    "GET /v1/words": EVERYONE,
    "POST /v1/verify": SENDERS,
    "POST /v1/find": SENDERS,
    "POST /v1/preview": SENDERS,
    "POST /v1/identify": CLERKS,
    "GET /v1/writers": READERS,
    "GET /v1/writers/{name}": READERS,
    "DELETE /v1/writers/{name}": ADMIN,
    "DELETE /v1/writers/{name}/two_forms": SUPERVISORS,
    "GET /v1/writers/{name}/references": READERS,
    "POST /v1/writers/{name}/references": SUPERVISORS,
    "GET /v1/writers/{name}/references/{reference}": READERS,
    "PUT /v1/writers/{name}/references/{reference}": SUPERVISORS,
    "DELETE /v1/writers/{name}/references/{reference}": SUPERVISORS,
    "GET /v1/writers/{name}/references/{reference}/image": READERS,
    "GET /v1/accounts": READERS,
    "POST /v1/accounts": SUPERVISORS,
    "GET /v1/accounts/{name}": READERS,
    "PUT /v1/accounts/{name}": SUPERVISORS,
    "DELETE /v1/accounts/{name}": SUPERVISORS,
    "POST /v1/cases": SENDERS,
    "GET /v1/cases": READERS,
    "GET /v1/cases/{id}": EVERYONE,  # an app only for its own, as the second test shows
    "GET /v1/cases/{id}/pictures/{number}": READERS,
    "GET /v1/cases/{id}/pictures/{number}/over/{reference}": READERS,
    "POST /v1/cases/{id}/decision": CLERKS,
    "POST /v1/cases/{id}/references": SUPERVISORS,
    "GET /v1/counts": READERS,
    "GET /v1/record": AUDITORS,
    "GET /v1/record.csv": AUDITORS,
    "GET /v1/rates": AUDITORS,
    "POST /v1/purge": ADMIN,
    "GET /v1/tokens": ADMIN,
    "POST /v1/tokens": ADMIN,
    "DELETE /v1/tokens/{name}": ADMIN,
}


@pytest.fixture
def call(service):
    """``call(role, "METHOD path", …)``, with a token whose name is that role's."""
    made = (service.client.post("v1/tokens", json={"name": r, "role": r}) for r in ROLES)
    tokens = {each.json()["role"]: each.json()["token"] for each in made}

    def request(role, route, **options):
        headers = {"Authorization": f"Bearer {tokens[role]}"}
        return service.client.request(*route.split(), headers=headers, **options)

    yield request
    for role in ROLES:
        service.client.delete(f"v1/tokens/{role}")


def upload(path, field="file", **fields):
    return {"files": {field: (path, Path(path).read_bytes())}, "data": fields}


def refusal(response):
    return response.status_code, *response.json()["reasons"]


def test_each_route_lets_in_exactly_its_roles(service, call):
    described = service.client.get("openapi.json").json()["paths"]
    assert {f"{verb.upper()} {path}" for path in described for verb in described[path]} == {
        *ALLOWED
    }
    for route, allowed in ALLOWED.items():
        # They name nothing that exists and have no body, so that none changes anything.
        statuses = {role: call(role, re.sub("{.*?}", "9", route)).status_code for role in ROLES}
        assert {role for role in ROLES if statuses[role] != 403} == allowed, route
        assert {*statuses.values()} <= {200, 403, 404, 422}, route


def test_a_case_is_sent_settled_by_two_people_and_recorded(service, call):
    mandate = {"groups": {"A": ["alice"]}, "rules": [{"needs": {"A": 1}}], "second_person": True}
    assert call("supervisor", "PUT v1/accounts/00%2F1", json=mandate).json()["mandate"] == mandate
    sent = upload("forged.png", account="00/1", amount="1.200,50", id="2027/1")
    case = schemas.Case(**call("app", "POST v1/cases", **sent).json())
    assert (case.state, case.amount, case.sender) == ("open", "1200.50", "app")
    assert call("app", "POST v1/cases", **sent).json()["repeated"]
    other = upload("stranger.png", writer="alice", id="2027/1")
    assert refusal(call("app", "POST v1/cases", **other)) == (409, "id_taken")
    clerks = call("clerk", "POST v1/cases", **upload("stranger.png", writer="alice")).json()["id"]
    assert refusal(call("app", f"GET v1/cases/{clerks}")) == (403, "forbidden")

    first = schemas.Cases(**call("clerk", "GET v1/cases?state=open&limit=1").json())
    second = call("clerk", f"GET v1/cases?state=open&after={first.next}").json()
    assert (first.cases[0].id, second["cases"][0]["id"], second["next"]) == ("2027/1", clerks, None)
    path, accept = "v1/cases/2027%2F1", {"json": {"decision": "accept", "note": "She confirmed."}}
    assert call("clerk", f"GET {path}/pictures/1").content.startswith(b"\x89PNG")
    assert call("clerk", f"GET {path}/pictures/1/over/2").content.startswith(b"\x89PNG")
    of_the_page = call("clerk", f"GET {path}/pictures/{case.pictures[-1].number}/over/2")
    assert refusal(of_the_page) == (422, "bad_request")
    assert call("clerk", f"POST {path}/decision", **accept).json()["state"] == "open"
    assert refusal(call("clerk", f"POST {path}/decision", **accept)) == (409, "needs_second_person")
    assert call("supervisor", f"POST {path}/decision", **accept).json()["state"] == "settled"
    assert refusal(call("admin", f"POST {path}/decision", **accept)) == (409, "settled")
    assert call("app", f"GET {path}").json()["outcome"] == "accept"

    entries = call("auditor", "GET v1/record", params={"subject": "2027/1"}).json()["entries"]
    assert [each["person"] for each in entries] == ["app", "clerk", "supervisor"]
    assert "She confirmed." in call("auditor", "GET v1/record.csv?event=decision").text


def test_a_stale_mandate_does_not_overwrite_a_newer_one(service):
    def send(method, mandate=None, **conditions):
        headers = {name.replace("_", "-"): value for name, value in conditions.items()}
        return service.client.request(method, "v1/accounts/stale", json=mandate, headers=headers)

    first = {"groups": {"A": ["alice"]}, "rules": [{"needs": {"A": 1}}]}
    newer, stale = first | {"second_person": True}, (412, "stale_mandate")
    assert refusal(send("PUT", first, if_match="*")) == stale
    assert send("PUT", first, if_none_match="*").json()["replaced"] is None
    assert refusal(send("PUT", newer, if_none_match="*")) == stale
    read = send("GET")
    tag = read.headers["ETag"]
    assert tag == f'"{read.json()["version"]}"'
    newer_tag = send("PUT", newer, if_match=tag).headers["ETag"]
    assert refusal(send("PUT", first, if_match=tag)) == stale
    assert refusal(send("DELETE", if_match=tag)) == stale
    assert (send("GET").json()["mandate"], send("GET").headers["ETag"]) == (newer, newer_tag)
    assert send("PUT", first).json()["replaced"] == newer
    assert send("DELETE", if_match=f"W/{tag}").json()["replaced"] == first


def test_an_app_may_only_tighten_a_limit_sees_no_reference_and_keeps_nothing(service, call):
    def verify(role, **fields):
        return call(role, "POST v1/verify", **upload("genuine.png", writer="alice", **fields))

    recorded = call("auditor", "GET v1/record.csv").text
    default = verify("app").json()["threshold"]
    assert verify("supervisor", far=20).json()["threshold"] < default
    assert verify("app", far=0.3).json()["threshold"] > default
    for fields in ({"far": 20}, {"frr": 20}, {"report": True}):
        assert refusal(verify("app", **fields)) == (403, "forbidden")
    assert refusal(verify("app", far="nan")) == (422, "bad_request")
    assert call("auditor", "GET v1/record.csv").text == recorded

    rdv("token", "revoke", "app", "--gallery", service.gallery)
    assert refusal(verify("app")) == (401, "unauthorized")


def test_a_caller_can_demand_a_new_or_an_existing_name_and_only_an_admin_erases(call):
    def enrol(card, expect):
        sent = upload(f"bob/{card}.png", "files", expect=expect)
        return call("supervisor", "POST v1/writers/Zoë/references", **sent)

    assert refusal(enrol(1, "existing")) == (404, "unknown_writer")
    assert enrol(1, "new").json()["new"]
    assert refusal(enrol(2, "new")) == (409, "name_taken")
    assert enrol(2, "existing").json()["added"] == 1
    assert call("clerk", "GET v1/writers?search=OE").json() == [{"writer": "Zoë", "references": 2}]
    first, last = (
        f"DELETE v1/writers/Zoë/references/{each['id']}"
        for each in call("clerk", "GET v1/writers/Zoë/references").json()
    )
    assert call("supervisor", first).json()["references"] == 1
    assert refusal(call("supervisor", last)) == (403, "forbidden")
    assert call("admin", last).json()["references"] == 0
