"""Opening, creating or dropping a log at a location: a file, `:memory:` or an address in PostgreSQL."""

import os
import re
from contextlib import AbstractContextManager, nullcontext
from types import ModuleType

from trisect.events.errors import LogError
from trisect.events.log import drafts, sqlite
from trisect.events.log.database import MEMORY
from trisect.events.log.protocol import Log

Location = str | os.PathLike[str]

# Any scheme, or a password. A mistyped URL must not be taken for a file, because messages repeat a file's name.
_LIKE_AN_ADDRESS = r"(?<![\w/\\.-])[A-Za-z][\w+]+:/|\bpassword *="
_POSTGRES_SCHEME = r"postgres(ql)?://"
# It begins with one of libpq's usual keywords, or else has several pairs and says where to connect.
_CONNECTION_STRING = (
    r"\s*(service|host|hostaddr|port|dbname|user|password)\s*="
    r"|\s*\w+\s*=.*\s(service|host|hostaddr|dbname)\s*="
)


def exists(location: Location) -> bool:
    """Whether the location is taken: by any file, or by a log on the server."""
    if postgres := _postgres_for(location):
        return bool(postgres.exists(location))
    return os.path.lexists(location)


def open_log(location: Location) -> tuple[Log, sqlite.SqliteLog]:
    """An existing log, and the SQLite log that its projections lie beside: itself, or a copy on this machine."""
    if postgres := _postgres_for(location):
        source, copy = postgres.open_log(location)
        return source, copy
    drafts.wait_if_appearing(location)
    log = sqlite.open_log(location)
    return log, log


def draft_log(location: Location) -> AbstractContextManager[sqlite.SqliteLog]:
    """A new log, which appears at its location only if all goes well inside. None is ever overwritten.

    Only a log in memory is still open afterwards.
    """
    if postgres := _postgres_for(location):
        draft: AbstractContextManager[sqlite.SqliteLog] = postgres.draft_log(location)
        return draft
    if location == MEMORY:
        return nullcontext(sqlite.new_log(MEMORY, MEMORY))
    return drafts.draft_log(location)


def drop_log(location: Location) -> None:
    """Delete a log, and whatever was kept beside it. Raises `LogError` if there is none, or it is something else."""
    if postgres := _postgres_for(location):
        postgres.drop_log(location)
    else:
        sqlite.drop_log(location)


def _postgres_for(location: Location) -> ModuleType | None:
    """The PostgreSQL back end if the location is an address. No message repeats that, as it may hold a password."""
    text = os.fspath(location)
    if isinstance(location, str) and re.match(_CONNECTION_STRING, text):
        if os.path.lexists(text):
            raise LogError(
                "the log's location is a PostgreSQL connection string, and a file here has that name too. "
                "Put ./ before it for the file, or rename the file."
            )
    elif not re.search(_LIKE_AN_ADDRESS, text):
        return None
    elif not re.match(_POSTGRES_SCHEME, text):
        raise LogError("a log cannot be at an address like that. Give a file, or text that begins with postgresql://.")
    try:
        from trisect.events.log import postgres  # psycopg is optional, and slow to load.
    except ImportError:
        raise LogError("a log in PostgreSQL needs psycopg. Install Trisect with its extra: [postgres].") from None
    return postgres
