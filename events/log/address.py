"""A PostgreSQL URL: libpq's, with two parameters of Trisect's own."""

import re
from typing import Any, NamedTuple
from urllib.parse import unquote

import psycopg
from psycopg.conninfo import conninfo_to_dict

from trisect.events.errors import LogError

# An @ anywhere else is most likely in a password, part of which libpq would then repeat as the host.
_URL = re.compile(r"(postgres(?:ql)?://(?:[^@/?]*@)?[^?@]*)(?:\?([^@]*))?")
_DEFAULTS = {"connect_timeout": 10, "keepalives_idle": 20, "keepalives_interval": 5, "keepalives_count": 4}


class Address(NamedTuple):
    name: str
    """The URL without its password, for messages."""
    log: str
    cache: str | None
    settings: dict[str, Any]

    def __repr__(self) -> str:
        return f"Address({self.name!r})"


def parse_address(url: str) -> Address:
    unreadable = LogError(
        "the PostgreSQL URL cannot be read. Write postgresql://user:password@host:port/database?log=name, "
        "with any @, /, ? or % in a name or password as %40, %2F, %3F or %25."
    )
    if not (match := _URL.fullmatch(url)):
        raise unreadable
    parts = [part.partition("=") for part in (match[2] or "").split("&") if part]
    ours = {key: unquote(value) for key, _, value in parts if key in ("log", "cache")}
    theirs = "&".join("".join(part) for part in parts if part[0] not in ours)
    try:
        settings = conninfo_to_dict(f"{match[1]}?{theirs}".removesuffix("?"))
    except (psycopg.Error, ValueError):
        settings = None
    if settings is None or not re.fullmatch(r"[\d,]*", str(settings.get("port", ""))):
        raise unreadable
    if not re.fullmatch(r"[a-z0-9_]{1,40}", log := ours.get("log", "main")):
        raise LogError("the log= of the URL will not do. Use up to 40 small letters, digits and underscores.")
    user, host, port, database = (settings.get(key) or "" for key in ("user", "host", "port", "dbname"))
    name = (
        f"postgresql://{user and f'{user}@'}{str(host).replace('/', '%2F')}{port and f':{port}'}/{database}?log={log}"
    )
    return Address(name, log, ours.get("cache"), _DEFAULTS | settings | {"client_encoding": "utf8"})
