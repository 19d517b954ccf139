"""A throwaway PostgreSQL server, standby and PgBouncer, each on a socket of its own."""

import glob
import os
import secrets
import shutil
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import psycopg

PASSWORD = "hunter2-secret"
PGBOUNCER = shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin")

# One session serves every client, so whatever one of them leaves behind, the next will see.
_PGBOUNCER_SETTINGS = """
[databases]
postgres = host={server} user=desk password={password}
[pgbouncer]
unix_socket_dir = {folder}
listen_port = 5432
auth_type = any
pool_mode = transaction
default_pool_size = 1
"""


def execute(url, statement):
    """The statement's rows, or None if it is not a query."""
    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(statement)
        if cursor.description is None:
            return None
        return cursor.fetchall()


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "it never came to that"
        time.sleep(0.02)


class Server:
    """A context manager: the server runs inside the block, and its files are removed afterwards."""

    @staticmethod
    def programs():
        """The folder of PostgreSQL's programs, or None if it is not installed."""
        pg_ctl = shutil.which("pg_ctl")
        if pg_ctl is None:
            pg_ctl = max(glob.glob("/usr/lib/postgresql/*/bin/pg_ctl"), default=None)
        if pg_ctl is None:
            return None
        return Path(pg_ctl).resolve().parent

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="trisect-pg-"))
        self._user = None
        if os.geteuid() == 0:  # It refuses to run as root.
            self._user = "nobody"
            shutil.chown(self.folder, self._user)
        self._make_data()
        self.start()
        return self

    def _make_data(self):
        password_file = self.folder / "password"
        password_file.write_text(PASSWORD)
        password_file.chmod(0o644)
        login = ["-U", "desk", "-A", "scram-sha-256", "--pwfile=password"]
        self._run("initdb", "-D", "data", "-E", "UTF8", "--no-locale", "--no-sync", *login)

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)

    def start(self):
        options = f"-c listen_addresses= -c autovacuum=off -k {self.folder}"
        self._run("pg_ctl", "start", "-w", "-D", "data", "-l", "log", "-o", options)

    def stop(self):
        """As in a crash: nothing is flushed, and the next start recovers from the WAL."""
        self._run("pg_ctl", "stop", "-w", "-D", "data", "-m", "immediate")

    @property
    def url(self):
        return f"postgresql://desk:{PASSWORD}@/postgres?host={self.folder}"

    def new_url(self):
        """The URL of a log that does not exist yet."""
        return f"{self.url}&log=t{secrets.token_hex(4)}"

    def new_database(self, encoding="UTF8"):
        """The URL of an empty database."""
        name = f"d{secrets.token_hex(4)}"
        execute(self.url, f"CREATE DATABASE {name} TEMPLATE template0 ENCODING '{encoding}'")
        return self.url.replace("/postgres?", f"/{name}?")

    @contextmanager
    def pgbouncer(self):
        """The URL of a PgBouncer in transaction mode, in front of this server."""
        with tempfile.TemporaryDirectory(dir=self.folder) as folder:
            if self._user:
                shutil.chown(folder, self._user)
            settings = Path(folder, "pgbouncer.ini")
            settings.write_text(_PGBOUNCER_SETTINGS.format(server=self.folder, password=PASSWORD, folder=folder))
            settings.chmod(0o644)
            with subprocess.Popen([PGBOUNCER, "--quiet", settings], user=self._user) as pooler:
                try:
                    wait_until(Path(folder, ".s.PGSQL.5432").exists)
                    yield f"postgresql://desk@/postgres?host={folder}"
                finally:
                    pooler.kill()

    def _run(self, program, *arguments):
        subprocess.run(
            [self.programs() / program, *arguments],
            cwd=self.folder,
            user=self._user,
            check=True,
            stdout=subprocess.DEVNULL,
        )


class Standby(Server):
    """A hot standby that tells its primary which rows its transactions can still see."""

    def __init__(self, primary):
        self._primary = primary

    def _make_data(self):
        self._run("pg_basebackup", "-D", "data", "-d", self._primary.url, "-R", "--checkpoint=fast", "--no-sync")
        with (self.folder / "data" / "postgresql.conf").open("a") as settings:
            settings.write("hot_standby_feedback = on\nwal_receiver_status_interval = 1\n")
