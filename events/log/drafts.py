"""New log files. Each is made in a hidden folder, and takes its name only when it is whole."""

import glob
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from filelock import lock_descriptor

from trisect.events.errors import LogError
from trisect.events.log.sqlite import APPLICATION_ID, CACHE_ID, SqliteLog, new_log, open_log


def taken(name: str) -> LogError:
    return LogError(f"{name} already exists, and a log is never overwritten. Choose a new name.")


@contextmanager
def draft_log(location: str | os.PathLike[str], application: int = APPLICATION_ID) -> Iterator[SqliteLog]:
    """A new log, readable by its owner only, that takes its name only if all goes well inside."""
    name, path = os.fspath(location), Path(location).absolute()
    prefix = f".{path.name[:100]}.draft-"
    with _creating(name):
        if os.path.lexists(path):
            raise FileExistsError
        _sweep(path.parent, prefix)
        folder = tempfile.TemporaryDirectory(prefix=prefix, dir=path.parent)
    with folder, Path(folder.name, "claim").open("w") as claim:
        lock_descriptor(claim.fileno())
        draft = Path(folder.name, "draft")
        draft.touch(mode=0o600)
        with closing(new_log(draft, name, application)) as log:
            yield log
        with _creating(name):
            if Path(f"{draft}-wal").exists():  # Closing moves it all into the one file, if there is room.
                raise OSError("the disk would not take all of it")
            path.touch(mode=0o600, exist_ok=False)  # Of two that create the same log, one fails here.
            for side in ("-wal", "-shm"):  # SQLite would take these, left by a deleted log, for this one's.
                Path(f"{path}{side}").unlink(missing_ok=True)
            draft.replace(path)
        _sync(path.parent)


def open_cache(location: str) -> SqliteLog:
    """A file for this machine's copy of a log that is elsewhere. No log can be taken for one, nor one for a log."""
    try:
        if not os.path.lexists(location):
            with draft_log(location, CACHE_ID):
                pass
    except LogError:
        if not os.path.lexists(location):  # Otherwise another process was quicker.
            raise
    return open_log(location, CACHE_ID)


def _sweep(parent: Path, prefix: str) -> None:
    """Remove the drafts of processes that were killed."""
    for draft in parent.glob(f"{glob.escape(prefix)}*/draft"):
        with suppress(OSError), draft.with_name("claim").open() as claim:
            if lock_descriptor(claim.fileno(), blocking=False):
                shutil.rmtree(draft.parent)


@contextmanager
def _creating(name: str) -> Iterator[None]:
    try:
        yield
    except FileExistsError:
        raise taken(name) from None
    except OSError as error:
        raise LogError(f"{name} cannot be created: {error.strerror or error}. Check its folder and its disk.") from None


def _sync(folder: Path) -> None:
    """Make a new name durable, on systems where a folder can be opened."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
