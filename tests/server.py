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
    @staticmethod
    def programs():
        found = shutil.which("pg_ctl") or max(glob.glob("/usr/lib/postgresql/*/bin/pg_ctl"), default=None)
        return found and Path(found).resolve().parent

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="trisect-pg-"))
        self._user = "nobody" if os.geteuid() == 0 else None  # It refuses to run as root.
        (self.folder / "password").write_text(PASSWORD)
        for each in (self.folder, self.folder / "password") if self._user else ():
            shutil.chown(each, self._user)
        self._run(
            "initdb",
            "-D",
            "data",
            "-U",
            "desk",
            "-E",
            "UTF8",
            "--no-locale",
            "--no-sync",
            "-A",
            "scram-sha-256",
            "--pwfile=password",
        )
        self.start()
        return self

    def _run(self, program, *arguments):
        subprocess.run(
            [self.programs() / program, *arguments],
            cwd=self.folder,
            user=self._user,
            check=True,
            stdout=subprocess.DEVNULL,
        )

    def start(self):
        self._run(
            "pg_ctl",
            "start",
            "-w",
            "-D",
            "data",
            "-l",
            "log",
            "-o",
            f"-c listen_addresses= -c autovacuum=off -k {self.folder}",
        )

    def stop(self):
        """As in a crash: nothing is flushed, and the next start recovers from the WAL."""
        self._run("pg_ctl", "stop", "-w", "-D", "data", "-m", "immediate")

    @property
    def url(self):
        return f"postgresql://desk:{PASSWORD}@/postgres?host={self.folder}"

    def new_url(self):
        return f"{self.url}&log=t{secrets.token_hex(4)}"

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)
