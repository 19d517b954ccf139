"""A log's location is a file, `:memory:` or a PostgreSQL URL."""

import os
import re
from contextlib import AbstractContextManager, nullcontext
from types import ModuleType

from trisect.events.errors import LogError
from trisect.events.log import drafts, sqlite
from trisect.events.log.database import MEMORY
from trisect.events.log.protocol import Log

Location = str | os.PathLike[str]


def _server(location: Location) -> ModuleType | None:
    """The PostgreSQL back end, for a URL. No complaint repeats the URL, which may hold a password."""
    if not re.search(r"(?<![\w/\\.-])[A-Za-z][\w+]+:/|\bpassword *=", os.fspath(location)):
        return None
    if not re.match(r"postgres(ql)?://", os.fspath(location)):
        raise LogError("a log cannot be at an address like that. Give a file, or text that begins with postgresql://.")
    try:
        from trisect.events.log import postgres
    except ImportError:
        raise LogError("a log in PostgreSQL needs psycopg. Install Trisect with its extra: [postgres].") from None
    return postgres


def exists(location: Location) -> bool:
    return bool(server.exists(location)) if (server := _server(location)) else os.path.lexists(location)


def open_log(location: Location) -> tuple[Log, sqlite.SqliteLog]:
    """The log, and the SQLite log that its projections lie beside: itself, or a copy on this machine."""
    if server := _server(location):
        both: tuple[Log, sqlite.SqliteLog] = server.open_log(location)
        return both
    log = sqlite.open_log(location)
    return log, log


def draft_log(location: Location) -> AbstractContextManager[sqlite.SqliteLog]:
    """A new log, which appears at its location only if all goes well inside. None is ever overwritten."""
    if server := _server(location):
        draft: AbstractContextManager[sqlite.SqliteLog] = server.draft_log(location)
        return draft
    return nullcontext(sqlite.new_log(MEMORY, MEMORY)) if location == MEMORY else drafts.draft_log(location)
