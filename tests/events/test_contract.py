"""What every place that holds a log must do. Each test runs on SQLite and on PostgreSQL."""

import io
import itertools
import multiprocessing
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from stories import SCORECARD_SEEDS, story
from support import INPUTS, MODEL, REVIEWER, opened, table

import trisect

FORK = multiprocessing.get_context("fork")
forks = pytest.mark.filterwarnings("ignore:.*use of fork")


@pytest.fixture
def location(new_location):
    """A log of four events: the model, a reviewer, the member A and the pending B."""
    location = new_location()
    with trisect.create(location, MODEL) as engine:
        engine.append(REVIEWER, opened("A", "t", colour="red"), opened("B", colour="red"))
    return location


@pytest.fixture
def engine(location):
    with trisect.connect(location) as engine:
        yield engine


@pytest.fixture
def other(location):
    """A second engine on the same log."""
    with trisect.connect(location) as engine:
        yield engine


@pytest.mark.parametrize("seed", [1, 4, *SCORECARD_SEEDS[1:3]])
@pytest.mark.slow
def test_two_engines_taking_turns_equal_one_in_memory(new_location, seed):
    model, events = story(seed)
    location = new_location()
    alone = trisect.create(":memory:", model)
    with trisect.create(location, model) as one, trisect.connect(location) as two:
        writers = itertools.cycle([one, two, two])
        for event in events:
            receipt = next(writers).append(event)
            expected = alone.append(event)
            assert receipt.changes == expected.changes
        assert one.cases() == two.cases() == alone.cases()
        assert one.verify() == two.verify()
        assert one.verify().ok
    # Past the cached property, so that the steps are worked out after the engines have closed.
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

    b_joins = [{"id": "B", "x": 1, "is": "t"}]
    assert trisect.import_table(location, b_joins, dry_run=True).migrated_in == 1
    assert trisect.import_table(location, b_joins).migrated_in == 1
    assert trisect.import_table(location, b_joins).appended == 0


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
    positions = []
    conflicts = []

    def attempt(number):
        try:
            receipt = engines[number].append(opened(f"N{number}"), expected_position=4)
        except trisect.Conflict as error:
            conflicts.append(str(error))
        else:
            positions.append(receipt.position)

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(attempt, range(6)))
    assert positions == [5]
    assert len(conflicts) == 5
    assert all("position 5, not 4" in message for message in conflicts)
    for engine in engines:
        engine.close()


def test_of_creators_exactly_one_wins(new_location):
    location = new_location()

    def finds_it_taken(_):
        try:
            trisect.create(location, MODEL).close()
        except trisect.LogError as error:
            return "already exists" in str(error)
        return False

    with ThreadPoolExecutor(4) as pool:
        assert sum(pool.map(finds_it_taken, range(4))) == 3


def write_pairs(engine, name):
    """Three threads share the engine, and each batch has a member and a non-member."""

    def write(thread):
        for number in range(8):
            prefix = f"{name}.{thread}.{number}"
            member = opened(f"{prefix}t", "t", colour="blue")
            non_member = opened(f"{prefix}outside", "outside", colour="blue")
            engine.append(member, non_member)

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(write, range(3)))
    engine.close()


@pytest.mark.slow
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
    assert engine.classify({"colour": "blue"}).evidence_count == 384
    assert engine.position == 389
    assert engine.verify().ok


def test_a_long_write_stalls_no_reader_and_the_next_writer_follows_it(engine, other):
    """A begins, B tries to commit, a reader polls, A commits: the reader misses nothing."""
    rows = [{"id": f"r{number}", "colour": "red", "size": 1, "is": "t"} for number in range(3)]
    appends = []
    seen = []
    with ThreadPoolExecutor(2) as pool:

        def midway(stage, _):
            if stage != "Deciding":
                return
            appends.append(pool.submit(other.append, opened("C")))
            time.sleep(0.1)
            feed = pool.submit(other.changes).result(timeout=20)
            seen.append({"position": feed.position, "appended": appends[0].done()})

        summary = trisect.import_table(engine, rows, id="id", outcome="is", progress=midway)
        assert seen == [{"position": 4, "appended": False}]
        assert appends[0].result().start == 4 + summary.appended
    assert other.changes(after=4) == engine.changes(after=4)


def test_the_feed_wakes_when_another_engine_appends(engine, other):
    later = threading.Timer(0.2, other.append, [opened("C", "outside", colour="red")])
    started = time.monotonic()
    later.start()
    assert {change.after for change in engine.changes(after=4, wait=100)} == {"defer"}
    assert time.monotonic() - started < 50
    later.join()
    assert engine.changes(after=5, wait=0.05) == ()


def test_an_erasure_reaches_an_engine_that_knew_the_case(engine, other):
    other.append(opened("Secret", colour="red") | {"key": "secret-key"})
    engine.append({"type": "migrated_out", "case": "Secret"})
    past = engine.as_of(6).decide("B")
    erasure = engine.erase("Secret")
    assert other.as_of(6).decide("B") == past
    assert other.decide("B").decision == "accept"
    with pytest.raises(trisect.InvalidInput, match="unknown case"):
        other.as_of(6).decide("Secret")
    assert other.as_of(6).decide(erasure.token).outcome == "outside"
    assert other.verify().ok
    assert other.append(opened("Secret") | {"key": "secret-key"}).erased == 1


def test_a_log_moves_either_way_with_the_same_head(engine, new_location, tmp_path):
    engine.erase("B")
    engine.export(tmp_path / "there.jsonl")
    with trisect.restore(tmp_path / "file.db", tmp_path / "there.jsonl") as file:
        file.export(tmp_path / "back.jsonl")
    with trisect.restore(new_location(), tmp_path / "back.jsonl") as back:
        assert back.verify() == engine.verify()
        assert back.cases() == engine.cases()
        assert back.append(opened("C")).position == engine.position + 1


def test_an_export_is_of_one_state_while_others_write(engine, other, tmp_path, monkeypatch):
    """The export reads one event at a time, and another engine appends as each line is written."""
    for module in ("sqlite", "postgres"):
        monkeypatch.setattr(f"trisect.events.log.{module}._PAGE", 1)

    class Slow(io.StringIO):
        def write(self, line):
            other.append({"type": "revised", "case": "A", "values": {"size": other.position}})
            return super().write(line)

    head = engine.verify().head
    stream = Slow()
    engine.export(stream)
    (tmp_path / "export.jsonl").write_text(stream.getvalue())
    restored = trisect.restore(":memory:", tmp_path / "export.jsonl")
    assert restored.verify().head == head
    assert engine.position == 8
