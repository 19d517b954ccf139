"""The tables that keep projections. History is only ever added to, so any point can be read back."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from zlib import crc32

from msgspec import DecodeError, json
from sqlite_utils import Database

from trisect.events.model import Model
from trisect.events.panel import Assessed, ReviewerJoined
from trisect.projections.model.rulebook import RulebookEntry
from trisect.projections.storage.rows import Progress

VERSION = 3
"""Raise this with any change to the tables or to what the fold puts in them; they are then rebuilt."""

SETTINGS: dict[str, type[RulebookEntry]] = {"model": Model, "reviewer": ReviewerJoined, "assessment": Assessed}
"""The class for each `kind` of row in `settings`."""

_SHADOW_CACHE_KIBIBYTES = 48_000
_TABLES = {
    "progress": "(version INTEGER NOT NULL, state TEXT NOT NULL)",
    "settings": """(entry INTEGER, position INTEGER, kind TEXT, body TEXT,
        PRIMARY KEY (position, entry)) WITHOUT ROWID""",
    "cases": "(number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, opening INTEGER NOT NULL, due INTEGER)",
    "stays": """("case" INTEGER, position INTEGER, block INTEGER, outcome TEXT NOT NULL, evidence INTEGER NOT NULL,
        late INTEGER NOT NULL, stated INTEGER, PRIMARY KEY ("case", position)) WITHOUT ROWID""",
    "openings": """(opened INTEGER, lot INTEGER, position INTEGER, "case" INTEGER NOT NULL,
        PRIMARY KEY (opened, lot, position)) WITHOUT ROWID""",
    "retellings": '("case" INTEGER, position INTEGER, PRIMARY KEY ("case", position)) WITHOUT ROWID',
    "repeats": "(latest INTEGER, position INTEGER, PRIMARY KEY (latest, position)) WITHOUT ROWID",
    "unobserved": '("case" INTEGER, position INTEGER, PRIMARY KEY ("case", position)) WITHOUT ROWID',
    "blocks": "(number INTEGER PRIMARY KEY, partition INTEGER NOT NULL, key TEXT NOT NULL, checksum INTEGER NOT NULL)",
    "families": "(block INTEGER PRIMARY KEY, family INTEGER NOT NULL, UNIQUE (family, block))",
    # NOT NULL here would have SQLite copy each page that a statement touches, in case it had to take that back.
    "block_counts": """(block INTEGER, position INTEGER, cases INTEGER, evidence INTEGER,
        members TEXT, PRIMARY KEY (block, position)) WITHOUT ROWID""",
    "value_counts": """(partition INTEGER, place INTEGER, code TEXT, since INTEGER, evidence INTEGER NOT NULL,
        members TEXT NOT NULL, PRIMARY KEY (partition, place, code, since)) WITHOUT ROWID""",
    "fits": """(position INTEGER PRIMARY KEY, partition INTEGER NOT NULL, evidence INTEGER NOT NULL,
        members TEXT NOT NULL, kinds TEXT NOT NULL)""",
    "actions": """("case" INTEGER, position INTEGER, target TEXT NOT NULL, decision TEXT NOT NULL, said TEXT NOT NULL,
        PRIMARY KEY ("case", position)) WITHOUT ROWID""",
    "erasures": '("case" INTEGER NOT NULL, position INTEGER PRIMARY KEY, UNIQUE ("case", position))',
    "digests": "(digest TEXT PRIMARY KEY, position INTEGER NOT NULL) WITHOUT ROWID",
    "dates": "(latest INTEGER PRIMARY KEY, position INTEGER NOT NULL)",
    "setbacks": "(position INTEGER PRIMARY KEY, at INTEGER NOT NULL)",
    "checkpoints": "(position INTEGER PRIMARY KEY, state TEXT NOT NULL)",
    "clock_resets": "(position INTEGER PRIMARY KEY, recorded INTEGER NOT NULL, clock INTEGER)",
    "tags": "(name TEXT PRIMARY KEY, position INTEGER NOT NULL) WITHOUT ROWID",
    "keys": "(name TEXT PRIMARY KEY, position INTEGER NOT NULL) WITHOUT ROWID",
}
BY_POSITION = tuple(table for table, columns in _TABLES.items() if "position INTEGER" in columns)
"""The tables in which each row says which event made it."""
_INDEXES = (
    "CREATE INDEX cases_by_due ON cases (due) WHERE due IS NOT NULL",
    "CREATE INDEX blocks_by_checksum ON blocks (checksum)",
)
_PRESENT = f"SELECT count(*) FROM sqlite_master WHERE type = 'table' AND name IN {tuple(_TABLES)}"


def dumps(value: object) -> str:
    """Compact JSON, as the tables and the log hold it."""
    return json.encode(value).decode()


def checksum(key_json: str) -> int:
    """What a block is found by. An index of the keys themselves would be five times as large, and slow to add to."""
    return crc32(key_json.encode())


members_text = lru_cache(maxsize=1_024)(dumps)
"""A count's `members` as the tables hold them."""


@lru_cache(maxsize=1_024)
def members_in(text: str) -> tuple[int, ...]:
    """A count's `members` from that text."""
    return tuple(json.decode(text))


def reset(db: Database) -> None:
    """Start again from empty tables."""
    for table in _TABLES:
        db.execute(f"DROP TABLE IF EXISTS {table}")
    _create(db, "main")


@contextmanager
def shadowed(db: Database) -> Iterator[None]:
    """Inside, and only on this connection, each table's name means a temporary one, which starts empty.

    So a replay can read the events where they lie, and SQLite can compare its rows with the stored ones. It needs a
    transaction, but does not write to the log's file.
    """
    db.execute("SAVEPOINT shadowed")
    try:
        _create(db, "temp")
        db.execute(f"PRAGMA temp.cache_size = -{_SHADOW_CACHE_KIBIBYTES}")
        yield
    finally:
        if db.conn.in_transaction:  # A full disk ends it.
            db.execute("ROLLBACK TO shadowed")
            db.execute("RELEASE shadowed")
        db.execute("PRAGMA shrink_memory")


def _create(db: Database, schema: str) -> None:
    for table, columns in _TABLES.items():
        db.execute(f"CREATE TABLE {schema}.{table} {columns}")
    for index in _INDEXES:
        db.execute(index)
    db.execute("INSERT INTO progress VALUES (?, '')", (VERSION,))
    save_progress(db, Progress())


def save_progress(db: Database, progress: Progress) -> None:
    """Say how far the tables have come."""
    db.conn.execute("UPDATE progress SET state = ?", (dumps(progress),))


def stored_progress(db: Database) -> Progress | None:
    """How far the tables have come; None if any is missing or other code made them."""
    (present,) = db.conn.execute(_PRESENT).fetchone()
    if present != len(_TABLES):
        return None
    row = db.conn.execute("SELECT * FROM progress").fetchone()
    try:
        version, state = row
        if version == VERSION:
            return progress_from_json(state)
    except (ValueError, TypeError, DecodeError):
        pass
    return None


def progress_from_json(state: str) -> Progress:
    """Progress from the text that the tables hold."""
    return json.decode(state, type=Progress)


def generation(db: Database) -> tuple[int, int | None]:
    """What changes whenever the tables are made again, or an erasure renames their past, by this process or another."""
    (version,) = db.conn.execute("PRAGMA schema_version").fetchone()
    (last_erasure,) = db.conn.execute("SELECT max(position) FROM erasures").fetchone()
    return version, last_erasure


def foreign_commits(db: Database) -> int:
    """A number that changes whenever another connection commits."""
    (version,) = db.conn.execute("PRAGMA data_version").fetchone()
    return int(version)


def first_unlike_its_shadow(db: Database) -> str | None:
    """Inside `shadowed`: the first stored table whose definition or rows are not those of its temporary one."""
    for table in _TABLES:
        if not _same_answer(db, f"SELECT sql FROM {{}}.sqlite_master WHERE tbl_name = '{table}' ORDER BY name"):
            return table
        if table == "progress":  # The order of the fields in its JSON does not matter.
            same = _same_answer(db, "SELECT version, key, value FROM {}.progress, json_each(state) ORDER BY key")
        else:
            same = _same_answer(db, f"SELECT count(*) FROM {{}}.{table} NOT INDEXED") and _has_each_row(db, table)
        if not same:
            return table
    return None


def _same_answer(db: Database, query: str) -> bool:
    return db.execute(query.format("main")).fetchall() == db.execute(query.format("temp")).fetchall()


def _has_each_row(db: Database, table: str) -> bool:
    """Whether the stored table has every row of its shadow. In the order of their key, that takes one pass."""
    key = db.execute("SELECT cid + 1 FROM pragma_table_info(?) WHERE pk ORDER BY pk", (table,))
    order = ", ".join(str(place) for (place,) in key)
    lacking = f"SELECT * FROM temp.{table} EXCEPT SELECT * FROM main.{table} ORDER BY {order} LIMIT 1"
    return not db.execute(lacking).fetchall()
