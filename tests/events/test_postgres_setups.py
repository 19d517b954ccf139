"""PostgreSQL as people run it: services, roles, publications, standbys, poolers and timeouts."""

import os
import secrets
import subprocess
import sys
import threading
import time
from contextlib import closing

import psycopg
import pytest
from server import PASSWORD, PGBOUNCER, Standby, execute, wait_until
from support import MODEL, REVIEWER, opened

import trisect
from trisect.engine.write.store import Store


@pytest.fixture(autouse=True)
def little_patience(monkeypatch):
    monkeypatch.setattr("trisect.engine.write.store.SCRUB_PATIENCE_SECONDS", 0.3)


def create(location):
    """A log of four events: the model, a reviewer, the member Anna and the pending B."""
    with trisect.create(location, MODEL) as engine:
        engine.append(REVIEWER, opened("Anna", "t", colour="red"), opened("B", colour="red"))


def position(location):
    with trisect.connect(location, read_only=True) as engine:
        return engine.position


def owes_scrub(location):
    with closing(Store.open(location, read_only=True)) as store:
        return store.owes_scrub()


def file_of(database, log="main"):
    """It changes whenever the table is rewritten."""
    return execute(database, f"SELECT pg_relation_filenode('trisect_{log}')")


def new_role(database, setting=None):
    """The database's URL for a new role that may do anything, and has a schema of its own."""
    role = f"r{secrets.token_hex(4)}"
    execute(database, f"CREATE ROLE {role} SUPERUSER LOGIN PASSWORD '{PASSWORD}'; CREATE SCHEMA {role}")
    if setting:
        execute(database, f"ALTER ROLE {role} SET {setting}")
    return database.replace("desk:", f"{role}:")


def wakes_for_an_append(reader, writer):
    after = writer.position
    later = threading.Timer(0.3, writer.append, [opened("C", "outside", colour="red")])
    started = time.monotonic()
    later.start()
    feed = reader.changes(after=after, wait=60)
    later.join()
    return feed.position == after + 1 and time.monotonic() - started < 30


def test_a_service_or_a_connection_string_names_a_log_on_the_server(server, run, tmp_path, monkeypatch):
    services = tmp_path / "services"
    services.write_text(f"[loans]\nhost={server.folder}\nuser=desk\npassword={PASSWORD}\ndbname=postgres\n")
    monkeypatch.setenv("PGSERVICEFILE", str(services))
    run("replay", "suspects", "--log", "service=loans log=served")
    pairs = f"sslmode=disable host = {server.folder} user=desk password='{PASSWORD}' dbname=postgres log='served'"
    for address in (f"{server.url}&log=served", "postgresql://?service=loans&log=served", f"{pairs} cache='a copy'"):
        assert "11 cases" in run("regions", address).stdout
    assert "service=loans&log=absent: there is no such" in run("regions", "service=loans log=absent", status=2).stderr
    assert sorted(os.listdir(tmp_path)) == ["a copy", "services"]


def test_a_file_may_still_have_an_equals_sign_in_its_name(run, tmp_path):
    for name in ("year=2024.db", "./service=loans"):
        run("replay", "suspects", "--log", name)
    assert sorted(os.listdir(tmp_path)) == ["service=loans", "year=2024.db"]
    assert "Put ./ before it" in run("regions", "service=loans", status=2).stderr


def test_roles_with_their_own_search_paths_share_one_log(server):
    database = server.new_database()
    one, other = new_role(database), new_role(database)
    create(one)
    with pytest.raises(trisect.LogError, match="already exists"):
        create(other)
    with trisect.connect(other) as engine:
        engine.erase("Anna")
    assert position(one) == position(other) == position(database) == 5
    assert not owes_scrub(one)


def test_logs_of_one_name_in_two_schemas_are_told_apart_by_the_address(server):
    database = server.new_database()
    execute(database, """CREATE SCHEMA north; CREATE SCHEMA "South's {100%} ""own"" $1" """)
    north = f"{database}&options=-csearch_path%3Dnorth"
    south = f"{database}&schema=South's%20{{100%25}}%20%22own%22%20$1"
    create(south)
    create(north)
    with trisect.connect(south) as engine:
        engine.erase("Anna")
    assert not owes_scrub(south)
    assert (position(north), position(f"{database}&schema=north"), position(south)) == (4, 4, 5)
    with pytest.raises(trisect.LogError, match=r'in the schemas "South.*"north". Add schema='):
        trisect.connect(database)


def test_a_role_that_may_only_read_the_events_can_verify(server):
    database = server.new_database()
    create(database)
    execute(database, f"CREATE ROLE auditor LOGIN PASSWORD '{PASSWORD}'; GRANT SELECT ON trisect_main TO auditor")
    with trisect.connect(database.replace("desk:", "auditor:")) as engine:
        assert engine.verify().ok


@pytest.mark.parametrize("made_by_format_1", [False, True])
def test_an_erasure_is_finished_under_a_publication_of_all_tables(server, made_by_format_1):
    database = server.new_database()
    execute(database, "CREATE PUBLICATION everything FOR ALL TABLES")
    create(database)
    if made_by_format_1:
        execute(database, "ALTER TABLE trisectowed_main REPLICA IDENTITY DEFAULT")
    before = file_of(database)
    with trisect.connect(database) as engine:
        engine.erase("Anna")
    assert not owes_scrub(database)
    rewritten = file_of(database)
    trisect.connect(database).close()
    assert before != rewritten == file_of(database)


@pytest.mark.slow
def test_a_standby_has_the_feed_and_its_transactions_put_off_the_rewrite(server):
    location = f"{server.url}&log=replicated"
    create(location)
    with (
        Standby(server) as standby,
        trisect.connect(location) as engine,
        trisect.connect(f"{standby.url}&log=replicated") as follower,
    ):
        assert wakes_for_an_append(follower, engine)

        before = file_of(server.url, "replicated")
        with psycopg.connect(standby.url, autocommit=True) as report:
            report.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
            wait_until(lambda: execute(server.url, "SELECT 1 FROM pg_stat_replication WHERE backend_xmin IS NOT NULL"))
            engine.erase("Anna")
            trisect.connect(location).close()
            assert owes_scrub(location)
            assert file_of(server.url, "replicated") == before

        with closing(Store.open(location)) as store:
            wait_until(lambda: store.scrub() is None)
        assert file_of(server.url, "replicated") != before


@pytest.mark.skipif(not PGBOUNCER, reason="PgBouncer is not installed")
def test_nothing_is_left_in_a_session_that_pgbouncer_shares(server):
    session = """
        SELECT current_setting('lock_timeout'), current_setting('idle_in_transaction_session_timeout'),
            (SELECT count(*) FROM pg_prepared_statements), (SELECT count(*) FROM pg_listening_channels())
    """
    with server.pgbouncer() as pooler:
        execute(pooler, "SET lock_timeout = '7s'; SET idle_in_transaction_session_timeout = '8s'")
        location = f"{pooler}&log=pooled"
        create(location)
        with trisect.connect(location) as one, trisect.connect(location) as two:
            for number in range(7):  # psycopg would prepare a statement at its sixth use.
                for name, engine in {"one": one, "two": two}.items():
                    engine.append(opened(f"{name}{number}"))
                    engine.erase(f"{name}{number}")
            with pytest.raises(trisect.InvalidInput):
                one.append(opened("B"))
            assert wakes_for_an_append(one, two)
            assert one.verify().ok
        assert not owes_scrub(location)
        assert execute(pooler, session) == [("7s", "8s", 0, 0)]


def test_a_long_import_and_a_slow_export_outlast_the_idle_timeout(server):
    location = new_role(server.url, "idle_in_transaction_session_timeout = '100ms'") + "&log=impatient"
    create(location)

    def dawdle(stage, _):
        if stage == "Deciding":
            time.sleep(0.3)

    class SlowStream:
        def write(self, _):
            time.sleep(0.1)

        def writelines(self, lines):
            for line in lines:
                self.write(line)

    rows = [{"id": "C", "colour": "red", "size": 1, "is": "t"}]
    with trisect.connect(location) as engine:
        assert trisect.import_table(engine, rows, id="id", outcome="is", progress=dawdle).opened == 1
        engine.export(SlowStream())


@pytest.mark.slow
def test_an_engine_that_is_never_closed_ends_quietly_in_each_worker(server):
    """As in a web server, something keeps the modules alive, so Python empties them one by one at exit."""
    script = """import os, sys, trisect
engine = trisect.connect(sys.argv[1])
sys.kept = list(sys.modules.values())
if os.fork():
    os.wait()
print(engine.position)"""
    location = server.new_url()
    create(location)
    command = [sys.executable, "-c", script, location]
    ended = subprocess.run(command, capture_output=True, text=True)
    assert (ended.stdout, ended.stderr) == ("4\n4\n", "")


def test_a_server_that_is_too_old_is_named(server, monkeypatch):
    monkeypatch.setattr(psycopg.ConnectionInfo, "server_version", 120_022)
    with pytest.raises(trisect.LogError, match="runs PostgreSQL 12, and Trisect needs 13 or later"):
        create(server.new_url())
