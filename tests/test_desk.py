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
    with trisect.create(location := new_location(), MODEL) as engine:
        engine.append(REVIEWER)
    with TestClient(desk(location)) as one, TestClient(desk(location)) as two:
        yield one, two


def post(server, path, key, body):
    return server.post(path, json=body, headers={"Idempotency-Key": key, "X-User": "clerk"})


def test_a_day_at_the_desk(servers):
    one, two = servers
    for case in ("2024/1", "2024/2"):
        assert post(one, "/events", case, opened(case, colour="red")).json()["repeated"] is False
    assert post(two, "/events", "2024/2", opened("2024/2", colour="red")).json() == {
        "position": 4,
        "repeated": True,
        "changes": [],
    }
    assert [row["case"] for row in two.get("/queue").json()] == ["2024/1", "2024/2"]
    with ThreadPoolExecutor() as pool:
        follower = pool.submit(two.get, "/changes?after=4&wait=30")
        recorded = post(one, "/events", "k", {"type": "migrated_in", "case": "2024/1"}).json()
        assert follower.result().json() == {"position": 5, "changes": recorded["changes"]}
    assert ([change["after"] for change in recorded["changes"]], two.get("/queue").json()) == (["accept"] * 2, [])
    override = {"case": "2024/2", "decision": "reject"}
    assert "in a note" in post(two, "/actions", "a", override).json()["error"]
    assert post(two, "/actions", "a", override | {"note": "Seen in person."}).status_code == 200
    assert post(one, "/actions", "a", override | {"note": "Seen in person."}).json()["repeated"]
    shown = one.get("/cases/2024/2").json()
    assert (shown["overridden"], shown["actions"][0]["by"], shown["probability"]) == (True, "clerk", 1)
    assert [entry["reason"] for entry in shown["history"]] == ["own", "peer"]
    assert one.get("/cases/2024/2?as_of=4").json()["decision"] == "defer"


def test_errors_have_their_statuses(servers):
    one, _ = servers
    post(one, "/events", "k", opened("A"))
    answers = (
        one.get("/cases/B"),
        post(one, "/events", "k", opened("B")),
        post(one, "/events", "r", REVIEWER),
        one.get("/changes?after=9"),
    )
    assert [answer.status_code for answer in answers] == [404, 409, 422, 422]
