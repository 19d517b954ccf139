"""Files that Trisect writes for people: whole or not at all, private, and never over a log."""

import os
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from trisect.events.errors import InvalidInput

_SQLITE_SIGNATURE = b"SQLite format 3\0"


def write_file(given: str | os.PathLike[str], parts: Iterable[str], kinds: tuple[str, ...]) -> None:
    """Write the `parts` as UTF-8 to a file that only its owner can read, replacing any file of that name.

    The name must end in one of the suffixes in `kinds`, so that a slip cannot replace a log or a source table.
    Raises InvalidInput if it does not, if the file is a database, or if it cannot be written.
    """
    path = Path(given)
    if not path.name.lower().endswith(kinds):
        suffixes = " or ".join(kinds)
        raise InvalidInput(f"{path}: that is not the name of such a file. End it in {suffixes}.")
    if _is_database(path):
        raise InvalidInput(f"{path} is a database, and is never overwritten. Choose another name.")
    try:
        _replace_atomically(path, parts)
    except OSError as error:
        raise InvalidInput(f"{path} cannot be written: {error.strerror}. Check its folder and its disk.") from None


def _replace_atomically(path: Path, parts: Iterable[str]) -> None:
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


def _is_database(path: Path) -> bool:
    # Closing a file drops this process's SQLite locks on it. So a database that is in use must not be opened here,
    # and is recognised by its write-ahead log instead.
    if os.path.exists(f"{os.path.realpath(path)}-wal"):
        return True
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return file.read(len(_SQLITE_SIGNATURE)) == _SQLITE_SIGNATURE
    return False
