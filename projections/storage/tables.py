"""The tables that keep projections. History is only ever added to, so any point can be read back."""

from functools import cache

from pydantic import TypeAdapter
from pydantic_core import to_json
from sqlite_utils import Database

from trisect.projections.storage.rows import Progress

VERSION = 1
"""Raise this with any change to the tables or to what the fold puts in them; they are then rebuilt."""

_TABLES = {
    "progress": "(version INTEGER NOT NULL, state TEXT NOT NULL)",
    "settings": """(entry INTEGER, position INTEGER, kind TEXT, body TEXT,
        PRIMARY KEY (position, entry)) WITHOUT ROWID""",
    "cases": "(number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, opening INTEGER NOT NULL, due INTEGER)",
    "stays": """("case" INTEGER, position INTEGER, block INTEGER, outcome TEXT NOT NULL, evidence INTEGER NOT NULL,
        late INTEGER NOT NULL, stated INTEGER, PRIMARY KEY ("case", position)) WITHOUT ROWID""",
    "blocks": "(number INTEGER PRIMARY KEY, partition INTEGER NOT NULL, key TEXT NOT NULL, UNIQUE (partition, key))",
    "block_counts": """(block INTEGER, position INTEGER, cases INTEGER NOT NULL, evidence INTEGER NOT NULL,
        members TEXT NOT NULL, PRIMARY KEY (block, position)) WITHOUT ROWID""",
    "value_counts": """(partition INTEGER, place INTEGER, code TEXT, since_fit INTEGER, evidence INTEGER NOT NULL,
        members TEXT NOT NULL, PRIMARY KEY (partition, place, code, since_fit)) WITHOUT ROWID""",
    "fits": """(position INTEGER PRIMARY KEY, partition INTEGER NOT NULL, evidence INTEGER NOT NULL,
        members TEXT NOT NULL, kinds TEXT NOT NULL)""",
    "actions": """("case" INTEGER, position INTEGER, target TEXT NOT NULL, decision TEXT NOT NULL, said TEXT NOT NULL,
        PRIMARY KEY ("case", position)) WITHOUT ROWID""",
    "erasures": '("case" INTEGER PRIMARY KEY, position INTEGER NOT NULL)',
    "dates": "(latest INTEGER PRIMARY KEY, position INTEGER NOT NULL)",
    "tags": "(name TEXT PRIMARY KEY, position INTEGER NOT NULL) WITHOUT ROWID",
    "keys": "(name TEXT PRIMARY KEY, position INTEGER NOT NULL) WITHOUT ROWID",
}
_INDEX = "CREATE INDEX cases_by_due ON cases (due) WHERE due IS NOT NULL"
_PRESENT = f"SELECT count(*) FROM sqlite_master WHERE type = 'table' AND name IN {tuple(_TABLES)}"


def dumps(value: object) -> str:
    return to_json(value).decode()


def reset(db: Database) -> None:
    """Start again from empty tables."""
    for table, columns in _TABLES.items():
        db.execute(f"DROP TABLE IF EXISTS {table}")
        db.execute(f"CREATE TABLE {table} {columns}")
    db.execute(_INDEX)
    db.execute("INSERT INTO progress VALUES (?, '')", (VERSION,))
    save_progress(db, Progress())


def stored_progress(db: Database) -> Progress | None:
    """How far the tables have come; None if any is missing or other code made them."""
    if db.conn.execute(_PRESENT).fetchone() != (len(_TABLES),):
        return None
    row = db.conn.execute("SELECT * FROM progress").fetchone()
    if row is None or row[0] != VERSION:
        return None
    try:
        return _progress_as_json().validate_json(row[1], strict=True)
    except (ValueError, TypeError):
        return None


@cache
def _progress_as_json() -> TypeAdapter[Progress]:
    return TypeAdapter(Progress)


def first_difference(one: Database, other: Database) -> str | None:
    """The first table whose definition or rows are not the same in both."""
    for table in _TABLES:
        definition = f"SELECT sql FROM sqlite_master WHERE tbl_name = '{table}' ORDER BY name"
        for query in (definition, f"SELECT * FROM {table} NOT INDEXED"):
            these, those = one.execute(query), other.execute(query)
            while (rows := these.fetchmany(2_000)) == those.fetchmany(2_000):
                if not rows:
                    break
            else:
                return table
    return None


def save_progress(db: Database, progress: Progress) -> None:
    db.conn.execute("UPDATE progress SET state = ?", (_progress_as_json().dump_json(progress).decode(),))
