"""One writer at a time, across processes.

SQLite has its own lock, but releases it before the checkpoint that follows a commit. Versions with the
WAL-reset bug can lose commits when another connection writes just then. This lock covers both.
"""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import lock_descriptor, unlock_descriptor

_POLL_SECONDS = 0.002


class WriterLock:
    """A lock on a file beside the log. The file is removed on closing."""

    def __init__(self, log: Path) -> None:
        self._log = log
        self._path = log.with_name(log.name + "-lock")
        self._descriptor: int | None = None

    def acquire(self, patience: float) -> None:
        deadline = time.monotonic() + patience
        while self._try() is None:
            if time.monotonic() >= deadline:
                raise TimeoutError(f"another writer has held it for {patience:g} seconds")
            time.sleep(_POLL_SECONDS)

    def release(self) -> None:
        if self._descriptor is not None:
            unlock_descriptor(self._descriptor)

    def _try(self) -> int | None:
        while True:
            if self._descriptor is None:
                self._descriptor = os.open(self._path, os.O_RDWR | os.O_CREAT, mode := self._log.stat().st_mode & 0o666)
                with suppress(OSError):  # Whoever may write the log must be able to lock it, whatever the umask.
                    self._path.chmod(mode)
            if not lock_descriptor(self._descriptor, blocking=False):
                return None
            if os.fstat(self._descriptor).st_nlink:
                return self._descriptor
            self.forget()  # Whoever closed last removed this file; lock the one that has the name now.

    @contextmanager
    def closing(self) -> Iterator[None]:
        """Hold the lock while connections close, unless a writer has it: then closing checkpoints nothing."""
        mine = False
        with suppress(OSError):
            mine = self._try() is not None
        try:
            yield
        finally:
            if mine:
                with suppress(OSError):
                    self._path.unlink()
            self.forget()

    def __del__(self) -> None:
        self.forget()

    def forget(self) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)
            self._descriptor = None
