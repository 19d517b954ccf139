"""Erasing, exporting and restoring."""

import gzip
import hashlib
import json
import multiprocessing
import os
import stat
import subprocess
import threading
from pathlib import Path
from types import SimpleNamespace

import pytest
from stories import accepted, step_ends, story, told
from support import MODEL, NASTY, REVIEWER, given, opened, sql, table, tamper

import trisect


def traces(folder):
    """Every file's bytes, read by another process: closing a file here would drop this one's locks on it."""
    return subprocess.run(["cat", *folder.iterdir()], capture_output=True, check=True).stdout.decode("latin-1")


def past(engine, ends, but):
    return [[row for row in engine.as_of(end).cases() if row.case not in but] for end in ends]


@pytest.mark.parametrize("seed", range(20))
def test_erasing_leaves_no_trace_and_every_other_past_as_it_was(seed, tmp_path):
    idle = {"type": "clock_advanced", "at": "2019-01-01", "tag": "idle"}
    engine, _, receipts = told(seed, tmp_path / "log.db", [idle], cases=8)
    with engine, trisect.connect(tmp_path / "log.db") as other:
        ends, heads = step_ends(receipts)[::3], [receipt.head for _, receipt in receipts[::25]]
        people = sorted({event["case"] for event, _ in receipts if "case" in event})[seed % 3 :][:2]
        before, tokens = past(other, ends, people), []
        for person in people:
            assert person.removeprefix("person") in traces(tmp_path)
            tokens.append(engine.erase(person).token)
            engine.export(tmp_path / "export.jsonl")
            assert person.removeprefix("person") not in traces(tmp_path)
        assert past(other, ends, tokens) == before
        assert table(other.what_if(without="idle")) == table(other)
        assert not {row.case for row in other.cases()} & {*people, *tokens}
        assert all(other.verify(head).ok for head in heads)
        with trisect.restore(":memory:", tmp_path / "export.jsonl") as restored:
            assert (past(restored, ends, tokens), restored.verify()) == (before, engine.verify())
        for event in story(seed + 100, length=20)[1]:
            accepted(other, event | {"key": None, "at": "2021-01-01"})
        assert engine.verify().ok
        assert engine.what_if(without=engine.append({"type": "fitted"}).position).position > 1


def test_what_remains_of_a_case():
    engine = given(REVIEWER, attributes=MODEL["attributes"] | {"name": {}}, use=["colour", "size"])
    engine.append(
        opened("A", colour=" RED", size=17.5, name="Someone") | {"note": "n", "by": "b", "key": "k", "tag": "g"},
        {"type": "migrated_in", "case": "A", "via": "v", "values": {"size": 3, "name": "Else"}},
        {"type": "acted", "case": "A", "decision": "reject", "note": "n"},
        {"type": "withdrawn", "case": "A"},
        opened("B") | {"note": "a twin of A"},
    )
    done = engine.erase("A", by="office")
    assert [
        each.event.model_dump(exclude_unset=True, exclude={"at", "case", "type", "voucher"})
        for each in engine.events(done.token)
    ] == [
        {"values": {"colour": "red", "size": 10}, "outcome": "pending"},
        {"values": {"size": 9}, "target": "t"},
        {},
        {},
        {"by": "office", "rows": (3, 4, 5, 6)},
    ]
    assert (done.events, done.mentions, engine.verify().erasures) == (4, (7,), 1)
    assert engine.what_if(without=2).regions().cases == 1
    for attempt in (lambda: engine.erase(done.token), lambda: engine.append(opened(done.token))):
        with pytest.raises(trisect.InvalidInput, match="was erased"):
            attempt()
    with pytest.raises(trisect.InvalidInput, match="only the engine"):
        engine.append({"type": "erased", "case": "B", "rows": [7], "voucher": "0"})


@pytest.fixture
def path(tmp_path):
    with trisect.create(tmp_path / "log.db", MODEL) as engine:
        engine.append(
            REVIEWER, opened("Anna", "t", colour="red"), opened("B", colour=NASTY + "\x9b\u2028\\u2028", size=1e-7)
        )
        engine.append({"type": "fitted"})
    return tmp_path / "log.db"


def test_erase_asks_first(path, run):
    for answer in ("n\n", ""):
        assert "Nothing was erased" in run("erase", path, "Anna", input=answer, status=2).stderr
    assert "Did you mean" in run("erase", path, "Anne", status=2).stderr
    run("explain", path, "Anna")
    run("erase", path, "Anna", input="y\n")
    run("erase", path, "B", "--yes")
    assert "with 2 erasures" in run("verify", path).stdout


def test_an_erasure_that_was_cut_short_is_finished_on_opening(path, monkeypatch):
    def cut_short():
        engine = trisect.connect(path)
        monkeypatch.setattr("trisect.events.log.sqlite.SqliteLog.scrub", lambda *_: os._exit(0))
        engine.erase("Anna")

    (child := multiprocessing.get_context("fork").Process(target=cut_short)).start()
    child.join()
    assert "Anna" in traces(path.parent)
    with trisect.connect(path):
        assert "Anna" not in traces(path.parent)


@pytest.mark.parametrize(
    ("change", "position"),
    [
        ("UPDATE events SET body = replace(body, 'red', 'blue') WHERE position = 3", 3),
        ("UPDATE events SET body = replace(body, '3', '4') WHERE position = 6", 6),
        ("DELETE FROM events WHERE position = 6", 3),
    ],
)
def test_what_an_erasure_left_cannot_be_edited(path, change, position):
    with trisect.connect(path) as engine:
        engine.erase("Anna")
    tamper(path, change)
    with trisect.connect(path) as engine:
        assert (engine.verify().position, engine.verify().problem.split()[1]) == (position - 1, str(position))


def test_an_edit_cannot_pass_for_an_erasure(path):
    ((salt, body),) = sql(path, "SELECT salt, body FROM events WHERE position = 3")
    digest = hashlib.sha256(salt + body.encode()).hexdigest()
    tamper(path, f"UPDATE events SET salt = x'{digest}', body = replace(body, 'red', 'blue') WHERE position = 3")
    with trisect.connect(path) as engine:
        assert engine.verify().problem.startswith("event 3 was rewritten")


def test_an_export_is_flat_events_and_survives_being_moved_about(path, run):
    text = run("export", path).stdout
    assert [json.loads(line).get("case") for line in text.splitlines()] == [None, None, "Anna", "B", None]
    assert not set(text) & set("\x1b\x9b\u2028")
    run("export", path, "-o", "e.jsonl")
    assert stat.S_IMODE(os.stat("e.jsonl").st_mode) == 0o600
    Path("windows.gz").write_bytes(gzip.compress(("\ufeff" + text + "\n").replace("\n", "\r\n").encode()))
    for number, (file, piped) in enumerate((("e.jsonl", None), ("windows.gz", None), ("-", text))):
        assert json.loads(text.splitlines()[-1])["hash"] in run("restore", f"{number}.db", file, input=piped).stdout
        assert sql(f"{number}.db", "SELECT * FROM events") == sql(path, "SELECT * FROM events")
    assert "never overwritten" in run("restore", path, "e.jsonl", status=2).stderr


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda lines: lines[:-1], "cut short"),
        (lambda lines: [], "cut short"),
        (lambda lines: lines[:2] + lines[3:], "event 3 is missing"),
        (lambda lines: [*lines[:2], lines[3], lines[2], lines[4]], "event 3 is missing"),
        (lambda lines: lines + lines, "line 6: the export has already ended"),
        (lambda lines: [line.replace("Anna", "Anne") for line in lines], "event 3 does not match"),
        (lambda lines: [*lines[:-1], lines[-1][:50]], "line 5: this is not a line of an export"),
        (lambda lines: [line.replace('"format":1', '"format":2') for line in lines], "Upgrade"),
    ],
)
def test_a_damaged_export_is_refused(path, run, damage, message):
    Path("e.jsonl").write_text("".join(damage(run("export", path).stdout.splitlines(True))))
    assert message in run("restore", "new.db", "e.jsonl", status=2).stderr
    assert sorted(os.listdir()) == ["e.jsonl", "log.db"]


def test_a_broken_log_gives_no_export(path, run):
    tamper(path, "UPDATE events SET at = 5 WHERE position = 4")
    assert "event 4" in run("export", path, "-o", "e.jsonl", status=2).stderr
    assert os.listdir() == ["log.db"]


@pytest.mark.filterwarnings("ignore:.*use of fork")
def test_a_fork_in_the_middle_of_a_read_says_why_it_cannot_work(path):
    def child():
        for attempt in (engine.regions, lambda: trisect.connect(path)):
            with pytest.raises(trisect.LogError, match="forked"):
                attempt()

    def read():
        engine.export(SimpleNamespace(writelines=lambda lines: (next(lines), reading.set(), forked.wait())))

    reading, forked = threading.Event(), threading.Event()
    with trisect.connect(path) as engine:
        (reader := threading.Thread(target=read)).start()
        reading.wait()
        (process := multiprocessing.get_context("fork").Process(target=child)).start()
        forked.set()
        process.join()
        reader.join()
        assert (process.exitcode, engine.append(opened("C")).position) == (0, 6)
