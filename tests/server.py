"""A throwaway PostgreSQL server on a socket of its own."""

import glob
import os
import secrets
import shutil
import subprocess
import tempfile
from pathlib import Path

PASSWORD = "hunter2-secret"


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
        password_file = self.folder / "password"
        password_file.write_text(PASSWORD)
        self._user = None
        if os.geteuid() == 0:  # It refuses to run as root.
            self._user = "nobody"
            shutil.chown(self.folder, self._user)
            shutil.chown(password_file, self._user)
        login = ["-U", "desk", "-A", "scram-sha-256", "--pwfile=password"]
        self._run("initdb", "-D", "data", "-E", "UTF8", "--no-locale", "--no-sync", *login)
        self.start()
        return self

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

    def _run(self, program, *arguments):
        subprocess.run(
            [self.programs() / program, *arguments],
            cwd=self.folder,
            user=self._user,
            check=True,
            stdout=subprocess.DEVNULL,
        )
