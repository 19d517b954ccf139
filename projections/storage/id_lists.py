"""Giving a query many ids at once. SQLite's JSON functions end a text at a NUL, so that is escaped on the way."""

from collections.abc import Iterable

from trisect.projections.storage.tables import dumps

LISTED_IDS = "(SELECT replace(replace(value, char(1, 3), char(0)), char(1, 2), char(1)) FROM json_each(:ids))"
"""SQL for the ids in the parameter `ids`, which `id_list` makes."""


def id_list(ids: Iterable[str]) -> str:
    """Some ids as one parameter."""
    return dumps([case.replace("\1", "\1\2").replace("\0", "\1\3") for case in ids])
