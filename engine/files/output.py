"""Files that Trisect writes for people: whole or not at all, private, and never over a log."""

import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from trisect.events.errors import InvalidInput

_SQLITE_SIGNATURE = b"SQLite format 3\0"


def write_file(given: str | os.PathLike[str], parts: Iterable[str], kinds: tuple[str, ...]) -> None:
    """Write the `parts` as UTF-8. See `replacing`."""
    with replacing(given, kinds) as file:
        file.writelines(map(str.encode, parts))


def check_destination(given: str | os.PathLike[str], kinds: tuple[str, ...], source: object = None) -> None:
    """Refuse to write to a database, to the `source` that is being read, or to a name that ends in none of `kinds`.

    So a slip cannot replace a log or a source table.
    """
    path = Path(given)
    if not path.name.lower().endswith(kinds):
        suffixes = " or ".join(kinds)
        raise InvalidInput(f"{path}: that is not the name of such a file. End it in {suffixes}.")
    if _is_database(path):
        raise InvalidInput(f"{path} is a database, and is never overwritten. Choose another name.")
    if isinstance(source, str | os.PathLike) and _is_same_file(path, source):
        raise InvalidInput(f"{path} is the file that is being read, and is never overwritten. Choose another name.")


@contextmanager
def replacing(given: str | os.PathLike[str], kinds: tuple[str, ...]) -> Iterator[IO[bytes]]:
    """A file that only its owner can read. It replaces any of that name if the `with` block ends without an error.

    Raises InvalidInput as `check_destination` does, or if the file cannot be written.
    """
    check_destination(given, kinds)
    path = Path(given)
    try:
        with _draft_of(path) as file:
            yield file
    except OSError as error:
        raise InvalidInput(f"{path} cannot be written: {error.strerror}. Check its folder and its disk.") from None


@contextmanager
def _draft_of(path: Path) -> Iterator[IO[bytes]]:
    descriptor, draft = tempfile.mkstemp(prefix=f".{path.name[:100]}.", dir=path.parent)
    try:
        with open(descriptor, "wb") as file:
            yield file
            file.flush()
            os.fsync(descriptor)
        os.replace(draft, path)
    finally:
        with suppress(FileNotFoundError):
            os.unlink(draft)


def _is_same_file(path: Path, other: str | os.PathLike[str]) -> bool:
    with suppress(OSError, ValueError):
        return path.samefile(other)
    return False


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
