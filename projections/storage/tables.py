"""The tables that keep projections. History is only ever added to, so any point can be read back."""

from functools import cache

from pydantic import TypeAdapter
from pydantic_core import to_json
from sqlite_utils import Database

from trisect.events.model import Model
from trisect.events.panel import Assessed, ReviewerJoined
from trisect.projections.model.rulebook import RulebookEntry
from trisect.projections.storage.rows import Progress

VERSION = 2
"""Raise this with any change to the tables or to what the fold puts in them; they are then rebuilt."""

SETTINGS: dict[str, type[RulebookEntry]] = {"model": Model, "reviewer": ReviewerJoined, "assessment": Assessed}
"""The class for each `kind` of row in `settings`."""

_COMPARED_AT_ONCE = 2_000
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
    "unobserved": '("case" INTEGER, position INTEGER, PRIMARY KEY ("case", position)) WITHOUT ROWID',
    "blocks": "(number INTEGER PRIMARY KEY, partition INTEGER NOT NULL, key TEXT NOT NULL, UNIQUE (partition, key))",
    "families": "(block INTEGER PRIMARY KEY, family INTEGER NOT NULL, UNIQUE (family, block))",
    "block_counts": """(block INTEGER, position INTEGER, cases INTEGER NOT NULL, evidence INTEGER NOT NULL,
        members TEXT NOT NULL, PRIMARY KEY (block, position)) WITHOUT ROWID""",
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
_INDEX = "CREATE INDEX cases_by_due ON cases (due) WHERE due IS NOT NULL"
_PRESENT = f"SELECT count(*) FROM sqlite_master WHERE type = 'table' AND name IN {tuple(_TABLES)}"


def dumps(value: object) -> str:
    """Compact JSON, as the tables and the log hold it."""
    return to_json(value).decode()


def reset(db: Database) -> None:
    """Start again from empty tables."""
    for table, columns in _TABLES.items():
        db.execute(f"DROP TABLE IF EXISTS {table}")
        db.execute(f"CREATE TABLE {table} {columns}")
    db.execute(_INDEX)
    db.execute("INSERT INTO progress VALUES (?, '')", (VERSION,))
    save_progress(db, Progress())


def save_progress(db: Database, progress: Progress) -> None:
    """Say how far the tables have come."""
    db.conn.execute("UPDATE progress SET state = ?", (progress_to_json(progress),))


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
    except (ValueError, TypeError):
        pass
    return None


def progress_to_json(progress: Progress) -> str:
    """Progress as the tables hold it."""
    return _progress_as_json().dump_json(progress).decode()


def progress_from_json(state: str) -> Progress:
    """Progress from the text that the tables hold."""
    return _progress_as_json().validate_json(state, strict=True)


@cache
def _progress_as_json() -> TypeAdapter[Progress]:
    return TypeAdapter(Progress)


def generation(db: Database) -> tuple[int, int | None]:
    """What changes whenever the tables are made again, or an erasure renames their past, by this process or another."""
    (version,) = db.conn.execute("PRAGMA schema_version").fetchone()
    (last_erasure,) = db.conn.execute("SELECT max(position) FROM erasures").fetchone()
    return version, last_erasure


def foreign_commits(db: Database) -> int:
    """A number that changes whenever another connection commits."""
    (version,) = db.conn.execute("PRAGMA data_version").fetchone()
    return int(version)


def first_difference(one: Database, other: Database) -> str | None:
    """The first table whose definition or rows are not the same in both."""
    for table in _TABLES:
        definition = f"SELECT sql FROM sqlite_master WHERE tbl_name = '{table}' ORDER BY name"
        if not _same_rows(one, other, definition):
            return table
        if table == "progress":
            same = _progress_fields(one) == _progress_fields(other)
        else:
            same = _same_rows(one, other, f"SELECT * FROM {table} NOT INDEXED")
        if not same:
            return table
    return None


def _progress_fields(db: Database) -> list[object]:
    """What the rows of `progress` say, whatever the order of the fields in their JSON."""
    return db.execute("SELECT version, key, value FROM progress, json_each(state) ORDER BY key").fetchall()


def _same_rows(one: Database, other: Database, query: str) -> bool:
    these = one.execute(query)
    those = other.execute(query)
    while True:
        rows = these.fetchmany(_COMPARED_AT_ONCE)
        if rows != those.fetchmany(_COMPARED_AT_ONCE):
            return False
        if not rows:
            return True
