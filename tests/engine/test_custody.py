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
from stories import accepted, seeds, step_ends, story, told
from support import MODEL, NASTY, REVIEWER, given, opened, sql, table, tamper

import trisect


def traces(folder):
    """Every file's bytes, read by another process: closing a file here would drop this one's locks on it."""
    return subprocess.run(["cat", *folder.iterdir()], capture_output=True, check=True).stdout.decode("latin-1")


def past(engine, ends, but):
    """The verdicts at each of these positions, without those on the cases in `but`."""
    verdicts = []
    for end in ends:
        rows = engine.as_of(end).cases()
        verdicts.append([row for row in rows if row.case not in but])
    return verdicts


@pytest.mark.parametrize("seed", seeds(20))
@pytest.mark.slow
def test_erasing_leaves_no_trace_and_every_other_past_as_it_was(seed, tmp_path):
    path = tmp_path / "log.db"
    export = tmp_path / "export.jsonl"
    idle = {"type": "clock_advanced", "at": "2019-01-01", "tag": "idle"}
    engine, _, receipts = told(seed, path, [idle], cases=8)
    with engine, trisect.connect(path) as other:
        ends = step_ends(receipts)[::3]
        heads = [receipt.head for _, receipt in receipts[::25]]
        everyone = sorted({event["case"] for event, _ in receipts if "case" in event})
        first = seed % 3
        people = everyone[first : first + 2]
        before = past(other, ends, but=people)

        tokens = []
        for person in people:
            # A story puts this mark in the person's id, keys, notes, clerk and secret.
            mark = person.removeprefix("person")
            assert mark in traces(tmp_path)
            tokens.append(engine.erase(person).token)
            engine.export(export)
            assert mark not in traces(tmp_path)

        assert past(other, ends, but=tokens) == before
        # Doing without the idle event replays the whole log, erased events included.
        assert table(other.what_if(without="idle")) == table(other)
        listed = {row.case for row in other.cases()}
        assert listed.isdisjoint([*people, *tokens])
        for head in heads:
            assert other.verify(head).ok

        with trisect.restore(":memory:", export) as restored:
            assert past(restored, ends, but=tokens) == before
            assert restored.verify() == engine.verify()

        # The log goes on working.
        _, later_events = story(seed + 100, length=20)
        for event in later_events:
            accepted(other, event | {"key": None, "at": "2021-01-01"})
        assert engine.verify().ok
        fit = engine.append({"type": "fitted"})
        assert engine.what_if(without=fit.position).position > 1


def test_what_remains_of_a_case():
    """Only what the counts need: the outcomes, and for each attribute in use a value in the same block."""
    engine = given(REVIEWER, attributes=MODEL["attributes"] | {"name": {}}, use=["colour", "size"])
    engine.append(
        opened("A", colour=" RED", size=17.5, name="Someone") | {"note": "n", "by": "b", "key": "k", "tag": "g"},
        {"type": "migrated_in", "case": "A", "via": "v", "values": {"size": 3, "name": "Else"}},
        {"type": "acted", "case": "A", "decision": "reject", "note": "n"},
        {"type": "withdrawn", "case": "A"},
        opened("B", colour="Red") | {"note": "a twin of A"},
    )
    erasure = engine.erase("A", by="office")
    remains = [
        entry.event.model_dump(exclude_unset=True, exclude={"at", "case", "type", "voucher", "digests"})
        for entry in engine.events(erasure.token)
    ]
    assert remains == [
        {"values": {"colour": "red", "size": 10}, "outcome": "pending"},
        {"values": {"size": 9}, "target": "t"},
        {},
        {},
        {"by": "office", "rows": (3, 4, 5, 6)},
    ]
    assert erasure.events == 4
    assert erasure.mentions == (7,)
    assert engine.verify().erasures == 1
    assert engine.what_if(without=2).regions().cases == 1

    with pytest.raises(trisect.InvalidInput, match="was erased"):
        engine.erase(erasure.token)
    with pytest.raises(trisect.InvalidInput, match="was erased"):
        engine.append(opened(erasure.token))
    with pytest.raises(trisect.InvalidInput, match="only the engine"):
        engine.append({"type": "erased", "case": "B", "rows": [7], "voucher": "0"})


@pytest.fixture
def path(tmp_path):
    """A log of five events: the model, a reviewer, Anna, a case B with awkward values, and a fit."""
    awkward = opened("B", colour=NASTY + "\x9b\u2028\\u2028", size=1e-7)
    with trisect.create(tmp_path / "log.db", MODEL) as engine:
        engine.append(REVIEWER, opened("Anna", "t", colour="red"), awkward)
        engine.append({"type": "fitted"})
    return tmp_path / "log.db"


def test_erase_asks_first(path, run):
    for answer in ("n\n", ""):
        assert "Nothing was erased" in run("erase", path, "Anna", input=answer, status=2).stderr
    assert "Anna" not in run("erase", path, "Anne", status=2).stderr
    run("explain", path, "Anna")
    run("erase", path, "Anna", input="y\n")
    run("erase", path, "B", "--yes")
    assert "with 2 erasures" in run("verify", path).stdout


def test_an_erasure_that_was_cut_short_is_finished_on_opening(path, monkeypatch):
    def cut_short():
        engine = trisect.connect(path)
        monkeypatch.setattr("trisect.events.log.sqlite.SqliteLog.scrub", lambda *_: os._exit(0))
        engine.erase("Anna")

    child = multiprocessing.get_context("fork").Process(target=cut_short)
    child.start()
    child.join()
    assert "Anna" in traces(path.parent)
    with trisect.connect(path):
        assert "Anna" not in traces(path.parent)


@pytest.mark.parametrize(
    ("change", "position"),
    [
        ("UPDATE events SET body = replace(body, '\"t\"', '\"outside\"') WHERE position = 3", 3),
        ("UPDATE events SET body = replace(body, '3', '4') WHERE position = 6", 6),
        ("DELETE FROM events WHERE position = 6", 3),
    ],
)
def test_what_an_erasure_left_cannot_be_edited(path, change, position):
    with trisect.connect(path) as engine:
        engine.erase("Anna")
    tamper(path, change)
    with trisect.connect(path) as engine:
        assert engine.verify().position == position - 1
        named_event = engine.verify().problem.split()[1]
        assert named_event == str(position)


def test_an_edit_cannot_pass_for_an_erasure(path):
    """An erased row keeps its digest in place of its salt. A forger who does the same is still caught."""
    ((salt, body),) = sql(path, "SELECT salt, body FROM events WHERE position = 3")
    digest = hashlib.sha256(salt + body.encode()).hexdigest()
    tamper(path, f"UPDATE events SET salt = x'{digest}', body = replace(body, 'red', 'blue') WHERE position = 3")
    with trisect.connect(path) as engine:
        assert engine.verify().problem.startswith("event 3 was rewritten")


def test_an_export_is_flat_events_and_survives_being_moved_about(path, run):
    text = run("export", path).stdout
    events = [json.loads(line) for line in text.splitlines()]
    assert [event.get("case") for event in events] == [None, None, "Anna", "B", None]
    assert set(text).isdisjoint("\x1b\x9b\u2028")

    run("export", path, "-o", "e.jsonl")
    assert stat.S_IMODE(os.stat("e.jsonl").st_mode) == 0o600

    windows_text = ("\ufeff" + text + "\n").replace("\n", "\r\n")
    Path("windows.gz").write_bytes(gzip.compress(windows_text.encode()))
    head = events[-1]["hash"]
    sources = [("e.jsonl", None), ("windows.gz", None), ("-", text)]
    for number, (file, piped) in enumerate(sources):
        restored = f"{number}.db"
        assert head in run("restore", restored, file, input=piped).stdout
        assert sql(restored, "SELECT * FROM events") == sql(path, "SELECT * FROM events")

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
        (lambda lines: [line.replace('"format":2', '"format":99') for line in lines], "Upgrade"),
    ],
)
def test_a_damaged_export_is_refused(path, run, damage, message):
    lines = run("export", path).stdout.splitlines(keepends=True)
    Path("e.jsonl").write_text("".join(damage(lines)))
    assert message in run("restore", "new.db", "e.jsonl", status=2).stderr
    assert sorted(os.listdir()) == ["e.jsonl", "log.db"]


def test_a_broken_log_gives_no_export(path, run):
    tamper(path, "UPDATE events SET at = 5 WHERE position = 4")
    assert "event 4" in run("export", path, "-o", "e.jsonl", status=2).stderr
    assert os.listdir() == ["log.db"]


@pytest.mark.filterwarnings("ignore:.*use of fork")
def test_a_fork_in_the_middle_of_a_read_says_why_it_cannot_work(path):
    reading = threading.Event()
    forked = threading.Event()

    def pause_after_one_line(lines):
        next(lines)
        reading.set()
        forked.wait()

    def read():
        engine.export(SimpleNamespace(writelines=pause_after_one_line))

    def use_the_log_in_the_child():
        with pytest.raises(trisect.LogError, match="forked"):
            engine.regions()
        with pytest.raises(trisect.LogError, match="forked"):
            trisect.connect(path)

    with trisect.connect(path) as engine:
        reader = threading.Thread(target=read)
        reader.start()
        reading.wait()
        child = multiprocessing.get_context("fork").Process(target=use_the_log_in_the_child)
        child.start()
        forked.set()
        child.join()
        reader.join()
        assert child.exitcode == 0
        assert engine.append(opened("C")).position == 6
