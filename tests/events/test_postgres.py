"""What is particular to a log on a server."""

import threading
import time
import traceback
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
from server import PASSWORD, execute
from support import MODEL, REVIEWER, opened, sql

import trisect


def table_of(url):
    _, _, log_name = url.rpartition("=")
    return f"trisect_{log_name}"


def tamper(server, url, statement):
    """Runs a statement, with {table} for the log's table, past the triggers that keep it append-only."""
    table = table_of(url)
    execute(server.url, f"ALTER TABLE {table} DISABLE TRIGGER USER; {statement.replace('{table}', table)}")


def stored(server, url):
    """The bytes of the table's file on the server's disk."""
    execute(server.url, "CHECKPOINT")
    ((file,),) = execute(server.url, f"SELECT pg_relation_filepath('{table_of(url)}')")
    return (server.folder / "data" / file).read_bytes()


@pytest.fixture
def url(server):
    """A log of four events: the model, a reviewer, the member Anna-Secret and the pending B."""
    url = server.new_url()
    with trisect.create(url, MODEL) as engine:
        engine.append(REVIEWER, opened("Anna-Secret", "t", colour="red"), opened("B", colour="red"))
    return url


def test_logs_share_a_database_and_the_commands_take_a_url(server, url, run):
    run("replay", "suspects", "--log", server.url)
    assert "11 cases" in run("regions", server.url).stdout
    assert "2 cases" in run("regions", url).stdout
    assert 'Did you mean "main"' in run("regions", f"{server.url}&log=mainn", status=2).stderr


@pytest.mark.parametrize(
    "statement", ["DELETE FROM {}", "TRUNCATE {}", "UPDATE {} SET body = ''", "UPDATE {} SET at = 1"]
)
def test_sql_cannot_change_events_by_accident(server, url, statement):
    with pytest.raises(psycopg.IntegrityError, match="append-only"):
        execute(server.url, statement.format(table_of(url)))


def test_tampering_on_the_server_shows(server, url):
    with trisect.connect(url) as engine:
        engine.regions()
        tamper(server, url, "UPDATE {table} SET body = '{}' WHERE position = 3")
        assert engine.verify().problem.startswith("event 3 ")
    with trisect.connect(url) as engine, pytest.raises(trisect.LogError, match="event 3 "):
        engine.regions()


def test_an_engine_follows_a_server_that_went_back(server, url):
    """The server loses its last event, as after a restore from a backup."""
    with trisect.connect(url) as engine, trisect.connect(url) as other:
        engine.append(opened("Lost"))
        tamper(server, url, "DELETE FROM {table} WHERE position = 5")
        other.append(opened("C"), opened("D"))
        assert [row.case for row in engine.cases()][2:] == ["C", "D"]


def test_erasure_reaches_the_table_and_a_cache_on_disk(server, url, tmp_path):
    cache = tmp_path / "cache"
    cached = f"{url}&cache={cache}"
    with trisect.connect(cached, read_only=True) as auditor:
        assert auditor.decide("Anna-Secret").outcome == "t"
    assert b"Anna-Secret" in cache.read_bytes()
    with trisect.connect(url) as engine:
        engine.erase("Anna-Secret")
    with trisect.connect(cached, read_only=True) as auditor:
        assert auditor.decide("B").evidence_count == 0
        assert auditor.verify().ok
    assert b"Anna-Secret" not in cache.read_bytes()
    assert b"Anna-Secret" not in stored(server, url)


def test_engines_that_share_a_cache_agree_after_the_server_went_back(server, url, tmp_path):
    cached = f"{url}&cache={tmp_path}/cache"
    with trisect.connect(cached) as one, trisect.connect(cached) as two:
        one.append({"type": "assessed", "probability": 0})
        assert two.decide("B").decision == "reject"
        tamper(server, url, "DELETE FROM {table} WHERE position = 5")
        one.append({"type": "assessed", "probability": 1})
        assert two.decide("B").decision == "accept"


def test_a_slow_question_on_one_server_stalls_no_writer_on_another(url):
    """An append that waits for its own busy engine must not hold the log's lock meanwhile."""
    with trisect.connect(url) as busy, trisect.connect(url) as other, ThreadPoolExecutor() as pool:
        waiting = []

        def meanwhile(*_):
            if waiting:
                return
            waiting.append(pool.submit(busy.append, opened("C")))
            time.sleep(0.2)
            overtaking = pool.submit(other.append, opened("D"))
            assert overtaking.result(timeout=20).position == 6

        busy.append(opened("E", "outside"))
        busy.backtest(progress=meanwhile)
        assert waiting[0].result().position == 7


def test_a_cache_is_checked_and_is_never_a_log(url, tmp_path):
    trisect.create(tmp_path / "log.db", MODEL).close()
    with pytest.raises(trisect.LogError, match="not a cache"):
        trisect.connect(f"{url}&cache={tmp_path}/log.db")
    with trisect.connect(f"{url}&cache={tmp_path}/cache") as engine:
        engine.regions()
        sql(tmp_path / "cache", "UPDATE block_counts SET members = '[0]'")
        assert "in the cache" in engine.verify().problem
        engine.rebuild()
        assert engine.verify().ok
    with pytest.raises(trisect.LogError, match="not a Trisect log"):
        trisect.connect(tmp_path / "cache")


@pytest.mark.parametrize(
    "given",
    [
        "postgresql://desk:wrong-{password}@/postgres?host={folder}",
        "postgresql://desk:{password}@/absent?host={folder}",
        "postgresql://desk@/postgres?host={folder}/absent&password={password}",
        "postgresql://desk:{password}@/postgres?host={folder}&log=absent",
        "postgresql://desk:{password}@/postgres?host={folder}&log=Bad;name",
        "postgresql://desk:{password}@/postgres?host={folder}&nonsense=1",
        "postgresql://desk:{password}%zz@/postgres?host={folder}",
        "postgresql://desk:a@{password}@/postgres?host={folder}",
        "postgresql://desk:a/{password}@/postgres?host={folder}",
        "postgresql+psycopg://desk:{password}@/postgres?host={folder}",
        " postgresql://desk:{password}@/postgres",
        "postgresql://?host={folder}&user=me@corp&password={password}",
        "host={folder} password={password}",
        "host={folder} user=desk dbname=absent password='{password}",
        "host={folder};password={password}",
        "host={folder} user=desk;Password={password}",
        "host={folder} user=desk password=a {password}",
        "host={folder} dbname=postgresql://desk:{password}@/postgres",
        "postgresql:/desk:{password}@/postgres",
    ],
)
def test_no_message_shows_a_password(server, run, given):
    given = given.format(password=PASSWORD, folder=server.folder)
    with pytest.raises(trisect.LogError) as caught:
        trisect.connect(given)
    assert PASSWORD not in "".join(traceback.format_exception(caught.value))
    assert PASSWORD not in run("regions", given, status=2).output
    assert PASSWORD not in run("restore", "x.db", server.url, status=2).output
    assert PASSWORD not in run("regions", "x.db", server.url, status=2).output
    assert PASSWORD not in run("regions", "x.db", f"host=h password='a {PASSWORD}'", status=2).output


def write_through_restarts(url, name, restarted):
    """Opens cases, retrying each under its key, until there are 20 and the restarts are over.

    Returns the errors that it met, and the head that was acknowledged for each case.
    """
    errors = set()
    heads = {}
    with trisect.connect(url) as engine:
        while len(heads) < 20 or not restarted.is_set():
            case = f"{name}.{len(heads)}"
            try:
                heads[case] = engine.append(opened(case) | {"key": case}).head
            except trisect.LogError as error:
                errors.add(str(error))
                time.sleep(0.02)
    return errors, heads


def restart_after_twenty_events(server, engine):
    position = engine.position
    while engine.position < position + 20:
        time.sleep(0.01)
    server.stop()
    time.sleep(0.1)
    server.start()


@pytest.mark.slow
def test_a_restart_under_four_writers_loses_nothing(server, url):
    restarted = threading.Event()
    errors = set()
    acknowledged = []
    last_heads = []
    with ThreadPoolExecutor(4) as pool, trisect.connect(url) as idle:
        writers = [pool.submit(write_through_restarts, url, name, restarted) for name in range(4)]
        try:
            for _ in range(2):
                restart_after_twenty_events(server, idle)
        finally:
            restarted.set()
        for writer in writers:
            its_errors, heads = writer.result()
            errors |= its_errors
            acknowledged += heads.keys()
            last_heads.append(list(heads.values())[-1])
        assert sorted(row.case for row in idle.cases()[2:]) == sorted(acknowledged)
        for head in last_heads:
            assert idle.verify(head, events_only=True).ok
    assert errors
    for error in errors:
        assert "try again" in error or "same keys" in error
        assert PASSWORD not in error
