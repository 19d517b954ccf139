import hashlib
import os
import sqlite3
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import MODEL, REVIEWER, opened, sql, table, tamper

import trisect


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "log.db"
    with trisect.create(path, MODEL) as engine:
        engine.append(REVIEWER, opened("A", "t", colour="red"), opened("B", colour="red"), opened("C"))
    return path


def verified(path, head=None):
    with trisect.connect(path, read_only=True) as engine:
        return engine.verify(head)


def test_a_closed_log_is_one_private_file(path):
    with trisect.connect(path, read_only=True) as engine:
        engine.regions()
    assert os.listdir(path.parent) == ["log.db"]
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


def test_the_documented_recipe_gives_the_head(path):
    previous = bytes(32)
    for *header, body, salt, stored in sql(path, "SELECT * FROM events ORDER BY position"):
        line = ",".join("" if part is None else str(part) for part in header)
        previous = hashlib.sha256(previous + hashlib.sha256(salt + body.encode()).digest() + line.encode()).digest()
        assert previous == stored
    assert verified(path) == trisect.Verification(True, 5, previous.hex(), None)


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE events SET body = '{}' WHERE position = 3",
        "DELETE FROM events WHERE position = 5",
        "INSERT OR REPLACE INTO events SELECT * FROM events WHERE position = 3",
        "INSERT INTO events SELECT 7, recorded, at, cause, type, body, salt, hash FROM events WHERE position = 3",
    ],
)
def test_sql_cannot_change_events_by_accident(path, statement):
    with pytest.raises(sqlite3.IntegrityError, match="append-only"):
        sql(path, statement)


@pytest.mark.parametrize(
    "change",
    [
        "UPDATE events SET body = replace(body, 'red', 'blue')",
        "UPDATE events SET body = x'ff'",
        "UPDATE events SET body = CAST(x'ff' AS TEXT)",
        "UPDATE events SET at = at + 1",
        "UPDATE events SET at = NULL",
        "UPDATE events SET recorded = 0",
        "UPDATE events SET cause = 1",
        "UPDATE events SET type = 'revised'",
        "UPDATE events SET salt = 'text'",
        "UPDATE events SET hash = zeroblob(32)",
        "UPDATE events SET position = 9",
        "DELETE FROM events",
    ],
)
def test_verify_names_the_first_bad_event(path, change):
    tamper(path, f"{change} WHERE position = 3")
    result = verified(path)
    assert (result.ok, result.position) == (False, 2)
    assert result.problem.startswith("event 3 ")


def test_verify_sees_an_event_slipped_in_before_the_first(path):
    tamper(
        path, "INSERT INTO events SELECT 0, recorded, at, cause, type, body, salt, hash FROM events WHERE position = 3"
    )
    assert not verified(path).ok


def test_only_an_earlier_head_shows_a_cut_tail(path):
    head = verified(path).head
    assert verified(path, head.upper()).ok
    tamper(path, "DELETE FROM events WHERE position = 5")
    assert verified(path).ok
    assert not verified(path, head).ok
    with trisect.connect(path) as engine:
        assert [verdict.case for verdict in engine.cases()] == ["A", "B"]


def test_a_broken_chain_is_not_replayed(path):
    tamper(path, "UPDATE events SET body = replace(body, 'red', 'blue') WHERE position = 3")
    with trisect.connect(path) as engine, pytest.raises(trisect.LogError, match="event 3 does not match"):
        engine.rebuild()


@pytest.mark.parametrize("read_only", [False, True])
@pytest.mark.parametrize("damage", ["UPDATE progress SET version = 0", "DROP TABLE stays", "DELETE FROM progress"])
def test_unfit_projections_are_rebuilt_not_trusted(path, damage, read_only):
    with trisect.connect(path) as engine:
        expected = table(engine)
    sql(path, "UPDATE block_counts SET members = '[0]'")
    sql(path, damage)
    before = path.read_bytes()
    with trisect.connect(path, read_only=read_only) as engine:
        assert table(engine) == expected
        assert not read_only or path.read_bytes() == before
        with trisect.connect(path) as other:
            other.append(opened("D", colour="red"))
        assert engine.decide("D").decision == "accept"


@pytest.mark.parametrize("content", [b"", b"id,outcome\n" * 100, None])
def test_another_file_is_refused_untouched(tmp_path, content):
    path = tmp_path / "other.db"
    sql(path, "CREATE TABLE events (position)") if content is None else path.write_bytes(content)
    before = path.read_bytes()
    with pytest.raises(trisect.LogError, match=r"other\.db is not a Trisect log"):
        trisect.connect(path)
    with pytest.raises(trisect.LogError, match="already exists"):
        trisect.create(path, MODEL)
    assert (path.read_bytes(), os.listdir(tmp_path)) == (before, ["other.db"])


@pytest.mark.parametrize(
    "change", ["PRAGMA user_version = 2", "UPDATE events SET body = json_set(body, '$.format', 2) WHERE position = 1"]
)
def test_a_newer_format_is_refused(path, change):
    tamper(path, change)
    with pytest.raises(trisect.LogError, match=r"format 2, newer than .* Upgrade"):
        trisect.connect(path)


def test_connect_never_creates(path):
    with pytest.raises(trisect.LogError, match=r'no such log. Did you mean "log.db"'):
        trisect.connect(path.with_name("logs.db"))
    assert os.listdir(path.parent) == ["log.db"]


def test_a_file_cut_short_is_explained(path):
    path.write_bytes(path.read_bytes()[:6000])
    with pytest.raises(trisect.LogError, match="Restore"), trisect.connect(path) as engine:
        engine.regions()


def test_read_only_and_closed_engines_refuse(path):
    with trisect.connect(path, read_only=True) as engine, pytest.raises(trisect.LogError, match="read-only"):
        engine.append(opened("D"))
    with pytest.raises(trisect.LogError, match="closed"):
        engine.decide("A")


def test_an_acknowledged_event_survives_a_sudden_end(path):
    script = "import os, sys, trisect; trisect.connect(sys.argv[1]).append(dict(type='opened', case='D')); os._exit(0)"
    subprocess.run([sys.executable, "-c", script, path], check=True)
    with trisect.connect(path) as engine:
        assert (engine.decide("D").outcome, engine.verify().ok) == ("pending", True)


@pytest.mark.parametrize("shared", [False, True])
def test_of_writers_expecting_one_position_exactly_one_wins(path, shared):
    engines = [trisect.connect(path)] * 6 if shared else [trisect.connect(path) for _ in range(6)]

    def attempt(number):
        try:
            return engines[number].append(opened(f"N{number}"), expected_position=5).position
        except trisect.Conflict as error:
            return "position 6, not 5" in str(error)

    with ThreadPoolExecutor(6) as pool:
        assert sorted(pool.map(attempt, range(6))) == [True] * 5 + [6]
    for engine in engines:
        engine.close()


def test_of_creators_exactly_one_wins(tmp_path):
    def attempt(_):
        try:
            trisect.create(tmp_path / "log.db", MODEL).close()
        except trisect.LogError:
            return False
        return True

    with ThreadPoolExecutor(4) as pool:
        assert sum(pool.map(attempt, range(4))) == 1
    assert verified(tmp_path / "log.db").position == 1


def test_processes_append_together_and_a_long_lived_engine_sees_it(path):
    script = """import sys, trisect
with trisect.connect(sys.argv[1]) as engine:
    for n in range(25):
        engine.append(dict(type="opened", case=f"{sys.argv[2]}{n}", values=dict(colour="red"), outcome="outside"))"""
    with trisect.connect(path) as engine:
        engine.append(opened("D"))
        writers = [subprocess.Popen([sys.executable, "-c", script, path, name]) for name in "xyz"]
        assert [writer.wait() for writer in writers] == [0, 0, 0]
        assert engine.decide("B").evidence_count == 76
        engine.append(opened("E", "t", colour="red"))
        assert (engine.decide("B").member_count, engine.verify().position) == (2, 82)


def test_a_reader_who_may_not_write_leaves_no_file_and_sees_later_events(path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(os, "access", lambda *_: False)
        auditor = trisect.connect(path, read_only=True)
        assert (auditor.position, os.listdir(path.parent)) == (5, ["log.db"])
    with auditor, trisect.connect(path) as owner:
        owner.append(opened("D"))
        assert auditor.position == 6
