"""Files that Trisect writes for people: whole or not at all, private, and never over a log."""

import os
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from trisect.events.errors import InvalidInput


def write_file(given: str | os.PathLike[str], parts: Iterable[str], kinds: tuple[str, ...]) -> None:
    """The name must end in one of `kinds`, so that a slip cannot replace a log or a source table."""
    path = Path(given)
    if not path.name.lower().endswith(kinds):
        raise InvalidInput(f"{path}: that is not the name of such a file. End it in {' or '.join(kinds)}.")
    if is_database(path):
        raise InvalidInput(f"{path} is a database, and is never overwritten. Choose another name.")
    try:
        descriptor, draft = tempfile.mkstemp(prefix=f".{path.name[:100]}.", dir=path.parent)
        try:
            with open(descriptor, "w", encoding="utf-8", newline="") as file:
                file.writelines(parts)
                file.flush()
                os.fsync(descriptor)
            os.replace(draft, path)
        finally:
            with suppress(FileNotFoundError):
                os.unlink(draft)
    except OSError as error:
        raise InvalidInput(f"{path} cannot be written: {error.strerror}. Check its folder and its disk.") from None


def is_database(path: Path) -> bool:
    """Closing a file drops this process's SQLite locks on it, so one that is in use is not opened to see."""
    if os.path.exists(f"{os.path.realpath(path)}-wal"):
        return True
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return file.read(16) == b"SQLite format 3\0"
    return False
