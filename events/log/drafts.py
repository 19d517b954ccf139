"""New log files. Each is made as a draft in a hidden folder, and takes its name only when it is whole.

The process that makes a draft holds a lock on the file `claim` beside it. A folder whose claim is not locked was left
by a process that was killed.
"""

import glob
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from filelock import lock_descriptor

from trisect.events.errors import LogError
from trisect.events.log.failures import os_reason
from trisect.events.log.sqlite import APPLICATION_ID, CACHE_ID, SqliteLog, new_log, open_log

_OWNER_ONLY = 0o600
_PUBLISHING_SECONDS = 5
_POLL_SECONDS = 0.005


def taken(name: str) -> LogError:
    """The error for a new log whose name is already in use."""
    return LogError(f"{name} already exists, and a log is never overwritten. Choose a new name.", code="log_exists")


@contextmanager
def draft_log(location: str | os.PathLike[str], application: int = APPLICATION_ID) -> Iterator[SqliteLog]:
    """A new log, readable by its owner only, that takes its name only if all goes well inside. It is closed then."""
    name = os.fspath(location)
    path = Path(location).absolute()
    prefix = _draft_prefix(path)
    with _creating(name):
        if os.path.lexists(path):
            raise FileExistsError
        _remove_abandoned_drafts(path)
        folder = tempfile.TemporaryDirectory(prefix=prefix, dir=path.parent)

    with folder, Path(folder.name, "claim").open("w") as claim:
        lock_descriptor(claim.fileno())
        draft = Path(folder.name, "draft")
        draft.touch(mode=_OWNER_ONLY)
        with closing(new_log(draft, name, application)) as log:
            yield log
        with _creating(name):
            _publish(draft, path)
        _sync_folder(path.parent)


def open_cache(location: str) -> SqliteLog:
    """Open the file for this machine's copy of a log that is elsewhere, creating it if need be.

    A cache has an application id of its own, so a log is never taken for a cache, nor a cache for a log.
    """
    try:
        if not os.path.lexists(location):
            with draft_log(location, CACHE_ID):
                pass
    except LogError:
        if not os.path.lexists(location):  # Otherwise another process was quicker.
            raise
    wait_if_appearing(location)
    return open_log(location, CACHE_ID)


def _publish(draft: Path, path: Path) -> None:
    """Give a closed draft its name."""
    if Path(f"{draft}-wal").exists():  # Closing moves it all into the one file, if there is room.
        raise OSError("the disk would not take all of it")
    path.touch(mode=_OWNER_ONLY, exist_ok=False)  # Of two that create the same log, one fails here.
    for suffix in ("-wal", "-shm"):  # If a deleted log left these behind, SQLite would take them for this one's.
        Path(f"{path}{suffix}").unlink(missing_ok=True)
    draft.replace(path)


def wait_if_appearing(location: str | os.PathLike[str]) -> None:
    """A new log's name is held by an empty file for a moment. Wait until the draft has taken its place."""
    path = Path(location).absolute()
    deadline = time.monotonic() + _PUBLISHING_SECONDS
    with suppress(OSError):
        while not path.stat().st_size and any(_drafts_of(path)) and time.monotonic() < deadline:
            time.sleep(_POLL_SECONDS)


def _draft_prefix(path: Path) -> str:
    return f".{path.name[:100]}.draft-"


def _drafts_of(path: Path) -> Iterator[Path]:
    return path.parent.glob(f"{glob.escape(_draft_prefix(path))}*/draft")


def _remove_abandoned_drafts(path: Path) -> None:
    for draft in _drafts_of(path):
        with suppress(OSError), draft.with_name("claim").open() as claim:
            if lock_descriptor(claim.fileno(), blocking=False):
                shutil.rmtree(draft.parent)


@contextmanager
def _creating(name: str) -> Iterator[None]:
    """Turn the system's errors into `LogError`."""
    try:
        yield
    except FileExistsError:
        raise taken(name) from None
    except OSError as error:
        raise LogError(f"{name} cannot be created: {os_reason(error)}. Check its folder and its disk.") from None


def _sync_folder(folder: Path) -> None:
    """Make a new name durable, on systems where a folder can be opened."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
