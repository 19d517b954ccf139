"""Reading a closed SQLite file that this user cannot write.

SQLite cannot make its side files then, so the file is opened as immutable and read without locks. That is safe only
for as long as nobody writes to it, and its stamp shows whether anybody has.
"""

import os
from pathlib import Path
from typing import NamedTuple


class FileStamp(NamedTuple):
    """What changes whenever a file is written to."""

    size: int
    modified_ns: int


def stamp_of(path: Path) -> FileStamp | None:
    """The file's stamp now, or None if the file is out of reach."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return FileStamp(size=status.st_size, modified_ns=status.st_mtime_ns)


def stamp_if_immutable(path: Path) -> FileStamp | None:
    """The file's stamp if it must be opened as immutable, or None if it can be opened in the ordinary way."""
    if os.access(path.parent, os.W_OK) and os.access(path, os.W_OK):
        return None
    if os.path.exists(f"{path}-wal"):  # Somebody has it open, so its side files are there.
        return None
    return stamp_of(path)
