"""What is particular to a log in a SQLite file."""

import os
import re
import shutil
import sqlite3
import stat
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import MODEL, REVIEWER, ROOT, opened, sql, table, tamper

import trisect


@pytest.fixture
def path(tmp_path):
    """A log of five events: the model, a reviewer, the member A, and the pending B and C."""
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
    assert result.ok is False
    assert result.position == 2
    assert result.problem.startswith("event 3 ")


def test_verify_sees_an_event_slipped_in_before_the_first(path):
    insert = "INSERT INTO events SELECT 0, recorded, at, cause, type, body, salt, hash FROM events WHERE position = 3"
    tamper(path, insert)
    assert not verified(path).ok


def test_only_an_earlier_head_shows_a_tail_that_was_cut_with_care(path, run):
    """Once the projections have been rebuilt, nothing in the file tells of the lost event."""
    head = verified(path).head
    assert verified(path, head.upper()).ok
    tamper(path, "DELETE FROM events WHERE position = 5")
    assert "cut short" in verified(path).problem
    run("verify", path, "--rebuild", "--head", head, status=1)
    run("verify", path, "--rebuild")
    assert verified(path).ok
    assert verified(path, head).ok is False
    with trisect.connect(path) as engine:
        assert [verdict.case for verdict in engine.cases()] == ["A", "B"]


def test_verify_names_the_first_of_two_events_that_were_swapped(path):
    tamper(
        path,
        "UPDATE events SET position = 0 WHERE position = 3",
        "UPDATE events SET position = 3 WHERE position = 4",
        "UPDATE events SET position = 4 WHERE position = 0",
    )
    assert verified(path).problem.startswith("event 3 ")


@pytest.mark.parametrize(
    "change",
    [
        "UPDATE block_counts SET members = '[0]'",
        "UPDATE stays SET block = 2",
        "UPDATE cases SET id = 'Z' WHERE id = 'A'",
        "UPDATE settings SET body = replace(body, '0.6', '0.7')",
        "UPDATE blocks SET key = replace(key, 'red', 'rod')",
        "UPDATE fits SET evidence = 5",
        "DELETE FROM value_counts",
        "INSERT INTO keys VALUES ('k', 3)",
        "INSERT INTO actions VALUES (1, 3, 't', 'accept', 'accept')",
        "UPDATE progress SET state = json_set(state, '$.unfitted', 7)",
        "CREATE TRIGGER sly AFTER INSERT ON stays BEGIN DELETE FROM actions; END",
    ],
)
def test_verify_sees_edited_projections_and_can_rebuild_them(path, run, change):
    before = run("cases", path).stdout
    sql(path, change)
    assert "differ from a replay" in run("verify", path, status=1).stdout
    run("verify", path, "--events-only")
    run("verify", path, "--rebuild")
    assert run("cases", path).stdout == before


def test_a_broken_chain_is_not_replayed(path):
    tamper(path, "UPDATE events SET body = replace(body, 'red', 'blue') WHERE position = 3")
    with trisect.connect(path) as engine, pytest.raises(trisect.LogError, match="event 3 does not match"):
        engine.rebuild()


@pytest.mark.parametrize("read_only", [False, True])
@pytest.mark.parametrize("damage", ["UPDATE progress SET version = 0", "DROP TABLE stays", "DELETE FROM progress"])
def test_unfit_projections_are_rebuilt_not_trusted(path, damage, read_only):
    with trisect.connect(path) as engine:
        expected = table(engine)
    sql(path, "UPDATE block_counts SET members = '[0]'")  # This would show if they were trusted.
    sql(path, damage)
    before = path.read_bytes()
    with trisect.connect(path, read_only=read_only) as engine:
        assert table(engine) == expected
        if read_only:
            assert path.read_bytes() == before
        with trisect.connect(path) as other:
            other.append(opened("D", colour="red"))
        assert engine.decide("D").decision == "accept"


@pytest.mark.parametrize("content", [b"", b"id,outcome\n" * 100, None])
def test_another_file_is_refused_untouched(tmp_path, content):
    path = tmp_path / "other.db"
    if content is None:  # Some other program's database.
        sql(path, "CREATE TABLE events (position)")
    else:
        path.write_bytes(content)
    before = path.read_bytes()
    with pytest.raises(trisect.LogError, match=r"other\.db is not a Trisect log"):
        trisect.connect(path)
    with pytest.raises(trisect.LogError, match="already exists"):
        trisect.create(path, MODEL)
    assert path.read_bytes() == before
    assert os.listdir(tmp_path) == ["other.db"]


@pytest.mark.parametrize(
    "change", ["PRAGMA user_version = 4", "UPDATE events SET body = json_set(body, '$.format', 4) WHERE position = 1"]
)
def test_a_newer_format_is_refused(path, change):
    tamper(path, change)
    with pytest.raises(trisect.LogError, match=r"format 4, newer than .* Upgrade"):
        trisect.connect(path)


def test_connect_never_creates(path):
    with pytest.raises(trisect.LogError, match=r'no such log. Did you mean "log.db"'):
        trisect.connect(path.with_name("logs.db"))
    assert os.listdir(path.parent) == ["log.db"]


def test_a_file_cut_short_is_explained(path):
    path.write_bytes(path.read_bytes()[:6000])
    with pytest.raises(trisect.LogError, match="Restore"), trisect.connect(path) as engine:
        engine.regions()


@pytest.mark.parametrize("share_left", [0.002, 0.1, 0.5, 0.95])
def test_verify_on_a_file_cut_short_gives_a_way_out(path, run, share_left):
    content = path.read_bytes()
    path.write_bytes(content[: int(len(content) * share_left)])
    said = run("verify", path, status=2).output
    assert "cut short. Restore the log from a copy" in said
    assert "verify" not in said.replace(str(path), "")


def test_a_sqlite_that_is_too_old_is_named_and_the_log_is_not_blamed(path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version", "3.22.0")
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 22, 0))
    with pytest.raises(trisect.LogError, match=r"^this Python has SQLite 3\.22\.0, and Trisect needs 3\.26 or later"):
        trisect.connect(path)


def test_no_query_uses_the_commonest_sql_that_the_oldest_sqlite_lacks():
    newer = re.compile(r"\biif\(|\bunixepoch\(|RETURNING|MATERIALIZED|NULLS (FIRST|LAST)|FILTER \(|->>|sqlite_schema")
    sources = [file for folder in ("engine", "events", "projections") for file in (ROOT / folder).rglob("*.py")]
    assert [file.name for file in sources if newer.search(file.read_text())] == ["postgres.py"]


def test_read_only_and_closed_engines_refuse(path):
    with trisect.connect(path, read_only=True) as engine, pytest.raises(trisect.LogError, match="read-only"):
        engine.append(opened("D"))
    with pytest.raises(trisect.LogError, match="closed"):
        engine.decide("A")


def test_an_acknowledged_event_survives_a_sudden_end(path):
    script = """import os, sys, trisect
trisect.connect(sys.argv[1]).append(dict(type='opened', case='D'))
os._exit(0)"""
    subprocess.run([sys.executable, "-c", script, path], check=True)
    with trisect.connect(path) as engine:
        assert engine.decide("D").outcome == "pending"
        assert engine.verify().ok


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


def test_a_reader_who_may_not_write_leaves_no_file_and_sees_later_events(path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(os, "access", lambda *_: False)
        auditor = trisect.connect(path, read_only=True)
        assert auditor.position == 5
        assert os.listdir(path.parent) == ["log.db"]
    with auditor, trisect.connect(path) as owner:
        owner.append(opened("D"))
        assert auditor.position == 6


@pytest.mark.slow
@pytest.mark.skipif(os.geteuid() != 0, reason="only root can become another user")
def test_a_closed_log_opens_from_a_read_only_folder(path):
    """The library loads before the user changes, so that it need not be readable by all."""
    script = """import os, sys, trisect
trisect.replay('suspects')
os.setuid(65534)
with trisect.connect(sys.argv[1], read_only=True) as engine:
    print(engine.decide("B").decision, engine.verify().ok, engine.what_if(without=3).decide("B").decision)"""
    with tempfile.TemporaryDirectory() as folder:
        copy = shutil.copy(path, folder)
        os.chmod(copy, 0o444)
        os.chmod(folder, 0o555)
        shown = subprocess.run([sys.executable, "-c", script, copy], capture_output=True, text=True)
        assert shown.stdout == "accept True defer\n", shown.stderr
        assert os.listdir(folder) == ["log.db"]


def test_queries_change_nothing(path, run):
    before = path.read_bytes()
    for query in (
        "regions",
        "cases",
        "explain A",
        "history A",
        "diff 1",
        "what-if --without 3",
        "lineage",
        "reducts",
        "verify",
        "export",
    ):
        command, *arguments = query.split()
        run(command, path, *arguments)
    assert path.read_bytes() == before


def test_a_kept_exception_does_not_keep_an_engine_in_the_past(path, monkeypatch):
    """A traceback keeps the frames of the interrupted query alive, as it does in a notebook."""

    def interrupted(*_):
        raise KeyboardInterrupt

    with trisect.connect(path) as engine, trisect.connect(path) as other:
        with monkeypatch.context() as patch:
            patch.setattr("trisect.engine.write.resubmission._submit", interrupted)
            with pytest.raises(KeyboardInterrupt) as kept:
                engine.what_if(without=2)
        other.append(opened("D"))
        assert engine.position == 6
        assert kept.type is KeyboardInterrupt
