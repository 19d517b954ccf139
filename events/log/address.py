"""A PostgreSQL URL: libpq's, with the parameters `log` and `cache` added.

A URL may hold a password, so no message here repeats it.
"""

import re
from typing import Any, NamedTuple
from urllib.parse import unquote

import psycopg
from psycopg.conninfo import conninfo_to_dict

from trisect.events.errors import LogError

# An @ anywhere else is most likely in a password, part of which libpq would then repeat as the host.
_URL = re.compile(r"(?P<base>postgres(?:ql)?://(?:[^@/?]*@)?[^?@]*)(?:\?(?P<query>[^@]*))?")
_PORTS = re.compile(r"[\d,]*")
_LOG_NAME = re.compile(r"[a-z0-9_]{1,40}")
_OWN_PARAMETERS = ("log", "cache")
_DEFAULT_SETTINGS = {"connect_timeout": 10, "keepalives_idle": 20, "keepalives_interval": 5, "keepalives_count": 4}
_FORCED_SETTINGS = {"client_encoding": "utf8"}
_UNREADABLE = (
    "the PostgreSQL URL cannot be read. Write postgresql://user:password@host:port/database?log=name, "
    "with any @, /, ? or % in a name or password as %40, %2F, %3F or %25."
)


class Address(NamedTuple):
    """Where a log is on a PostgreSQL server, and how to connect to it."""

    name: str
    """The URL without its password, for messages."""
    log: str
    """The log's name in its database. It is safe to put in SQL as part of a table's name."""
    cache: str | None
    """The file for this machine's copy of the log, if one was asked for."""
    settings: dict[str, Any]
    """The arguments for `psycopg.connect`, password included."""

    def __repr__(self) -> str:
        return f"Address({self.name!r})"


def parse_address(url: str) -> Address:
    """Read a URL without connecting. Raises `LogError` if it is malformed."""
    match = _URL.fullmatch(url)
    if not match:
        raise LogError(_UNREADABLE)
    parts = match.groupdict(default="")
    own_parameters, libpq_query = _split_query(parts["query"])

    settings = _libpq_settings(parts["base"], libpq_query)
    if settings is None:
        raise LogError(_UNREADABLE)

    log = own_parameters.get("log", "main")
    if not _LOG_NAME.fullmatch(log):
        raise LogError("the log= of the URL will not do. Use up to 40 small letters, digits and underscores.")

    return Address(
        name=_without_password(settings, log),
        log=log,
        cache=own_parameters.get("cache"),
        settings=_DEFAULT_SETTINGS | settings | _FORCED_SETTINGS,
    )


def _split_query(query: str) -> tuple[dict[str, str], str]:
    """Trisect's parameters, decoded, and the rest of the query as it was written."""
    own_parameters = {}
    others = []
    for parameter in query.split("&"):
        key, _, value = parameter.partition("=")
        if key in _OWN_PARAMETERS:
            own_parameters[key] = unquote(value)
        elif parameter:
            others.append(parameter)
    return own_parameters, "&".join(others)


def _libpq_settings(base: str, query: str) -> dict[str, Any] | None:
    """What libpq makes of a URL, or None if it is malformed.

    This does not raise, because libpq's error can quote the password and would show in the traceback as the context.
    """
    url = f"{base}?{query}".removesuffix("?")
    try:
        settings = conninfo_to_dict(url)
    except (psycopg.Error, ValueError):
        return None
    port = str(settings.get("port", ""))
    if not _PORTS.fullmatch(port):
        return None
    return settings


def _without_password(settings: dict[str, Any], log: str) -> str:
    """A URL that names the log, and holds nothing secret."""
    server = settings.get("host", "").replace("/", "%2F")
    if user := settings.get("user"):
        server = f"{user}@{server}"
    if port := settings.get("port"):
        server = f"{server}:{port}"
    database = settings.get("dbname", "")
    return f"postgresql://{server}/{database}?log={log}"
