"""What every place that holds a log must do. Each test runs on SQLite and on PostgreSQL."""

import io
import multiprocessing
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from stories import story
from support import INPUTS, MODEL, REVIEWER, opened, table

import trisect

FORK = multiprocessing.get_context("fork")
forks = pytest.mark.filterwarnings("ignore:.*use of fork")


@pytest.fixture
def location(new_location):
    with trisect.create(location := new_location(), MODEL) as engine:
        engine.append(REVIEWER, opened("A", "t", colour="red"), opened("B", colour="red"))
    return location


@pytest.fixture
def engine(location):
    with trisect.connect(location) as engine:
        yield engine


@pytest.fixture
def other(location):
    with trisect.connect(location) as engine:
        yield engine


@pytest.mark.parametrize("seed", [1, 4])
def test_two_engines_taking_turns_equal_one_in_memory(new_location, seed):
    (model, events), location = story(seed), new_location()
    alone = trisect.create(":memory:", model)
    with trisect.create(location, model) as one, trisect.connect(location) as two:
        for number, event in enumerate(events):
            receipt, expected = (one, two, two)[number % 3].append(event), alone.append(event)
            assert receipt.changes == expected.changes
        assert one.cases() == two.cases() == alone.cases()
        assert one.verify() == two.verify()
        assert one.verify().ok
    assert trisect.Receipt.steps.func(receipt) == expected.steps


def test_a_log_is_neither_overwritten_nor_made_by_connecting(location, new_location):
    with pytest.raises(trisect.LogError, match="already exists"):
        trisect.create(location, MODEL)
    with pytest.raises(trisect.LogError, match="no such log"):
        trisect.connect(new_location())


def test_a_failed_import_leaves_no_log_and_a_good_one_makes_one(new_location):
    location = new_location()
    with pytest.raises(trisect.InvalidInput):
        trisect.import_table(location, INPUTS / "extra-cell.csv")
    rows = [{"id": "A", "x": 1, "is": "t"}, {"id": "B", "x": 1, "is": ""}]
    trisect.import_table(location, rows, id="id", outcome="is", dry_run=True)
    assert trisect.import_table(location, rows, id="id", outcome="is").opened == 2
    assert trisect.import_table(location, [rows[1] | {"is": "t"}], dry_run=True).migrated_in == 1
    assert trisect.import_table(location, [rows[1] | {"is": "t"}]).migrated_in == 1
    assert trisect.import_table(location, [rows[1] | {"is": "t"}]).appended == 0


def test_a_failed_append_leaves_nothing(engine, other):
    before = table(engine)
    for bad in (opened("A"), opened("D", size=float("nan"))):
        with pytest.raises(trisect.InvalidInput):
            engine.append(opened("C", "outside", colour="red"), bad)
    assert table(engine) == table(other) == before
    assert engine.append(opened("C")).position == 5


def test_keys_hold_across_engines(engine, other):
    event = opened("C") | {"key": "k"}
    engine.append(event)
    assert other.append(event, expected_position=4).skipped == 1
    with pytest.raises(trisect.Conflict, match="differs"):
        other.append(event | {"case": "D"})


def test_read_only_refuses_and_still_follows(location, engine):
    with trisect.connect(location, read_only=True) as auditor:
        with pytest.raises(trisect.LogError, match="read-only"):
            auditor.erase("A")
        engine.append(opened("C"))
        assert auditor.position == 5


@pytest.mark.parametrize("shared", [False, True])
def test_of_writers_expecting_one_position_exactly_one_wins(location, shared):
    engines = [trisect.connect(location)] * 6 if shared else [trisect.connect(location) for _ in range(6)]

    def attempt(number):
        try:
            return engines[number].append(opened(f"N{number}"), expected_position=4).position
        except trisect.Conflict as error:
            return "position 5, not 4" in str(error)

    with ThreadPoolExecutor(6) as pool:
        assert sorted(pool.map(attempt, range(6))) == [True] * 5 + [5]
    for engine in engines:
        engine.close()


def test_of_creators_exactly_one_wins(new_location):
    location = new_location()

    def attempt(_):
        try:
            trisect.create(location, MODEL).close()
        except trisect.LogError as error:
            return "already exists" not in str(error)
        return True

    with ThreadPoolExecutor(4) as pool:
        assert sum(pool.map(attempt, range(4))) == 1


def write_pairs(engine, name):
    """Three threads share the engine, and each batch has a member and a non-member."""

    def write(thread):
        for number in range(8):
            engine.append(
                *(opened(f"{name}.{thread}.{number}{each}", each, colour="blue") for each in ("t", "outside"))
            )

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(write, range(3)))
    engine.close()


@forks
def test_eight_forked_processes_and_their_threads_append_while_a_reader_sees_whole_batches(engine):
    engine.append(opened("C"))
    writers = [FORK.Process(target=write_pairs, args=(engine, name)) for name in range(8)]
    for writer in writers:
        writer.start()
    while any(writer.is_alive() for writer in writers):
        rule = engine.classify({"colour": "blue"})
        assert rule.evidence_count == 2 * rule.member_count
        time.sleep(0.005)
    assert [writer.exitcode for writer in writers] == [0] * 8
    assert (engine.classify({"colour": "blue"}).evidence_count, engine.position) == (384, 389)
    assert engine.verify().ok


def test_a_long_write_stalls_no_reader_and_the_next_writer_follows_it(engine, other):
    """A begins, B tries to commit, a reader polls, A commits: the reader misses nothing."""
    rows = [{"id": f"r{number}", "colour": "red", "size": 1, "is": "t"} for number in range(3)]
    with ThreadPoolExecutor(2) as pool:
        waiting, seen = [], []

        def midway(stage, _):
            if stage == "Deciding":
                waiting.append(pool.submit(other.append, opened("C")))
                time.sleep(0.1)
                seen.append((pool.submit(lambda: other.changes().position).result(timeout=20), waiting[0].done()))

        summary = trisect.import_table(engine, rows, id="id", outcome="is", progress=midway)
        assert (seen, waiting[0].result().start) == ([(4, False)], 4 + summary.appended)
    assert other.changes(after=4) == engine.changes(after=4)


def test_the_feed_wakes_when_another_engine_appends(engine, other):
    later, started = threading.Timer(0.2, other.append, [opened("C", "outside", colour="red")]), time.monotonic()
    later.start()
    assert {change.after for change in engine.changes(after=4, wait=100)} == {"defer"}
    assert time.monotonic() - started < 50
    later.join()
    assert engine.changes(after=5, wait=0.05) == ()


def test_an_erasure_reaches_an_engine_that_knew_the_case(engine, other):
    other.append(opened("Secret", colour="red") | {"key": "secret-key"})
    engine.append({"type": "migrated_out", "case": "Secret"})
    past, done = engine.as_of(6).decide("B"), engine.erase("Secret")
    assert (other.as_of(6).decide("B"), other.decide("B").decision) == (past, "accept")
    with pytest.raises(trisect.InvalidInput, match="unknown case"):
        other.as_of(6).decide("Secret")
    assert (other.as_of(6).decide(done.token).outcome, other.verify().ok) == ("outside", True)
    assert other.append(opened("Secret") | {"key": "secret-key"}).skipped == 0


def test_a_log_moves_either_way_with_the_same_head(engine, new_location, tmp_path):
    engine.erase("B")
    engine.export(tmp_path / "there.jsonl")
    with trisect.restore(tmp_path / "file.db", tmp_path / "there.jsonl") as file:
        file.export(tmp_path / "back.jsonl")
    with trisect.restore(new_location(), tmp_path / "back.jsonl") as back:
        assert (back.verify(), back.cases()) == (engine.verify(), engine.cases())
        assert back.append(opened("C")).position == engine.position + 1


def test_an_export_is_of_one_state_while_others_write(engine, other, tmp_path, monkeypatch):
    for module in ("sqlite", "postgres"):
        monkeypatch.setattr(f"trisect.events.log.{module}._PAGE", 1)

    class Slow(io.StringIO):
        def write(self, line):
            other.append({"type": "revised", "case": "A", "values": {"size": other.position}})
            return super().write(line)

    head = engine.verify().head
    engine.export(stream := Slow())
    (tmp_path / "export.jsonl").write_text(stream.getvalue())
    assert (trisect.restore(":memory:", tmp_path / "export.jsonl").verify().head, engine.position) == (head, 8)
