"""The worked integration, as two servers on one log."""

import runpy
from concurrent.futures import ThreadPoolExecutor

import pytest
from fastapi.testclient import TestClient
from support import MODEL, REVIEWER, ROOT, opened

import trisect

desk = runpy.run_path(str(ROOT / "examples" / "desk.py"))["desk"]


@pytest.fixture
def servers(new_location):
    location = new_location()
    with trisect.create(location, MODEL) as engine:
        engine.append(REVIEWER)
    with TestClient(desk(location)) as one, TestClient(desk(location)) as two:
        yield one, two


def post(server, path, key, body):
    return server.post(path, json=body, headers={"Idempotency-Key": key, "X-User": "clerk"})


def test_a_day_at_the_desk(servers):
    one, two = servers

    # Two cases open, and one of them is sent again to the other server.
    for case in ("2024/1", "2024/2"):
        answer = post(one, "/events", case, opened(case, colour="red")).json()
        assert answer["repeated"] is False
    again = post(two, "/events", "2024/2", opened("2024/2", colour="red")).json()
    assert again == {"position": 4, "repeated": True}
    first = one.get("/queue?limit=1").json()
    second = two.get(f"/queue?after={first['cursor']}").json()
    assert [row["case"] for row in first["rows"] + second["rows"]] == ["2024/1", "2024/2"]
    assert (first["more"], second["more"]) == (True, False)

    # An outcome arrives at one server while a follower waits at the other.
    cursor = one.get("/changes").json()["cursor"]
    with ThreadPoolExecutor() as pool:
        follower = pool.submit(two.get, f"/changes?after={cursor}&wait=30")
        post(one, "/events", "k", {"type": "migrated_in", "case": "2024/1"})
        changes = follower.result().json()["rows"]
    assert [(change["case"], change["after"]) for change in changes] == [("2024/1", "accept"), ("2024/2", "accept")]
    assert two.get("/queue").json()["rows"] == []

    # A clerk overrides a decision, which needs a note. A second clerk with the same screen is too late.
    screen = one.get("/cases/2024/2").json()
    override = {"case": "2024/2", "decision": "reject", "seen": screen["position"], "version": screen["version"]}
    with_note = override | {"note": "Seen in person."}
    assert "in a note" in post(two, "/actions", "a", override).json()["error"]
    assert post(two, "/actions", "a", with_note).status_code == 200
    assert post(one, "/actions", "a", with_note).json()["repeated"]
    assert post(one, "/actions", "b", with_note).status_code == 409

    shown = one.get("/cases/2024/2").json()
    assert shown["overridden"] is True
    assert shown["actions"][0]["by"] == "clerk"
    assert shown["probability"] == 1
    assert [entry["reason"] for entry in shown["history"]] == ["own", "peer"]
    assert one.get("/cases/2024/2?as_of=4").json()["decision"] == "defer"


def test_errors_have_their_statuses(servers):
    one, _ = servers
    post(one, "/events", "k", opened("A"))
    unknown_case = one.get("/cases/B")
    reused_key = post(one, "/events", "k", opened("B"))
    joined_twice = post(one, "/events", "r", REVIEWER)
    beyond_the_end = one.get("/changes?after=9")
    assert unknown_case.status_code == 404
    assert reused_key.status_code == 409
    assert joined_twice.status_code == 422
    assert beyond_the_end.status_code == 422
