"""Where a log is in PostgreSQL: a URL or `keyword=value` pairs as libpq reads them, with `log`, `schema` and `cache`.

An address may hold a password, so no message here repeats it.
"""

import re
from typing import Any, NamedTuple
from urllib.parse import quote, unquote

import psycopg
from psycopg.conninfo import conninfo_to_dict

from trisect.events.errors import LogError

# An @ anywhere else is most likely in a password, part of which libpq would then repeat as the host.
_URL = re.compile(r"(?P<base>postgres(?:ql)?://(?:[^@/?]*@)?[^?@]*)(?:\?(?P<query>[^@]*))?")
_PAIR = re.compile(r"\s*(?P<key>\w+)\s*=\s*(?:'(?P<quoted>(?:[^'\\]|\\.)*)'|(?P<bare>(?!')(?:[^\s\\]|\\.)*))\s*")
_PORTS = re.compile(r"[\d,]*")
_LOG_NAME = re.compile(r"[a-z0-9_]{1,40}")
_OWN_PARAMETERS = ("log", "schema", "cache")
_DEFAULT_SETTINGS = {"connect_timeout": 10, "keepalives_idle": 20, "keepalives_interval": 5, "keepalives_count": 4}
_FORCED_SETTINGS = {"client_encoding": "utf8"}
_UNREADABLE = (
    "the PostgreSQL URL cannot be read. Write postgresql://user:password@host:port/database?log=name, "
    "with any @, /, ? or % in a name or password as %40, %2F, %3F or %25."
)
_UNREADABLE_PAIRS = (
    "the PostgreSQL connection string cannot be read. Write host=server dbname=database log=name, "
    "with any value that holds a space in single quotes. For a file of such a name, put ./ before it."
)


class Address(NamedTuple):
    """Where a log is on a PostgreSQL server, and how to connect to it."""

    name: str
    """The URL without its password, for messages."""
    log: str
    """The log's name in its database. It is safe to put in SQL as part of a table's name."""
    schema: str | None
    """The schema that holds the log, if one was named."""
    cache: str | None
    """The file for this machine's copy of the log, if one was asked for."""
    settings: dict[str, Any]
    """The arguments for `psycopg.connect`, password included."""

    def __repr__(self) -> str:
        return f"Address({self.name!r})"


def parse_address(address: str) -> Address:
    """Read a URL or a connection string without connecting. Raises `LogError` if it is malformed."""
    if address.startswith(("postgres://", "postgresql://")):
        own_parameters, settings = _read_url(address)
    else:
        own_parameters, settings = _read_pairs(address)

    log = own_parameters.get("log", "main")
    if not _LOG_NAME.fullmatch(log):
        raise LogError("the log= of the address will not do. Use up to 40 small letters, digits and underscores.")
    schema = own_parameters.get("schema") or None

    return Address(
        name=_without_password(settings, log, schema),
        log=log,
        schema=schema,
        cache=own_parameters.get("cache"),
        settings=_DEFAULT_SETTINGS | settings | _FORCED_SETTINGS,
    )


def _read_url(url: str) -> tuple[dict[str, str], dict[str, Any]]:
    """Trisect's parameters, and libpq's settings."""
    match = _URL.fullmatch(url)
    if not match:
        raise LogError(_UNREADABLE)
    parts = match.groupdict(default="")
    own_parameters, libpq_query = _split_query(parts["query"])
    settings = _libpq_settings(f"{parts['base']}?{libpq_query}".removesuffix("?"))
    if settings is None:
        raise LogError(_UNREADABLE)
    return own_parameters, settings


def _read_pairs(pairs: str) -> tuple[dict[str, str], dict[str, Any]]:
    """As `_read_url`. libpq refuses keywords that it does not know, so Trisect's are cut out first."""
    own_parameters = {}
    others = []
    start = 0
    while pair := _PAIR.match(pairs, start):
        start = pair.end()
        if pair["key"] in _OWN_PARAMETERS:
            value = pair["quoted"] or pair["bare"] or ""
            own_parameters[pair["key"]] = re.sub(r"\\(.)", r"\1", value)
        else:
            others.append(pair.group().strip())
    settings = _libpq_settings(" ".join(others))
    if settings is None or start < len(pairs) or any(map(_holds_a_password, settings.items())):
        raise LogError(_UNREADABLE_PAIRS)
    return own_parameters, settings


def _holds_a_password(setting: tuple[str, Any]) -> bool:
    """Whether a slip, such as semicolons between the pairs, has put a password into a value that messages repeat."""
    key, value = setting
    return key != "password" and re.search(r"(?i)(password|pwd)\s*=|://", str(value)) is not None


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


def _libpq_settings(address: str) -> dict[str, Any] | None:
    """What libpq makes of an address, or None if it is malformed.

    This does not raise, because libpq's error can quote the password and would show in the traceback as the context.
    """
    try:
        settings = conninfo_to_dict(address)
    except (psycopg.Error, ValueError):
        return None
    port = str(settings.get("port", ""))
    if not _PORTS.fullmatch(port):
        return None
    return settings


def _without_password(settings: dict[str, Any], log: str, schema: str | None) -> str:
    """A URL that names the log, and holds nothing secret."""
    server = settings.get("host", "").replace("/", "%2F")
    if user := settings.get("user"):
        server = f"{user}@{server}"
    if port := settings.get("port"):
        server = f"{server}:{port}"
    database = settings.get("dbname", "")
    parameters = {"service": settings.get("service"), "schema": schema, "log": log}
    query = "&".join(f"{key}={quote(value, errors='replace')}" for key, value in parameters.items() if value)
    return f"postgresql://{server}/{database}?{query}"
