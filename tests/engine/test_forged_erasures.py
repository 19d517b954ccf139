"""What an erasure that the engine never made can and cannot hide, from someone who kept an earlier head."""

import json
import shutil
from hashlib import sha256

import pytest
from support import MODEL, REVIEWER, ROOT, opened, sql, table, tamper

import trisect

TOKEN = "erased-" + "0" * 24
NAME = 'Ann "Ä" \\'


def filled(path, format):
    """Returns the positions of a reviewer and of a case, both by NAME, and the head."""
    if format == 1:
        shutil.copy(ROOT / "tests" / "golden" / "ratio.db", path)
    else:
        trisect.create(path, MODEL).close()
    with trisect.connect(path) as engine:
        rule = engine.append(REVIEWER | {"reviewer": "new", "by": NAME}).position
        receipt = engine.append(opened("Anna") | {"by": NAME, "note": "true"})
    return rule, receipt.position, receipt.head


def digest_at(path, position):
    """By the recipe in the manual."""
    ((salt, body),) = sql(path, "SELECT salt, body FROM events WHERE position = ?", position)
    if len(salt) == 28:
        spelled = json.dumps(NAME, ensure_ascii=False)[1:-1]
        body = body.replace(spelled, "erased-" + sha256(salt[16:] + spelled.encode()).hexdigest()[:24])
        salt = salt[:16] + b"\xff" * 15
    return sha256(salt + body.encode()).digest()


def forge(path, position, changes, erasure):
    """Rewrite an event, keep its digest, and append an `erased` event with the fields that `erasure` makes."""
    digest = digest_at(path, position)
    ((body,),) = sql(path, "SELECT body FROM events WHERE position = ?", position)
    body = json.dumps(json.loads(body) | changes)
    tamper(path)
    sql(path, "UPDATE events SET body = ?, salt = ? WHERE position = ?", body, digest, position)
    ((last, now, head),) = sql(path, "SELECT position, recorded, hash FROM events ORDER BY position DESC LIMIT 1")
    forged = json.dumps({"rows": [position], **erasure(sha256(body.encode()).hexdigest())})
    link = sha256(head + sha256(bytes(16) + forged.encode()).digest() + f"{last + 1},{now},{now},,erased".encode())
    row = (last + 1, now, now, forged, bytes(16), link.digest())
    sql(path, "INSERT INTO events VALUES (?, ?, ?, NULL, 'erased', ?, ?, ?)", *row)


def of_a_name(voucher):
    return {"vouchers": [voucher]}


def verified(path, head):
    with trisect.connect(path, read_only=True) as engine:
        return engine.verify(head, events_only=True)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "log.db"


@pytest.mark.parametrize("format", [1, 2])
def test_no_erasure_can_vouch_for_a_changed_rule(path, format):
    rule, _, head = filled(path, format)
    forge(path, rule, {"by": TOKEN, "thresholds": {"alpha": "0.9", "beta": "0.1"}}, of_a_name)
    assert f"event {rule} is not as the erasure" in verified(path, head).problem


def test_erasing_a_sealed_name_cannot_vouch_for_a_changed_case(path):
    _, case, head = filled(path, format=2)
    forge(path, case, {"by": TOKEN, "note": "false"}, of_a_name)
    assert f"event {case} lost more than its handler's name" in verified(path, head).problem


def test_what_cannot_be_proved_in_an_old_log_is_named(path, run):
    _, case, head = filled(path, format=1)
    before = verified(path, head).unproved
    forge(path, case, {"by": TOKEN, "note": "false"}, of_a_name)
    assert verified(path, head).unproved == (*before, case)
    assert f", {case}.\n" in run("verify", path, "--events-only").stdout


def test_a_case_cannot_be_rewritten_and_keep_its_id(path):
    _, case, head = filled(path, format=2)
    forge(path, case, {"outcome": "t"}, lambda voucher: {"case": "Anna", "voucher": voucher, "keeps_evidence": True})
    assert not verified(path, head).ok


@pytest.mark.parametrize("salt", ["salt", "substr(salt, 1, 16)"])
def test_a_sealed_name_cannot_go_without_an_erasure(path, salt):
    _, _, head = filled(path, format=2)
    with trisect.connect(path) as engine:
        end = engine.verify().position
        engine.erase(handlers=[NAME])
    tamper(path, f"DELETE FROM events WHERE position > {end}", f"UPDATE events SET salt = {salt}")
    assert not verified(path, head).ok


def test_a_sealed_name_cannot_be_changed(path):
    _, _, head = filled(path, format=2)
    tamper(path, "UPDATE events SET body = replace(body, 'Ann ', 'Ben ')")
    assert not verified(path, head).ok


def test_erasing_sealed_names_leaves_everything_proved(new_location):
    location = new_location()
    with trisect.create(location, MODEL) as engine:
        events = [
            REVIEWER,
            {"type": "configured", "use": ["size"]},
            opened("A", "t"),
            opened("B"),
            {"type": "fitted"},
        ]
        head = engine.append(*(event | {"by": NAME} for event in events)).head
        before = table(engine)
        assert engine.erase(handlers=[NAME], by="Ben").handler_events == 5
        assert engine.erase(handlers=["Ben"]).handler_events == 1
        verification = engine.verify(head)
        assert (verification.ok, verification.unproved, table(engine)) == (True, (), before)
        engine.erase("A")
        verification = engine.verify(head)
        assert (verification.ok, verification.unproved) == (True, (4,))


def test_an_old_log_keeps_its_format_and_the_name_in_its_rules(path, run):
    rule, _, head = filled(path, format=1)
    assert sql(path, "SELECT max(length(salt)) FROM events WHERE position >= ?", rule) == [(16,)]
    with trisect.connect(path) as engine:
        erasure = engine.erase(handlers=[NAME])
        assert (erasure.handler_events, erasure.mentions) == (1, (rule,))
        assert engine.verify(head).ok
    assert "cannot be erased" in run("erase", path, "--handler", NAME, "--yes").stdout
