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
_READ_AND_WRITE_BITS = 0o666


class WriterLock:
    """A lock on a file beside the log. The file stays open between writes, and is removed on closing."""

    def __init__(self, log: Path) -> None:
        self._log = log
        self._path = log.with_name(log.name + "-lock")
        self._descriptor: int | None = None

    def acquire(self, patience: float) -> None:
        """Wait for the lock. Raises `TimeoutError` after `patience` seconds."""
        deadline = time.monotonic() + patience
        while not self._try_to_acquire():
            if time.monotonic() >= deadline:
                raise TimeoutError(f"another writer has held it for {patience:g} seconds")
            time.sleep(_POLL_SECONDS)

    def release(self) -> None:
        """Let go of the lock. It does no harm if the lock is not held."""
        if self._descriptor is not None:
            unlock_descriptor(self._descriptor)

    def _try_to_acquire(self) -> bool:
        while True:
            if self._descriptor is None:
                mode = self._log.stat().st_mode & _READ_AND_WRITE_BITS
                self._descriptor = os.open(self._path, os.O_RDWR | os.O_CREAT, mode)
                with suppress(OSError):  # Whoever may write the log must be able to lock it, whatever the umask.
                    self._path.chmod(mode)
            if not lock_descriptor(self._descriptor, blocking=False):
                return False
            if os.fstat(self._descriptor).st_nlink:
                return True
            self.forget()  # Whoever closed last removed this file; lock the one that has the name now.

    @contextmanager
    def closing(self) -> Iterator[None]:
        """Hold the lock while connections close, and then remove its file.

        If a writer has the lock, this does not wait: while that writer is connected, closing checkpoints nothing.
        """
        acquired = False
        with suppress(OSError):
            acquired = self._try_to_acquire()
        try:
            yield
        finally:
            if acquired:
                with suppress(OSError):
                    self._path.unlink()
            self.forget()

    def forget(self) -> None:
        """Close the lock's file without unlocking it. In a forked child, unlocking would take the parent's lock."""
        if self._descriptor is not None:
            os.close(self._descriptor)
            self._descriptor = None

    def __del__(self) -> None:
        self.forget()
