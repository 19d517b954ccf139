"""Which schema holds a log in PostgreSQL.

An address names one log, whoever connects. So a role's own `search_path` only says where a new log is made.
"""

from psycopg import sql

from trisect.events.errors import LogError, listed
from trisect.events.log.address import Address
from trisect.events.log.pool import ConnectionPool

_LOGS = r"""
SELECT nspname, substr(relname, 9), pg_table_is_visible(pg_class.oid)
FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
WHERE relname LIKE 'trisect\_%' AND relkind IN ('r', 'p') AND relpersistence <> 't' ORDER BY 1, 2
"""


def find_schema(pool: ConnectionPool, address: Address) -> str | None:
    """The schema of the log's table, or None if there is no such log. Raises `LogError` if there are several."""
    schemas = [schema for schema, log in logs_in_reach(pool, address) if log == address.log]
    if len(schemas) > 1:
        raise LogError(
            f"{address.name}: there are logs of that name in the schemas {listed(schemas)}. "
            "Add schema= to the address, to say which you mean."
        )
    return next(iter(schemas), None)


def logs_in_reach(pool: ConnectionPool, address: Address) -> list[tuple[str, str]]:
    """The schema and the name of each log in the database, within any schema or search path that the address gives."""
    gives_search_path = "search_path" in address.settings.get("options", "")
    logs = []
    for schema, log, on_search_path in pool.query(_LOGS):
        if address.schema and schema != address.schema:
            continue
        if address.schema or on_search_path or not gives_search_path:
            logs.append((schema, log))
    return logs


def schema_for_new_log(pool: ConnectionPool, address: Address) -> str:
    """The schema that the address names, or else the one in which this role's tables are made."""
    if address.schema:
        return address.schema
    [(schema,)] = pool.query("SELECT current_schema()")
    if schema is None:
        raise LogError(f"{address.name}: this role has no schema to create it in. Add schema= to the address.")
    return str(schema)


def qualified(schema: str, name: str) -> str:
    """A table's or a function's name, for use in SQL."""
    return sql.Identifier(schema, name).as_string()
