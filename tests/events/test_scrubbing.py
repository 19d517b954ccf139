"""An erasure commits at once. Whoever is in the way of its scrub holds up only that."""

import os
import signal
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

import psycopg
import pytest
from server import execute
from support import MODEL, opened

import trisect
from trisect.engine.write.store import Store
from trisect.events.log import sqlite

SECRET = "Anna-Secret"


@pytest.fixture(autouse=True)
def little_patience(monkeypatch):
    monkeypatch.setattr("trisect.engine.write.store.SCRUB_PATIENCE_SECONDS", 0.1)


class File:
    def __init__(self, folder):
        self.location = str(folder / "log.db")

    @contextmanager
    def paused_reader(self):
        with closing(sqlite3.connect(self.location, isolation_level=None)) as reader:
            reader.execute("BEGIN")
            reader.execute("SELECT count(*) FROM events").fetchall()
            yield

    def holds_secret(self):
        """Another process looks, because closing a file would drop this one's locks on it."""
        return subprocess.run(["grep", "-rq", SECRET, Path(self.location).parent]).returncode == 0


class Table:
    def __init__(self, server, opening):
        self.location = server.new_url()
        self._server = server
        self._table = f"trisect_{self.location.rpartition('=')[2]}"
        self._opening = opening

    @contextmanager
    def paused_reader(self):
        """As a host's own transaction, in the thread that erases."""
        with psycopg.connect(self._server.url, autocommit=True) as host:
            host.execute(self._opening.format(self._table))
            yield

    def holds_secret(self):
        execute(self._server.url, "CHECKPOINT")
        ((file,),) = execute(self._server.url, f"SELECT pg_relation_filepath('{self._table}')")
        return SECRET.encode() in (self._server.folder / "data" / file).read_bytes()


TRANSACTIONS = {
    "a snapshot": "BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1",
    "a write elsewhere": "BEGIN; CREATE TEMPORARY TABLE orders ()",
    "a lock on the table": "BEGIN; LOCK {} IN ACCESS SHARE MODE",
}


def filled(place):
    with trisect.create(place.location, MODEL) as engine:
        engine.append(opened(SECRET, "t"), opened("B"))
    return place


@pytest.fixture
def file(tmp_path):
    return filled(File(tmp_path))


@pytest.fixture(params=["sqlite", *TRANSACTIONS])
def place(request):
    if request.param == "sqlite":
        return request.getfixturevalue("file")
    return filled(Table(request.getfixturevalue("server"), TRANSACTIONS[request.param]))


@pytest.mark.slow
@pytest.mark.parametrize("finished_by", ["scrubbing", "connecting"])
def test_an_erasure_commits_and_its_scrub_stays_owed_until_the_reader_has_gone(place, finished_by):
    with trisect.connect(place.location) as engine, closing(Store.open(place.location)) as store:
        assert not store.owes_scrub()
        with place.paused_reader():
            engine.erase(SECRET)
            assert [verdict.case for verdict in engine.cases()] == ["B"]
            assert store.scrub().startswith(f"{store.name}: a")
            assert store.owes_scrub()
            assert place.holds_secret()
        if finished_by == "scrubbing":
            assert store.scrub() is None
        else:
            trisect.connect(place.location).close()
        assert not store.owes_scrub()
        assert not place.holds_secret()
        assert engine.verify().ok


def test_writers_go_on_while_a_scrub_keeps_trying(place):
    with (
        ThreadPoolExecutor(1) as pool,
        trisect.connect(place.location) as engine,
        closing(Store.open(place.location)) as store,
    ):
        with place.paused_reader():
            engine.erase(SECRET)
            scrubbing = pool.submit(store.source.scrub, patience=60)
            for number in range(10):
                time.sleep(0.02)
                engine.append(opened(f"c{number}"))
            assert not scrubbing.done()
        scrubbing.result()
        assert not place.holds_secret()


def test_the_file_is_rewritten_once_however_often_a_reader_holds_up_the_rest(file, monkeypatch):
    """The reader begins just as the file is being rewritten."""
    readers = []
    rewrite = sqlite._rewrite

    def rewrite_under_a_reader(connection):
        readers.append(file.paused_reader())
        readers[-1].__enter__()
        rewrite(connection)

    monkeypatch.setattr(sqlite, "_rewrite", rewrite_under_a_reader)
    with trisect.connect(file.location) as engine, closing(Store.open(file.location)) as store:
        engine.erase(SECRET)
        assert "a reader" in store.scrub()
        (reader,) = readers
        reader.__exit__(None, None, None)
        assert store.scrub() is None
        assert len(readers) == 1
        assert not file.holds_secret()


def test_connecting_does_not_wait_for_a_writer_in_order_to_scrub(file):
    with closing(Store.open(file.location)) as busy:
        with file.paused_reader(), trisect.connect(file.location) as engine:
            engine.erase(SECRET)
        with busy.writing(), closing(Store.open(file.location)) as store:
            assert "another writer" in store.scrub()


def test_ctrl_c_stops_a_rewrite_and_leaves_it_owed(file):
    with closing(Store.open(file.location)) as store:
        with file.paused_reader(), trisect.connect(file.location) as engine:
            engine.erase(SECRET)
        with store.log.database.alone() as db:
            connection = db.conn

        def press_ctrl_c(statement):
            if statement == "VACUUM":
                os.kill(os.getpid(), signal.SIGINT)
                time.sleep(0.3)

        connection.set_trace_callback(press_ctrl_c)
        with pytest.raises(KeyboardInterrupt):
            store.scrub()
        connection.set_trace_callback(None)
        assert store.owes_scrub()
        assert store.scrub() is None
        assert not file.holds_secret()


@pytest.mark.slow
def test_ctrl_c_ends_a_wait_for_another_program_that_is_writing(file):
    script = """import signal, sys, trisect
engine = trisect.connect(sys.argv[1])
signal.signal(signal.SIGALRM, signal.default_int_handler)
signal.alarm(1)
engine.erase("B")"""
    with closing(sqlite3.connect(file.location, isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        ended = subprocess.run([sys.executable, "-c", script, file.location], capture_output=True, timeout=60)
    assert ended.stderr.endswith(b"KeyboardInterrupt\n")


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
def test_a_rewrite_that_failed_is_repeated_by_erasing_and_not_by_connecting(kind, request, monkeypatch):
    def full_disk(connection):
        raise sqlite3.OperationalError("database or disk is full")

    if kind == "sqlite":
        place = request.getfixturevalue("file")
    else:
        place = filled(Table(request.getfixturevalue("server"), ""))
    with monkeypatch.context() as failing, trisect.connect(place.location) as engine:
        failing.setattr(sqlite, "_rewrite", full_disk)
        failing.setattr("trisect.events.log.postgres._REWRITE", "SET LOCAL statement_timeout = 1; SELECT pg_sleep(1)")
        assert engine.erase(SECRET).scrub_owed
    with trisect.connect(place.location) as engine:
        assert engine.verify().scrub_owed
        assert not engine.erase().scrub_owed
    assert not place.holds_secret()


def test_ctrl_c_says_that_the_scrub_may_be_owed_and_the_same_command_finishes_it(file, run, monkeypatch):
    def interrupt(connection):
        raise KeyboardInterrupt

    with monkeypatch.context() as interrupted:
        interrupted.setattr(sqlite, "_rewrite", interrupt)
        assert "Run it again" in run("erase", file.location, SECRET, "--yes", status=130).stderr
    assert "scrub is still owed" in run("verify", file.location).stdout
    assert "no scrub is owed" in run("erase", file.location, SECRET, "--yes").stdout
    assert not file.holds_secret()
